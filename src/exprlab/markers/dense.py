"""The dense term: a score that adds up the small effects of many genes.

Where hundreds of genes each say a little, any small set of them predicts poorly, and an average
over such sets is too cautious. So a ridge regression on many genes gives each sample a score, which
joins the selected genes in the model that predicts. A training sample's score comes from a fit
without that sample, so the score is trusted only as far as it predicts.

Sets are drawn again beside the score, for predicting only: the genes' probabilities and the best
set do without it.
"""

import math
from dataclasses import dataclass

import numpy as np

from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._stats.projection import decompose, less_fit

MIN_GENES, MAX_CLASSES = 50, 10
"""Conventions: sets can cover a smaller panel, and K classes add K² coefficients to sample."""
MIN_SHARE = 0.5
"""A convention: genes that have this share of a score carry it."""
_FOLDS = 10
_POWERS = (0, 1, 2)
"""A gene's prior variance is its prior probability times its R² with the outcome to one of these
powers: from all genes alike to mostly the best. Cross-validation chooses, as it does the penalty.
The scheme was chosen on Khan's tumours, sex in cell lines, blood cells, and tumour grade."""
_PENALTIES = np.logspace(-3.5, 0.5, 9)
"""Per sample, for a kernel of unit variance: from nearly no shrinkage to nearly all."""
_MIN_EVIDENCE = 10.0
"""Of observations × cross-validated R². Random labels on real arrays reach it once in 50 or so."""
_MAX_GENES, _MAX_WORK = 2000, 4e8
"""A fit takes the most promising genes: this many, and fewer with many samples."""


@dataclass(frozen=True)
class Dense:
    """Genes × scores: each gene's weight, and its share of the score's variance.

    There is one score, or with three or more classes one for each, or none.
    """

    weights: Floats
    shares: Floats

    @classmethod
    def none(cls, n_genes: int) -> "Dense":
        """Return a term without scores."""
        return cls(np.empty((n_genes, 0)), np.empty((n_genes, 0)))

    def __len__(self) -> int:
        return int(self.weights.shape[1])

    @property
    def n_genes(self) -> int:
        """The number of genes that have a weight."""
        return int(self.weights.any(axis=1).sum())

    def scores(self, values: Floats, absent: Bools) -> tuple[Floats, Bools]:
        """Return scores × samples, and which samples lack too many genes for them.

        ``values`` are 0 where ``absent``. The other genes are scaled up to make good the loss.
        """
        seen = 1 - self.shares.T @ absent
        lacking: Bools = np.asarray((seen < MIN_SHARE).any(axis=0))
        return self.weights.T @ values / np.maximum(seen, MIN_SHARE), lacking


def learn_dense(
    values: Floats, targets: Floats, forced: Floats, subjects: Ints, prior: Floats, few: float
) -> tuple[Dense, Floats]:
    """Return the term, and its scores of the training samples, each from a fit without it.

    There is no term if it does not predict, or if ``few`` genes do as well or carry most of it.

    Parameters
    ----------
    values, targets, forced
        Standardized genes, columns of the outcome, and covariates: each × samples.
    subjects
        A number for each sample. Those that share one are held out together.
    prior
        Each gene's prior probability; 0 excludes it.
    """
    n, n_subjects = values.shape[1], int(subjects.max()) + 1
    nothing = Dense.none(len(values)), np.empty((0, n))
    if (prior > 0).sum() < MIN_GENES or len(targets) > MAX_CLASSES or n_subjects <= _MIN_EVIDENCE:
        return nothing
    design = np.vstack([np.ones(n), forced]).T
    spreads = less_fit(targets.T, design).std(axis=0)
    varies = spreads > 1e-9 * np.abs(targets).max()  # A fold may lack a class.
    if not varies.any():
        return nothing
    y = targets[varies] / spreads[varies, None]

    # Subjects are dealt out in order of the outcome, so that each fold gets its share.
    first = np.unique(subjects, return_index=True)[1]
    folds = (np.argsort(np.lexsort(targets[:, first])) % _FOLDS)[subjects]
    most = min(_MAX_GENES, int(max(_MAX_WORK / n**2, math.sqrt(_MAX_WORK / n))))
    plans = [(1, math.ceil(few)), *((power, most) for power in _POWERS)]
    held, wanted = np.empty((len(plans), len(_PENALTIES), *y.shape)), np.empty(y.shape)
    for fold in np.unique(folds):
        out = folds == fold
        left, fits = _ridges(values, y, design, ~out, prior, plans)
        wanted[:, out] = left[:, out]
        for scores, (_, rows, path) in zip(held, fits, strict=True):
            scores[..., out] = path.mT @ rows[:, out]
    r2 = 1 - ((held - wanted) ** 2).mean(axis=(2, 3)) / (wanted**2).mean()
    plan, penalty = np.unravel_index(r2.argmax(), r2.shape)
    if plan == 0 or n_subjects * r2.max() < _MIN_EVIDENCE:
        return nothing

    everyone, spread = np.ones(n, dtype=bool), held[plan, penalty].std(axis=1)
    ((genes, rows, path),) = _ridges(values, y, design, everyone, prior, [plans[plan]])[1]
    weights, shares = np.zeros((2, len(values), len(y)))
    weights[genes] = path[penalty] / spread
    fitted = weights[genes].T @ rows
    shares[genes] = weights[genes] * (rows @ fitted.T) / (fitted**2).sum(axis=1)
    if np.sort(shares, axis=0)[-math.ceil(few) :].sum(axis=0).min() > MIN_SHARE:
        return nothing
    explained = weights.T @ values - fitted  # By the covariates; new samples have that part too.
    return Dense(weights, shares), held[plan, penalty] / spread[:, None] + explained


def _ridges(
    x: Floats, y: Floats, design: Floats, used: Bools, prior: Floats, plans: list[tuple[int, int]]
) -> tuple[Floats, list[tuple[Ints, Floats, Floats]]]:
    """Fit the ``used`` samples, beside a design, by each plan: a power and a number of genes.

    Returns what the design leaves of the targets and, for each plan, the genes, what it leaves of
    them, and penalties × genes × targets of weights. Even the design is fitted without the other
    samples: over thousands of genes, their trace in its fit would give their outcome away.
    """
    n, (basis, inverse) = int(used.sum()), decompose(design * used[:, None])
    y = y - y @ inverse.T @ design.T
    squares = np.einsum("gs,gs,s->g", x, x, used.astype(float)) - ((x @ basis) ** 2).sum(axis=1)
    r2 = ((x @ (y * used).T) ** 2).mean(axis=1) / np.maximum(n * squares, 1e-9)
    penalties, target, fits = n * _PENALTIES[:, None, None], y[:, used].T, []
    for power, count in plans:
        genes = np.argsort(-prior * r2 ** max(power, 1), kind="stable")[:count]
        variances = prior[genes] * r2[genes] ** power
        roots = np.sqrt(variances / max(variances.sum(), 1e-300))[:, None]
        left = x[genes] - x[genes] @ inverse.T @ design.T
        rows, wide = left[:, used] * roots, len(genes) > n  # The smaller Gram matrix serves.
        sizes, axes = np.linalg.eigh(rows.T @ rows if wide else rows @ rows.T)
        path = axes @ (axes.T @ (target if wide else rows @ target) / (sizes[:, None] + penalties))
        fits.append((genes, left, roots * (rows @ path if wide else path)))
    return y, fits
