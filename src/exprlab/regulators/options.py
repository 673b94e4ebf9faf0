"""The options of a search for regulators."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from exprlab._prepare.options import (
    baseline_option,
    between_option,
    covariates_option,
    group_option,
    subject_option,
)
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.options import Options, Range, Typed, option
from exprlab._sequence.options import KNOWN, LENGTHS
from exprlab.normalize.options import Between

if TYPE_CHECKING:
    from exprlab._sequence.matrix import KnownLike
    from exprlab._sequence.promoters import PromotersLike
    from exprlab.regulators.binding import RegulonsLike


def regulons_option() -> "RegulonsLike | None":
    """Declare ``regulons``."""
    hint = "A table with source, target and perhaps weight, or a GMT file."
    return option(
        None, "Each factor's known targets.", typed=Typed(reader="read_regulons", hint=hint)
    )


@dataclass(frozen=True, kw_only=True)
class RegulatorOptions(Options):
    """The options of ``regulators``."""

    promoters: "PromotersLike | None" = option(
        None,
        "Each gene's upstream DNA, ending just before the gene.",
        typed=Typed(reader="read_promoters", hint="A FASTA file."),
    )
    known: "KnownLike" = option(None, "The factors' matrices, named by their genes.", typed=KNOWN)
    regulons: "RegulonsLike | None" = regulons_option()
    group: str | None = group_option(
        "The column of the sample sheet that names the groups. With times, their courses are "
        "compared."
    )
    baseline: str | float | None = baseline_option()
    covariates: Sequence[str] = covariates_option()
    subject: str | None = subject_option()
    period: float | None = option(
        None,
        "Test for a cycle of this length. By default 24 for ZT and CT times, or else a period that "
        "the genes clearly share; without one, any smooth change is tested.",
        within=Range(0, exclusive=True),
    )
    length: int | None = option(
        None, "The bases to use before each gene. By default all of a promoter.", within=LENGTHS
    )
    between: Between | None = between_option()

    def check(self) -> None:
        given = [
            name for name in ("promoters", "known", "regulons") if vars(self)[name] is not None
        ]
        if given not in (["promoters", "known"], ["regulons"]):
            raise InputError(
                f"Give {flag('promoters')} with {flag('known')}, or else {flag('regulons')} alone. "
                "They say which genes each factor may regulate."
            )
        if self.length is not None and self.promoters is None:
            raise InputError(f"{flag('length')} goes with {flag('promoters')} only.")
