"""Normalize scanner files: filter, correct the background, and match arrays."""

import math
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._data.facts import Matched, Scanned, SpotsAveraged
from exprlab._data.scale import ScaleKind
from exprlab._data.spots import Spots
from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._runtime.parallel import run_tasks
from exprlab.normalize import filters, ratios
from exprlab.normalize.background import NORMEXP_OFFSET, correct
from exprlab.normalize.columns import BETWEEN_STEPS, fill_gaps
from exprlab.normalize.options import DEFAULT_SPOTS, Background, NormalizeOptions, SpotOptions
from exprlab.normalize.result import Normalized, Snapshot
from exprlab.normalize.scales import to_log2
from exprlab.normalize.tables import normalize_table
from exprlab.normalize.vsn import vsn

_BACKGROUND_STEPS: dict[Background, str] = {
    "none": "The background was not subtracted",
    "subtract": "The local background was subtracted",
    "half": "The local background was subtracted, with a floor of 0.5",
    "minimum": "The local background was subtracted, with a floor of half the least positive value",
    "normexp": "The background was corrected by maximum-likelihood normexp (Silver et al. 2009)",
}


@dataclass(frozen=True)
class _Matched:
    """Spots × arrays before and after, and how they got there."""

    before: Snapshot
    after: Snapshot
    steps: list[str]
    warnings: list[str]
    methods: dict[str, Any]


def choose_arrays(spots: Spots, table: Expression) -> Spots:
    """Keep the arrays of a table that `exprlab.read` made of the same files, with its sheet.

    This applies a sample sheet, a ``where`` or annotation to scanner files.
    """
    arrays = spots.targets.index.get_indexer(table.values.columns)
    if (arrays < 0).any() or not table.values.index.equals(spots.genes.index):
        raise InputError(
            "Spots must keep their rows until they are normalized. "
            f"Use {flag('average_replicates')} in place of {flag('collapse')}."
        )
    measures = ("foreground", "foreground_median", "background", "background_sd", "saturation")
    chosen: dict[str, Any] = {
        name: {colour: values[:, arrays] for colour, values in getattr(spots, name).items()}
        for name in measures
    }
    record = spots.provenance.add(
        inputs=table.provenance.inputs,
        warnings=table.provenance.warnings,
        facts=table.provenance.facts,
    )
    flags = spots.flags[:, arrays]
    return replace(
        spots,
        flags=flags,
        genes=table.genes,
        targets=table.samples,
        roles=table.roles,
        provenance=record,
        **chosen,
    )


def spot_table(spots: Spots, values: Floats, scale: ScaleKind = "log2") -> Expression:
    """Label a matrix of spots × arrays."""
    frame = pd.DataFrame(values, spots.genes.index, spots.targets.index, copy=False)
    kind = f"{spots.format} files"
    return Expression(
        frame,
        spots.targets,
        spots.genes,
        scale,
        format=kind,
        roles=spots.roles,
        provenance=spots.provenance,
    )


def normalize_spots(spots: Spots, plan: NormalizeOptions) -> Normalized:
    """Carry out a plan on arrays of one or two colours."""
    options = plan.spots
    failed = filters.failed_spots(spots, options)
    weights = 1.0 - np.any(list(failed.values()), axis=0)
    background = plan.background or ("subtract" if spots.two_colour else "normexp")
    offset = (
        NORMEXP_OFFSET * (background == "normexp") if options.offset is None else options.offset
    )
    channels = {
        colour: _corrected(spots, colour, background, offset) for colour in spots.foreground
    }
    matched = (_two_colours if spots.two_colour else _one_colour)(spots, channels, weights, plan)
    if options.max_cv is not None:
        groups = filters.replicate_groups(spots)
        varied = filters.discordant(matched.after.values, weights, groups, options.max_cv)
        failed[f"had replicates that varied by a CV above {options.max_cv:g}"] = varied
        weights[varied] = 0
    added = f", and {offset:g} was added" if offset else ""
    steps = [*_filter_steps(failed), f"{_BACKGROUND_STEPS[background]}{added}.", *matched.steps]
    table = spot_table(spots, matched.after.values).noted(steps=steps, warnings=matched.warnings)
    scanned = Scanned(
        min_flag=options.min_flag,
        saturation=options.saturation,
        min_snr=options.min_snr,
        max_cv=options.max_cv,
        n_failed=int((weights == 0).sum()),
        background=background,
        offset=offset,
        within=matched.methods["within"] if spots.two_colour else None,
        span=options.span,
    )
    table = table.recorded(scanned, Matched(matched.methods["between"]))
    findings = {"n_failed": np.count_nonzero(weights == 0, axis=0)}
    table, intensities, weights = _by_gene(
        spots, table, matched.after.intensities, weights, options
    )
    table, imputed = fill_gaps(table, plan.impute)
    parameters = {"background": background, **matched.methods, "impute": plan.impute}
    return Normalized(
        data=table,
        expressed=np.ones(len(weights), dtype=bool),
        sample_findings=findings,
        imputed=imputed,
        before=matched.before,
        after=matched.after,
        intensities=intensities,
        weights=weights,
        layout=_layout(spots),
        steps=table.provenance.steps[len(spots.provenance.steps) :],
        provenance=table.provenance.add(
            parameters=parameters | asdict(options) | {"offset": offset}
        ),
    )


def _filter_steps(failed: dict[str, Bools]) -> list[str]:
    return [
        f"{which.sum():,} of {which.size:,} spots {reason}, and got weight 0."
        for reason, which in failed.items()
        if which.any()
    ]


def _corrected(spots: Spots, colour: str, method: Background, offset: float) -> Floats:
    values = spots.intensities[colour]
    if method != "none" and colour not in spots.background:
        raise InputError(
            f"These files have no background to correct. Give {flag('background', 'none')}."
        )
    if method in ("subtract", "half"):
        values = correct(values, spots.background[colour], method)
    elif method != "none":
        shared, arrays = (values, spots.background[colour], method), range(values.shape[1])
        values = np.array(run_tasks(_correct_array, arrays, shared=shared, label="Background")).T
    return values + offset if offset else values


def _correct_array(
    foreground: Floats, background: Floats, method: Background, array: int
) -> Floats:
    return correct(foreground[:, array], background[:, array], method)


def _two_colours(
    spots: Spots, channels: dict[str, Floats], weights: Floats, plan: NormalizeOptions
) -> _Matched:
    if plan.between == "tmm":
        raise InputError(
            f"{flag('between', 'tmm')} needs read counts. For arrays, use scale or quantile."
        )
    within, why_within = (plan.within, "") if plan.within else ratios.default_within(spots, plan)
    between, why_between = (plan.between, "") if plan.between else ratios.default_between(spots)
    if within in ("none", "median") and plan.spots.span != DEFAULT_SPOTS.span:
        raise InputError(
            f"{flag('span')} shapes a curve, and {flag('within')} {within} fits none. Leave it out."
        )
    red, green = channels["red"], channels["green"]
    m, a = ratios.ratios(*map(_positive_logs, (red, green)))
    before = Snapshot(m, a)
    if between == "vsn":
        m, a = ratios.ratios(*np.hsplit(vsn(np.hstack([red, green])), 2))
    good = np.isfinite(m) & (weights > 0)
    _require_good_spots(spots, good)
    controls = spots.controls
    warnings: list[str] = []
    if within in ("control", "composite"):
        controls, warnings = ratios.control_spots(spots, plan, good)
    elif plan.controls is not None:
        raise InputError(
            f"{flag('controls')} needs {flag('within', 'control')} or composite, not {within}."
        )
    undefined = np.isnan(m)
    if lost := int((~np.isnan(red[undefined] + green[undefined])).sum()):
        warnings.append(
            f"{lost:,} of {m.size:,} spots are no brighter than their background in a channel, "
            f"so they have no log-ratio. {flag('background', 'normexp')} keeps them."
        )
    tips = ratios.print_tips(spots)
    m = ratios.remove_bias(m, a, weights, tips, controls, within, plan.spots.span)
    after = Snapshot(*ratios.match_arrays(m, a, weights, spots.targets, between))
    steps = [
        f"{ratios.WITHIN_STEPS[within]}{why_within}.",
        f"{BETWEEN_STEPS[between]}{why_between}.",
    ]
    if between == "vsn":
        steps.reverse()
    if between == "anova":
        steps.append(
            "Each gene's dye effect was removed, so tests need a term for it "
            f"({flag('dye_effect')})."
        )
    return _Matched(before, after, steps, warnings, {"within": within, "between": between})


def _positive_logs(values: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.log2(values)
    logs[values == 0] = np.nan
    return logs


def _one_colour(
    spots: Spots, channels: dict[str, Floats], weights: Floats, plan: NormalizeOptions
) -> _Matched:
    if (
        plan.within not in (None, "none")
        or plan.controls is not None
        or plan.spots.span != DEFAULT_SPOTS.span
        or plan.between == "a-quantile"
    ):
        raise InputError(
            f"{flag('within')}, {flag('span')}, {flag('controls')} and a-quantile need two "
            f"colours, but these arrays have one. Use {flag('between', 'quantile')} or "
            "cyclic-loess."
        )
    (values,) = channels.values()
    _require_good_spots(spots, np.isfinite(values) & (weights > 0))
    linear = spot_table(spots, values, "linear")
    result = normalize_table(linear, NormalizeOptions(between=plan.between))
    before, after = Snapshot(to_log2(linear).data.matrix), Snapshot(result.data.matrix)
    methods = {"within": "none", "between": result.provenance.parameters["between"]}
    return _Matched(before, after, list(result.steps), [], methods)


def _require_good_spots(spots: Spots, good: Bools) -> None:
    if len(blank := np.flatnonzero(~good.any(axis=0))):
        raise InputError(
            f"No spot is usable on these arrays: {preview(spots.targets.index[blank])}. "
            f"Relax the filters, try {flag('background', 'normexp')}, or leave the arrays out."
        )


def _by_gene(
    spots: Spots,
    table: Expression,
    intensities: Floats | None,
    weights: Floats,
    options: SpotOptions,
) -> tuple[Expression, Floats | None, Floats]:
    if not options.average_replicates:
        return table, intensities, weights
    groups = filters.replicate_groups(spots)
    first = np.unique(groups, return_index=True)[1]
    good = weights * np.isfinite(table.matrix)
    step = f"Replicate spots were averaged: {len(groups):,} spots give {len(first):,} rows."
    averaged = table.take_genes(first).with_values(
        filters.average(table.matrix, good, groups), step=step
    )
    if intensities is not None:
        intensities = filters.average(intensities, good, groups)
    averaged = averaged.recorded(SpotsAveraged(len(first)))
    return averaged, intensities, filters.average(weights, good, groups)


def _layout(spots: Spots) -> pd.DataFrame | None:
    """Place the spots. Files number the print tips only, and print heads are four tips wide."""
    places = spots.layout[["row", "column"]].to_numpy(dtype=float, na_value=np.nan)
    if not (places >= 1).all():
        return None
    tips = ratios.print_tips(spots)
    (height, width), n_tips = places.max(axis=0), tips.max() + 1
    if height * width * n_tips > 20 * len(places):
        return None
    across = 4 if n_tips % 4 == 0 else math.ceil(math.sqrt(n_tips))
    y, x = tips // across * height + places[:, 0] - 1, tips % across * width + places[:, 1] - 1
    return pd.DataFrame({"x": x.astype(int), "y": y.astype(int), "tip": tips})
