"""The stages for a time course."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import exprlab
from exprlab._data.design import level_names
from exprlab._data.expression import Expression
from exprlab._data.result import Result
from exprlab._prepare.conditions import SeveralConditions
from exprlab._prepare.question import Question, group_levels, labelled_samples
from exprlab.rhythm import Rhythms
from exprlab.study import cycle
from exprlab.study.options import StudyOptions
from exprlab.study.stages import Stages, find_regulators

if TYPE_CHECKING:
    from exprlab._sequence.matrix import KnownLike
    from exprlab._sequence.promoters import PromotersLike


def time_course(
    table: Expression, plan: StudyOptions, stages: Stages, *, every_series: bool = False
) -> None:
    """With ``every_series``, a network of named genes learns from all the courses."""
    whole = table
    shared: dict[str, Any] = {"period": plan.period, "between": plan.between}
    seed = plan.seed
    if plan.group is not None:
        stages.attempt(
            "compare",
            exprlab.rhythm.compare,
            table,
            covariates=plan.covariates,
            by=plan.group,
            baseline=plan.baseline,
            **shared,
        )
        table = _baseline_only(table, plan)
    covariates = [name for name in plan.covariates if table.sample_column(name).nunique() > 1]
    detect = exprlab.rhythm.detect
    rhythms = stages.attempt("rhythm", detect, table, covariates=covariates, seed=seed, **shared)
    if plan.group is None and isinstance(stages.errors.get("rhythm"), SeveralConditions):
        del stages.skipped["rhythm"]
        raise stages.errors.pop("rhythm")
    if plan.budding is not None:
        shared["period"] = None if isinstance(plan.period, tuple) else plan.period
        resync = exprlab.asynchrony.resync
        stages.attempt("resync", resync, table, budding=plan.budding, seed=seed, **shared)
    if (sets := plan.gene_sets) is not None:
        stages.attempt(
            "gene_sets", lambda: exprlab.rhythm.enrich(cycle.require_rhythms(rhythms), sets)
        )
    if plan.promoters is not None:
        stages.attempt("motifs", _motifs_by_peak, rhythms, plan.promoters, plan.known)
    found = find_regulators(
        table, replace(plan, group=None, baseline=None, covariates=covariates), stages
    )
    table = whole if every_series and plan.genes is not None else table
    if inferred := stages.attempt("network", cycle.infer_network, table, rhythms, found, plan):
        stages.attempt("attractors", exprlab.network.attractors, inferred.network, seed=seed)


def _baseline_only(data: Expression, plan: StudyOptions) -> Expression:
    question = Question(group=plan.group, baseline=plan.baseline)
    data = labelled_samples(data, question)
    names = level_names(data.sample_column(str(plan.group)))
    first = group_levels(names, str(plan.group), question)[0]
    step = f"Apart from the comparison of conditions, the results describe {plan.group} '{first}'."
    return data.take_samples((names == first).to_numpy()).noted(steps=[step])


def _motifs_by_peak(
    rhythms: Rhythms | None, promoters: "PromotersLike", known: "KnownLike"
) -> Result:
    rhythms = cycle.require_rhythms(rhythms)
    tested = rhythms.table["gene"][rhythms.table["p_value"].notna()]
    groups = cycle.peak_groups(rhythms)
    return exprlab.motif.enrich(
        groups, promoters, data=rhythms.data, between="none", background=tested, known=known
    )
