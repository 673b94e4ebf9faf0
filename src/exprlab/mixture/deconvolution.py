"""Unmix heterogeneous samples, from whatever is known about them.

The fractions come first: given, refined, or fitted to a signature, to markers or to discovered
anchor genes. Profiles and tests then follow from the fractions.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd

from exprlab._data.collapse import collapse
from exprlab._data.convert import ExpressionLike, as_table
from exprlab._data.expression import Expression
from exprlab._data.provenance import Provenance
from exprlab._data.status import LOW_COUNTS
from exprlab._prepare.pipeline import Needs, Prepared, prepare
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._runtime.options import documented_by
from exprlab._runtime.parallel import generator
from exprlab.mixture import components, inputs
from exprlab.mixture.anchors import Anchors, anchored_fractions, find_anchors, listed_anchors
from exprlab.mixture.groups import compare_groups, question_of, without_profiles
from exprlab.mixture.measured import match_fractions
from exprlab.mixture.options import Interval, Markers, Method, UnmixOptions
from exprlab.mixture.profiles import NEGATIVE, Settings, fit_profiles
from exprlab.mixture.refinement import refine_fractions, shows_types
from exprlab.mixture.result import GIVEN, Estimates, Known, Unmixing, interval_rows
from exprlab.mixture.signature import unmix_by_signature

_NEEDS = Needs(scale="linear", normalized=False)
_MAX_SAMPLES_TO_RANK = 1000
"""Beyond this, sets of types are ranked only on request, as it would take most of the time."""


@documented_by(UnmixOptions)
def unmix(
    data: ExpressionLike,
    *,
    fractions: pd.DataFrame | None = None,
    signature: ExpressionLike | None = None,
    markers: "Markers | None" = None,
    types: int | Literal["auto"] | None = None,
    method: Method = "shrunken",
    interval: Interval = "moderated",
    misfit: bool = True,
    confidence: float = 0.9,
    refine: bool = False,
    candidates: Mapping[str, pd.DataFrame] | None = None,
    yields: Mapping[str, float] | None = None,
    group: str | None = None,
    baseline: str | float | None = None,
    covariates: Sequence[str] | str = (),
    subject: str | None = None,
    moderated: bool = True,
    seed: int = 0,
) -> Unmixing:
    """Estimate the cell types' fractions in each sample, their pure profiles, or both.

    Each sample is taken to be a blend of fixed profiles on the linear scale, to which the values
    are converted. Fractions are shares of the RNA signal. In R, this is the work of csSAM,
    CIBERSORT, DSA, linseed and TOAST.

    Give exactly one of ``fractions``, ``signature``, ``markers`` and ``types``.

    Parameters
    ----------
    data
        The mixtures. The base of a logarithm must have been declared.

    Examples
    --------
    >>> from exprlab.simulate.unmix import unmix_data
    >>> simulation = unmix_data(n_genes=1000, n_types=3)
    >>> unmix(simulation.data, types="auto").fractions.columns.tolist()
    ['type_1', 'type_2', 'type_3']
    """
    options = UnmixOptions.of(locals())
    options.require_one_source()
    given = as_table(data)
    table, places = _by_name(given if signature is None else collapse(given))
    ready, tested = _prepare(table, options)
    if signature is None:
        alone = tested and fractions is not None and without_profiles(ready.data, fractions)
        result = alone or _with_profiles(ready, _composition(ready.data, options), options, places)
        signal = result.fractions
    else:
        # Each sample is fitted by itself, so one without values keeps its row, with a status.
        values = ready.data.values.reindex(columns=table.values.columns)
        linear = replace(ready.data, values=values, samples=table.samples)
        result, signal = unmix_by_signature(linear, signature, options)
    if tested is not None:
        result = compare_groups(result, signal, tested, _by_name(given)[0], options)
        options = replace(options, baseline=tested.design.levels[0])
    return _finished(result, given, options)


def _by_name(table: Expression) -> tuple[Expression, Ints]:
    """Sort genes and samples, so that their order cannot matter, and return each gene's new row."""
    names, samples = table.values.index, table.values.columns
    rows = np.arange(len(names))
    if names.has_duplicates:
        rows = np.argsort(table.values.sum(axis="columns").to_numpy(), kind="stable")
    rows = rows[names[rows].argsort(kind="stable")]
    if not names.is_monotonic_increasing or names.has_duplicates:
        table = table.take_genes(rows)
    if not samples.is_monotonic_increasing:
        table = table.take_samples(samples.argsort())
    return table, np.argsort(rows)


def _prepare(table: Expression, options: UnmixOptions) -> tuple[Prepared, Prepared | None]:
    """Prepare the samples to unmix, and those of them to test: the ones that have a group."""
    if options.group is None:
        # A signature unmixes a single sample too, in which no gene can vary.
        single = options.signature is not None
        return prepare(table, replace(_NEEDS, min_values=0) if single else _NEEDS), None
    tested = prepare(table, replace(_NEEDS, question=question_of(options)))
    if len(tested.data.samples) == len(table.samples):
        return tested, tested
    ready = prepare(table, _NEEDS)
    return replace(ready, data=replace(ready.data, provenance=tested.data.provenance)), tested


@dataclass(frozen=True)
class _Composition:
    """The fractions that profiles rest on, with the tables and the record of their making.

    Estimated fractions come with ``intervals``, and with ``alternatives`` that are as plausible.
    """

    known: Known
    fractions: pd.DataFrame
    record: Provenance = field(default_factory=Provenance)
    intervals: Estimates | None = None
    alternatives: Floats | None = None
    selection: pd.DataFrame = field(default_factory=pd.DataFrame)
    anchors: pd.DataFrame = field(default_factory=pd.DataFrame)
    measured: pd.DataFrame = field(default_factory=pd.DataFrame)

    def warned(self, warning: str) -> "_Composition":
        return replace(self, record=self.record.add(warnings=[warning]))


def _composition(data: Expression, options: UnmixOptions) -> _Composition:
    inputs.require_signal(data)
    if options.fractions is not None:
        return _from_fractions(data, options.fractions, options)
    if options.markers is None:
        return _discovered(data, options.types or "auto", options)
    _require_mixtures(data, 2)
    rows, record = inputs.match_markers(options.markers, data)
    _require_mixtures(data, len(rows))
    anchors = [listed_anchors(data.matrix, found) for found in rows.values()]
    return replace(_anchored(data, anchors, list(rows), options), record=record)


def _from_fractions(data: Expression, table: pd.DataFrame, options: UnmixOptions) -> _Composition:
    measured, record = match_fractions(table, data)
    inputs.require_design(measured)
    designs = {GIVEN: measured.to_numpy()} | components.simpler_sets(measured)
    for name, candidate in (options.candidates or {}).items():
        other, notes = match_fractions(candidate, data, source=f"candidate {name}")
        inputs.require_design(other, where=f" of candidate {name}")
        record, designs[name] = record.merge(notes), other.to_numpy()
    if not (options.refine or options.candidates) and (
        len(measured) > _MAX_SAMPLES_TO_RANK
        or components.informative(data.matrix).sum() < components.MIN_GENES
    ):
        return _Composition("fractions", measured, record)
    genes = components.weigh_genes(data.matrix)
    ranking = components.compare_sets(genes, designs)
    found = _Composition("fractions", measured, record, selection=ranking)
    if not options.refine:
        return found
    if shows_types(genes, measured.shape[1]):
        rng = generator((options.seed, 1))
        refined, others = refine_fractions(
            genes, measured.to_numpy(), options.confidence, rng, misfit=options.misfit
        )
        if not inputs.inseparable_types(refined.value, list(measured.columns)):
            fractions = pd.DataFrame(refined.value, measured.index, measured.columns)
            return replace(
                found,
                fractions=fractions,
                intervals=refined,
                alternatives=others,
                measured=measured,
            )
    return found.warned(
        f"The fractions were not refined: the expression does not show {measured.shape[1]} "
        "separate types above its noise, so the measured fractions are the better guide."
    )


def _discovered(
    data: Expression, types: int | Literal["auto"], options: UnmixOptions
) -> _Composition:
    _require_mixtures(data, 3 if types == "auto" else types)
    genes = components.weigh_genes(data.matrix)
    limit = min(components.MAX_COMPONENTS, len(data.samples) - 2, len(genes.rows) // 4)
    most = max(limit, 1 if types == "auto" else types)
    curve = components.number_curve(genes, most)
    supported = components.choose_number(curve, len(genes.rows))
    distorted = components.distortions(genes, supported)
    supported -= len(distorted)
    k = supported if types == "auto" else types
    if k == 1:
        found = _Composition("nothing", pd.DataFrame({"type_1": 1.0}, data.values.columns))
    else:
        found = _anchored(
            data, find_anchors(genes, k, distorted if k <= supported else []), None, options
        )
    if distorted:
        step = (
            "Patterns that follow the genes' brightness were taken for curvature of the platform, "
            f"and not for types: {len(distorted)}."
        )
        found = replace(found, record=found.record.add(steps=[step]))
    if k > supported:
        found = found.warned(
            f"Cross-validation supports {supported} of the {k} types; the rest may be noise."
        )
    if types == "auto" and k == most:
        found = found.warned(f"There may be more types: {most} is the most that was tried.")
    sizes = np.arange(1, most + 1)
    selection = {"candidate": sizes.astype(str), "n_types": sizes, "error": curve**0.5}
    return replace(found, selection=pd.DataFrame(selection))


def _require_mixtures(data: Expression, n_types: int) -> None:
    if (n := len(data.samples)) <= n_types:
        raise InputError(
            f"Too few mixtures: learning the types needs at least {n_types + 1} samples here, but "
            f"the table has {n}. Add samples, ask for fewer types, or give a {flag('signature')}."
        )


def _anchored(
    data: Expression, anchors: Sequence[Anchors], names: list[str] | None, options: UnmixOptions
) -> _Composition:
    """Estimate from anchor genes. Types without names are numbered, the most abundant first."""
    rng = generator((options.seed, 1))
    found, others = anchored_fractions(
        anchors, data.matrix, options.confidence, rng, misfit=options.misfit
    )
    order = np.arange(len(anchors)) if names else np.argsort(-found.value.mean(axis=0))
    types = names or [f"type_{number + 1}" for number in range(len(anchors))]
    found = Estimates(found.value[:, order], found.lower[:, order], found.upper[:, order])
    if tied := inputs.inseparable_types(found.value, types):
        raise InputError(
            f"The genes of {preview(tied)} rise and fall together in these samples, so the types "
            "cannot be told apart. Ask for fewer types, or add more varied mixtures."
        )
    genes = [
        pd.DataFrame(
            {"gene": data.values.index[group.rows], "type": name, "weight": group.weights}
        ).sort_values("weight", ascending=False, kind="stable")
        for name, group in zip(types, [anchors[k] for k in order], strict=True)
    ]
    return _Composition(
        "markers" if names else "nothing",
        pd.DataFrame(found.value, data.values.columns, types),
        intervals=found,
        alternatives=others[:, :, order],
        anchors=data.gene_index.with_symbols(pd.concat(genes, ignore_index=True)),
    )


def _with_profiles(
    ready: Prepared, found: _Composition, options: UnmixOptions, order: Ints
) -> Unmixing:
    """Complete a result, with the genes in the given order."""
    fractions, types = found.fractions, found.fractions.columns
    settings = Settings(
        options.method, options.interval, options.confidence, options.seed, options.misfit
    )
    ends, status = fit_profiles(
        ready.data.matrix, fractions.to_numpy(), settings, found.alternatives
    )
    warnings = inputs.design_warnings(ready.data.values, fractions)
    if negative := int(np.sum(status == NEGATIVE)):
        warnings.append(
            f"{negative:,} genes have a negative estimate. The default method has none."
        )
    # Few counts make a test invalid, but an estimate only vague.
    status[ready.status == LOW_COUNTS] = LOW_COUNTS
    data, profiles = ready.data.take_genes(order), Estimates(*ends[:, order])
    rows = [interval_rows(found.intervals, fractions.index, types)] if found.intervals else []
    rows.append(interval_rows(profiles, data.values.index, types, status[order]))
    return Unmixing(
        provenance=data.provenance.merge(found.record).add(warnings=warnings),
        known=found.known,
        fractions=fractions,
        profiles=pd.DataFrame(profiles.value, data.values.index, types),
        intervals=pd.concat(rows, ignore_index=True),
        mixtures=data,
        selection=found.selection,
        anchors=found.anchors,
        measured=found.measured,
    )


def _finished(result: Unmixing, given: Expression, options: UnmixOptions) -> Unmixing:
    """Record the options, and put the samples back in the order of the user's table."""
    yields = {name: float(x) for name, x in (options.yields or {}).items()}
    record = result.provenance.with_options(options, yields=yields)
    result = replace(result, provenance=record, data=given)
    samples = given.values.columns[given.values.columns.isin(result.fractions.index)]
    if samples.is_monotonic_increasing:
        return result
    order = result.fractions.index.get_indexer(samples)
    rows, k = np.arange(len(result.intervals)), result.fractions.shape[1]
    if "fraction" in result.intervals["quantity"].array[:1]:  # These rows come before the genes'.
        rows[: k * len(order)] = (k * order[:, None] + np.arange(k)).ravel()
    return replace(
        result,
        fractions=result.fractions.loc[samples],
        intervals=result.intervals.iloc[rows].reset_index(drop=True),
        mixtures=result.mixtures.take_samples(order),
        absolute=result.absolute.loc[samples] if len(result.absolute) else result.absolute,
        lineages=result.lineages.set_index("sample").loc[samples].reset_index()
        if len(result.lineages)
        else result.lineages,
        fit=result.fit.loc[samples] if len(result.fit) else result.fit,
        measured=result.measured.loc[samples] if len(result.measured) else result.measured,
    )
