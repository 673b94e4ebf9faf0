"""The choices that normalization offers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.options import GENE_LIST, NAMES, Options, Range, as_names, option

Background: TypeAlias = Literal["none", "subtract", "half", "minimum", "normexp"]
Within: TypeAlias = Literal[
    "none", "median", "loess", "print-tip", "control", "composite", "rank-invariant"
]
Between: TypeAlias = Literal[
    "none",
    "scale",
    "quantile",
    "a-quantile",
    "cyclic-loess",
    "pairwise-loess",
    "anova",
    "vsn",
    "tmm",
]
Impute: TypeAlias = Literal["none", "auto", "knn", "covariance"]

MIN_COUNT = 10
"""The default of edgeR's ``filterByExpr``."""
_POSITIVE = Range(0, exclusive=True)


def min_count_option() -> float:
    """Declare ``min_count``."""
    return option(
        MIN_COUNT,
        "For counts, what a gene must reach in enough samples, at the median library size.",
        within=Range(0),
    )


@dataclass(frozen=True, kw_only=True)
class SpotOptions(Options):
    """How to treat the spots of scanner files. A spot that fails a filter gets weight 0."""

    min_flag: int = option(
        -50,
        "Spots flagged below this fail (GenePix: -100 bad, -75 absent, -50 not found).",
        within=Range(-1000, 1000),
    )
    saturation: float | None = option(
        None, "Spots that reach this in either channel fail, such as 65535.", within=_POSITIVE
    )
    min_snr: float | None = option(
        None,
        "Spots fail if (foreground − background) / background SD is below this in every channel.",
        within=_POSITIVE,
    )
    max_cv: float | None = option(
        None,
        "Replicate spots fail on an array where their coefficient of variation is above this.",
        within=_POSITIVE,
    )
    average_replicates: bool = option(
        False, "Give one row for each identifier: the mean of its spots that passed."
    )
    offset: float | None = option(
        None,
        "Added after background correction. By default 50 for normexp, otherwise 0.",
        within=Range(0, 1e6),
    )
    span: float = option(
        0.3, "The share of spots in each local fit within an array.", within=Range(0.05, 1)
    )


DEFAULT_SPOTS = SpotOptions()


def _identifiers(keyword: str, value: Sequence[str]) -> Sequence[str]:
    if isinstance(value, str):
        raise InputError(f"{flag(keyword)} takes a list of identifiers, not one string.")
    return value


@dataclass(frozen=True, kw_only=True)
class ArrayOptions(Options):
    """The options of the analyses that take scanner files."""

    background: Background | None = option(
        None, "For scanner files. By default subtract for two colours, and normexp for one."
    )
    within: Within | None = option(
        None,
        "For two colours, the removal of dye bias. By default print-tip, or loess if the tips "
        "have few spots.",
    )
    controls: Sequence[str] | None = option(
        None,
        "Housekeeping genes, for the control and composite methods. By default, the spots that "
        "the files mark as controls.",
        convert=_identifiers,
        typed=replace(GENE_LIST, flags=("--controls", "--housekeeping")),
    )
    spots: SpotOptions = option(DEFAULT_SPOTS, "Scanner files")


@dataclass(frozen=True, kw_only=True)
class NormalizeOptions(ArrayOptions):
    """The options of `normalize`. None leaves a choice to the kind of input."""

    between: Between | None = option(
        None,
        "How to match the samples. By default tmm for counts and TPM, cyclic-loess for "
        "intensities, scale for replicate two-colour arrays, and none for other log-ratios and "
        "for under 200 genes.",
    )
    impute: Impute = option("none", "How to fill missing values, last of all. auto is covariance.")
    min_count: float = min_count_option()
    remove: Sequence[str] = option(
        (),
        "Columns of the sample sheet, such as a batch, to take out of the values. For plots and "
        "clustering, not for tests.",
        convert=as_names,
        typed=NAMES,
    )
    keep: Sequence[str] = option(
        (),
        "Columns, such as the groups, whose effects must survive that removal.",
        convert=as_names,
        typed=NAMES,
    )

    def check(self) -> None:
        if self.keep and not self.remove:
            raise InputError(f"{flag('keep')} protects columns from {flag('remove')}. Give both.")
