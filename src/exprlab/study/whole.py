"""The whole study: every analysis that the inputs allow."""

from collections.abc import Mapping, Sequence
from contextvars import copy_context
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

import exprlab
from exprlab._data.convert import ExpressionLike, as_expression
from exprlab._data.expression import Expression
from exprlab._data.genes import GeneSets
from exprlab._data.provenance import Provenance, design_listener
from exprlab._data.result import Result
from exprlab._data.spots import Spots
from exprlab._prepare.courses import groups_share_course, is_time_course
from exprlab._runtime.errors import InputError, flag
from exprlab._runtime.options import documented_by
from exprlab._stats.options import PeriodOption
from exprlab.study.case_control import case_control
from exprlab.study.course import time_course
from exprlab.study.options import StudyOptions
from exprlab.study.result import STAGES, Study
from exprlab.study.stages import Stages, find_regulators, skip_unused

if TYPE_CHECKING:
    from exprlab._sequence.matrix import KnownLike
    from exprlab._sequence.promoters import PromotersLike
    from exprlab.asynchrony import Assay
    from exprlab.normalize.options import Between
    from exprlab.regulators.binding import RegulonsLike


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

    A time course gets rhythms or, if it has none, responses; then gene sets, motifs, regulators, a
    network and its attractors.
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
        given: dict[str, Any] = {"signature": signature, "fractions": fractions, "seed": seed}
        # It is given no groups, so its design is not the study's.
        unannounced = copy_context()
        unannounced.run(design_listener.set, lambda _: None)
        unannounced.run(lambda: stages.attempt("unmix", unmix, table, **given))
    course = is_time_course(table)
    if course and group is not None and period is None and not groups_share_course(table, group):
        course = False
        stages.skipped["rhythm"] = (
            "The groups share few times, so the numbers may be no times at all. If they are, say "
            f"so with {flag('time', 'time')}."
        )
    if course:
        time_course(raw, table, plan, stages)
    elif group is not None or isinstance(raw, Spots):
        case_control(raw, table, plan, stages)
    else:
        _unsupervised(table, plan, stages)
    if mixed and "diff" in stages.results:
        from exprlab.study.composition import compare_composition

        compare_composition(table, plan, stages)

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
    leading = [
        results[name] for name in ("compare", "diff", "timecourse", "rhythm") if name in results
    ]
    main = [*leading, *results.values()][0].provenance
    return replace(joint, design=main.design, alerts=main.alerts, sample_checks=main.sample_checks)


def _unsupervised(table: Expression, plan: StudyOptions, stages: Stages) -> None:
    from exprlab.study.clusters import cluster_table

    if not plan.changed("signature", "fractions", "regulons", "known"):
        stages.skipped["diff"] = (
            "The samples have neither three or more times nor groups. Give a sample sheet with "
            f"{flag('samples')}: with a 'time' column for a time course, or name its column of "
            f"groups with {flag('group')}."
        )
    find_regulators(table, plan, stages)
    if stages.attempt("cluster", cluster_table, table, plan):
        plan = replace(plan, promoters=None, known=None)
    skip_unused(plan, stages)
