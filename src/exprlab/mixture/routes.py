"""One route to a result for each thing that may be known. Samples come in order of name."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from exprlab._data.expression import Expression
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._runtime.parallel import generator
from exprlab.mixture import inputs
from exprlab.mixture.components import (
    MAX_COMPONENTS,
    MIN_GENES,
    Weighted,
    informative,
    weigh_genes,
)
from exprlab.mixture.corners import Anchors, anchored_fractions, find_anchors, listed_anchors
from exprlab.mixture.estimates import Estimates
from exprlab.mixture.fractions import SignatureFit, fit_fractions, type_similarity
from exprlab.mixture.profiles import Settings, fit_profiles
from exprlab.mixture.refinement import refine_fractions, shows_types
from exprlab.mixture.result import GIVEN, Unmixing, interval_rows
from exprlab.mixture.screening import design_warnings, inseparable_types, require_design
from exprlab.mixture.selection import choose_number, compare_sets, number_curve, simpler_sets
from exprlab.mixture.signature import match_signature

_POOR_FIT = 0.8
_MAX_SAMPLES_TO_RANK = 1000
"""Beyond this, sets of types are ranked only on request, as it would take most of the time."""
_TOO_ALIKE = 0.99


def from_fractions(
    data: Expression,
    table: pd.DataFrame,
    candidates: Mapping[str, pd.DataFrame],
    refine: bool,
    settings: Settings,
) -> Unmixing:
    measured, record = inputs.match_fractions(table, data)
    require_design(measured.to_numpy(), list(measured.columns))
    data = inputs.with_record(data, record)
    designs = {GIVEN: measured.to_numpy()} | simpler_sets(measured)
    for name, candidate in candidates.items():
        other, record = inputs.match_fractions(candidate, data, source=f"candidate {name}")
        require_design(other.to_numpy(), list(other.columns), where=f" of candidate {name}")
        data, designs[name] = inputs.with_record(data, record), other.to_numpy()
    large = len(measured) > _MAX_SAMPLES_TO_RANK
    if not (refine or candidates) and (large or informative(data.matrix).sum() < MIN_GENES):
        return _with_profiles(data, measured, settings, known="fractions")
    inputs.require_learnable(data)
    genes = weigh_genes(data.matrix)
    result = _refined(data, genes, measured, settings) if refine else None
    result = result or _with_profiles(data, measured, settings, known="fractions")
    if refine and result.measured.empty:
        warning = (
            f"The fractions were not refined: the expression does not show {measured.shape[1]} "
            "separate types above its noise, so the measured fractions are the better guide."
        )
        result = replace(result, provenance=result.provenance.add(warnings=[warning]))
    return replace(result, selection=compare_sets(genes, designs))


def _refined(
    data: Expression, genes: Weighted, measured: pd.DataFrame, settings: Settings
) -> Unmixing | None:
    if not shows_types(genes, measured.shape[1]):
        return None
    rng = generator((settings.seed, 1))
    refined, others = refine_fractions(genes, measured.to_numpy(), settings.confidence, rng)
    if inseparable_types(refined.value, list(measured.columns)):
        return None
    fractions = pd.DataFrame(refined.value, measured.index, measured.columns)
    return _with_profiles(
        data, fractions, settings, (refined, others), known="fractions", measured=measured
    )


def from_markers(data: Expression, markers: inputs.Markers, settings: Settings) -> Unmixing:
    _require_mixtures(data, 2)
    rows, record = inputs.match_markers(markers, data)
    _require_mixtures(data, len(rows))
    anchors = [listed_anchors(data.matrix, found) for found in rows.values()]
    return _anchored(inputs.with_record(data, record), anchors, list(rows), settings)


def from_nothing(data: Expression, types: int | Literal["auto"], settings: Settings) -> Unmixing:
    _require_mixtures(data, 3 if types == "auto" else types)
    inputs.require_learnable(data)
    genes = weigh_genes(data.matrix)
    limit = min(data.values.shape[1] - 2, len(genes.rows) // 4)
    most = max(min(MAX_COMPONENTS, limit), 1 if types == "auto" else types)
    curve = number_curve(genes, most)
    supported = choose_number(curve, len(genes.rows))
    k = supported if types == "auto" else types
    if k > supported:
        warning = f"Cross-validation supports {supported} of the {k} types; the rest may be noise."
        data = data.noted(warnings=[warning])
    if types == "auto" and k == most:
        data = data.noted(warnings=[f"There may be more types: {most} is the most that was tried."])
    sizes = np.arange(1, most + 1)
    selection = pd.DataFrame(
        {"candidate": sizes.astype(str), "n_types": sizes, "error": curve**0.5}
    )
    if k == 1:
        whole = pd.DataFrame({"type_1": 1.0}, data.values.columns)
        return _with_profiles(data, whole, settings, known="nothing", selection=selection)
    return replace(_anchored(data, find_anchors(genes, k), None, settings), selection=selection)


def _require_mixtures(data: Expression, n_types: int) -> None:
    n = data.values.shape[1]
    if n <= n_types:
        raise InputError(
            f"Too few mixtures: learning the types needs at least {n_types + 1} samples here, but "
            f"the table has {n}. Add samples, ask for fewer types, or give a {flag('signature')}."
        )


def _anchored(
    data: Expression, anchors: Sequence[Anchors], names: list[str] | None, settings: Settings
) -> Unmixing:
    """Estimate from anchor genes. Types without names are numbered, the most abundant first."""
    rng = generator((settings.seed, 1))
    found, others = anchored_fractions(anchors, data.matrix, settings.confidence, rng)
    order = np.arange(len(anchors)) if names else np.argsort(-found.value.mean(axis=0))
    types = names or [f"type_{number + 1}" for number in range(len(anchors))]
    found = Estimates(found.value[:, order], found.lower[:, order], found.upper[:, order])
    if tied := inseparable_types(found.value, types):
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
    return _with_profiles(
        data,
        pd.DataFrame(found.value, data.values.columns, types),
        settings,
        (found, others[:, :, order]),
        known="markers" if names else "nothing",
        anchors=pd.concat(genes, ignore_index=True),
    )


def _with_profiles(
    data: Expression,
    fractions: pd.DataFrame,
    settings: Settings,
    uncertainty: tuple[Estimates, Floats] | None = None,
    **parts: Any,
) -> Unmixing:
    """Complete a result. Estimated fractions come with intervals and plausible alternatives."""
    inputs.require_signal(data)
    design, genes, types = fractions.to_numpy(), data.values.index, fractions.columns
    others = uncertainty[1] if uncertainty else None
    profiles, status = fit_profiles(data.matrix, design, settings, alternatives=others)
    rows = [interval_rows(uncertainty[0], fractions.index, types)] if uncertainty else []
    rows.append(interval_rows(profiles, genes, types, status))
    warnings = design_warnings(data.values, fractions)
    if negative := int(np.sum(status == "negative estimate")):
        warnings.append(
            f"{negative:,} genes have a negative estimate. The default method has none."
        )
    return Unmixing(
        provenance=data.provenance.add(warnings=warnings),
        fractions=fractions,
        profiles=pd.DataFrame(profiles.value, genes, types),
        intervals=pd.concat(rows, ignore_index=True),
        mixtures=data,
        **parts,
    )


def from_signature(
    data: Expression, signature: Expression, yields: Mapping[str, float] | None, confidence: float
) -> tuple[Unmixing, pd.DataFrame]:
    """Return the result, and the fractions before any correction for yield."""
    signature, data = match_signature(signature, data)
    samples, types = data.values.columns, signature.values.columns.rename(None)
    per_cell = inputs.match_yields(yields, list(types))
    found = fit_fractions(data.matrix, signature.matrix, per_cell, confidence)
    fit = _fit_table(found, samples)
    cosines, with_rest = type_similarity(signature.matrix)
    warnings = []
    if len(poor := samples[fit["status"] == "poor fit"]):
        warnings.append(
            f"The signature explains these samples badly: {preview(poor)}. They may hold a type "
            "that it lacks, or come from another platform or scale; do not trust their fractions."
        )
    if len(empty := samples[fit["status"] == "too few values"]):
        warnings.append(f"These samples have too few values to unmix: {preview(empty)}.")
    if len(alike := types[with_rest > _TOO_ALIKE]):
        warnings.append(
            f"These types are too alike to separate well: {preview(alike, 12)}. Trust their sum "
            "more than each, or merge them. If they are replicates, label them with "
            f"{flag('pure')}."
        )
    result = Unmixing(
        provenance=data.provenance.add(warnings=warnings),
        known="signature",
        fractions=pd.DataFrame(found.fractions.value, samples, types),
        profiles=pd.DataFrame(signature.matrix, data.values.index, types),
        intervals=interval_rows(found.fractions, samples, types, fit["status"]),
        mixtures=data,
        fit=fit,
        similarity=pd.DataFrame(cosines, types, types),
    )
    return result, pd.DataFrame(found.signal, samples, types)


def _fit_table(found: SignatureFit, samples: pd.Index) -> pd.DataFrame:
    """Flag a fit that is poor, or that is mediocre and far worse than the others."""
    unexplained = 1 - found.r_squared
    usable = np.isfinite(found.scales)
    if not usable.any():
        raise InputError("No sample has enough positive values among the signature's genes.")
    limit = np.clip(4 * np.median(unexplained[usable]), 0.05, 1 - _POOR_FIT)
    status = np.select([~usable, unexplained > limit], ["too few values", "poor fit"], "ok")
    columns = {"r_squared": found.r_squared, "scale": found.scales}
    return pd.DataFrame(columns | {"n_foreign_genes": found.n_foreign, "status": status}, samples)
