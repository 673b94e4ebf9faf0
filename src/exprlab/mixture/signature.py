"""Fractions from a signature, which gives the expression of each pure type.

Each sample is fitted by itself. Its amounts are free, so their shares (the fractions) do not depend
on its brightness, and their sum tells how much of it the signature explains.

That share is at most 1. If the best explained tenth of the samples exceed 2, the units differ, and
those samples are taken as wholly explained. With yields, the unexplained part is taken to yield as
much as the rest of its sample.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from exprlab._data.collapse import collapse
from exprlab._data.convert import ExpressionLike
from exprlab._data.expression import Expression
from exprlab._data.genes import Match
from exprlab._data.status import OK, TOO_FEW
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, flag, preview
from exprlab.mixture.inputs import (
    inseparable_types,
    match_yields,
    require_types,
    signature_builder,
)
from exprlab.mixture.lineages import find_lineages, type_similarity
from exprlab.mixture.options import MAX_SIGNATURE_TYPES, UnmixOptions
from exprlab.mixture.reference import as_signature, linear_reference, scale_option
from exprlab.mixture.result import OTHER, Estimates, Unmixing, fraction_estimates, interval_rows
from exprlab.mixture.signature_fit import (
    SignatureFit,
    fit_signature,
    informative_genes,
    is_whole_transcriptome,
    level_weights,
)

POOR_FIT = "poor fit"

_POOR_MISMATCH = 0.8
"""Blood against a signature from another platform stayed under 0.7; tumours that it hardly
explains were over this, with much larger errors."""
_ODD_MISMATCH = 0.3
"""From here on, twice the mismatch of the median sample is poor too. Real mixtures on the platform
of their signature stayed below."""
_TOO_ALIKE = 0.99
"""A convention for a warning, on a type's cosine with the others. No estimate uses it."""
_OTHER_UNITS = 2
"""A convention: samples that are explained twice over cannot be in the signature's units."""
_MIN_OVERLAP = 0.1
"""A convention: where fewer genes are shared, the two kinds of identifier probably differ."""


def unmix_by_signature(
    data: Expression, signature: ExpressionLike, options: UnmixOptions
) -> tuple[Unmixing, pd.DataFrame]:
    """Return the result for linear values, and the fractions before any correction for yield."""
    shared_pure, shared = _match_signature(as_signature(signature), data)
    pure, used = _informative(shared_pure, shared)
    samples, types = data.values.columns, pure.values.columns.rename(None)
    per_cell = 1 / match_yields(options.yields, list(types))
    found = fit_signature(used.matrix, pure.matrix)
    fit = _fit_table(found, samples)
    signal = found.amounts / found.amounts.sum(axis=1, keepdims=True)
    explained, steps = _explained(found.amounts, shared_pure.matrix, shared.matrix, data.matrix)

    def estimates(members: Floats) -> Estimates:
        df = np.maximum(found.n_genes - len(types), 1)[:, None]
        return fraction_estimates(*found.shares(members * per_cell), df, options.confidence)

    each = estimates(np.eye(len(types)))
    fractions = pd.DataFrame(each.value, samples, types)
    absolute = fractions * explained[:, None]
    absolute[OTHER] = absolute.get(OTHER, 0) + (1 - explained)
    lineages = pd.DataFrame()
    if len(members := find_lineages(found.misfit[fit["status"] != TOO_FEW], types)):
        rows = interval_rows(estimates(members.to_numpy()), samples, members.index, fit["status"])
        lineages = rows.drop(columns=["quantity", "gene"]).rename(columns={"type": "lineage"})
    cosines, with_rest = type_similarity(pure.matrix)
    warnings = _warnings(fit["status"], types[with_rest > _TOO_ALIKE])
    result = Unmixing(
        provenance=used.provenance.add(steps=steps, warnings=warnings),
        known="signature",
        fractions=fractions,
        absolute=absolute,
        lineages=lineages,
        profiles=pd.DataFrame(pure.matrix, used.values.index, types),
        intervals=interval_rows(each, samples, types, fit["status"]),
        mixtures=used,
        fit=fit,
        similarity=pd.DataFrame(cosines, types, types),
    )
    return result, pd.DataFrame(signal, samples, types)


def _fit_table(found: SignatureFit, samples: pd.Index) -> pd.DataFrame:
    """Flag a fit that is poor, or that is mediocre and far worse than the others."""
    scales = found.amounts.sum(axis=1)
    usable = np.isfinite(scales)
    if not usable.any():
        raise InputError("No sample has enough positive values among the signature's genes.")
    limit = np.clip(2 * np.median(found.mismatch[usable]), _ODD_MISMATCH, _POOR_MISMATCH)
    columns = {
        "r_squared": found.r_squared,
        "scale": scales,
        "n_foreign_genes": np.nan_to_num(found.n_foreign).astype(int),
        "status": np.select([~usable, found.mismatch > limit], [TOO_FEW, POOR_FIT], OK),
        "mismatch": found.mismatch,
        "n_genes": np.nan_to_num(found.n_genes).astype(int),
    }
    return pd.DataFrame(columns, samples)


def _explained(
    amounts: Floats, signature: Floats, shared: Floats, table: Floats
) -> tuple[Floats, list[str]]:
    """Return the share of each sample that the types account for.

    In the signature's units, it is the sum of the amounts. The totals of whole transcriptomes take
    out what they can of the units: all of them, or else each sample's depth.
    """
    explained, steps = amounts.sum(axis=1), []
    if is_whole_transcriptome(signature):
        seen = np.isfinite(shared)
        fitted = np.sum(amounts * (seen.T @ signature), axis=1)
        explained = fitted / np.maximum(shared.sum(axis=0, where=seen), 1e-300)
    elif is_whole_transcriptome(table) and len(complete := table[np.isfinite(table).all(axis=1)]):
        totals = np.maximum(complete.sum(axis=0), 1e-300)
        explained = explained * np.median(totals[np.isfinite(explained)]) / totals
    if (fullest := np.nanquantile(explained, 0.9)) > _OTHER_UNITS:
        explained = explained / fullest
        steps.append(
            f"The samples are up to {fullest:.3g} times as bright as the signature, so the units "
            "differ. For absolute shares, the best explained tenth were taken as wholly explained."
        )
    return np.minimum(explained, 1), steps


def _warnings(status: pd.Series, alike: pd.Index) -> list[str]:
    warnings = []
    if len(poor := status.index[status == POOR_FIT]):
        warnings.append(
            f"The signature explains these samples badly: {preview(poor)}. They may hold a type "
            "that it lacks, or be far from its platform; expect larger errors in their fractions."
        )
    if len(empty := status.index[status == TOO_FEW]):
        warnings.append(f"These samples have too few values to unmix: {preview(empty)}.")
    if len(alike):
        warnings.append(
            f"These types are too alike to separate well: {preview(alike, 12)}. Trust their sum "
            f"more than each, or merge them. If they are replicates, use {signature_builder()}."
        )
    return warnings


def _match_signature(signature: Expression, data: Expression) -> tuple[Expression, Expression]:
    """Return the linear signature and the mixtures, on the genes that they share."""
    types = list(signature.values.columns)
    genes = data.values.index
    if genes.isin(types).sum() > genes.isin(signature.values.index).sum():
        raise InputError("The signature has its genes in columns. Give it a row per gene.")
    require_types(types, "the signature", MAX_SIGNATURE_TYPES)
    _require_library_sizes(signature, data)
    signature = linear_reference(signature)
    notes = signature.provenance
    signature = signature.take_genes(np.flatnonzero(np.isfinite(signature.matrix).all(axis=1)))
    if len(signature.values) < 2 * len(types):
        raise InputError(
            f"The signature has {len(signature.values)} genes with a value for every type, but "
            f"{len(types)} types need at least {2 * len(types)}. Add genes, or merge types."
        )
    smaller = min(len(signature.values), len(data.values))
    match = data.gene_index.find(
        signature.gene_index,
        sources=("the signature", "the table"),
        minimum=max(2 * len(types), round(_MIN_OVERLAP * smaller)),
    )
    steps = [f"Signature: {step}" for step in notes.steps]
    record = data.provenance.merge(replace(notes, steps=(*steps, match.step)))
    signature, data = _shared_genes(signature, replace(data, provenance=record), match)
    if len(match.left) < smaller / 2:
        warning = f"{match.step} Check that both use the same kind of identifier."
        data = data.noted(warnings=[warning])
    return signature, data


def _shared_genes(
    signature: Expression, data: Expression, match: Match
) -> tuple[Expression, Expression]:
    """Give both tables one row for each gene, merging the probes that either has for it."""
    if len(set(match.right.tolist())) == len(match.every_right):
        return signature.take_genes(match.left), data.take_genes(match.right)
    several = np.bincount(match.every_left)[match.every_left] > 1
    theirs, ours = signature.values.index[match.every_left], data.values.index[match.every_right]
    names, merged = theirs.where(several, ours), []
    for table, rows in ((signature, match.every_left), (data, match.every_right)):
        values, genes = table.values.iloc[rows].set_axis(names), table.genes.iloc[rows]
        once = ~pd.MultiIndex.from_arrays([names, rows]).duplicated()
        renamed = replace(table, values=values[once], genes=genes.set_axis(names)[once])
        merged.append(collapse(renamed, "sum" if table.origin.kind == "counts" else "mean"))
    return merged[0], merged[1]


def _require_library_sizes(signature: Expression, data: Expression) -> None:
    """The totals of a few chosen genes are no library sizes, so dividing by them is a guess."""
    if signature.scale != "counts" or signature.scale_declared:
        return
    totals = np.nansum(signature.matrix, axis=0)
    if len(signature.values) < len(data.values) / 4 and totals.max() > 1.05 * totals.min():
        raise InputError(
            "The signature has whole numbers for a small share of the genes. Give it "
            f"{flag(scale_option(), 'linear')} if its columns are already normalized, or "
            f"{flag(scale_option(), 'counts')} to divide each by its total."
        )


def _informative(signature: Expression, data: Expression) -> tuple[Expression, Expression]:
    """Keep the genes worth fitting, and refuse a signature whose types they cannot tell apart."""
    matrix, types = signature.matrix, list(signature.values.columns)
    if empty := [name for name, column in zip(types, matrix.T, strict=True) if column.max() <= 0]:
        raise InputError(
            f"In the signature, {preview(empty)} expresses none of the shared genes. "
            "Add its genes, or leave it out."
        )
    rows = informative_genes(matrix)
    if len(rows) < len(matrix):
        step = (
            f"Of {len(matrix):,} shared genes, {len(rows):,} were kept; in the signature, the rest "
            "are too dim or tell the types apart least."
        )
        signature, data = signature.take_genes(rows), data.take_genes(rows).noted(steps=[step])
        matrix = signature.matrix
    if tied := inseparable_types(matrix * np.sqrt(level_weights(matrix))[:, None], types):
        raise InputError(
            f"The signature is singular: on the shared genes, {preview(tied)} are copies or blends "
            "of each other. Merge them, or add genes that tell them apart."
        )
    return signature, data
