"""The stages for a time course."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import exprlab
from exprlab._data.design import level_names
from exprlab._data.expression import Expression
from exprlab._data.facts import Selected
from exprlab._data.result import Result
from exprlab._data.spots import Spots
from exprlab._prepare.conditions import SeveralConditions
from exprlab._prepare.question import Question, group_levels, labelled_samples
from exprlab.rhythm import RhythmChanges, Rhythms
from exprlab.study import cycle
from exprlab.study.case_control import case_control, differences_stage
from exprlab.study.options import StudyOptions
from exprlab.study.stages import Stages, binding_for, find_regulators

if TYPE_CHECKING:
    from exprlab._sequence.matrix import KnownLike
    from exprlab._sequence.promoters import PromotersLike
    from exprlab.regulators import Regulators
    from exprlab.timecourse import TimeCourse


def time_course(
    raw: Expression | Spots, table: Expression, plan: StudyOptions, stages: Stages
) -> None:
    """Seek rhythms, and follow them to their regulators; if there are none, a response."""
    timed = plan if table is raw else replace(plan, between="none")
    try:
        baseline, every_series = _rhythms(table, timed, stages), False
    except SeveralConditions as several:
        plan, timed = (replace(each, group=several.column) for each in (plan, timed))
        baseline, every_series = _rhythms(table, timed, stages), True
    rhythms = stages.results.get("rhythm")
    assert rhythms is None or isinstance(rhythms, Rhythms)
    if cycling := _first_rhythmic(table, baseline, timed, stages):
        own, rhythms = cycling
        found = _behind_rhythms(own, rhythms, timed, stages)
        _network(table if every_series and plan.genes else own, rhythms, found, timed, stages)
    else:
        response = _response(table, timed, stages)
        if not _rhythm_expected(table, plan):
            stages.forget("compare", *(["rhythm"] if response and not rhythms else []))
        # Times that tell nothing still leave the groups to compare.
        pooled = plan.group is not None and not (response and response.responds)
        found = None if pooled else _behind_response(table, response, timed, stages)
        if plan.genes is not None or (found is not None and cycle.has_network(found)):
            _network(table if every_series else baseline, rhythms, found, timed, stages)
        if pooled:
            case_control(raw, table, plan, stages)
    if plan.budding is not None:
        _resynchronize(baseline, timed, stages)
    if "diff" not in stages.tried and (plan.pair is not None or plan.contrasts):
        differences_stage(raw, plan, stages)


def _rhythms(table: Expression, plan: StudyOptions, stages: Stages) -> Expression:
    """Compare the conditions, and test the baseline, whose samples are returned."""
    shared: dict[str, Any] = {"period": plan.period, "between": plan.between}
    if plan.group is not None:
        design: dict[str, Any] = {"by": plan.group, "baseline": plan.baseline, "seed": plan.seed}
        compare = partial(
            exprlab.rhythm.compare, table, covariates=plan.covariates, **design, **shared
        )
        # The sets may be all that is wrong, which their own stage then says.
        if not stages.attempt("compare", compare, gene_sets=plan.gene_sets) and plan.gene_sets:
            stages.forget("compare")
            stages.attempt("compare", compare)
        table = _one_condition(table, plan)
    covariates, detect = _varying(table, plan), exprlab.rhythm.detect
    stages.attempt("rhythm", detect, table, covariates=covariates, seed=plan.seed, **shared)
    if plan.group is None and isinstance(error := stages.errors.get("rhythm"), SeveralConditions):
        stages.forget("rhythm")
        raise error
    return table


def _rhythm_expected(table: Expression, plan: StudyOptions) -> bool:
    return plan.period is not None or "clock" in table.samples


def _first_rhythmic(
    table: Expression, baseline: Expression, plan: StudyOptions, stages: Stages
) -> tuple[Expression, Rhythms] | None:
    """Return the samples and rhythms of the baseline, or else of another condition with any."""
    rhythms, compared = (stages.results.get(name) for name in ("rhythm", "compare"))
    if isinstance(rhythms, Rhythms) and rhythms.pattern == "rhythm":
        return baseline, rhythms
    for name, own in compared.rhythms.items() if isinstance(compared, RhythmChanges) else ():
        # At a period that was only estimated, one rise and fall is no rhythm.
        if own.pattern == "rhythm" and (own.repeated or _rhythm_expected(table, plan)):
            samples = _one_condition(table, plan, name)
            told = own.provenance.add(
                steps=samples.provenance.steps, facts=samples.provenance.facts
            )
            return samples, replace(own, provenance=told, data=replace(own.data, provenance=told))
    return None


def _behind_rhythms(
    own: Expression, rhythms: Rhythms, plan: StudyOptions, stages: Stages
) -> "Regulators | None":
    if (sets := plan.gene_sets) is not None:
        stages.attempt("gene_sets", exprlab.rhythm.enrich, rhythms, sets)
    if plan.promoters is not None:
        stages.attempt("motifs", _motifs_by_peak, rhythms, plan.promoters, plan.known)
    alone = replace(plan, group=None, baseline=None, covariates=_varying(own, plan))
    return find_regulators(own, alone, stages)


def _response(table: Expression, plan: StudyOptions, stages: Stages) -> "TimeCourse | None":
    names = ("group", "baseline", "covariates", "between")
    design: dict[str, Any] = {name: getattr(plan, name) for name in names} | {"subject": plan.pair}
    return stages.attempt("timecourse", exprlab.timecourse.analyse, table, **design)


def _behind_response(
    table: Expression, response: "TimeCourse | None", plan: StudyOptions, stages: Stages
) -> "Regulators | None":
    """Explain the clusters of shapes. Motifs and regulators are stages of their own."""
    from exprlab.study.responses import with_regulators, with_sets_and_motifs

    if response is None:
        return find_regulators(table, plan, stages)
    response = with_sets_and_motifs(response, plan, strict=False)
    if response.motifs is not None:
        stages.results["motifs"] = response.motifs
    if found := find_regulators(table, plan, stages):
        response = with_regulators(response, found)
    stages.results["timecourse"] = replace(response, motifs=None, normalization=None)
    return found


def _resynchronize(table: Expression, plan: StudyOptions, stages: Stages) -> None:
    """Correct for asynchrony, and read the regulators' activities from the corrected values too."""
    period = None if isinstance(plan.period, tuple) else plan.period
    shared: dict[str, Any] = {"period": period, "between": plan.between, "seed": plan.seed}
    done = stages.attempt(
        "resync", exprlab.asynchrony.resync, table, budding=plan.budding, **shared
    )
    if done and (binding := binding_for(plan, stages.results.get("motifs"))):
        assert isinstance(done.population, exprlab.asynchrony.Population)
        shared = {"period": done.population.period, "between": "none", **binding}
        stages.attempt("corrected", exprlab.regulators.find, done.corrected, **shared)


def _network(
    table: Expression,
    rhythms: Rhythms | None,
    regulators: "Regulators | None",
    plan: StudyOptions,
    stages: Stages,
) -> None:
    if found := stages.attempt("network", cycle.infer_network, table, rhythms, regulators, plan):
        stages.attempt("attractors", exprlab.network.attractors, found.network, seed=plan.seed)


def _varying(table: Expression, plan: StudyOptions) -> list[str]:
    return [name for name in plan.covariates if table.sample_column(name).nunique() > 1]


def _one_condition(data: Expression, plan: StudyOptions, name: str | None = None) -> Expression:
    """Return the samples of a condition; by default, of the baseline."""
    question = Question(group=plan.group, baseline=plan.baseline)
    data = labelled_samples(data, question)
    names = level_names(data.sample_column(str(plan.group)))
    name = name or group_levels(names, str(plan.group), question)[0]
    step = f"This describes {plan.group} '{name}' alone."
    data = data.recorded(Selected(str(plan.group), (name,), int((names == name).sum())))
    return data.take_samples((names == name).to_numpy()).noted(steps=[step])


def _motifs_by_peak(rhythms: Rhythms, promoters: "PromotersLike", known: "KnownLike") -> Result:
    tested = rhythms.table["gene"][rhythms.table["p_value"].notna()]
    groups = cycle.peak_groups(rhythms)
    return exprlab.motif.enrich(
        groups, promoters, data=rhythms.data, between="none", background=tested, known=known
    )
