"""The whole study: every analysis that the inputs allow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import pandas as pd

import exprlab
from exprlab._data.convert import ExpressionLike, as_expression
from exprlab._data.design import level_names
from exprlab._data.expression import Expression
from exprlab._data.genes import GeneSets
from exprlab._data.provenance import Provenance
from exprlab._data.result import Result
from exprlab._data.spots import Spots
from exprlab._prepare.conditions import SeveralConditions
from exprlab._prepare.courses import groups_share_course, is_time_course
from exprlab._prepare.question import Question, group_levels, labelled_samples
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.options import documented_by
from exprlab._stats.options import PeriodOption
from exprlab.rhythm import Rhythms
from exprlab.study import cycle
from exprlab.study.differences import find_differences
from exprlab.study.options import StudyOptions
from exprlab.study.result import STAGES, Study

if TYPE_CHECKING:
    from exprlab._sequence.matrix import KnownLike
    from exprlab._sequence.promoters import PromotersLike
    from exprlab.asynchrony import Assay
    from exprlab.differential import Differences
    from exprlab.normalize.options import Between
    from exprlab.regulators import Regulators
    from exprlab.regulators.binding import RegulonsLike
from collections.abc import Callable
from dataclasses import field
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R", bound=Result)


@dataclass
class Stages:
    """The stages that ran, and why the others did not."""

    results: dict[str, Result] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    errors: dict[str, InputError] = field(default_factory=dict)

    def attempt(
        self, name: str, stage: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs
    ) -> R | None:
        """Run a stage, and keep its result or its reason."""
        try:
            result = stage(*args, **kwargs)
        except InputError as error:
            self.skipped[name], self.errors[name] = str(error), error
            return None
        # It is shown once, as a stage of its own. Later stages pass on values that had it already.
        if result.normalization is not None and not self.results.keys() & {"rhythm", "diff"}:
            self.results.setdefault("normalize", result.normalization)
        self.results[name] = replace(result, normalization=None)
        return result


@documented_by(StudyOptions)
def run(
    data: ExpressionLike | Spots,
    *,
    period: PeriodOption = None,
    group: str | None = None,
    baseline: str | None = None,
    covariates: Sequence[str] = (),
    pair: str | None = None,
    contrasts: Sequence[str] | str = (),
    between: "Between | None" = None,
    genes: Sequence[str] | None = None,
    gene_sets: GeneSets | Mapping[str, Sequence[str]] | None = None,
    promoters: "PromotersLike | None" = None,
    known: "KnownLike" = None,
    regulons: "RegulonsLike | None" = None,
    budding: "Assay | None" = None,
    signature: ExpressionLike | None = None,
    fractions: pd.DataFrame | None = None,
    seed: int = 0,
) -> Study:
    """Run every analysis that the inputs allow, each with its defaults.

    A time course gets rhythms, then gene sets, motifs, regulators, a network and its attractors.
    Without times, groups get differences, gene sets, clusters, markers, motifs and regulators; a
    table with neither gets clusters. A stage that cannot run says why in ``skipped``, and the
    others go on; if none can, the first reason is raised.

    Parameters
    ----------
    data
        A table, or what `exprlab.io.read_spots` returns.

    Examples
    --------
    >>> study = run(exprlab.simulate.rhythm_data(n_genes=300).data)
    >>> list(study.results)
    ['rhythm', 'network', 'attractors']
    """
    plan = StudyOptions.of(locals())
    if baseline is not None and group is None and not isinstance(data, Spots):
        raise InputError(
            f"{flag('baseline')} names one of the conditions in {flag('group')}. Give both."
        )
    stages = Stages()
    raw = data if isinstance(data, Spots) else as_expression(data)
    if isinstance(raw, Spots):
        stages.results["normalize"] = done = exprlab.normalize.normalize(raw, between=between)
        table = replace(done.data, provenance=done.provenance)
    else:
        table = raw
    for name in filter(None, [group, pair, *plan.covariates]):
        table.sample_column(name)
    mixed = signature is not None or fractions is not None
    if mixed:
        unmix = exprlab.mixture.unmix
        stages.attempt("unmix", unmix, table, signature=signature, fractions=fractions, seed=seed)
    course = is_time_course(table)
    if course and group is not None and period is None and not groups_share_course(table, group):
        course = False
        stages.skipped["rhythm"] = (
            "The groups share few times, so the numbers may be no times at all. If they are, say "
            f"so with {flag('time', 'time')}."
        )
    if course:
        kept = set(stages.results)
        timed = plan if table is raw else replace(plan, between="none")
        try:
            _time_course(table, timed, stages)
        except SeveralConditions as several:
            plan = replace(plan, group=several.column)
            _time_course(table, replace(timed, group=plan.group), stages, every_series=True)
        # Times that show no rhythm still leave the groups to compare.
        pattern = getattr(stages.results.get("rhythm"), "pattern", "none")
        if plan.group is not None and "compare" not in stages.results and pattern != "rhythm":
            if pattern == "none" and genes is None:  # The baseline's course has nothing to tell.
                earlier = {name: stage for name, stage in stages.results.items() if name in kept}
                stages = Stages(earlier, {"rhythm": stages.skipped["compare"]})
            _case_control(raw, table, plan, stages)
        elif pair is not None or plan.contrasts:
            _differences(raw, plan, stages)
    elif group is not None or isinstance(raw, Spots):
        _case_control(raw, table, plan, stages)
    else:
        _unsupervised(table, plan, stages)

    results = {name: stages.results[name] for name in STAGES if name in stages.results}
    if not results.keys() - {"normalize"}:
        raise InputError(next(iter(stages.skipped.values())))
    provenance = _joint_record(table.provenance, results)
    parameters = {name: dict(result.provenance.parameters) for name, result in results.items()}
    return Study(
        provenance=replace(provenance, parameters=parameters, seed=seed),
        data=replace(table, provenance=replace(table.provenance, design=provenance.design)),
        results=results,
        skipped=stages.skipped,
    )


def _joint_record(prepared: Provenance, results: Mapping[str, Result]) -> Provenance:
    """Merge the stages' records. A step after the table was prepared bears its stage's name."""
    joint, seen = prepared, set(prepared.steps)
    for name, result in results.items():
        record = result.provenance
        label = "" if name == "normalize" else f"{STAGES[name].title}: "
        steps = tuple(label + step for step in record.steps if step not in seen)
        joint = joint.merge(replace(record, steps=steps))
        seen.update(record.steps)
    # The main analysis saw every sample and column.
    leading = [results[name] for name in ("compare", "diff", "rhythm") if name in results]
    main = [*leading, *results.values()][0].provenance
    return replace(joint, design=main.design, alerts=main.alerts, sample_checks=main.sample_checks)


def _time_course(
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
    found = _regulators(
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


def _differences(
    raw: Expression | Spots, plan: StudyOptions, stages: Stages
) -> "Differences | None":
    names = ("group", "baseline", "covariates", "pair", "contrasts", "between", "gene_sets")
    found = stages.attempt("diff", find_differences, raw, **{n: getattr(plan, n) for n in names})
    if found is None and plan.gene_sets is not None:  # The sets may be all that is wrong.
        reason = stages.skipped.pop("diff")
        if found := _differences(raw, replace(plan, gene_sets=None), stages):
            stages.skipped["gene_sets"] = reason
    return found


def _case_control(
    raw: Expression | Spots, table: Expression, plan: StudyOptions, stages: Stages
) -> None:
    shared: dict[str, Any] = {"group": plan.group, "covariates": plan.covariates}
    differences = _differences(raw, plan, stages)
    if differences is not None:
        from exprlab.study.clusters import FEWEST_DIFFERING, cluster_differing

        if differences.summary()["n_significant"] >= FEWEST_DIFFERING:
            stages.attempt("cluster", cluster_differing, differences, plan)
    if plan.group is not None:
        # A model keeps its preprocessing for new samples, so it starts from measured values.
        if plan.between is not None and table is raw:
            done = exprlab.normalize.normalize(table, between=plan.between)
            table = replace(done.data, provenance=done.provenance).take_genes(done.expressed)
        stages.attempt("markers", exprlab.markers.select, table, seed=plan.seed, **shared)
    else:
        stages.skipped["markers"] = (
            f"They tell groups of samples apart, and no {flag('group')} was given."
        )
    if plan.promoters is not None:
        stages.attempt("motifs", _motifs_of_changes, differences, plan.promoters, plan)
    if plan.group is not None:
        _regulators(table, plan if table is raw else replace(plan, between="none"), stages)
    _skip_unused(plan, stages)


def _unsupervised(table: Expression, plan: StudyOptions, stages: Stages) -> None:
    from exprlab.study.clusters import cluster_table

    if not plan.changed("signature", "fractions", "regulons", "known"):
        stages.skipped["diff"] = (
            "The samples have neither three or more times nor groups. Give a sample sheet with "
            f"{flag('samples')}: with a 'time' column for a time course, or name its column of "
            f"groups with {flag('group')}."
        )
    _regulators(table, plan, stages)
    if stages.attempt("cluster", cluster_table, table, plan):
        plan = replace(plan, promoters=None, known=None)
    _skip_unused(plan, stages)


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


def _regulators(table: Expression, plan: StudyOptions, stages: Stages) -> "Regulators | None":
    """Use regulons if there are any, or else the known motifs and the new ones that were found."""
    binding: dict[str, Any] = {"regulons": plan.regulons}
    if plan.regulons is None:
        if plan.known is None:
            return None
        known = cycle.with_new_motifs(plan.known, stages.results.get("motifs"))
        binding = {"promoters": plan.promoters, "known": known}
    timed = is_time_course(table)
    return stages.attempt(
        "regulators",
        exprlab.regulators.find,
        table,
        group=plan.group,
        baseline=plan.baseline,
        covariates=plan.covariates,
        subject=plan.pair,
        period=plan.period if timed and not isinstance(plan.period, tuple) else None,
        between=plan.between,
        **binding,
    )


def _skip_unused(plan: StudyOptions, stages: Stages) -> None:
    """Say why inputs that only a time course can use had no effect."""
    asked = {
        "rhythm": plan.period,
        "resync": plan.budding,
        "motifs": plan.promoters,
        "network": plan.genes,
    }
    for name, given in asked.items():
        if given is not None and name not in stages.results:
            stages.skipped.setdefault(name, "It needs a time course of three or more times.")
