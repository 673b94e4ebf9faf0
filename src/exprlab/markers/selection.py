"""Select marker genes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd

from exprlab._data.collapse import collapse
from exprlab._data.convert import ExpressionLike, as_table
from exprlab._data.expression import Expression
from exprlab._data.genes import GeneIndex
from exprlab._data.provenance import Provenance
from exprlab._data.status import describe_status
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._runtime.options import documented_by
from exprlab._selection.posterior import MAX_SIZE
from exprlab.markers.fitting import Fit, cross_validate, fit
from exprlab.markers.model import cautions, describe_alignment, known_outcome, truth_column
from exprlab.markers.options import MAX_EXPECTED_SIZE, MarkerOptions, SamplerName
from exprlab.markers.preprocessing import KnownScale, labels_of
from exprlab.markers.result import TEST, TRAINING, UNLABELLED, Agreement, Markers, history
from exprlab.markers.tables import beyond_chance, tabulate
from exprlab.markers.training import Training, assign_folds, held_out, training_samples

MAX_SAMPLES = 20_000


@documented_by(MarkerOptions)
def select(
    data: ExpressionLike,
    *,
    group: str | None = None,
    response: str | None = None,
    test: Mapping[str, object] | None = None,
    folds: str | int | None = None,
    covariates: Sequence[str] | str = (),
    genes: Sequence[str] | None = None,
    priors: "Mapping[str, float] | pd.Series | None" = None,
    expected_size: float = 5.0,
    learn_size: bool = False,
    slab: float = 1.0,
    slab_spread: float = 1.0,
    scale_samples: bool = True,
    dense: bool = True,
    sampler: SamplerName = "auto",
    runs: int = 9,
    chains: int = 3,
    tolerance: float = 0.005,
    budget: int | None = None,
    seed: int = 0,
) -> Markers:
    """Find small sets of genes that predict a class or a measurement, and each gene's probability.

    Each gene is in the model with a small prior probability, and MCMC visits sets of genes in
    proportion to how well they explain the outcome. A gene's probability is that of being needed
    beside the others, so correlated markers share it. Two classes use a probit model, as R's
    ``BoomSpikeSlab::probit.spike``; more use softmax; a continuous response uses a linear model,
    as ``BMS::bms``. Samples are taken to be independent, but those of one subject are averaged.
    Batches that the design finds are allowed for. Where many genes each say a little, predictions
    also use a ridge regression on them; that changes no gene's probability.

    Parameters
    ----------
    data
        Genes × samples, with the outcome in its sample sheet.

    Examples
    --------
    >>> import exprlab
    >>> simulated = exprlab.simulate.markers_data(n_genes=50, n_markers=2)
    >>> found = select(simulated.data, group="class", budget=200_000)
    >>> set(found.table["gene"][:2]) == set(simulated.truth["gene"])
    True
    """
    options, given = MarkerOptions.of(locals()), as_table(data)
    if given.values.shape[1] > MAX_SAMPLES:
        raise InputError(
            f"The table has {given.values.shape[1]:,} samples, and markers are limited to "
            f"{MAX_SAMPLES:,}. Choose some with {flag('where')}."
        )
    if given.scale not in get_args(KnownScale):
        raise InputError(
            f"The scale of the values cannot be told from them. Give {flag('scale')} as counts, "
            "linear, log2, ln or log10; log2 takes the values as they are."
        )
    table = _in_name_order(collapse(given.recorded()))
    tested = held_out(table, test)
    training = training_samples(table, tested, options)
    gene_priors, matched = _gene_priors(table.gene_index, options)
    fold_of = None if folds is None else assign_folds(training, folds, seed)
    found = fit(training, gene_priors, options)
    truth = known_outcome(table, training.column, training.classes)

    # With neither folds nor a test set, the training samples get their fitted values.
    trained = table.values.columns.isin(training.data.values.columns)
    roles = np.select([tested, trained, truth.isna()], [TEST, TRAINING, UNLABELLED], "left out")
    direct = ~trained | (fold_of is None and not tested.any())
    parts, shifts = [], []
    for which, check in ((tested, True), (direct & ~tested, False)):
        if which.any():
            part, alignment = found.predict(table.take_samples(which), check=check)
            parts.append(part.assign(role=roles[which]))
            if alignment is not None and alignment.shifted.any():
                shifts.append(f"In the test set, {describe_alignment(found.model, alignment)}")
    if fold_of is not None:
        parts += cross_validate(training, fold_of, gene_priors, options)
    made, order = pd.concat(parts), given.values.columns
    made.insert(0, truth_column(training.classes), truth)
    if (subject := training.subject) is not None:
        sheet = table.samples.reindex(columns=[subject.name])
        made["subject"] = subject.combine_first(labels_of(sheet.iloc[:, 0]))
    predictions = made.loc[order[order.isin(made.index)]].reset_index()

    record = training.data.provenance.merge(matched, _notes(found, training)).add(
        warnings=[*shifts, *cautions(predictions, training.classes), *_leaks(predictions, training)]
    )
    listed = {"genes": options.genes, "priors": None if priors is None else dict(priors)}
    return Markers(
        provenance=record.with_options(options, **listed),
        data=given,
        **tabulate(found, training.data, given),
        predictions=predictions,
        model=found.model,
        outcome=truth[trained],
        beyond_chance=beyond_chance(found.posterior, found.prior, learn_size=learn_size),
        agreement=None if found.posterior.enumerated else Agreement.of(found.posterior),
        history=history(found.posterior),
    )


def _in_name_order(data: Expression) -> Expression:
    """Sort genes and samples, so that their order in the file cannot change a result."""
    rows, columns = data.values.index.argsort(), data.values.columns.argsort()
    names = data.values.index[rows], data.values.columns[columns]
    values = pd.DataFrame(data.matrix[np.ix_(rows, columns)], *names, copy=False)
    return replace(data, values=values, genes=data.genes.iloc[rows])


def _gene_priors(index: GeneIndex, options: MarkerOptions) -> tuple[Floats, Provenance]:
    """Return each row's prior: 0 excludes it, and NaN leaves the default."""
    each, priors = np.full(len(index.identifiers), np.nan), options.priors
    notes = getattr(priors, "attrs", {}).get("provenance", Provenance())
    matches = []
    if priors is not None:
        given = pd.to_numeric(pd.Series(priors), errors="coerce").astype(float)
        if len(bad := given.index[~given.between(0, 1)]):
            raise InputError(
                f"Priors must be from 0 to 1, but these genes' are not: {preview(bad)}."
            )
        matches.append(match := index.find(given.index, sources=("the priors", "the table")))
        # Of two names for one row, the lower prior holds, whichever came first.
        np.fmin.at(each, match.every_right, given.to_numpy(dtype=float)[match.every_left])
        if np.nansum(each) > MAX_EXPECTED_SIZE:
            raise InputError(
                f"The priors sum to {np.nansum(each):,.0f}, which is the number of genes they "
                f"expect in the model. Scale them down to {MAX_EXPECTED_SIZE} at most."
            )
    if options.genes is not None:
        matches.append(match := index.find(options.genes, sources=("the gene list", "the table")))
        each[np.setdiff1d(np.arange(len(each)), match.every_right)] = 0
    for match in matches:
        absent = [f"{match.step} Not found: {preview(match.missing)}."] if match.missing else []
        notes = notes.add(steps=[] if absent else [match.step], warnings=absent)
    return each, notes


def _leaks(predictions: pd.DataFrame, training: Training) -> list[str]:
    """Warn of subjects that the user's own split puts on both sides."""
    if training.subject is None:
        return []
    subjects = predictions["subject"]
    both = subjects.isin(training.subject) & (predictions["role"] == TEST)
    if "fold" in predictions:
        both |= predictions.groupby("subject")["fold"].transform("nunique") > 1
    warning = (
        "Samples of one subject were both learned from and predicted, which flatters "
        f"the accuracy: {preview(subjects[both].unique())}. Hold out whole subjects."
    )
    return [warning] if both.any() else []


def _notes(found: Fit, training: Training) -> Provenance:
    posterior, n, warnings = found.posterior, len(training.outcome), []
    counts = (f"{c} ({np.sum(training.outcome == k):,})" for k, c in enumerate(training.classes))
    classes, left_out = preview(counts, 8), describe_status(found.status)
    steps = [
        *([f"The training classes of '{training.column}' were {classes}."] if classes else []),
        found.model.preprocessing.describe(),
        f"{len(found.candidates):,} genes were candidates, in {n:,} training samples."
        + (f" Left out: {left_out}." if left_out else ""),
    ]
    if (n_units := training.units.max() + 1) < n:
        steps.append(
            f"Repeated samples of a subject were averaged, which left {n_units:,} "
            "observations to select genes on."
        )
    if not posterior.agreed:
        warnings.append(
            f"The runs still differ after {posterior.proposals:,} proposals: Monte Carlo errors "
            f"reach {posterior.error.max():.3f} (see mc_error). To halve them, give "
            f"{flag('budget', 4 * round(posterior.proposals, -4))}."
        )
    if posterior.draws.sizes.max() >= MAX_SIZE:
        warnings.append(f"Gene sets reached the limit of {MAX_SIZE}: the signal is not sparse.")
    return Provenance(steps=tuple(steps), warnings=tuple(warnings))
