"""Tell a change of platform or batch from a change of class, and take out only the former.

Standardizing each gene in a new cohort removes a platform's bias, but also the cohort's class: half
of a cohort of tumours would become normal. The two can be told apart, because a change in class
balance moves the genes in a pattern that the training samples show, and a platform moves each gene
in its own way. All values here are in standard deviations from the training mean.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import softmax

from exprlab._runtime.arrays import Bools, Floats
from exprlab._stats.projection import centred, decompose, outside

MIN_SAMPLES = 10
"""A convention: the mean of fewer samples is itself off by over a third of a standard deviation."""
MIN_GENES = 5
"""A convention: fewer genes have no typical shift."""
MAX_SHIFT = 0.6
"""How far a typical gene may move before the cohort counts as another platform's. Parts of one
study, also of one class, stayed below this in Golub's, Alon's, Khan's and the VDX data."""
_MIN_WITHIN = 0.05
"""A convention: the least share of a gene's variance that is taken to lie within classes."""
_MEDIAN_SQUARE = 0.455
"""Of a standard normal variable."""
_BALANCE_SDS = np.array([0.25, 1.0])
"""A convention for the prior on a cohort's mean outcome, in standard deviations of the training
outcome: as likely near the training mean as anywhere. One of two equal classes lies at 1."""
_DEPENDENCE = 2.0
"""Genes' biases are correlated. Between the HapMap studies and between the breast cohorts, errors
in the balance were about this many times those for independent genes."""
_MAX_BALANCE_ERROR = 0.4
"""A convention for calling the balance measured: with two equal classes, 20 percentage points."""
_MAX_GAIN = 2.0
"""A convention. No gene is stretched more than this beside the others: it may be a dead probe."""
_MIN_SEPARATION = 8.0
"""The length of a shift, in standard deviations, at which single samples surely have it or not."""
_UNKNOWN_SIZE, _UNKNOWN_ODDS = 20, 2.0
"""Conventions for a model that does not hold them: its training samples, and a class's odds."""
_EFFECT_VARIANCES = np.append(0, 4.0 ** np.arange(-1, 8))
"""Of a gene's true effect, over that of its estimate: the grid for the prior."""


@dataclass(frozen=True)
class Effects:
    """How the outcome, the covariates and the batches moved each gene in the training samples.

    Attributes
    ----------
    n
        The number of independent training samples; 0 if the effects are unknown.
    class_shares
        Each class's share of the samples. Empty for a response.
    outcome
        Genes × classes of means; for a response, one column of slopes per standard deviation.
    covariates, batches
        Genes × terms of slopes.
    residual_sds
        What all these leave of each gene.
    """

    n: int
    class_shares: Floats
    outcome: Floats
    covariates: Floats
    batches: Floats
    residual_sds: Floats

    @classmethod
    def unknown(cls, n_genes: int, n_classes: int, n_covariates: int) -> Self:
        """Stand in for effects that were not stored."""
        slopes = (np.zeros((n_genes, width)) for width in (max(n_classes, 1), n_covariates, 0))
        outcome, covariates, batches = slopes
        shares = np.ones(n_classes) / max(n_classes, 1)
        return cls(0, shares, outcome, covariates, batches, np.ones(n_genes))

    @classmethod
    def of(
        cls,
        values: Floats,
        outcome: Floats,
        n_classes: int,
        forced: Floats,
        batches: Floats,
        n: int,
    ) -> Self:
        """Regress genes × samples on the outcome and on terms × samples, and shrink the slopes."""
        shares, terms = np.empty(0), (outcome[None] - outcome.mean()) / (outcome.std() or 1)
        if n_classes:
            shares = np.bincount(outcome.astype(np.int64), minlength=n_classes) / len(outcome)
            terms = _class_terms(shares)[outcome.astype(np.int64)].T
        basis, inverse = decompose(np.vstack([np.ones(len(outcome)), terms, forced, batches]).T)
        left = np.einsum("gs,gs->g", values, values) - ((values @ basis) ** 2).sum(axis=1)
        variances = np.clip(left / max(len(outcome) - basis.shape[1], 1), 1e-4, None)
        noise, rows = variances * len(outcome) / n, inverse[1 : 1 + len(terms)]
        by_outcome = _shrunk(values @ rows.T, noise * (rows**2).sum())
        # The rest is fitted beside the shrunken slopes. Beside a chance one, a batch that follows
        # the outcome would be removed wrongly, and what is left of it would seem to predict.
        inverse = decompose(np.vstack([np.ones(len(outcome)), forced, batches]).T)[1]
        by_covariates, by_batches = (
            _shrunk(values @ rows.T - by_outcome @ (terms @ rows.T), noise * (rows**2).sum())
            for rows in np.split(inverse[1:], [len(forced)])
        )
        means = by_outcome @ _class_terms(shares).T if n_classes else by_outcome
        parts = means, by_covariates, by_batches, np.sqrt(variances)
        return cls(n, shares, *(part.round(4) for part in parts))  # That keeps the file small.

    @property
    def slopes(self) -> Floats:
        """Genes × uncorrelated terms of the outcome, each of unit variance."""
        if not len(shares := self.class_shares):
            return self.outcome
        return self.outcome * shares @ _class_terms(shares)

    def without_batches(self, values: Floats) -> Floats:
        """Take from each sample as much of each training batch's pattern as it shows.

        That needs no label, and a sample of a new batch loses only what resembles the old ones.
        """
        if not (width := self.batches.shape[1]):
            return values
        design, absent = np.hstack([self.batches, self.slopes, self.covariates]), np.isnan(values)
        gram = design.T @ design + np.eye(design.shape[1])  # The terms have a variance near 1.
        products = design.T @ np.nan_to_num(values)
        amounts = np.linalg.solve(gram, products)
        for sample in np.flatnonzero(absent.any(axis=0)):
            lost = design[absent[:, sample]]
            amounts[:, sample] = np.linalg.solve(gram - lost.T @ lost, products[:, sample])
        return values - self.batches @ amounts[:width]


def _class_terms(shares: Floats) -> Floats:
    """Return classes × terms that have mean 0 and unit covariance over the samples."""
    roots = np.sqrt(shares)[:, None]
    terms: Floats = outside(roots) / np.maximum(roots, 1e-6)
    return terms


def _shrunk(slopes: Floats, noise: Floats) -> Floats:
    """Return posterior means, under a mixture of normal priors that is fitted to all genes.

    ``noise`` is the summed variance of a gene's slopes. Unshrunk, the slopes of thousands of idle
    genes would drown those of the few that matter.
    """
    if not (width := slopes.shape[1]):
        return slopes
    ratios, totals = (slopes**2).sum(axis=1) / np.maximum(noise, 1e-300), 1 + _EFFECT_VARIANCES
    likelihoods = softmax(-width / 2 * (ratios[:, None] / totals + np.log(totals)), axis=1)
    weights = np.ones(len(totals))
    for _ in range(200):
        weights = weights * ((1 / (likelihoods @ weights)) @ likelihoods) + 1e-9
    kept = likelihoods @ (weights * _EFFECT_VARIANCES / totals) / (likelihoods @ weights)
    shrunk: Floats = slopes * kept[:, None]
    return shrunk


@dataclass(frozen=True)
class Alignment:
    """How a cohort differs from the training samples, and what was done about it.

    Attributes
    ----------
    shift
        How far a typical gene's mean has moved, beyond what class balance and chance explain.
    shifted
        The samples that seem to come from another platform.
    aligned
        Whether those were moved onto the training samples.
    class_shares
        The classes' shares among them, as the genes' means suggest. Empty for a response.
    balance_known
        Whether the genes could tell the cohort's mean outcome from the platform's bias.
    """

    shift: float
    shifted: Bools
    aligned: bool
    class_shares: Floats
    balance_known: bool


def aligned(
    effects: Effects, values: Floats, forced: Floats, *, allowed: bool
) -> tuple[Floats, Alignment]:
    """Return genes × samples, moved onto the training samples if they need it and are enough."""
    explained = effects.covariates @ np.nan_to_num(forced) if len(forced) else 0.0
    rest, members = values - explained, np.asarray(~np.isnan(values).all(axis=0))
    nobody = np.zeros_like(members)
    if (~np.isnan(values)).any(axis=1).sum() < MIN_GENES:
        return values, Alignment(0.0, nobody, False, np.empty(0), False)
    whole = cohort = _Cohort(effects, rest[:, members])
    if not (moved := whole.with_bias()).all():  # The table may hold both platforms.
        members[members] = moved
        cohort = _Cohort(effects, rest[:, members])
    if cohort.shift <= MAX_SHIFT:
        return values, Alignment(whole.shift, nobody, False, whole.class_shares, False)
    found = Alignment(cohort.shift, members, False, cohort.class_shares, False)
    # Without the effects, a cohort of a rare class looks the same, and aligning would erase it.
    if not allowed or members.sum() < MIN_SAMPLES or not effects.n:
        return values, found
    corrected, known = cohort.corrected()
    rest[np.ix_(cohort.genes, members)] = corrected
    return np.where(members, rest + explained, values), replace(
        found, aligned=True, balance_known=known
    )


class _Cohort:
    """Samples whose genes' means are split into a change of class balance and a platform's bias."""

    def __init__(self, effects: Effects, values: Floats) -> None:
        counts = (~np.isnan(values)).sum(axis=1)
        self.effects, self.genes = effects, counts > 0
        self.values, self.counts = values[self.genes], counts[self.genes]
        self.slopes, self.within = effects.slopes[self.genes], effects.residual_sds[self.genes] ** 2
        self.means = np.nanmean(self.values, axis=1)
        self.variances = (centred(self.values) ** 2).sum(axis=1) / np.maximum(self.counts - 1, 1)
        # The balance is read from sure effects only: chance ones follow the main components of the
        # data, as a platform's bias may. Bias is small beside a gene that the outcome moves far.
        strength = effects.n * (self.slopes**2).sum(axis=1) / self.within
        sure = strength > 2 * math.log(len(counts)) + self.slopes.shape[1]
        self.precision = 1 / np.maximum(self.within, _MIN_WITHIN)
        self.reader = (self.slopes * (sure * self.precision)[:, None]).T
        self._split(1.0)

    def _split(self, gain: float) -> None:
        """Regress the means on the outcome's pattern, for a platform that stretches by ``gain``."""
        means, slopes = self.means / gain, self.slopes
        self.balance, self.spread = np.zeros(slopes.shape[1]), np.eye(slopes.shape[1])
        for _ in range(3):  # The bias is the noise of this regression, and what it leaves.
            left = float(np.mean((means - slopes @ self.balance) ** 2 * self.precision))
            reader = self.reader / max(_DEPENDENCE**2 * left, 1e-6)
            information, axes = np.linalg.eigh(reader @ slopes)
            found, precisions = axes.T @ reader @ means, information + _BALANCE_SDS[:, None] ** -2
            evidence = found**2 / precisions - np.log(precisions * _BALANCE_SDS[:, None] ** 2)
            self.balance = axes @ (softmax(evidence.sum(axis=1) / 2) @ (found / precisions))
        self.measured = bool(information.min() >= _MAX_BALANCE_ERROR**-2)
        self.class_shares, self.balance = self._possible(self.balance)
        if len(shares := self.class_shares):
            terms = _class_terms(self.effects.class_shares)
            self.spread = terms.T * shares @ terms - np.outer(self.balance, self.balance)
        self.bias = self.means - gain * slopes @ self.balance

    def _possible(self, balance: Floats) -> tuple[Floats, Floats]:
        """Return the classes' shares, with none below 0, and the balance that they make."""
        if not len(shares := self.effects.class_shares):
            return shares, balance
        terms = _class_terms(shares)
        shares = np.maximum(shares * (1 + terms @ balance), 0)
        return shares / shares.sum(), shares / shares.sum() @ terms

    @property
    def shift(self) -> float:
        """The typical bias, at the estimated balance or else at the one that fits best.

        With few genes the prior holds the estimate back, and would make a platform of a rare class.
        """
        best = np.linalg.lstsq(self.reader @ self.slopes, self.reader @ self.means)[0]
        rest = self.means - self.slopes @ self._possible(best)[1]
        return min(self._beyond_chance(self.bias), self._beyond_chance(rest))

    def _beyond_chance(self, bias: Floats) -> float:
        squares, n = bias**2, self.effects.n
        noise = np.maximum(self.variances, self.within) / self.counts + 1 / (n or _UNKNOWN_SIZE)
        # Genes move together, so a median over them varies, and more so if they are few.
        chance = (2 + 10 / math.sqrt(len(squares))) * np.median(noise)
        if n and (df := np.median(self.counts) - 1) >= 2:
            # Samples as alike as one patient's biopsies also share that patient's deviation.
            varied = np.median(self.variances / self.within) / (1 - 2 / (9 * df)) ** 3
            chance += max(1 - varied, 0) * np.median(self.within)
        if not n:
            # A class can then be told only by this: it moves a gene as far as it narrows it.
            wide = self.variances >= np.median(self.variances)
            narrowed = max(1 - float(np.median(self.variances[wide])), 0)
            squares, chance = squares[wide], chance + _UNKNOWN_ODDS * narrowed / _MEDIAN_SQUARE
        return math.sqrt(max(np.median(squares) / _MEDIAN_SQUARE - chance, 0))

    def with_bias(self) -> Bools:
        """Find the samples that show the bias: all, unless the others plainly lack it."""
        bias = np.clip(self.bias, -3, 3)
        bias -= self.slopes @ np.linalg.lstsq(self.slopes, bias)[0]
        if np.linalg.norm(bias) < _MIN_SEPARATION:
            return np.ones(self.values.shape[1], dtype=bool)
        shown = bias @ np.nan_to_num(self.values) / ((bias * self.bias) @ ~np.isnan(self.values))
        level = np.quantile(shown, 0.9)
        moved: Bools = shown > level / 2
        if moved.all() or not moved.any() or abs(shown[~moved].mean()) > level / 5:
            return np.ones_like(moved)
        # Any cohort has extreme samples. Without other evidence, they must stand well apart.
        apart = shown[moved].min() - shown[~moved].max() > level / 3
        return moved if apart or self.shift > MAX_SHIFT else np.ones_like(moved)

    def corrected(self) -> tuple[Floats, bool]:
        """Give each gene the mean and spread of training samples with this cohort's balance.

        Also tell whether that balance could be measured.
        """
        for _ in range(2):
            expected = self.within + (self.slopes @ self.spread * self.slopes).sum(axis=1)
            logs = 0.5 * np.log(np.maximum(self.variances, 1e-12) / expected)
            varies = self.variances > 1e-12
            common = float(np.median(logs[varies])) if varies.any() else 0.0
            self._split(math.exp(common))
        # A gene's own stretch is believed as far as genes differ by more than sampling error.
        own = np.clip(logs - common, -math.log(_MAX_GAIN), math.log(_MAX_GAIN))
        noise = 1 / self.counts + 1 / self.effects.n
        own *= np.maximum(1 - noise / max(float(np.mean(own**2)), 1e-12), 0)
        deviations = (self.values - self.means[:, None]) / np.exp(common + own)[:, None]
        known = self.measured
        if known and len(self.class_shares) and (mixed := np.trace(self.spread)) > 0.5:
            # A mixture of classes must also spread out as one. Noise can only add to the spread.
            positions = np.linalg.solve(
                self.reader @ self.slopes, self.reader @ centred(self.values)
            )
            known = 3 * positions.var(axis=1).sum() >= mixed * math.exp(2 * common)
        return deviations + (self.slopes @ self.balance)[:, None], bool(known)
