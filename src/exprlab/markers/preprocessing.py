"""How genes and covariates enter the model: learned from training samples, applied to each alone.

A normalization between samples would let held-out samples shape the training values, and could not
be repeated for one new patient. So the steps here are stored with the model.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, cast

import numpy as np
import pandas as pd

from exprlab._data.design import level_name, level_names
from exprlab._data.expression import Expression
from exprlab._data.provenance import Column
from exprlab._data.scale import ScaleKind
from exprlab._data.status import CONSTANT, OK, Statuses, gene_status
from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.errors import InputError, flag
from exprlab.normalize.counts import expressed_genes
from exprlab.normalize.scales import glog, glog_offset

_MAX_COVARIATE_TERMS = 100

KnownScale: TypeAlias = Literal["counts", "linear", "log2"]

MIN_GENES_TO_SCALE = 500
"""With fewer genes, a sample's mean and spread would depend on the markers themselves."""
_MIN_PRESENT = 2 / 3
"""A convention. Gaps become the gene's mean, which should not stand in for most of its values."""
_OFFSET_COUNTS = 4
"""A convention: below a few counts, the logarithm would magnify Poisson noise."""


@dataclass(frozen=True)
class Preprocessing:
    """How values become the standardized logs that the model sees.

    Attributes
    ----------
    scale
        The scale of the training values.
    offset
        The offset of the generalized log, in counts per million for counts; 0 for a plain log.
    highest
        A typical training sample's largest value, by which logs are told from linear values.
    scale_samples
        Whether each sample is centred and scaled.
    genes, means, sds
        The genes used, with their mean and standard deviation over the training samples.
    log_base
        ``log2``, ``ln`` or ``log10``, if the training file was declared to hold such logs.
    """

    scale: KnownScale
    offset: float
    highest: float
    scale_samples: bool
    genes: tuple[str, ...]
    means: Floats
    sds: Floats
    log_base: str | None = None

    def apply(self, values: Floats) -> Floats:
        """Standardize values of ``genes`` × samples, on the training scale. NaN stays NaN."""
        logs = to_logs(values, self.scale, self.offset)
        if self.scale_samples:
            # Over the genes that it has, a sample gets the mean and spread of the training ones.
            seen = ~np.isnan(logs)
            count = np.maximum(seen.sum(axis=0), 1)
            mean = np.einsum("g,gs->s", self.means, seen) / count
            square = np.einsum("g,gs->s", self.means**2 + self.sds**2, seen) / count
            _standardize_samples(logs)
            logs *= np.sqrt(np.maximum(square - mean**2, 0))
            logs += mean
        logs -= self.means[:, None]
        logs /= self.sds[:, None]
        return logs

    def describe(self) -> str:
        """Say what the preprocessing does, in a sentence."""
        glog_text = f"by the generalized log (offset {self.offset:.4g})"
        logs = {
            "counts": f"Counts became log2 counts per million {glog_text}",
            "linear": f"Values were brought to log2 {glog_text if self.offset else ''}".strip(),
            "log2": "Values were taken as logs",
        }[self.scale]
        samples = "; each sample was centred and scaled" if self.scale_samples else ""
        return f"{logs}{samples}; each gene was standardized on the training samples."


def learn_preprocessing(
    data: Expression, *, min_samples: int, scale_samples: bool
) -> tuple[Preprocessing, Statuses]:
    """Learn from training samples. Also return each gene's ``status`` in them."""
    values, scale = data.matrix, cast("KnownScale", data.scale)
    expressed = expressed_genes(values, min_samples) if scale == "counts" else None
    status = gene_status(values, expressed=expressed, min_values=_MIN_PRESENT * values.shape[1])
    usable = np.flatnonzero(status == OK)
    if not usable.size:
        raise InputError(
            "No gene can be used: in the training samples each is constant, mostly missing or has "
            f"too few counts. If the values are not read counts, give their {flag('scale')}."
        )
    values = values if len(usable) == len(values) else values[usable]
    offset = glog_offset(values) if scale == "linear" else 0.0
    if scale == "counts":
        offset = _OFFSET_COUNTS * 1e6 / max(float(np.median(np.nansum(values, axis=0))), 1)
    logs = to_logs(values, scale, offset)
    scale_samples = scale_samples and len(usable) >= MIN_GENES_TO_SCALE
    if scale_samples:
        _standardize_samples(logs)
    means, sds = _moments(logs.T)
    varies = sds > 1e-9 * np.abs(means)
    status[usable[~varies]] = CONSTANT
    highest = float(np.nanmedian(np.fmax.reduce(values, axis=0)))
    genes = tuple(data.values.index[usable[varies]]), means[varies], sds[varies]
    learned = Preprocessing(scale, offset, highest, scale_samples, *genes, data.origin.log_base)
    return learned, status


def to_logs(values: Floats, scale: ScaleKind, offset: float) -> Floats:
    """Return log2 values in a new array. A sample's result depends on no other sample."""
    if scale == "log2":
        return values.copy()
    if scale == "counts":
        totals = np.nansum(values, axis=0)
        values = values * (1e6 / np.where(totals > 0, totals, np.nan))
    if offset == 0:  # Values that a plain log cannot take become the sample's faintest.
        faintest = np.fmin.reduce(values, axis=0, where=values > 0, initial=np.nan)
        values = np.where(values <= 0, faintest, values)
    return glog(values, offset)


def blank_samples(values: Floats, scale: ScaleKind) -> Bools:
    """Find the samples that hold no measurement at all."""
    highest = np.fmax.reduce(values, axis=0)
    blank: Bools = np.isnan(highest) | ((highest <= 0) & (scale != "log2"))
    if len(values) >= MIN_GENES_TO_SCALE:
        blank |= highest == np.fmin.reduce(values, axis=0)
    return blank


def _standardize_samples(logs: Floats) -> None:
    means, sds = _moments(logs)
    logs -= means
    logs /= np.where(sds > 1e-9, sds, np.nan)


def _moments(columns: Floats) -> tuple[Floats, Floats]:
    """Return each column's mean and standard deviation; both are 0 if it has no values."""
    seen = ~np.isnan(columns)
    count = np.maximum(seen.sum(axis=0), 1)
    means = columns.sum(axis=0, where=seen) / count
    squares = columns - means
    squares *= squares
    return means, np.sqrt(squares.sum(axis=0, where=seen) / count)


@dataclass(frozen=True)
class Covariate:
    """One forced term: a standardized number or, with a ``level``, a centred indicator."""

    column: str
    level: str | None
    centre: float
    spread: float


def labels_of(column: pd.Series) -> pd.Series:
    """Spell a column as the names of groups. Missing values stay missing."""
    names = level_names(column).astype(object)
    return names.where(names != "")


def numbers_of(column: pd.Series, role: str) -> pd.Series:
    """Return a column as numbers, and refuse one that holds anything else."""
    numbers = pd.to_numeric(column.astype(object), errors="coerce").astype(float)
    if (bad := column.notna() & ~np.isfinite(numbers)).any():
        raise InputError(
            f"The {role} '{column.name}' must hold numbers, but {column.index[bad][0]} has "
            f"'{column[bad].iloc[0]}'. Correct it, or write NA. For classes, use {flag('group')}."
        )
    return numbers


def learn_covariates(data: Expression, columns: Sequence[Column]) -> tuple[Covariate, ...]:
    """Return the terms for these columns of the training samples. Each level gets one."""
    terms: list[Covariate] = []
    for covariate in columns:
        name, column = covariate.name, data.samples[covariate.name]
        if not covariate.is_label:
            numbers = numbers_of(column, "covariate")
            terms.append(Covariate(name, None, float(numbers.mean()), float(numbers.std()) or 1.0))
        else:
            shares = labels_of(column).value_counts(normalize=True).sort_index()
            terms += [Covariate(name, str(level), share, 1.0) for level, share in shares.items()]
    if len(terms) > min(_MAX_COVARIATE_TERMS, data.values.shape[1] - 2):
        raise InputError(
            f"The covariates make {len(terms)} terms, too many for {data.values.shape[1]} "
            f"training samples (the limit is {_MAX_COVARIATE_TERMS}). Leave out columns with many "
            "levels."
        )
    return tuple(terms)


def covariate_rows(data: Expression, terms: Sequence[Covariate]) -> Floats:
    """Return terms × samples, with NaN where a value is missing or a level was never seen."""
    rows = np.empty((len(terms), data.values.shape[1]))
    for row, term in zip(rows, terms, strict=True):
        column = data.sample_column(term.column)
        if term.level is None:
            values = numbers_of(column, "covariate")
        else:
            labels = labels_of(column)
            levels = [level_name(other.level) for other in terms if other.column == term.column]
            values = (labels == level_name(term.level)).astype(float).where(labels.isin(levels))
        row[:] = (values.to_numpy() - term.centre) / term.spread
    return rows
