"""The options of the analysis of a time course."""

from collections.abc import Sequence
from dataclasses import dataclass

from exprlab._prepare.options import (
    baseline_option,
    between_option,
    covariates_option,
    group_option,
    subject_option,
)
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.options import Options, Range, Typed, option
from exprlab._stats.options import Correction, fdr_option
from exprlab.normalize.options import Between


@dataclass(frozen=True, kw_only=True)
class TimeCourseOptions(Options):
    """The options of the tests over time."""

    group: str | None = group_option(
        "The column of the sample sheet that names the conditions, whose courses are compared."
    )
    baseline: str | float | None = baseline_option()
    covariates: Sequence[str] = covariates_option()
    subject: str | None = subject_option()
    terms: int | None = option(
        None,
        "The degrees of freedom of each curve. By default one for each later time if there are "
        "few, and at most half as many as samples.",
        within=Range(1, 50),
    )
    clusters: int | None = option(
        None,
        "The number of clusters of shapes. By default as many as are distinct, up to 12.",
        within=Range(1, 50),
        typed=Typed(metavar="K"),
    )
    fdr: Correction = fdr_option()
    between: Between | None = between_option()

    def check(self) -> None:
        if self.baseline is not None and self.group is None:
            raise InputError(
                f"{flag('baseline')} names one of the conditions in {flag('group')}. Give both."
            )
