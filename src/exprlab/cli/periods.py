"""The ``--period`` option."""

from typing import Annotated, TypeAlias

from cyclopts import Parameter

from exprlab._runtime.errors import InputError

PeriodText: TypeAlias = Annotated[str | None, Parameter(metavar="P|LOW:HIGH")]


def parse_period(text: str | None) -> float | tuple[float, float] | None:
    """Read ``P`` or ``LOW:HIGH``."""
    if text is None:
        return None
    low, colon, high = text.partition(":")
    try:
        return (float(low), float(high)) if colon else float(low)
    except ValueError:
        raise InputError(
            f"--period takes a number in the unit of the times, or LOW:HIGH; not '{text}'."
        ) from None
