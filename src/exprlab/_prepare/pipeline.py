"""From a table to what a method needs: samples, design, normalized values and each gene's status.

A method declares its `Needs` and does none of this itself, so that one table gets one answer
through every command, every ``method`` and Python.
"""

import math
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

import numpy as np

from exprlab._data.convert import ExpressionLike, as_table
from exprlab._data.design import Design, control_among
from exprlab._data.expression import Expression
from exprlab._data.facts import Converted, LeftOut, Matched
from exprlab._data.provenance import Column, Provenance, design_listener
from exprlab._data.spots import Spots
from exprlab._data.status import OK, Statuses, describe_status, gene_status, informative_rows
from exprlab._prepare.absence import absences_at_limit
from exprlab._prepare.checks import SampleChecks
from exprlab._prepare.courses import is_time_course, single_course, timed_samples
from exprlab._prepare.overview import MIN_GENES as MIN_PANEL
from exprlab._prepare.overview import Overview
from exprlab._prepare.question import Question, labelled_samples
from exprlab._prepare.replicates import are_technical, summed
from exprlab._prepare.roles import decide_design
from exprlab._prepare.structure import linked_sets, names_processing
from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._stats.averages import row_means
from exprlab._stats.options import Centre
from exprlab._stats.precision import Precision, precision_weights
from exprlab.normalize.counts import LIKE_DEPTH, expressed_genes, follow_depth, library_totals
from exprlab.normalize.options import Between, NormalizeOptions
from exprlab.normalize.result import Normalized
from exprlab.normalize.scales import to_linear, to_log2, undo_glog, unseen_as_missing
from exprlab.normalize.spots import choose_arrays, normalize_spots, spot_table
from exprlab.normalize.tables import MIN_GENES, brightness_gap, default_between, normalize_table

_CURVED = {"cyclic-loess", "pairwise-loess", "quantile", "loess", "print-tip"}
_DOUBTFUL_GAP = 0.5
"""In log2. Normalized tables of different tissues stay below it."""


@dataclass(frozen=True, kw_only=True)
class Needs:
    """What a method asks of a table.

    Attributes
    ----------
    scale
        ``log2``, ``linear``, or ``any`` for a method that only compares each gene with itself.
        That gets log2 too, but 0/1 values, an unknown scale and small panels stay as they are.
    normalized
        False only for a method that fits each sample's brightness itself. With ``any``, it then
        gets the values as they were measured.
    courses
        Whether it takes ``one`` time course or ``several``. Samples then come in order of time.
    min_values, min_present
        The values that a gene must have, as a number and as a share of the samples.
        With ``min_values=0``, even a table in which no gene varies is accepted.
    fits_terms
        Whether it can fit the batches and blocks that the design finds.
    removes_batches
        Whether it takes out batches even without groups or times, and whatever ``fits_terms`` is.
    as_limma
        Follow the usual limma analysis: counts must reach the filter in as many samples as the
        smallest group has, and zeros are always values.
    question
        The columns of the sample sheet that the user named.
    between, arrays
        The user's choice of normalization, and of the treatment of scanner files.
    """

    scale: Literal["log2", "linear", "any"] = "log2"
    normalized: bool = True
    courses: Literal["one", "several"] | None = None
    min_values: int = 2
    min_present: float = 0.0
    fits_terms: bool = True
    removes_batches: bool = False
    as_limma: bool = False
    question: Question = field(default_factory=Question)
    between: Between | None = None
    arrays: NormalizeOptions = field(default_factory=NormalizeOptions)


@dataclass(frozen=True, eq=False, kw_only=True)
class Prepared:
    """A table that is ready for a method. Every gene keeps its row.

    Attributes
    ----------
    data
        The values on the scale that was asked for. Its provenance tells all that was done.
    status
        ``ok`` for each gene, or why it cannot be analysed.
    design
        The role of each column of the sample sheet.
    normalization
        What was done between samples, if anything. Pass it on to the result.
    """

    data: Expression
    status: Statuses
    design: Design
    normalization: Normalized | None

    @property
    def usable(self) -> Bools:
        """Which genes can be analysed."""
        usable: Bools = self.status == OK
        return usable

    @property
    def library_sizes(self) -> Floats | None:
        """The sizes that counts were divided by, or None for other values."""
        return self.normalization.library_sizes if self.normalization else None

    @property
    def levels(self) -> Floats:
        """Each gene's mean log2 intensity, which log-ratios themselves do not show."""
        intensities = self.normalization.intensities if self.normalization else None
        return row_means(self.data.matrix if intensities is None else intensities)

    def centre(self, between: Between | None) -> Centre:
        """Say how a test may look for the unchanged genes, given the user's ``between``."""
        done = self.normalization.provenance.parameters if self.normalization else {}
        # Values that were left as measured, or scaled to controls, may truly all have changed.
        if between == "none" or done.get("within") in ("control", "composite"):
            return "none"
        return "curve" if {done.get("between"), done.get("within")} & _CURVED else "constant"

    def precision(self, model: Floats) -> Precision:
        """Weight log2 values for a model matrix: counts by voom, and spots by their filters."""
        done = self.normalization
        if done and done.library_sizes is not None:
            return precision_weights(
                self.data.matrix, model, done.library_sizes, expressed=done.expressed
            )
        weights = done.weights if done else None
        return Precision(None if weights is None or weights.all() else weights)


def prepare(data: ExpressionLike | Spots, needs: Needs) -> Prepared:
    """Choose the samples, normalize them, give each gene its status, and decide the design.

    Counts and linear values get the default of `exprlab.normalize.normalize`. Logs have usually
    been normalized already, and stay as they are unless nearly all genes say otherwise.
    """
    table = spot_table(data, data.flags) if isinstance(data, Spots) else as_table(data)
    table = measured = _chosen_samples(table.recorded(), needs)
    if needs.normalized and not needs.as_limma and not isinstance(data, Spots):
        table = unseen_as_missing(table)
    unseen = None if table is measured else measured.matrix == 0
    plan = replace(needs.arrays, between=needs.between)
    done = None
    if isinstance(data, Spots):
        done = normalize_spots(choose_arrays(data, table), plan)
        table = replace(done.data, provenance=done.provenance, roles=table.roles)
    table, design = _with_design(table, needs)
    design_listener.get()(table.provenance.design)
    min_samples = _min_samples(design.labels, needs)
    values, done = (table, done) if done else _normalized(table, needs, plan, min_samples)
    if done is None and needs.normalized:
        values = values.recorded(Matched("none"))
    if unseen is not None and design.labels.any() and needs.scale == "log2":
        values = absences_at_limit(values, unseen, design.labels)
    expressed = done.expressed if done else None
    if table.scale == "counts" and done is None and needs.scale != "any":
        expressed = expressed_genes(table.matrix, min_samples, plan.min_count)
    min_values = max(needs.min_values, needs.min_present * len(table.samples))
    # Equal counts in unequal libraries do vary. Any other correction only seems to make them.
    judged = values if table.scale == "counts" else table
    status = gene_status(judged.matrix, expressed=expressed, min_values=min_values)
    if needs.min_values and not (status == OK).any():
        raise InputError(
            f"No gene can be analysed: {describe_status(status)}. Each needs values that vary, "
            f"in {math.ceil(min_values - 1e-9)} or more of the {len(table.samples)} samples."
        )
    return Prepared(data=values, status=status, design=design, normalization=done)


def described(table: Expression, group: str | None) -> Provenance:
    """Return a table's record with its design and checks, and refuse nothing for its layout."""
    timed = is_time_course(table)
    needs = Needs(question=Question(group=group), courses="several" if timed else None)
    record = _with_design(_chosen_samples(table, needs), needs)[0].provenance
    return replace(record, steps=table.provenance.steps)


def _with_design(table: Expression, needs: Needs) -> tuple[Expression, Design]:
    """Decide the design, add up technical replicates, and record both with the checks."""
    question, view = needs.question, Overview(table)
    decide = partial(decide_design, courses=needs.courses, removes_batches=needs.removes_batches)
    design = decide(view, question)
    columns = dict(design.columns)
    if needs.normalized and (library := design.subject) and are_technical(view, design):
        table, question = summed(table, design), replace(question, subject=None)
        design = decide(view := Overview(table), question)
        # Columns that differed between the lanes are gone, but the user's sheet has them.
        columns = {name: replace(old, role="unused", reason="") for name, old in columns.items()}
        reason = "its samples are technical replicates, and were added up"
        columns |= {**design.columns, library: Column(library, "subject", True, reason)}
    if not needs.fits_terms:
        names = design.named("block") if needs.removes_batches else design.named("batch", "block")
        unfitted = {
            name: replace(
                column, role="unused", reason=f"{column.reason}, but cannot be fitted here"
            )
            for name in names
            if (column := design.columns[name]).reason
        }
        design, columns = (
            replace(design, columns={**design.columns, **unfitted}),
            columns | unfitted,
        )
    record = replace(
        table.provenance.add(steps=_design_steps(design, question)),
        design=tuple(columns.values()),
        alerts=tuple(_design_alerts(design, question)),
        sample_checks=SampleChecks(view, design),
    )
    return replace(table, provenance=record), design


def _design_steps(design: Design, question: Question) -> list[str]:
    """Say how each fitted column enters the model, a sentence each."""
    steps = []
    for name in design.covariates:
        column, n_levels = design.columns[name], design.samples[name].nunique(dropna=False)
        shape = f"a factor with {n_levels} levels" if column.is_label else "a straight line"
        if column.role == "covariate":
            steps.append(f"The covariate '{name}' was fitted as {shape}.")
        elif not column.reason:
            steps.append(f"Samples were paired by '{name}'.")
        else:
            steps.append(
                f"'{name}' was fitted as {shape} ({flag('ignore', [name])} leaves it out)."
            )
    return steps


def _design_alerts(design: Design, question: Question) -> list[str]:
    alerts, levels = [], design.levels
    unstated = question.signed and question.baseline is None and len(levels) > 1
    if unstated and not question.crossed and not control_among(levels):
        alerts.append(
            f"No group is named like a control, so changes are measured from '{levels[0]}': a "
            f"positive one is higher in {preview(map(repr, levels[1:]), 3)}. {flag('baseline')} "
            "turns this round."
        )
    for name in design.rivals:
        sets = linked_sets(design.codes(name), design.labels)
        apart = np.unique(design.labels[sets != sets[design.labels == 0][0]])
        if len(apart) and names_processing(name):
            alone = [levels[label] for label in apart]
            alerts.append(
                f"'{levels[0]}' shares no '{name}' with {preview(map(repr, alone))}: each has a "
                f"'{name}' of its own, so any difference between them may be one of processing. "
                "No analysis can tell the two apart."
            )
        elif "time" in design.named("time") and not design.columns["time"].reason:
            alerts.append(
                f"Expression also depends on '{name}', whose levels are pooled here. To analyse "
                f"one of them, choose it with {flag('where')}."
            )
    return alerts


def _chosen_samples(table: Expression, needs: Needs) -> Expression:
    """Leave out the samples that have no values, or lack a label or a time."""
    empty = np.asarray(np.isnan(table.matrix).all(axis=0))
    if empty.any() and not empty.all():
        left_out = preview(table.values.columns[empty])
        warning = f"These samples have no values and were left out: {left_out}."
        table = table.recorded(LeftOut(tuple(table.values.columns[empty])))
        table = table.take_samples(~empty).noted(warnings=[warning])
    table = labelled_samples(table, needs.question)
    if needs.courses is None:
        return table
    # Giving the series a role declares them to be repeats of one experiment.
    pooled = needs.courses == "several" or "series" in needs.question.roles(table) | dict(
        table.roles
    )
    return timed_samples(table) if pooled else single_course(table)


def _min_samples(labels: Ints, needs: Needs) -> int:
    """Return the number of samples in which a gene's counts must reach the filter."""
    sizes = np.bincount(labels)
    if len(sizes) == 1:
        return math.ceil(len(labels) / 5)
    # A gene must pass if it is on in most samples of one group, or for a third of its cycle.
    smallest = int(sizes.min())
    if needs.courses is not None:
        return max(smallest // 3, 2)
    return smallest if needs.as_limma else smallest // 2 + 1


def _normalized(
    table: Expression, needs: Needs, plan: NormalizeOptions, min_samples: int
) -> tuple[Expression, Normalized | None]:
    if not needs.normalized:
        if needs.scale == "any":
            return table, None
        return to_linear(table) if needs.scale == "linear" else to_log2(table).data, None
    automatic = plan == NormalizeOptions(min_count=plan.min_count)
    if needs.scale == "any" and plan.between in (None, "none") and _stays_as_it_is(table):
        return table, None
    if automatic and table.scale == "log2":
        table, method = _logs_checked(table)
        if method is None:
            return to_linear(table) if needs.scale == "linear" else table, None
        plan = replace(plan, between=None if method == default_between(table)[0] else method)
    if needs.scale == "linear" and plan.between is None and _gets_a_curve(table):
        # Linear values must stay proportional, so they get a factor per sample. Cycling genes bias
        # that factor, so samples that are level already get none.
        if (
            automatic
            and table.scale == "linear"
            and not brightness_gap(to_log2(table).data.matrix)[1]
        ):
            return table, None
        plan = replace(plan, between="anova")
    done = normalize_table(table, plan, min_samples=min_samples)
    logs = replace(done.data, provenance=done.provenance)
    unchanged = done.provenance.parameters["between"] == "none" and table.scale != "counts"
    if needs.scale == "linear":
        logs = to_linear(table) if unchanged else _linear(table, logs, done)
    return logs, None if unchanged and automatic else done


def _gets_a_curve(table: Expression) -> bool:
    varying = table.take_genes(informative_rows(table.matrix))
    return default_between(varying)[0] in ("cyclic-loess", "quantile")


def _stays_as_it_is(table: Expression) -> bool:
    if table.scale in ("boolean", "unknown"):
        return True
    rows = informative_rows(table.matrix)
    if table.scale == "counts" and rows.sum() < MIN_GENES:
        # Unlike depths would pass for a regulator of every gene.
        totals = library_totals(table.matrix[rows])
        unlike = 0 < LIKE_DEPTH * totals.min() < totals.max()
        return not (unlike and (rows.sum() >= MIN_PANEL or follow_depth(table.matrix[rows])))
    return bool(rows.sum() < MIN_GENES)


def _logs_checked(logs: Expression) -> tuple[Expression, Between | None]:
    """Return the method that logs plainly need, if any, and note the verdict."""
    gap, plain = brightness_gap(logs.matrix)
    if plain:
        step = (
            f"Nearly all genes differ between samples, by up to {gap:.2g} in log2, so the logs "
            f"had not been normalized ({flag('between', 'none')} leaves them so)."
        )
        method = default_between(logs)[0]
        return logs.noted(steps=[step]), "anova" if method == "none" else method
    logs = logs.noted(steps=["The values are logs, and were not normalized again."])
    if gap > _DOUBTFUL_GAP:
        warning = (
            f"Typical genes differ by up to {gap:.2g} in log2 between samples. If the table is "
            f"not normalized yet, add {flag('between', 'cyclic-loess')}."
        )
        logs = logs.noted(warnings=[warning])
    return logs, None


def _linear(measured: Expression, logs: Expression, done: Normalized) -> Expression:
    """Return normalized values on the linear scale, with zeros still zero."""
    if measured.scale == "log2":
        return to_linear(logs)
    if done.library_sizes is not None and done.provenance.parameters["between"] in ("tmm", "none"):
        values = measured.matrix * (1e6 / done.library_sizes)
    else:
        values = np.where(measured.matrix == 0, 0, undo_glog(logs.matrix, done.glog_offset))
    logs = logs.recorded(Converted("linear"))
    return logs.with_values(values, scale="linear", step="They were then made linear again.")
