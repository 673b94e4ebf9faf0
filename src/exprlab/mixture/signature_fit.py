"""Fit the amount of each type in each sample to a signature, on its own platform or another.

A sample's *mismatch* is the spread of its genes about their fit, in natural logs. Where it is
small, what is left is noise, and the fit is weighted least squares on all genes. Where it is large,
each gene carries a bias in proportion to its level, and the fit turns into Huber regression of
relative errors, on the genes that differ between types by more than that bias.

The constants were chosen by trial on the sets that docs/validation.md names as such.

A ridge in proportion to the misfit keeps one of two like types from taking the share of both. A
gene far above the level of its brightest type is set aside, as are the dimmest genes of a whole
transcriptome. A fraction's variance has three parts: a sandwich estimate over genes; the effect of
an eighth of the misfit, if it all pulled one way; and that of a 10% error in each type's scale,
which no fit can show.
"""

from dataclasses import dataclass

import numpy as np

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.parallel import blocks, run_tasks
from exprlab._stats.averages import column_medians
from exprlab._stats.linear import determined
from exprlab._stats.nnls import nnls

_SAME_PLATFORM, _OTHER_PLATFORM = 0.2, 0.4
"""Mismatches between which the one fit turns into the other. Real mixtures on the platform of
their signature were mostly under the first, and those on another mostly over the second."""
_POWER = 1.75
"""Across platforms, variance grows as this power of the fitted level. By trial, of 1 to 2."""
_LEAK = 0.05
"""Across platforms, a gene's level is uncertain by this share of its brightest type. By trial."""
_CONTRAST = 3
"""Across platforms, a gene must stand out in one type by this many mismatches. By trial."""
_OWN_GENES = 25
"""Each type keeps this many of its most particular genes, however little they stand out."""
_RIDGE, _GENES_PER_TYPE = 0.25, 50
"""The pull towards equal amounts, in units of the misfit of at most so many genes for each type.
It keeps one of two like types from taking the share of both. By trial, of 0.03 to 3."""
_BACKGROUND = 0.05
"""Across platforms, a sample's excess over its fit at this quantile is background, as arrays have.
It would otherwise count towards absent types. From 0.02 to 0.1, the choice hardly mattered."""
_FOREIGN = 4
"""A gene at this many times the level of its brightest type has another source."""
_HUBER, _MAD = 1.345, 0.6745
_ROUNDS_TO_CHOOSE, _MAX_ROUNDS, _SETTLED = 4, 20, 5e-4
"""Genes are chosen anew in the first rounds only, so that the later ones converge."""

_WHOLE_TRANSCRIPTOME = 5000
"""A convention: more genes than any signature of chosen genes has."""
_DIM_SIGNAL = 0.005
"""A convention: the dimmest genes, which make up this share of a type, are mostly noise."""
_MAX_VALUES = 400_000
"""Of genes × types, for speed: 4,000 genes for 100 types, and any genome for six."""

MISFIT_ERROR, SCALE_ERROR = 0.125, 0.1
"""The share of a sample's misfit that acts as bias, and the error in the scale of each type's
profile, which no fit can show. Fitted on the eight real sets of the validation."""


@dataclass(frozen=True)
class SignatureFit:
    """A row for each sample, of NaN where it has too few values.

    ``noise`` and ``misfit`` are covariances of the amounts over their sum: if the genes' errors are
    independent (a sandwich estimate), and if they all pull one way.
    """

    amounts: Floats
    noise: Floats
    misfit: Floats
    mismatch: Floats
    r_squared: Floats
    n_genes: Floats
    n_foreign: Floats

    def shares(
        self, members: Floats, constants: tuple[float, float] = (MISFIT_ERROR, SCALE_ERROR)
    ) -> tuple[Floats, Floats]:
        """Return the shares and standard errors of sums of types, one for each row of weights."""
        signal = self.amounts / self.amounts.sum(axis=1, keepdims=True)
        sums = signal @ members.T
        totals = sums.sum(axis=1, keepdims=True)
        shares = sums / totals
        slopes = (members - shares[:, :, None] * members.sum(axis=0)) / totals[:, :, None]
        covariances = self.noise + constants[0] ** 2 * self.misfit
        variances = np.einsum("sik,sik->si", slopes @ covariances, slopes)
        variances += np.einsum("sik,sk->si", slopes**2, (constants[1] * signal) ** 2)
        return shares, np.sqrt(np.maximum(variances, 0))


def is_whole_transcriptome(values: Floats) -> bool:
    """Tell a table of all genes from one of chosen genes."""
    return len(values) > _WHOLE_TRANSCRIPTOME


def informative_genes(signature: Floats) -> Ints:
    """Leave out silent genes, the dimmest of a whole transcriptome, and the least particular."""
    kept = signature.max(axis=1) > 0
    if is_whole_transcriptome(signature[kept]):
        levels = np.sort(np.maximum(signature, 0), axis=0)
        dim = np.cumsum(levels, axis=0) <= _DIM_SIGNAL * levels.sum(axis=0)
        kept &= (signature > np.where(dim, levels, 0).max(axis=0)).any(axis=1)
    rows = np.flatnonzero(kept)
    if len(rows) * signature.shape[1] <= _MAX_VALUES:
        return rows
    ranks = _ranks(_contrasts(signature[rows]))
    return rows.compress(ranks <= np.sort(ranks)[_MAX_VALUES // signature.shape[1] - 1])


def level_weights(signature: Floats) -> Floats:
    """Weight genes inversely to their level, so that neither the brightest nor the dimmest rule."""
    levels = np.abs(signature).mean(axis=1)
    weights: Floats = 1 / (levels + np.quantile(levels[levels > 0], 0.25))
    return weights


def fit_signature(values: Floats, signature: Floats) -> SignatureFit:
    """Fit each column of ``values`` by itself. Both have the same genes in rows."""
    unit = _floor(signature)
    parts = run_tasks(
        _fit_samples,
        blocks(values.shape[1], 400_000 // signature.size),
        shared=(values, _Genes.of(signature / unit), unit),
        label="Estimating fractions",
    )
    return SignatureFit(*map(np.concatenate, zip(*parts, strict=True)))


def _floor(signature: Floats) -> float:
    """Return the level under which ratios mean little: a tenth of a typical gene's highest."""
    highest = signature.max(axis=1)
    return 0.1 * float(np.median(highest[highest > 0]))


def _contrasts(signature: Floats) -> Floats:
    """Return the log ratio of each type to the mean of the others."""
    levels = np.maximum(signature, 0) + _floor(signature)
    others = (levels.sum(axis=1, keepdims=True) - levels) / (levels.shape[1] - 1)
    contrasts: Floats = np.log(levels / others)
    return contrasts


def _ranks(contrasts: Floats) -> Ints:
    """Return each gene's best place in any type's order of contrasts. Ties share a place."""
    ranks: Ints = np.min([np.searchsorted(np.sort(own), own) for own in -contrasts.T], axis=0)
    return ranks


@dataclass(frozen=True)
class _Genes:
    """The signature, as types × genes in units of its `_floor`, and what follows from it alone."""

    profiles: Floats
    weights: Floats
    contrast: Floats
    slack: Floats
    ceiling: Floats

    @classmethod
    def of(cls, signature: Floats) -> "_Genes":
        contrasts, highest = _contrasts(signature), signature.max(axis=1)
        return cls(
            profiles=np.ascontiguousarray(signature.T),
            weights=level_weights(signature),
            contrast=np.where(_ranks(contrasts) < _OWN_GENES, np.inf, contrasts.max(axis=1)),
            slack=_LEAK * (highest + 1) + 0.1,
            ceiling=_FOREIGN * (highest + np.median(np.abs(signature).mean(axis=1))),
        )

    def grams(self, weights: Floats) -> Floats:
        return (weights[:, None] * self.profiles) @ self.profiles.T


def _fit_samples(values: Floats, genes: _Genes, unit: float, samples: slice) -> tuple[Floats, ...]:
    """Return the fields of a `SignatureFit`."""
    observed = np.ascontiguousarray(values[:, samples].T) / unit
    seen = np.isfinite(observed)
    observed[~seen] = 0
    weights = genes.weights * seen
    usable = determined(genes.grams(weights), weights)
    usable &= ((weights * observed) @ genes.profiles.T > 0).any(axis=1)
    found = _reweighted(observed[usable], seen[usable], genes)
    fields = tuple(np.full((len(usable), *part.shape[1:]), np.nan) for part in found)
    for whole, part in zip(fields, found, strict=True):
        whole[usable] = part
    return fields


def _reweighted(observed: Floats, seen: Bools, genes: _Genes) -> tuple[Floats, ...]:
    """Alternate between amounts and weights, each sample until its own amounts settle."""
    n, k = len(observed), len(genes.profiles)
    weights, ridges = genes.weights * seen, np.zeros(n)
    amounts = _amounts(observed, weights, ridges, genes)
    background = np.zeros((n, 1))
    for turn in range(_ROUNDS_TO_CHOOSE):
        totals = amounts.sum(axis=1, keepdims=True)
        levels, blend = observed / totals, (amounts / totals) @ genes.profiles
        fitted = blend + background / totals
        ratios = np.abs(np.log((np.maximum(levels, 0) + 1) / (np.maximum(fitted, 0) + 1)))
        mismatch = _spreads(ratios, seen)
        across = np.clip((mismatch - _SAME_PLATFORM) / (_OTHER_PLATFORM - _SAME_PLATFORM), 0, 1)
        foreign = levels > genes.ceiling + background / totals
        used = seen & ~foreign & (genes.contrast >= _CONTRAST * mismatch * across)
        weights, ridges = _weights(levels, fitted, used, across, genes)
        background = across * totals
        if across.any():
            background *= np.maximum(_dim_level(levels, seen) - _dim_level(blend, seen), 0)
        # The first misfits still hold the pull of wild genes, which would inflate the ridge.
        amounts = _amounts(observed - background, weights, ridges * (turn >= 2), genes)
    moving = np.arange(n)
    for _ in range(_MAX_ROUNDS - _ROUNDS_TO_CHOOSE):
        before, own, base = amounts[moving], observed[moving], background[moving]
        totals = before.sum(axis=1, keepdims=True)
        fitted = (before @ genes.profiles + base) / totals
        weights[moving], ridges[moving] = _weights(
            own / totals, fitted, used[moving], across[moving], genes
        )
        amounts[moving] = _amounts(own - base, weights[moving], ridges[moving], genes)
        moving = moving[(np.abs(amounts[moving] - before) > _SETTLED * totals).any(axis=1)]
        if not len(moving):
            break
    totals = amounts.sum(axis=1, keepdims=True)
    squares = ((observed - background - amounts @ genes.profiles) / totals) ** 2
    n_used = used.sum(axis=1, dtype=float)
    inverses = np.linalg.inv(_with_ridge(genes.grams(weights), ridges))
    pulls = weights**2 * squares * (n_used / np.maximum(n_used - k, 1))[:, None]
    misfits = np.sum(weights * squares, axis=1)
    return (
        amounts,
        inverses @ genes.grams(pulls) @ inverses,
        inverses * misfits[:, None, None],
        mismatch[:, 0],
        1 - misfits / np.sum(weights * (observed / totals) ** 2, axis=1),
        n_used,
        foreign.sum(axis=1, dtype=float),
    )


def _spreads(sizes: Floats, counted: Bools) -> Floats:
    """Return a column of robust standard deviations, from the sizes of each row's errors."""
    return column_medians(np.where(counted, sizes, np.nan).T)[:, None] / _MAD


def _dim_level(levels: Floats, seen: Bools) -> Floats:
    """Return a column with a low quantile of each row."""
    places = (_BACKGROUND * seen.sum(axis=1, keepdims=True)).astype(int)
    return np.take_along_axis(np.sort(np.where(seen, levels, np.inf), axis=1), places, axis=1)


def _weights(
    levels: Floats, fitted: Floats, used: Bools, across: Floats, genes: _Genes
) -> tuple[Floats, Floats]:
    """Return the weights of the genes and the ridge, for samples scaled to amounts of sum one."""
    weights = genes.weights * used
    if across.any():
        relative = -_POWER * np.log(np.maximum(fitted, 0) + genes.slack) - np.log(genes.weights)
        weights *= np.exp(across * relative)
    errors = np.abs(levels - fitted) + 1e-12
    roots = np.sqrt(weights) + 1e-100
    # On one platform the spread is that of the many genes which fit any fractions, and Huber's rule
    # alone would take the telling genes for outliers. So there, those within twofold never are.
    limits = np.maximum(
        _HUBER * _spreads(errors * roots, used) / roots, (1 - across) * np.minimum(levels, fitted)
    )
    weights *= np.minimum(limits / errors, 1)
    counted = np.minimum(_GENES_PER_TYPE * len(genes.profiles) / np.maximum(used.sum(axis=1), 1), 1)
    return weights, _RIDGE * counted * np.einsum("sg,sg,sg->s", weights, errors, errors)


def _with_ridge(grams: Floats, ridges: Floats) -> Floats:
    """Penalize the differences between amounts, but not their sum, which is the sample's scale."""
    k = grams.shape[-1]
    # A sample whose genes have lost all weight, as foreign or wild, must not stop the others.
    least = 1e-14 * (np.trace(grams, axis1=1, axis2=2) + k * ridges) + 1e-200
    penalty: Floats = (ridges + least)[:, None, None] * np.eye(k) - ridges[:, None, None] / k
    return grams + penalty


def _amounts(observed: Floats, weights: Floats, ridges: Floats, genes: _Genes) -> Floats:
    """Return the non-negative fit of each sample; NaN if nothing of it is left."""
    grams = _with_ridge(genes.grams(weights), ridges)
    targets = (weights * observed) @ genes.profiles.T
    amounts = np.linalg.solve(grams, targets[:, :, None])[:, :, 0].astype(float, copy=False)
    if (bounded := (amounts < 0).any(axis=1)).any():
        amounts[bounded] = nnls(grams[bounded], targets[bounded])
    # The amounts of a sample that is all noise dwindle from round to round.
    amounts[amounts.sum(axis=1) <= 1e-12 * np.abs(observed).max(axis=1)] = np.nan
    return amounts
