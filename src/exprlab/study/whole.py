"""The whole study: every analysis that the inputs allow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import pandas as pd

import exprlab
from exprlab._data.convert import ExpressionLike, as_expression
from exprlab._data.design import split_groups
from exprlab._data.expression import Expression
from exprlab._data.genes import GeneSets
from exprlab._data.provenance import Provenance
from exprlab._data.result import Result
from exprlab._data.spots import Spots
from exprlab._runtime.errors import InputError
from exprlab._stats.period import PeriodOption
from exprlab.rhythm import Rhythms
from exprlab.rhythm.gene_sets import enrich
from exprlab.study import cycle
from exprlab.study.differences import comparable_logs, find_differences
from exprlab.study.result import STAGES, Study
from exprlab.study.stages import Ledger

if TYPE_CHECKING:
    from exprlab._data.choices import Between
    from exprlab.asynchrony import Assay
    from exprlab.differential import Differences
    from exprlab.motif.matrix import KnownLike
    from exprlab.motif.promoters import PromotersLike


@dataclass(frozen=True, kw_only=True)
class _Plan:
    period: PeriodOption
    group: str | None
    baseline: str | None
    covariates: list[str]
    between: "Between | None"
    genes: Sequence[str] | None
    gene_sets: GeneSets | Mapping[str, Sequence[str]] | None
    promoters: "PromotersLike | None"
    known: "KnownLike"
    budding: "Assay | None"
    seed: int


def run(
    data: ExpressionLike | Spots,
    *,
    period: PeriodOption = None,
    group: str | None = None,
    baseline: str | None = None,
    covariates: Sequence[str] = (),
    between: "Between | None" = None,
    genes: Sequence[str] | None = None,
    gene_sets: GeneSets | Mapping[str, Sequence[str]] | None = None,
    promoters: "PromotersLike | None" = None,
    known: "KnownLike" = None,
    budding: "Assay | None" = None,
    signature: ExpressionLike | None = None,
    fractions: pd.DataFrame | None = None,
    seed: int = 0,
) -> Study:
    """Run every analysis that the inputs allow, each with its defaults.

    A time course gets rhythms, then gene sets, motifs, a network and its attractors. Without
    times, groups get differences, markers and motifs. A stage that cannot run says why in
    ``skipped``, and the others go on; if none can, the first reason is raised.

    Parameters
    ----------
    data
        A table, or what `exprlab.io.read_spots` returns.
    period, covariates
        As for `exprlab.rhythm.detect`. Covariates also enter the other tests.
    group, baseline
        The sample fact that names conditions, and the reference among them. With times, rhythms
        are compared between conditions, and the other stages describe the baseline.
    between
        How to normalize between samples. By default counts and linear values get the default of
        `exprlab.normalize.normalize`, and logs are left as they are.
    genes
        The genes of the network. By default, up to 12 rhythmic genes spread over the cycle.
    gene_sets
        Sets to test by peak time.
    promoters, known
        Sequences to find motifs in, and known motifs to name them by.
    budding
        Budding counts, to correct for cell asynchrony.
    signature, fractions
        Either one, to unmix the samples.

    Examples
    --------
    >>> study = run(exprlab.simulate.rhythm_data(n_genes=300).data)
    >>> list(study.results)
    ['rhythm', 'network', 'attractors']
    """
    plan = _Plan(
        period=period,
        group=group,
        baseline=baseline,
        covariates=[covariates] if isinstance(covariates, str) else list(covariates),
        between=between,
        genes=genes,
        gene_sets=gene_sets,
        promoters=promoters,
        known=known,
        budding=budding,
        seed=seed,
    )
    if known is not None and promoters is None:
        raise InputError("--known names the motifs that are found in --promoters. Give both.")
    if baseline is not None and group is None and not isinstance(data, Spots):
        raise InputError("--baseline names one of the conditions in --group COLUMN. Give both.")
    ledger = Ledger()
    raw = data if isinstance(data, Spots) else as_expression(data)
    table = _normalized(raw, plan, ledger)
    for name in filter(None, [group, *plan.covariates]):
        table.fact(name)
    measured = table if isinstance(raw, Spots) else raw
    mixed = signature is not None or fractions is not None
    if mixed:
        unmix = exprlab.mixture.unmix
        ledger.attempt(
            "unmix", unmix, measured, signature=signature, fractions=fractions, seed=seed
        )
    if "time" in table.samples and table.samples["time"].nunique() >= 3:
        _time_course(table, measured, plan, ledger)
    elif group is not None or isinstance(raw, Spots):
        _case_control(raw, table, plan, ledger)
    elif not mixed:
        raise InputError(
            "The samples have neither three or more times nor groups. Give a sample sheet with "
            "--samples: with a 'time' column for a time course, or with --group COLUMN."
        )
    else:
        _skip_unused(plan, ledger)

    results = {name: ledger.results[name] for name in STAGES if name in ledger.results}
    if not results.keys() - {"normalize"}:
        raise InputError(next(iter(ledger.skipped.values())))
    prepared = measured if "normalize" in results else table
    provenance = _joint_record(prepared.provenance, results)
    parameters = {name: dict(result.provenance.parameters) for name, result in results.items()}
    return Study(
        provenance=provenance.add(parameters=parameters, seed=seed),
        data=measured,
        results=results,
        skipped=ledger.skipped,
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
    return joint


def _normalized(raw: Expression | Spots, plan: _Plan, ledger: Ledger) -> Expression:
    """Normalize what needs it, and return the table that the analyses should take."""
    if isinstance(raw, Expression) and plan.between is None:
        if raw.scale in ("boolean", "unknown"):
            return raw
        if logged := comparable_logs(raw):
            return logged.data
    ledger.results["normalize"] = done = exprlab.normalize.normalize(raw, between=plan.between)
    if isinstance(raw, Expression) and raw.scale == "counts" and plan.between in (None, "tmm"):
        return raw  # Each analysis applies the same TMM itself, and needs to know they are counts.
    return replace(done.data, provenance=done.provenance).take_genes(done.expressed)


def _time_course(table: Expression, measured: Expression, plan: _Plan, ledger: Ledger) -> None:
    period, seed = plan.period, plan.seed
    if plan.group is not None:
        ledger.attempt(
            "compare",
            exprlab.rhythm.compare,
            table,
            period=period,
            covariates=plan.covariates,
            by=plan.group,
            baseline=plan.baseline,
        )
        table, measured = (
            _baseline_only(data, plan.group, plan.baseline) for data in (table, measured)
        )
    covariates = [name for name in plan.covariates if table.fact(name).nunique() > 1]
    rhythms = ledger.attempt(
        "rhythm", exprlab.rhythm.detect, table, period=period, covariates=covariates, seed=seed
    )
    if plan.budding is not None:
        given = None if isinstance(plan.period, tuple) else plan.period
        resync = exprlab.asynchrony.resync
        ledger.attempt("resync", resync, measured, period=given, budding=plan.budding, seed=seed)
    if (sets := plan.gene_sets) is not None:
        ledger.attempt("gene_sets", lambda: enrich(cycle.require_rhythms(rhythms), sets))
    if plan.promoters is not None:
        ledger.attempt("motifs", _motifs_by_peak, rhythms, plan.promoters, plan.known)
    if inferred := ledger.attempt("network", cycle.infer_network, table, rhythms, plan.genes, seed):
        ledger.attempt("attractors", exprlab.network.attractors, inferred.network, seed=seed)


def _baseline_only(data: Expression, group: str, baseline: str | None) -> Expression:
    names, membership = split_groups(data, group, baseline=baseline)
    step = f"Apart from the comparison of conditions, the results describe {group} '{names[0]}'."
    return data.take_samples(membership == 0).noted(steps=[step])


def _motifs_by_peak(
    rhythms: Rhythms | None, promoters: "PromotersLike", known: "KnownLike"
) -> Result:
    rhythms = cycle.require_rhythms(rhythms)
    tested = rhythms.table["gene"][rhythms.table["p_value"].notna()]
    groups = cycle.peak_groups(rhythms)
    return exprlab.motif.enrich(
        groups, promoters, data=rhythms.data, background=tested, known=known
    )


def _case_control(raw: Expression | Spots, table: Expression, plan: _Plan, ledger: Ledger) -> None:
    differences = ledger.attempt("diff", _differences, raw, plan, ledger)
    if plan.group is not None:
        select = exprlab.markers.select
        # Its model keeps a recipe for new samples, so it must start from the values as measured.
        given = raw if isinstance(raw, Expression) and plan.between is None else table
        ledger.attempt(
            "markers", select, given, group=plan.group, covariates=plan.covariates, seed=plan.seed
        )
    else:
        ledger.skipped["markers"] = "They tell groups of samples apart, and no --group was given."
    if plan.promoters is not None:
        ledger.attempt("motifs", _motifs_of_changes, differences, plan.promoters, plan)
    _skip_unused(plan, ledger)


def _differences(raw: Expression | Spots, plan: _Plan, ledger: Ledger) -> "Differences":
    differences = find_differences(
        raw,
        group=plan.group,
        baseline=plan.baseline,
        covariates=plan.covariates,
        between=plan.between,
    )
    if differences.normalization is not None:
        # Its count filter follows the groups, so this is the normalization to show.
        ledger.results["normalize"] = differences.normalization
    return replace(differences, normalization=None)


def _motifs_of_changes(
    differences: "Differences | None", promoters: "PromotersLike", plan: _Plan
) -> Result:
    if differences is None:
        raise InputError("They explain the differences, which could not be tested.")
    name, changes = next(iter(differences.by_comparison().items()))
    values = changes.set_index("gene")["log2_fold_change"].rename(name)
    return exprlab.motif.explain(values, promoters, known=plan.known, seed=plan.seed)


def _skip_unused(plan: _Plan, ledger: Ledger) -> None:
    """Say why inputs that only a time course can use had no effect."""
    asked = {
        "rhythm": plan.period,
        "resync": plan.budding,
        "gene_sets": plan.gene_sets,
        "motifs": plan.promoters,
        "network": plan.genes,
    }
    for name, given in asked.items():
        if given is not None and name not in ledger.results:
            ledger.skipped.setdefault(name, "It needs a time course of three or more times.")
