"""The options of the shared statistics."""

from typing import Literal, TypeAlias

from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.options import Typed, option

Centre: TypeAlias = Literal["none", "constant", "curve"]
Correction: TypeAlias = Literal["bh", "by", "storey", "bonferroni"]
PeriodOption: TypeAlias = float | tuple[float, float] | None


def fdr_option() -> Correction:
    """Declare ``fdr``."""
    default: Correction = "bh"
    return option(default, "The correction for many tests that gives q_value.")


def parse_period(keyword: str, text: str) -> PeriodOption:
    """Read ``P`` or ``LOW:HIGH``."""
    low, colon, high = text.partition(":")
    try:
        return (float(low), float(high)) if colon else float(low)
    except ValueError:
        raise InputError(
            f"{flag(keyword)} takes a number in the unit of the times, or LOW:HIGH; not '{text}'."
        ) from None


PERIOD = Typed(metavar="P|LOW:HIGH", parse=parse_period)
