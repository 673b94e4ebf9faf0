"""The options of the rhythm tests."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

from exprlab._prepare.options import (
    baseline_option,
    between_option,
    covariates_option,
    gene_sets_option,
)
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.options import COLUMN, REQUIRED, Options, Range, option, seed_option
from exprlab._stats.options import Correction, PeriodOption, fdr_option
from exprlab.normalize.options import Between

if TYPE_CHECKING:
    from exprlab._data.genes import GeneSets

Method: TypeAlias = Literal[
    "robust", "spectrum", "fisher", "fourier", "regression", "jtk", "lomb-scargle"
]
NullKind: TypeAlias = Literal["simulated", "permutation"]

LINEAR_MODELS = ("robust", "fourier")
"""The tests that can fit other terms beside the wave."""
PERIOD_HELP = (
    "In the unit of the times; a range gives each gene its own, except in a comparison. By default "
    "24 for ZT and CT times, and otherwise estimated."
)
_DEFAULT_DRAWS = {"spectrum": 100_000, "regression": 10_000}
"""Conventions that trade time for the smallest p-value, which is about one over the draws."""


@dataclass(frozen=True, kw_only=True)
class WaveOptions(Options):
    """What the test of one time course and the comparison of several have in common."""

    period: PeriodOption = option(None, PERIOD_HELP, typed=None)
    covariates: Sequence[str] = covariates_option()
    subject: str | None = option(
        None, "The column that names the unit that was sampled repeatedly.", typed=COLUMN
    )
    trend: bool | None = option(
        None,
        "Allow for a linear trend. By default the robust test does if the times span 1.25 cycles, "
        "and a comparison if many genes need it as well.",
    )
    fdr: Correction = fdr_option()
    between: Between | None = between_option()
    gene_sets: "GeneSets | Mapping[str, Sequence[str]] | None" = gene_sets_option(
        "Also test these sets of genes for rhythms or, in a comparison, for gains and losses."
    )
    seed: int = seed_option()


@dataclass(frozen=True, kw_only=True)
class CompareOptions(WaveOptions):
    """The options of a comparison of rhythms."""

    by: str = option(REQUIRED, "The column of the sample sheet that names the conditions.")
    baseline: str | float | None = baseline_option()


@dataclass(frozen=True, kw_only=True)
class RhythmOptions(WaveOptions):
    """The options of ``rhythm``. One that the chosen test would ignore is refused."""

    method: Method = option("robust", "The test.")
    moderated: bool = option(False, "Share variance between genes as limma does (fourier).")
    null: NullKind = option(
        "simulated", "One simulated null, or permutations of every gene (spectrum)."
    )
    permutations: int | None = option(
        None,
        "The most draws per null: by default 100,000 for spectrum, and 10,000 for regression.",
        within=Range(100, 10_000_000),
    )

    @property
    def draws(self) -> int:
        """The most draws per null, or 0 for a test that has no such limit."""
        return self.permutations or _DEFAULT_DRAWS.get(self.method, 0)

    def check(self) -> None:
        takers = {"moderated": ["fourier"], "null": [*_DEFAULT_DRAWS]}
        takers["permutations"] = takers["null"]
        for keyword in self.changed(*takers):
            if self.method not in takers[keyword]:
                methods = " and ".join(flag("method", name) for name in takers[keyword])
                raise InputError(f"{flag(keyword)} applies to {methods} only.")
        if (self.covariates or self.trend) and self.method not in LINEAR_MODELS:
            raise InputError(
                f"{flag('method', self.method)} takes no covariates or trend. Use robust or "
                "fourier."
            )
