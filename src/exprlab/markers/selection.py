"""Select marker genes."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import cast, get_args

import numpy as np
import pandas as pd

from exprlab._data.collapse import collapse
from exprlab._data.convert import ExpressionLike, as_expression
from exprlab._data.design import describe_covariates
from exprlab._data.expression import Expression
from exprlab._data.genes import GeneIndex
from exprlab._data.provenance import Provenance
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, flag, preview, require_choice
from exprlab._selection import Sampling, Slab
from exprlab._selection.prior import MAX_SIZE
from exprlab.markers.agreement import Agreement, history
from exprlab.markers.evaluation import Split, evaluate, split_samples
from exprlab.markers.evidence import beyond_chance
from exprlab.markers.facts import assign_folds, require_unconfounded
from exprlab.markers.fitting import Fit, SamplerName, Settings, fit
from exprlab.markers.result import Markers
from exprlab.markers.scoring import cautions
from exprlab.markers.tables import tabulate

MAX_EXPECTED_SIZE = 100
MAX_SAMPLES = 20_000


def select(
    data: ExpressionLike,
    *,
    group: str | None = None,
    response: str | None = None,
    test: Mapping[str, object] | None = None,
    folds: str | int | None = None,
    covariates: Sequence[str] = (),
    genes: Sequence[str] | None = None,
    priors: "Mapping[str, float] | pd.Series | None" = None,
    expected_size: float = 5.0,
    learn_size: bool = False,
    slab: float = 1.0,
    slab_spread: float = 1.0,
    scale_samples: bool = True,
    sampler: SamplerName = "auto",
    runs: int = 9,
    chains: int = 3,
    tolerance: float = 0.005,
    budget: int | None = None,
    seed: int = 0,
) -> Markers:
    """Find small sets of genes that predict a class or a measurement, and each gene's probability.

    Two classes use a probit model, as R's ``BoomSpikeSlab::probit.spike``; more use softmax; a
    continuous response uses a linear model, as ``BMS::bms``. Samples are assumed independent. A
    gene's probability is that of being needed beside the others, so correlated markers share it.

    Parameters
    ----------
    data
        Genes × samples, with the outcome among its sample facts.
    group, response
        The column of classes, or of a continuous response. Give one.
    test
        Hold out the samples with these facts, such as ``{"split": "test"}``, and predict them.
    folds
        Cross-validate over a column's values (a patient, for paired samples), or N random folds.
    covariates
        Sample facts that are in every model.
    genes
        Select among these genes only. All genes still serve to scale the samples.
    priors
        Prior inclusion probabilities for some genes; 0 excludes a gene, and 1 forces it in.
    expected_size, learn_size
        The prior mean number of genes, and whether to loosen it by a Beta prior on their rate.
    slab, slab_spread
        For classes: the median prior variance of a coefficient, and the standard deviation of
        its logarithm (0 fixes it).
    scale_samples
        Centre and scale each sample, if there are 500 genes or more.
    sampler
        ``direct`` needs no latent variables, ``collapsed`` integrates out the coefficients, and
        ``enumerate`` visits every set of a few genes. ``auto`` is ``direct``, but enumerates up to
        16 genes for a continuous response.
    runs, chains
        Independent runs, and Metropolis-coupled chains in each.
    tolerance, budget
        Sampling goes on until no probability has a Monte Carlo error above ``tolerance``, or
        ``budget`` proposals are spent (by default, up to 10 million a run).

    Examples
    --------
    >>> import exprlab
    >>> simulated = exprlab.simulate.markers_data(n_genes=50, n_markers=2)
    >>> found = select(simulated.data, group="class", budget=200_000)
    >>> set(found.table["gene"][:2]) == set(simulated.truth["gene"])
    True
    """
    given = as_expression(data)
    _check(given, group, response, sampler, expected_size)
    sampling = Sampling(runs=runs, chains=chains, tolerance=tolerance, budget=budget)
    _refuse_ignored(response, sampler, Slab(slab, slab_spread), sampling)
    covariates = (covariates,) if isinstance(covariates, str) else tuple(covariates)
    genes = [genes] if isinstance(genes, str) else genes
    table = _in_name_order(collapse(given))
    split = split_samples(table, group=group, response=response, test=test)
    if split.column in [table.sample_column(name).name for name in covariates]:
        raise InputError(
            f"'{split.column}' is the outcome, so it cannot be in {flag('covariates')}."
        )
    gene_priors, notes = _gene_priors(table.values.index, genes, priors)
    settings = Settings(
        column=split.column,
        classes=split.classes,
        covariates=covariates,
        priors=gene_priors,
        expected_size=expected_size,
        learn_size=learn_size,
        slab=Slab(slab, slab_spread),
        sampler=sampler,
        sampling=sampling,
        scale_samples=scale_samples,
    )
    training = table if split.train.all() else table.take_samples(split.train)
    if split.classes:
        require_unconfounded(training, split.column, covariates)
    fold_of = None if folds is None else assign_folds(training, folds, split.outcome, seed)
    found = fit(training, split.outcome, settings, (seed, 1))
    predictions = evaluate(found, table, split, fold_of, settings, seed)
    predictions = predictions.reindex(given.values.columns).dropna(subset="role").reset_index()
    provenance = table.provenance.merge(split.notes, notes, _notes(found, split)).add(
        steps=describe_covariates(training, covariates),
        warnings=cautions(predictions, split.classes),
        parameters={
            "group": group,
            "response": response,
            "test": test,
            "folds": folds,
            "covariates": covariates,
            "genes": None if genes is None else list(genes),
            "priors": None if priors is None else dict(priors),
            "expected_size": expected_size,
            "learn_size": learn_size,
            "slab": slab,
            "slab_spread": slab_spread,
            "scale_samples": scale_samples,
            "sampler": sampler,
            **asdict(sampling),
        },
        seed=seed,
    )
    return Markers(
        provenance=provenance,
        data=given,
        **vars(tabulate(found, training, given)),
        predictions=predictions,
        model=found.model,
        outcome=split.truth[split.train],
        beyond_chance=beyond_chance(found.posterior, found.prior, learn_size=learn_size),
        agreement=None if found.posterior.enumerated else Agreement.of(found.posterior),
        history=history(found.posterior),
    )


def _check(
    data: Expression, group: str | None, response: str | None, sampler: str, expected_size: float
) -> None:
    if (group is None) == (response is None):
        raise InputError(
            f"Give either {flag('group')} COLUMN, for classes, or {flag('response')} COLUMN, for "
            "a measurement."
        )
    require_choice("sampler", sampler, get_args(SamplerName))
    if not 0.001 <= expected_size <= MAX_EXPECTED_SIZE:
        raise InputError(
            f"{flag('expected_size')} must be from 0.001 to {MAX_EXPECTED_SIZE}, not "
            f"{expected_size}."
        )
    if data.values.shape[1] > MAX_SAMPLES:
        raise InputError(
            f"The table has {data.values.shape[1]:,} samples, and markers are limited to "
            f"{MAX_SAMPLES:,}. Choose some with {flag('where')}."
        )
    if data.scale not in ("counts", "linear", "log2"):
        raise InputError(
            f"The scale of the values cannot be told from them. Give {flag('scale', 'counts')}, "
            "linear, log2, ln or log10; log2 takes the values as they are."
        )


def _refuse_ignored(response: str | None, sampler: str, slab: Slab, sampling: Sampling) -> None:
    if response is not None and slab != Slab():
        raise InputError(
            f"{flag('slab')} and {flag('slab_spread')} apply only to {flag('group')}. Leave them "
            "out."
        )
    if sampler == "enumerate" and sampling != Sampling():
        raise InputError(
            f"{flag('runs')}, {flag('chains')}, {flag('tolerance')} and {flag('budget')} apply "
            f"only to sampling. Leave them out with {flag('sampler')} enumerate."
        )


def _in_name_order(data: Expression) -> Expression:
    """Sort genes and samples, so that their order in the file cannot change a result."""
    rows, columns = data.values.index.argsort(), data.values.columns.argsort()
    names = data.values.index[rows], data.values.columns[columns]
    values = pd.DataFrame(data.matrix[np.ix_(rows, columns)], *names, copy=False)
    return replace(data, values=values, genes=pd.DataFrame())


def _gene_priors(
    names: pd.Index,
    genes: Sequence[str] | None,
    priors: "Mapping[str, float] | pd.Series | None",
) -> tuple[Floats, Provenance]:
    each = np.full(len(names), np.nan)
    notes = getattr(priors, "attrs", {}).get("provenance", Provenance())
    matches = []
    if priors is not None:
        given = pd.to_numeric(pd.Series(priors), errors="coerce").astype(float)
        if len(bad := given.index[~given.between(0, 1)]):
            raise InputError(
                f"Priors must be from 0 to 1, but these genes' are not: {preview(bad)}."
            )
        if given.sum() > MAX_EXPECTED_SIZE:
            raise InputError(
                f"The priors sum to {given.sum():,.0f}, which is the number of genes they expect "
                f"in the model. Scale them down to {MAX_EXPECTED_SIZE} at most."
            )
        matches.append(GeneIndex(names).find(given.index, sources=("the priors", "the table")))
        each[matches[-1].right] = cast("Floats", given.to_numpy())[matches[-1].left]
    if genes is not None:
        matches.append(GeneIndex(names).find(genes, sources=("the gene list", "the table")))
        each[np.setdiff1d(np.arange(len(names)), matches[-1].right)] = 0
    for match in matches:
        absent = [f"{match.step} Not found: {preview(match.missing)}."] if match.missing else []
        notes = notes.add(steps=[] if absent else [match.step], warnings=absent)
    return each, notes


def _notes(found: Fit, split: Split) -> Provenance:
    posterior, warnings = found.posterior, []
    reasons = pd.Series(found.status[found.status != "ok"]).value_counts()
    left_out = ", ".join(f"{reason}: {count:,}" for reason, count in reasons.items())
    counts = split.truth[split.train].value_counts()
    classes = preview((f"{name} ({counts[name]:,})" for name in split.classes), 8)
    steps = [
        *([f"The training classes of '{split.column}' were {classes}."] if classes else []),
        found.model.recipe.describe(),
        f"{len(found.candidates):,} genes were candidates, in {split.train.sum():,} training "
        f"samples{f' (left out as {left_out})' if left_out else ''}.",
    ]
    if not posterior.agreed:
        warnings.append(
            f"The runs still differ after {posterior.proposals:,} proposals: Monte Carlo errors "
            f"reach {posterior.error.max():.3f} (see mc_error). For more precision, raise "
            f"{flag('budget')}."
        )
    if posterior.draws.sizes.max() >= MAX_SIZE:
        warnings.append(f"Gene sets reached the limit of {MAX_SIZE}: the signal is not sparse.")
    return Provenance(steps=tuple(steps), warnings=tuple(warnings))
