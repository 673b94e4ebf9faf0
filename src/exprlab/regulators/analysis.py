"""From expression and binding to the active factors and their targets."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import expit, stdtr

from exprlab._data.collapse import collapse
from exprlab._data.convert import ExpressionLike, as_table
from exprlab._data.genes import GeneIndex
from exprlab._prepare.courses import is_time_course, times_of
from exprlab._prepare.pipeline import Needs, Prepared, prepare
from exprlab._prepare.question import Question
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError
from exprlab._runtime.options import documented_by
from exprlab._stats.averages import row_means
from exprlab._stats.fdr import adjust
from exprlab._stats.harmonic import peak_time
from exprlab.normalize.options import Between
from exprlab.regulators.activity import (
    Activities,
    agreement,
    contrast_test,
    scaled_profiles,
    variation_test,
)
from exprlab.regulators.binding import (
    SLOPE,
    Binding,
    RegulonsLike,
    from_motifs,
    from_regulons,
    standardized,
)
from exprlab.regulators.hypothesis import Hypothesis, choose_hypothesis
from exprlab.regulators.options import RegulatorOptions
from exprlab.regulators.result import ACTIVE, PROBABLE, Regulators

if TYPE_CHECKING:
    from exprlab._sequence.matrix import KnownLike
    from exprlab._sequence.promoters import PromotersLike

_LISTED_TARGETS = 200
_SAME_TARGETS = 0.7
"""A convention: loadings that correlate so well share half of their variance."""
_FOLLOWS, _CLOSELY = 0.01, 0.5
"""Conventions: the p-value and correlation at which a factor's own gene follows its activity."""


@documented_by(RegulatorOptions)
def find(
    data: ExpressionLike,
    /,
    *,
    promoters: "PromotersLike | None" = None,
    known: "KnownLike" = None,
    regulons: RegulonsLike | None = None,
    group: str | None = None,
    baseline: str | float | None = None,
    covariates: Sequence[str] | str = (),
    subject: str | None = None,
    period: float | None = None,
    length: int | None = None,
    between: Between | None = None,
) -> Regulators:
    """Estimate the activity of transcription factors in each sample, and find their targets.

    A gene's expression is modelled as the sum of the factors' activities, each times the affinity
    of its promoter for that factor, or its weight in the factor's regulon. So an activity is read
    from hundreds of targets, and not from the factor's own mRNA. A factor is active if it changes
    with the design more than random genes would, and more than it does between replicates. A
    target is a gene that both has the sites and follows the activity.

    Parameters
    ----------
    data
        Counts, linear values or logs: a time course, groups, or any collection of samples.

    Examples
    --------
    >>> from exprlab.simulate.regulators import regulators_data
    >>> made = regulators_data(n_genes=400)
    >>> found = find(made.data, regulons=made.extra_tables["regulons"])
    >>> sorted(found.active["regulator"])
    ['TF01', 'TF02', 'TF03']
    """
    options = RegulatorOptions.of(locals())
    table = collapse(as_table(data))
    question = Question(
        group=group, baseline=baseline, covariates=options.covariates, subject=subject
    )
    needs = Needs(question=question, between=between, min_present=0.5, removes_batches=True)
    if is_time_course(table):
        # Conditions that the user did not name must not be pooled.
        needs = replace(needs, courses="several" if group or "series" in table.samples else "one")
    ready = prepare(table, needs)
    genes = ready.data.gene_index
    if promoters is not None:
        binding = from_motifs(promoters, known, length, genes, ready.usable)
    else:
        assert regulons is not None
        binding = from_regulons(regulons, genes, ready.usable)

    profiles = scaled_profiles(ready.data.matrix[binding.rows])
    if profiles.std() < 1e-6:
        raise InputError("All genes change alike, so no factor's targets can stand out.")
    hypothesis = choose_hypothesis(ready, period)
    shown = _without_covariates(profiles, ready, hypothesis)
    fit = Activities.fit(shown, binding.loadings)
    whitened = shown @ fit.whitening
    if hypothesis.kind == "variation":
        ratios, p_values = variation_test(fit.weights, whitened)
    else:
        ratios, p_values = contrast_test(fit.weights, *hypothesis.split(profiles))

    factors = binding.factors[["regulator", "symbol"]].assign(
        score=np.sqrt(ratios), p_value=p_values, q_value=adjust(p_values)
    )
    if hypothesis.over_time is not None:
        changes = contrast_test(fit.weights, *hypothesis.over_time.split(profiles))[1]
        factors = factors.assign(p_change=changes, q_change=adjust(changes))
    factors = factors.assign(**_described(fit.values, ready, hypothesis))
    correlations, modes = _own_expression(fit.values, ready, binding, hypothesis)
    edges = _edges(binding, agreement(fit.weights, whitened), modes, genes)
    counts = edges["regulator"][edges["probability"] >= PROBABLE].value_counts()
    order = np.lexsort((-ratios.round(9), p_values.astype(np.float32)))
    factors = factors.assign(
        n_targets=counts.reindex(factors["regulator"], fill_value=0).to_numpy(),
        own_correlation=correlations,
        sign=modes,
        **_families(binding, order, correlations, modes, profiles.shape[1]),
    ).iloc[order]

    names = pd.Index(binding.factors["regulator"])

    def by_sample(values: Floats) -> pd.DataFrame:
        return pd.DataFrame(values, names, ready.data.values.columns).iloc[order]

    active = order[factors["q_value"] < ACTIVE]
    record = ready.data.provenance.merge(binding.provenance).add(facts=binding.provenance.facts)
    return Regulators(
        data=ready.data,
        table=factors.reset_index(drop=True),
        activities=by_sample(fit.values),
        errors=by_sample(fit.errors),
        edges=edges,
        mutual=pd.DataFrame(
            np.exp(binding.mutual) / np.exp(binding.log_odds).mean(axis=0), names, names
        ).T,
        overlap=pd.DataFrame(binding.overlap, names, names),
        sites=_sites(binding, active, edges, genes),
        matrices=dict(zip(binding.factors["regulator"], binding.matrices, strict=False)),
        test=hypothesis.kind,
        period=hypothesis.period,
        design=ready.design,
        n_genes=len(binding.rows),
        normalization=ready.normalization,
        provenance=record.with_options(options, period=hypothesis.period),
    )


def _without_covariates(values: Floats, ready: Prepared, hypothesis: Hypothesis) -> Floats:
    """Subtract the effects of batches and covariates, fitted beside the tested terms."""
    if not (terms := list(ready.design.terms().values())):
        return values
    n_terms = sum(term.shape[1] for term in terms)
    model = np.column_stack([hypothesis.nuisance, hypothesis.tested])
    own = slice(1, 1 + n_terms)
    effects: Floats = values @ np.linalg.pinv(model)[own].T @ (model - model.mean(axis=0))[:, own].T
    return values - effects


def _described(activities: Floats, ready: Prepared, hypothesis: Hypothesis) -> dict[str, Floats]:
    """Return the columns that say how each activity changes."""
    if hypothesis.kind == "groups":
        design = ready.design
        means = [activities[:, design.labels == k].mean(axis=1) for k in range(len(design.levels))]
        changes = np.array(means[1:]) - means[0]
        return {"change": changes[np.abs(changes).argmax(axis=0), np.arange(len(activities))]}
    if hypothesis.period:
        model = np.column_stack([hypothesis.tested, hypothesis.nuisance])
        sine, cosine = np.linalg.pinv(model)[:2] @ activities.T
        return {"peak_time": peak_time(sine, cosine, hypothesis.period)}
    if hypothesis.kind == "change":
        means_at = pd.DataFrame(activities.T).groupby(times_of(ready.data)).mean()
        changes = (means_at - means_at.iloc[0]).to_numpy()
        furthest = np.abs(changes).argmax(axis=0)
        return {
            "change": changes[furthest, np.arange(len(activities))],
            "peak_time": means_at.index.to_numpy()[furthest],
        }
    return {}


def _own_expression(
    activities: Floats, ready: Prepared, binding: Binding, hypothesis: Hypothesis
) -> tuple[Floats, Ints]:
    """Correlate each activity with its factor's mRNA, and give the sign where that is clear."""
    rows = binding.factors["row"].to_numpy()
    measured = (rows >= 0) & ready.usable[rows]
    own = ready.data.matrix[rows[measured]]
    own = np.where(np.isnan(own), row_means(own)[:, None], own)
    values = _without_covariates(own, ready, hypothesis)
    r = np.full(len(rows), np.nan)
    r[measured] = (standardized(values.T) * standardized(activities[measured].T)).mean(axis=0)
    df = max(activities.shape[1] - 2, 0)
    p_values = 2 * stdtr(df, -np.abs(r) * np.sqrt(df / np.maximum(1 - r**2, 1e-12)))
    # In a cycle, a delay turns any sign round: Arntl's mRNA is lowest when its targets peak.
    clear = (p_values < _FOLLOWS) & (np.abs(r) >= _CLOSELY) & (hypothesis.period is None)
    return r, np.where(clear, np.sign(r), 0).astype(np.int64)


def _families(
    binding: Binding, order: Ints, correlations: Floats, modes: Ints, n_samples: int
) -> dict[str, list[str]]:
    """Give each factor, best first, the others that have nearly its targets.

    A member is ``favoured`` if its own gene follows the activity, by two standard errors of
    Fisher's z better than any other's. A silent gene does not follow; an absent one might.
    """
    following = np.arctanh(np.minimum(np.abs(np.nan_to_num(correlations)), 0.999))
    following[binding.factors["row"] < 0] = np.inf
    margin = 2 * np.sqrt(2 / max(n_samples - 3, 1))
    symbols, alike = binding.factors["symbol"].to_numpy(), binding.overlap >= _SAME_TARGETS
    free = np.ones(len(order), dtype=bool)
    family, favoured = np.full((2, len(order)), "", dtype=object)
    for leader in order:
        members = order[(alike[leader] & free)[order]] if free[leader] else order[:0]
        free[members] = False
        if len(members) > 1:
            family[members] = "/".join(symbols[members])
            best, second = members[np.argsort(-following[members])[:2]]
            if modes[best] and following[best] > following[second] + margin:
                favoured[members] = symbols[best]
    return {"family": family.tolist(), "favoured": favoured.tolist()}


def _edges(binding: Binding, agreements: Floats, modes: Ints, genes: GeneIndex) -> pd.DataFrame:
    """List each factor's best targets, and any others that are probable, the likeliest first."""
    parts = []
    for k, own_row in enumerate(binding.factors["row"]):
        prior, follows = binding.log_odds[:, k], agreements[:, k]
        signs = np.full(len(prior), modes[k])
        if binding.signed:
            listed = binding.loadings[:, k] != 0
            signs = np.sign(np.where(listed, binding.loadings[:, k], follows)).astype(np.int64)
            # An edge that is not listed could have had either sign, which halves its odds.
            follows, prior = follows * signs, prior - np.log(2) * ~listed
        # A factor's own gene follows its activity whether or not it is a target.
        scores = prior + SLOPE * np.where(binding.rows == own_row, 0, follows)
        count = max(_LISTED_TARGETS + 1, int((expit(scores) >= PROBABLE).sum()))
        costs = -scores.round(9)
        best = np.flatnonzero(costs <= np.sort(costs)[:count][-1])
        best = best[np.argsort(costs[best], kind="stable")[:count]]
        columns = (
            np.full(len(best), k),
            binding.rows[best],
            scores[best],
            signs[best],
            prior[best],
        )
        parts.append(columns)
    factor, row, scores, signs, prior = map(np.concatenate, zip(*parts, strict=True))
    names = binding.factors.iloc[factor]
    edges = pd.DataFrame(
        {
            "regulator": names["regulator"].to_numpy(),
            "target": np.array(genes.identifiers, dtype=object)[row],
            "score": scores,
            "probability": expit(scores),
            "sign": signs,
            "prior_probability": expit(prior),
            "regulator_symbol": names["symbol"].to_numpy(),
            "target_symbol": genes.symbols.to_numpy()[row],
        }
    )
    return edges.iloc[np.argsort(-scores.round(9), kind="stable")].reset_index(drop=True)


def _sites(
    binding: Binding, active: Ints, edges: pd.DataFrame, genes: GeneIndex
) -> pd.DataFrame | None:
    """Locate the sites behind the probable edges of active factors."""
    if binding.dna is None or not len(active):
        return None
    from exprlab._sequence.sites import find_sites

    names = pd.Index(genes.identifiers)[binding.rows]
    probable, parts = edges[edges["probability"] >= PROBABLE], []
    for k in active:
        regulator = binding.factors["regulator"].iloc[k]
        places = np.flatnonzero(names.isin(probable["target"][probable["regulator"] == regulator]))
        dna = binding.dna.take(places)
        for matrix in binding.matrices[k]:
            found = find_sites(dna, matrix)
            start = found.positions - dna.stops[found.genes]
            columns = {
                "regulator": regulator,
                "target": names[places[found.genes]],
                "motif": matrix.identifier or matrix.name,
                "start": start,
                "end": start + len(matrix) - 1,
                "strand": np.where(found.reverse, "-", "+"),
                "strength": found.strengths,
            }
            parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)
