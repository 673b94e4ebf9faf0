"""What was done to a table, as values. `Provenance.facts` holds them in order, for the methods."""

from dataclasses import dataclass
from typing import Literal, TypeAlias


@dataclass(frozen=True)
class Input:
    """The size of the table, before anything was done to it."""

    n_genes: int
    n_samples: int


@dataclass(frozen=True)
class Selected:
    """The samples with one of some values in a column were kept."""

    column: str
    values: tuple[str, ...]
    n_samples: int


@dataclass(frozen=True)
class LeftOut:
    """Samples that lack a value in a column of the sheet or, without one, any measurement."""

    samples: tuple[str, ...]
    column: str | None = None


@dataclass(frozen=True)
class Collapsed:
    """Rows that share an identifier were merged."""

    rule: str


@dataclass(frozen=True)
class Summed:
    """Technical replicates, which share a value of a column, were added up."""

    column: str
    n_samples: int


@dataclass(frozen=True)
class Averaged:
    """The samples of one time were averaged: those of each subject, or all."""

    subject: str | None = None


@dataclass(frozen=True)
class Unseen:
    """Zeros became missing values."""


@dataclass(frozen=True)
class Filled:
    """Gaps were filled: so many values by imputation, or so many genes' by a low value."""

    method: Literal["knn", "covariance", "limit", "lowest"]
    count: int


@dataclass(frozen=True)
class Filtered:
    """Genes were kept by their counts."""

    min_count: float
    min_samples: int
    n_genes: int


@dataclass(frozen=True)
class Converted:
    """Values changed their scale. ``offset`` is that of a generalized log."""

    to: Literal["log2", "log2 CPM", "log2 TMM CPM", "CPM", "linear"]
    offset: float = 0.0


@dataclass(frozen=True)
class Matched:
    """Samples were normalized to each other by a method, which may be ``none``."""

    method: str


@dataclass(frozen=True)
class Removed:
    """The effects of some columns were subtracted, and those of others kept."""

    columns: tuple[str, ...]
    kept: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Scanned:
    """Scanner files were filtered and corrected. One colour has no method ``within`` arrays."""

    min_flag: int
    saturation: float | None
    min_snr: float | None
    max_cv: float | None
    n_failed: int
    background: str
    offset: float
    within: str | None
    span: float


@dataclass(frozen=True)
class SpotsAveraged:
    """Replicate spots were averaged."""

    n_genes: int


@dataclass(frozen=True)
class Modelled:
    """An analysis allowed for something that the genes showed, or took an input from another."""

    what: Literal[
        "trend",
        "second harmonic",
        "weights",
        "depth",
        "forced genes",
        "autocorrelation",
        "subjects",
        "common start",
        "common shift",
        "hidden factors",
        "covariates within types",
        "refined fractions",
        "new motifs",
        "rhythmic genes",
        "differing genes",
        "activities",
    ]


Fact: TypeAlias = (
    Input
    | Selected
    | LeftOut
    | Collapsed
    | Summed
    | Averaged
    | Unseen
    | Filled
    | Filtered
    | Converted
    | Matched
    | Removed
    | Scanned
    | SpotsAveraged
    | Modelled
)
