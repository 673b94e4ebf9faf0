"""Compare groups of mixed samples: in their fractions, in their genes, and within each type."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from exprlab._data.design import Design, require_identifiable
from exprlab._data.expression import Expression
from exprlab._prepare.pipeline import Needs, Prepared, prepare
from exprlab._prepare.question import Question
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError
from exprlab._stats.fdr import adjust
from exprlab._stats.gene_tests import LinearModel, fit_and_moderate
from exprlab.mixture.composition import explain_by_composition
from exprlab.mixture.differences import compare_within_types, confounded_types
from exprlab.mixture.fraction_tests import compare_fractions
from exprlab.mixture.inputs import require_design
from exprlab.mixture.measured import match_fractions
from exprlab.mixture.options import UnmixOptions
from exprlab.mixture.result import OTHER, Unmixing

_GENE_COLUMNS = ["gene", "comparison", "log2_fold_change", "p_value", "q_value"]


@dataclass(frozen=True)
class GeneTests:
    """Tests of the mixtures as they are: their log2 values, model, table and groups."""

    data: Expression
    model: LinearModel
    table: pd.DataFrame
    labels: pd.Series


def question_of(options: UnmixOptions) -> Question:
    """Return the columns of the sheet that the options name."""
    return Question(
        group=options.group,
        baseline=options.baseline,
        covariates=options.covariates,
        subject=options.subject,
    )


def compare_groups(
    result: Unmixing,
    signal: pd.DataFrame,
    ready: Prepared,
    table: Expression,
    options: UnmixOptions,
) -> Unmixing:
    """Add every test that the samples allow. ``signal`` has the fractions as shares of the RNA."""
    genes = _test_genes(prepare(table, Needs(question=question_of(options))))
    result = with_composition(result, genes, options.seed)[0]
    if result.known == "nothing":
        warnings = confounded_types(result.fractions.loc[genes.labels.index], genes.labels)
        result = replace(result, provenance=result.provenance.add(warnings=warnings))
    if result.shares is result.absolute:
        known, other = signal.drop(columns=OTHER, errors="ignore"), result.absolute[OTHER]
        signal = known.mul((1 - other) / known.sum(axis="columns"), axis="index").join(other)
    try:
        return compare_within_types(result, signal, ready, moderated=options.moderated)
    except InputError as error:
        warning = f"Genes were not tested within each type. {error}"
        return replace(result, provenance=result.provenance.add(warnings=[warning]))


def with_composition(
    result: Unmixing, genes: GeneTests, seed: int
) -> tuple[Unmixing, pd.DataFrame]:
    """Add the tests of fractions and the genes that differ. Also return a verdict for every row."""
    samples = genes.data.values.columns
    comparisons = list(genes.table["comparison"].unique())
    tests = compare_fractions(result.compared.reindex(samples), genes.model, comparisons, seed)
    result = replace(result, fraction_tests=tests, labels=genes.labels, tested=genes.data)
    shares, tests = result.shares.reindex(samples), tests[tests["type"].isin(result.shares.columns)]
    verdicts = explain_by_composition(genes.data.matrix, genes.model, genes.table, shares, tests)
    differing = genes.table[_GENE_COLUMNS].join(verdicts).dropna(subset="composition")
    differing = differing.sort_values(["p_value", "gene"], kind="stable", ignore_index=True)
    composition = genes.data.gene_index.with_symbols(differing)
    return replace(result, composition=composition), verdicts


def without_profiles(data: Expression, table: pd.DataFrame) -> Unmixing | None:
    """Return measured fractions alone if they cannot give profiles, as groups can still differ."""
    fractions, record = match_fractions(table, data)
    try:
        require_design(fractions)
    except InputError as error:
        none = data.take_genes(np.arange(0))
        record = record.add(warnings=[f"No profiles were estimated. {error}"])
        return Unmixing(
            provenance=data.provenance.merge(record),
            known="fractions",
            fractions=fractions,
            profiles=pd.DataFrame(index=none.values.index, columns=fractions.columns, dtype=float),
            intervals=pd.DataFrame(columns=["quantity"]),
            mixtures=none,
        )
    return None


def _group_model(design: Design) -> LinearModel:
    groups = np.eye(len(design.levels))[design.labels, 1:]
    matrix = np.hstack([np.ones((len(groups), 1)), groups, *design.terms().values()])
    contrasts = np.eye(matrix.shape[1])[1 : len(design.levels)]
    _require_answers(matrix, contrasts, design)
    subjects = design.units(design.subject) if design.subject else None
    return LinearModel(design=matrix, contrasts=contrasts, groups=design.labels, subjects=subjects)


def _require_answers(matrix: Floats, contrasts: Floats, design: Design) -> None:
    rank = np.linalg.matrix_rank(matrix)
    if np.linalg.matrix_rank(np.vstack([matrix, contrasts])) > rank:
        require_identifiable(
            {str(design.group): matrix[:, 1 : len(design.levels)]} | design.terms()
        )
    if len(matrix) <= rank:
        raise InputError(
            f"The {len(matrix)} samples leave no replicates with which to compare the groups of "
            f"'{design.group}'. Add replicates, or use fewer groups or covariates."
        )


def _test_genes(ready: Prepared) -> GeneTests:
    """Compare each group with the baseline by the default test of ``diff``."""
    design, model = ready.design, _group_model(ready.design)
    model = replace(model, weights=ready.precision(model.design).weights)
    fits = fit_and_moderate(
        ready.data.matrix,
        model,
        levels=ready.levels,
        usable=ready.usable,
        centre=ready.centre(None),
    )
    parts = []
    for k, level in enumerate(design.levels[1:]):
        p = fits.test(k).p_value
        name, change = f"{level} vs {design.levels[0]}", fits.fit.estimates[:, k]
        columns = (ready.data.values.index, name, change, p, adjust(p))
        parts.append(pd.DataFrame(dict(zip(_GENE_COLUMNS, columns, strict=True))))
    labels = pd.Series(np.array(design.levels)[design.labels], ready.data.values.columns)
    return GeneTests(ready.data, model, pd.concat(parts, ignore_index=True), labels)
