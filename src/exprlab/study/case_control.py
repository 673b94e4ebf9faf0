"""The stages for groups of samples."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import exprlab
from exprlab._data.expression import Expression
from exprlab._data.result import Result
from exprlab._data.spots import Spots
from exprlab._prepare.question import Question
from exprlab._runtime.errors import InputError, flag
from exprlab.study.options import StudyOptions
from exprlab.study.stages import Stages, find_regulators, skip_unused

if TYPE_CHECKING:
    from exprlab._sequence.promoters import PromotersLike
    from exprlab.differential import Differences


def differences_stage(
    raw: Expression | Spots, plan: StudyOptions, stages: Stages
) -> "Differences | None":
    from exprlab.study.differences import find_differences

    names = ("group", "baseline", "covariates", "pair", "contrasts", "between", "gene_sets")
    found = stages.attempt("diff", find_differences, raw, **{n: getattr(plan, n) for n in names})
    if found is None and plan.gene_sets is not None:  # The sets may be all that is wrong.
        reason = stages.skipped.pop("diff")
        if found := differences_stage(raw, replace(plan, gene_sets=None), stages):
            stages.skipped["gene_sets"] = reason
    return found


def case_control(
    raw: Expression | Spots, table: Expression, plan: StudyOptions, stages: Stages
) -> None:
    shared: dict[str, Any] = {"group": plan.group, "covariates": plan.covariates}
    differences = differences_stage(raw, plan, stages)
    if differences is not None:
        from exprlab.study.clusters import FEWEST_DIFFERING, cluster_differing

        if differences.summary()["n_significant"] >= FEWEST_DIFFERING:
            stages.attempt("cluster", cluster_differing, differences, plan)
    if plan.group is not None:
        # A model keeps its preprocessing for new samples, so it starts from measured values.
        if plan.between is not None and table is raw:
            done = exprlab.normalize.normalize(table, between=plan.between)
            table = replace(done.data, provenance=done.provenance).take_genes(done.expressed)
        if Question(slopes="unreplicated").is_slope(table.sample_column(plan.group)):
            shared["response"] = shared.pop("group")
        stages.attempt("markers", exprlab.markers.select, table, seed=plan.seed, **shared)
    else:
        stages.skipped["markers"] = (
            f"They tell groups of samples apart, and no {flag('group')} was given."
        )
    if plan.promoters is not None:
        stages.attempt("motifs", _motifs_of_changes, differences, plan.promoters, plan)
    if plan.group is not None:
        find_regulators(table, plan if table is raw else replace(plan, between="none"), stages)
    skip_unused(plan, stages)


def _motifs_of_changes(
    differences: "Differences | None", promoters: "PromotersLike", plan: StudyOptions
) -> Result:
    if differences is None:
        raise InputError("They explain the differences, which could not be tested.")
    name, changes = next(iter(differences.by_comparison().items()))
    values = changes.set_index("gene")["log2_fold_change"].rename(name)
    return exprlab.motif.explain(
        values, promoters, data=differences.data, between="none", known=plan.known, seed=plan.seed
    )
