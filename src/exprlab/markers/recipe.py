"""One preparation for all data. It is learned from training samples, then applied to each alone."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from exprlab._data.status import LOW_COUNTS
from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.errors import InputError, flag
from exprlab.normalize.counts import expressed_genes
from exprlab.normalize.scales import glog, glog_offset

KnownScale: TypeAlias = Literal["counts", "linear", "log2"]

MIN_GENES_TO_SCALE = 500
"""With fewer genes, a sample's mean and spread would depend on the markers themselves."""
_MAX_MISSING = 1 / 3
_OFFSET_COUNTS = 4


@dataclass(frozen=True)
class Recipe:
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
        """Standardize values of ``genes`` × samples, on the recipe's scale. NaN stays NaN."""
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
        """Say what the recipe does, in a sentence."""
        glog_text = f"by the generalized log (offset {self.offset:.4g})"
        logs = {
            "counts": f"Counts became log2 counts per million {glog_text}",
            "linear": f"Values were brought to log2 {glog_text if self.offset else ''}".strip(),
            "log2": "Values were taken as logs",
        }[self.scale]
        samples = "; each sample was centred and scaled" if self.scale_samples else ""
        return f"{logs}{samples}; each gene was standardized on the training samples."


def learn_recipe(
    values: Floats, genes: list[str], scale: KnownScale, *, min_samples: int, scale_samples: bool
) -> tuple[Recipe, np.ndarray]:
    """Learn from training values of genes × samples. Also return each gene's ``status``."""
    status = np.full(len(values), "ok", dtype=object)
    status[~(np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1))] = "constant"
    if scale == "counts":
        status[~expressed_genes(values, min_samples)] = LOW_COUNTS
    status[np.isnan(values).mean(axis=1) > _MAX_MISSING] = "too many missing values"
    usable = np.flatnonzero(status == "ok")
    _require_genes(len(usable))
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
    status[usable[~varies]] = "constant"
    _require_genes(int(varies.sum()))
    highest = float(np.nanmedian(np.fmax.reduce(values, axis=0)))
    names = tuple(genes[row] for row in usable[varies])
    return Recipe(scale, offset, highest, scale_samples, names, means[varies], sds[varies]), status


def to_logs(values: Floats, scale: KnownScale, offset: float) -> Floats:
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


def blank_samples(values: Floats, scale: KnownScale) -> Bools:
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


def _require_genes(count: int) -> None:
    if count == 0:
        raise InputError(
            "No gene can be used: in the training samples each is constant, mostly missing or has "
            f"too few counts. If the values are not read counts, give their {flag('scale')}."
        )
