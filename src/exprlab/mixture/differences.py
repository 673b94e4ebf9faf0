"""Differential expression within each cell type, by the model of TOAST.

Each gene is regressed on the fractions, and on the fractions again within each group but the
baseline. A coefficient of the second kind is the change of one type's pure level in one group.
Fractions are taken as exact. Real platforms do not mix quite linearly, and the groups' terms would
take up that curvature wherever their samples differ in composition, so it gets terms of its own.

Each sample is divided by the median ratio of its steadiest genes to their fit. Counts per million
are not enough, since every other gene's share falls when bright ones rise. Fractions that were
estimated from the table are refined on the genes found unchanged. Both steps serve the tests alone.
A q-value is no smaller than the evidence, corrected over the types, that any gene differs in that
type.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import stdtr

from exprlab._data.design import Design
from exprlab._data.facts import Modelled
from exprlab._data.status import OK, TOO_FEW
from exprlab._prepare.pipeline import Prepared
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import flag, preview
from exprlab._stats.averages import combination_codes, level_means, mean_levels
from exprlab._stats.fdr import adjust
from exprlab._stats.gene_tests import LinearModel, fit_and_moderate
from exprlab._stats.linear import fit_genes, full_rank, solve_genes
from exprlab._stats.projection import less_fit, orthonormal
from exprlab.mixture.components import MIN_PRESENT, informative, weigh_genes
from exprlab.mixture.inputs import require_design
from exprlab.mixture.noise import noise_weights, regression_status
from exprlab.mixture.refinement import alternate, shows_types
from exprlab.mixture.result import Unmixing

_MIN_GENES = 100
"""A convention: of fewer genes, as in a chosen panel, most may well have changed."""
_MAX_GENES, _ROUNDS = 2000, 5
"""They bound the time that goes into the samples' brightness."""
_REFITS = 3
"""Bounds the time. In simulations the calls settled after two."""
_MAX_MOVE = 0.5
"""In standard deviations of a type's fractions. A batch can outweigh a weak type and take its
place, which a larger move betrays."""
_CURVED = 1.25
"""How much more than its share of the residuals a curve must hold. Linear simulations give about
1, and mixed arrays several times that."""


def compare_within_types(
    result: Unmixing, fractions: pd.DataFrame, ready: Prepared, *, moderated: bool
) -> Unmixing:
    """Add the tests to a result. ``fractions`` are shares of the signal, not of cells."""
    n_unmixed, fractions = len(fractions), fractions.loc[ready.data.values.columns]
    known = fractions.notna().all(axis="columns").to_numpy()
    design = replace(
        ready.design, samples=ready.design.samples[known], labels=ready.design.labels[known]
    )
    values, fractions = ready.data.matrix[np.ix_(ready.usable, known)], fractions[known]
    steps, warnings = [], []
    if left_out := n_unmixed - len(fractions):
        steps.append(
            f"Samples without a group or fractions were left out of the tests only: {left_out:,}."
        )
    _require_groups(fractions, design)
    if design.subject:
        steps.append(f"For the tests, each '{design.subject}' was averaged within its group.")
    if design.covariates and not _separable(fractions.to_numpy(), design):
        warnings.append(
            f"The tests do not allow for {preview(design.covariates)}: there are too few samples, "
            "or their effects cannot be told from those of the groups and the fractions."
        )
        columns = {n: c for n, c in design.columns.items() if n not in design.covariates}
        design = replace(design, columns=columns)
    facts = [Modelled("covariates within types")] if design.covariates else []
    # Dividing by totals is not enough: when bright genes rise, the share of all others falls.
    if moderated and (brightness := _sample_brightness(values, fractions.to_numpy())) is not None:
        values = values / brightness
        steps.append(
            "For the tests, each sample was divided by the median ratio of its steadiest genes to "
            "their fit, which assumes that most genes are unchanged."
        )
    tests = _tests(ready, values, fractions, design, moderated)
    estimated = result.known != "fractions" or len(result.measured)
    left_aside = np.inf
    for done in range(_REFITS if moderated and estimated else 0):
        called = np.fmin.reduce(tests["q_value"].to_numpy().reshape(-1, len(ready.status))) < 0.05
        # Leaving out false calls biases the fit too, so it is repeated while they dwindle.
        if not 0 < called.sum() < 0.9 * left_aside:
            break
        unchanged, left_aside = values[~called[ready.usable]], called.sum()
        if (refitted := _refitted(unchanged, fractions, design)) is None:
            break
        brightness = _sample_brightness(unchanged, refitted.to_numpy())
        values = values if brightness is None else values / brightness
        tests = _tests(ready, values, refitted, design, moderated)
        if not done:
            facts.append(Modelled("refined fractions"))
            steps.append(
                "For the tests, the estimated fractions were refined on the genes that a first "
                "round of tests found unchanged."
            )
    tests = tests.sort_values("p_value", kind="stable", ignore_index=True)
    return replace(
        result,
        differences=ready.data.gene_index.with_symbols(tests),
        provenance=result.provenance.add(steps=steps, warnings=warnings, facts=facts),
    )


def _by_subject(rows: Floats, design: Design) -> Floats:
    """Average the samples (rows) that one subject gave to one group.

    The mean of mixtures is the mixture of their mean fractions, so the model still holds. That
    takes all of the samples, so a gap in one is a gap in the mean.
    """
    if design.subject is None:
        return rows
    return level_means(rows, combination_codes(design.units(design.subject), design.labels))


def _require_groups(fractions: pd.DataFrame, design: Design) -> None:
    means = _by_subject(np.column_stack([design.labels, fractions]), design)
    for label, group in enumerate(design.levels):
        require_design(
            pd.DataFrame(means[means[:, 0] == label, 1:], columns=fractions.columns),
            where=f" in group '{group}'",
            units=f"subjects ('{design.subject}')" if design.subject else "samples",
        )


def _model_matrix(fractions: Floats, design: Design) -> Floats:
    """Return the fractions, the same within each group but the baseline, and the covariates."""
    within = [fractions * (design.labels == k)[:, None] for k in range(1, len(design.levels))]
    # Centred, so that the baseline's levels are those of the average batch.
    covariates = [term - term.mean(axis=0) for term in design.terms().values()]
    return _by_subject(np.hstack([fractions, *within, *covariates]), design)


def _separable(fractions: Floats, design: Design) -> bool:
    model = _model_matrix(fractions, design)
    return len(model) > model.shape[1] and bool(full_rank(model.T @ model))


def _tests(
    ready: Prepared, values: Floats, fractions: pd.DataFrame, design: Design, moderated: bool
) -> pd.DataFrame:
    """Test the usable genes' ``values``. The table lists all genes, for each group and type."""
    values, model = _by_subject(values.T, design).T, _model_matrix(fractions.to_numpy(), design)
    status = ready.status.copy()
    status[ready.usable] = own = regression_status(values, model)
    usable, values = status == OK, values[own == OK]
    levels, k = mean_levels(values), fractions.shape[1]
    relative, n_terms = values / levels[:, None], k * len(design.levels)
    estimates, t, p = np.full((3, len(status), n_terms), np.nan)
    if moderated:
        groups = _by_subject(design.labels[:, None].astype(float), design)[:, 0].astype(np.int64)
        found = _moderated_tests(relative, levels, model, groups, k)
    else:
        found = _plain_tests(relative, model, n_terms)
    estimates[usable], t[usable], p[usable] = found
    estimates[usable] *= levels[:, None]
    status[usable & np.isnan(p[:, k:]).all(axis=1)] = TOO_FEW
    q = np.column_stack([adjust(column) for column in p.T])
    if moderated:
        # Each type would be another 5% chance of calls where nothing differs. A type's smallest
        # q-value is Simes' test of that, and must first stand out among the types.
        for types in np.split(q, len(design.levels), axis=1):
            np.maximum(types, adjust(np.fmin.reduce(types, axis=0)), out=types)
    parts = []
    for term in range(k, n_terms):
        before, change = estimates[:, term % k], estimates[:, term]
        positive = (before > 0) & (before + change > 0)
        part = {
            "gene": ready.data.values.index,
            "type": fractions.columns[term % k],
            "group": design.levels[term // k],
            "baseline_level": before,
            "difference": change,
            "log2_fold_change": np.log2(1 + change / np.where(positive, before, np.nan)),
            "t": t[:, term],
            "p_value": p[:, term],
            "q_value": q[:, term],
            "status": status,
        }
        parts.append(pd.DataFrame(part))
    return pd.concat(parts)


def _plain_tests(relative: Floats, model: Floats, n_terms: int) -> tuple[Floats, Floats, Floats]:
    """Return the estimates, t and p of the first terms."""
    fit = fit_genes(relative, model, contrasts=np.eye(n_terms, model.shape[1]))
    t = fit.estimates / np.sqrt(fit.unscaled_variance * np.maximum(fit.variance, 1e-24)[:, None])
    return fit.estimates, t, 2 * stdtr(fit.df[:, None], -np.abs(t))


def _moderated_tests(
    relative: Floats, levels: Floats, model: Floats, groups: Ints, k: int
) -> tuple[Floats, Floats, Floats]:
    """Return the same by the adaptive test of ``diff``. The baseline's levels are not tested."""
    n_terms = k * (groups.max() + 1)
    curved = np.hstack([model, _curvature(relative, model, k, n_terms)])
    linear = LinearModel(
        design=curved,
        contrasts=np.eye(n_terms, curved.shape[1])[k:],
        groups=groups,
        weights=noise_weights(relative, levels, model, k),
    )
    usable = np.ones(len(levels), dtype=bool)
    fits = fit_and_moderate(relative, linear, levels=np.log(levels), usable=usable, centre="none")
    t, p = np.full((2, len(levels), n_terms), np.nan)
    for term in range(k, n_terms):
        test = fits.test(term - k)
        t[:, term], p[:, term] = test.statistic, test.p_value
    return fits.fit.coefficients[:, :n_terms], t, p


def _curvature(relative: Floats, model: Floats, k: int, n_terms: int) -> Floats:
    """Return samples × the blends of squared fractions that the genes follow beyond chance.

    They are judged without the groups' terms, which hide them just where they do most harm.
    """
    shared = np.delete(model, np.s_[k:n_terms], axis=1)
    curves = orthonormal(less_fit(model[:, :k] ** 2, shared))
    left = solve_genes(relative[:: len(relative) // _MAX_GENES + 1], shared).residuals
    left /= np.maximum(np.linalg.norm(left, axis=1, keepdims=True), 1e-12)
    _, sizes, blends = np.linalg.svd(left @ curves, full_matrices=False)
    excess = sizes**2 / len(left) * (len(shared) - shared.shape[1])
    kept = np.empty((len(model), 0))
    if excess.max(initial=0) > _CURVED:
        for curve in (blends[excess > 1] @ curves.T)[: (len(model) - model.shape[1]) // 2]:
            wider = np.column_stack([model, kept, curve])
            if full_rank(wider.T @ wider):
                kept = wider[:, model.shape[1] :]
    return kept


def _sample_brightness(values: Floats, fractions: Floats) -> Floats | None:
    """Return each sample's median ratio to its fit; None if too few genes can tell.

    Most genes are taken to be unchanged. The half that fit worst are left out, so that many
    changes in one direction do not pull the median.
    """
    positive = np.flatnonzero((values > 0).mean(axis=1) >= MIN_PRESENT)
    if len(positive) < _MIN_GENES:
        return None
    brighter = positive[np.argsort(mean_levels(values[positive]))[len(positive) // 2 :]]
    genes = values[brighter[:: len(brighter) // _MAX_GENES + 1]]
    genes = np.where(genes > 0, genes, np.nan)
    brightness = np.ones(values.shape[1])
    for _ in range(_ROUNDS):
        scaled = genes / brightness
        fitted = solve_genes(scaled, fractions).fitted
        logs = pd.DataFrame(np.log(scaled / np.where(fitted > 0, fitted, np.nan)))
        misfit = (logs**2).mean(axis="columns")
        steady = logs[misfit <= misfit.median()]
        brightness *= np.exp(steady.median().fillna(0).to_numpy())
        brightness /= np.median(brightness)
    return brightness


def _refitted(unchanged: Floats, fractions: pd.DataFrame, design: Design) -> pd.DataFrame | None:
    """Free the fractions of the pull of changed genes, which would make all others seem changed."""
    if informative(unchanged).sum() < _MIN_GENES:
        return None
    genes = weigh_genes(unchanged)
    if not shows_types(genes, fractions.shape[1]):
        return None
    before = fractions.to_numpy()
    tied = alternate(genes, before)[0]
    near = np.std(tied - before, axis=0) < _MAX_MOVE * np.std(before, axis=0)
    usable = near.all() and _separable(tied, design)
    return pd.DataFrame(tied, fractions.index, fractions.columns) if usable else None


def confounded_types(fractions: pd.DataFrame, labels: pd.Series) -> list[str]:
    """Warn of discovered types that follow the groups, as they may be the treatment itself."""
    explained = fractions.groupby(labels).transform("mean").var()
    confounded = fractions.columns[explained > 0.8 * fractions.var()]
    warning = (
        f"The fractions of {preview(confounded)} mostly follow the groups. A discovered type may "
        f"be the treatment itself, whose genes the tests then miss. Give {flag('markers')} or a "
        f"{flag('signature')}."
    )
    return [warning] if len(confounded) else []
