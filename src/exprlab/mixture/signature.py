"""Fractions from a signature, which gives the expression of each pure type.

Each sample is fitted by itself, by weighted non-negative least squares over the genes. The amounts
are free, and are divided by their sum afterwards, so a sample's brightness does not matter.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from exprlab._data.collapse import collapse
from exprlab._data.convert import ExpressionLike, as_expression
from exprlab._data.expression import Expression
from exprlab._data.genes import Match
from exprlab._data.status import OK, TOO_FEW
from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.errors import InputError, command_flags, flag, preview
from exprlab._runtime.parallel import blocks, run_tasks
from exprlab._stats.linear import invert_grams
from exprlab.mixture.inputs import (
    inseparable_types,
    match_yields,
    require_types,
    signature_builder,
    type_labels,
)
from exprlab.mixture.options import UnmixOptions
from exprlab.mixture.result import Unmixing, fraction_estimates, interval_rows
from exprlab.normalize.scales import to_linear

_MIN_GENES_FOR_POWER = 100
"""With fewer, noise is taken to be proportional to the level, which is the cautious choice."""
_POOR_FIT, _GOOD_FIT, _TOO_ALIKE = 0.8, 0.95, 0.99
"""Conventions for warnings, on R² and on a type's cosine with the others. No estimate uses them."""
_FOREIGN = 4
"""A gene at this many times the level of its brightest type has another source."""

_MIN_OVERLAP = 0.1
"""A convention: where fewer genes are shared, the two kinds of identifier probably differ."""


def build_signature(pure: ExpressionLike, *, label: str) -> Expression:
    """Average labelled pure samples, on the linear scale, into one column per type.

    Parameters
    ----------
    pure
        Samples of one type each, normalized together, or counts of all genes.
    label
        The column of the sample sheet that names their types. Samples without one are left out.

    Examples
    --------
    >>> import pandas as pd
    >>> logs = pd.DataFrame({"a": [1, 3], "b": [2, 3], "c": [5, 0]}, index=["Alb", "Gfap"])
    >>> sheet = pd.DataFrame({"tissue": ["brain", "brain", "liver"]}, index=["a", "b", "c"])
    >>> build_signature(Expression(logs, sheet, scale="log2"), label="tissue").values.to_dict()
    {'brain': {'Alb': 3.0, 'Gfap': 8.0}, 'liver': {'Alb': 32.0, 'Gfap': 1.0}}
    """
    data = as_expression(pure)
    labels = type_labels(data.sample_column(label).dropna())
    require_types(list(labels.unique()), f"column '{label}'")
    data = data.take_samples(data.values.columns.isin(labels.index))
    linear = _linear(data)
    sizes = preview((f"{name}: {n}" for name, n in labels.value_counts().sort_index().items()), 12)
    record = linear.provenance.add(steps=[f"Each type is the mean of its pure samples ({sizes})."])
    means = linear.values.T.groupby(labels).mean().T
    return Expression(means, genes=linear.genes, scale="linear", provenance=record)


def unmix_by_signature(
    data: Expression, signature: ExpressionLike, options: UnmixOptions
) -> tuple[Unmixing, pd.DataFrame]:
    """Return the result for linear values, and the fractions before any correction for yield."""
    pure, data = _match_signature(as_expression(signature), data)
    samples, types, matrix = data.values.columns, pure.values.columns.rename(None), pure.matrix
    parts = run_tasks(
        _fit_samples,
        blocks(len(samples), 1_000_000 // matrix.size),
        shared=(
            data.matrix,
            matrix,
            _gene_weights(matrix),
            match_yields(options.yields, list(types)),
        ),
        label="Estimating fractions",
    )
    fractions, errors, df, signal, *quality = map(np.concatenate, zip(*parts, strict=True))
    fit = _fit_table(samples, *quality)
    cosines, with_rest = _type_similarity(matrix)
    warnings = []
    if len(poor := samples[fit["status"] == "poor fit"]):
        warnings.append(
            f"The signature explains these samples badly: {preview(poor)}. They may hold a type "
            "that it lacks, or come from another platform or scale; do not trust their fractions."
        )
    if len(empty := samples[fit["status"] == TOO_FEW]):
        warnings.append(f"These samples have too few values to unmix: {preview(empty)}.")
    if len(alike := types[with_rest > _TOO_ALIKE]):
        warnings.append(
            f"These types are too alike to separate well: {preview(alike, 12)}. Trust their sum "
            f"more than each, or merge them. If they are replicates, use {signature_builder()}."
        )
    estimates = fraction_estimates(fractions, errors, df, options.confidence)
    result = Unmixing(
        provenance=data.provenance.add(warnings=warnings),
        known="signature",
        fractions=pd.DataFrame(fractions, samples, types),
        profiles=pd.DataFrame(matrix, data.values.index, types),
        intervals=interval_rows(estimates, samples, types, fit["status"]),
        mixtures=data,
        fit=fit,
        similarity=pd.DataFrame(cosines, types, types),
    )
    return result, pd.DataFrame(signal, samples, types)


def _fit_table(samples: pd.Index, *quality: Floats) -> pd.DataFrame:
    """Flag a fit that is poor, or that is mediocre and far worse than the others."""
    scales, r_squared, n_foreign = quality
    usable, unexplained = np.isfinite(scales), 1 - r_squared
    if not usable.any():
        raise InputError("No sample has enough positive values among the signature's genes.")
    limit = np.clip(4 * np.median(unexplained[usable]), 1 - _GOOD_FIT, 1 - _POOR_FIT)
    status = np.select([~usable, unexplained > limit], [TOO_FEW, "poor fit"], OK)
    columns = {"r_squared": r_squared, "scale": scales, "n_foreign_genes": n_foreign}
    return pd.DataFrame(columns | {"status": status}, samples)


def _match_signature(signature: Expression, data: Expression) -> tuple[Expression, Expression]:
    """Return the linear signature and the mixtures, on the genes that they share."""
    types = list(signature.values.columns)
    genes = data.values.index
    if genes.isin(types).sum() > genes.isin(signature.values.index).sum():
        raise InputError("The signature has its genes in columns. Give it a row per gene.")
    require_types(types, "the signature")
    _require_library_sizes(signature, data)
    signature = _linear(signature)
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
    _require_distinct(signature, types)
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
            f"{flag(_scale_option(), 'linear')} if its columns are already normalized, or "
            f"{flag(_scale_option(), 'counts')} to divide each by its total."
        )


def _scale_option() -> str:
    """In Python, a signature is a table of its own, and is read with its own ``scale``."""
    return "scale" if command_flags.get() is None else "signature_scale"


def _linear(pure: Expression) -> Expression:
    try:
        return to_linear(collapse(pure), option=_scale_option())
    except InputError as error:
        raise InputError(f"Signature: {error}") from None


def _require_distinct(signature: Expression, types: list[str]) -> None:
    matrix = signature.matrix
    if empty := [name for name, column in zip(types, matrix.T, strict=True) if column.max() <= 0]:
        raise InputError(
            f"In the signature, {preview(empty)} expresses none of the shared genes. "
            "Add its genes, or leave it out."
        )
    if tied := inseparable_types(matrix * np.sqrt(_gene_weights(matrix))[:, None], types):
        raise InputError(
            f"The signature is singular: on the shared genes, {preview(tied)} are copies or blends "
            "of each other. Merge them, or add genes that tell them apart."
        )


def _gene_weights(signature: Floats) -> Floats:
    """Weight genes inversely to their level, so that neither the brightest nor the dimmest rule.

    The form was chosen with the real mixtures of the validation in view.
    """
    levels = np.abs(signature).mean(axis=1)
    weights: Floats = 1 / (levels + np.quantile(levels[levels > 0], 0.25))
    return weights


def _fit_samples(
    values: Floats,
    signature: Floats,
    weights: Floats,
    yields: Floats,
    samples: slice,
) -> tuple[Floats, ...]:
    """Return fractions with their errors and freedom, shares of signal, and the `_fit_table`."""
    observed = np.ascontiguousarray(values[:, samples].T)
    seen = np.isfinite(observed)
    observed = np.where(seen, observed, 0)
    ceiling = _FOREIGN * (signature.max(axis=1) + np.median(np.abs(signature).mean(axis=1)))
    used = seen
    for _ in range(4):
        kept = used
        amounts, inverses = _amounts(observed, signature, weights * kept)
        used = seen & ~(observed > amounts.sum(axis=1, keepdims=True) * ceiling)
        if (used == kept).all():
            break
    residuals = observed - amounts @ signature.T
    misfit = (seen * residuals**2) @ weights
    r_squared = 1 - misfit / np.maximum(observed**2 @ weights, 1e-300)
    cells = amounts / yields
    fractions = cells / cells.sum(axis=1, keepdims=True)
    # How the fractions respond to the amounts.
    slopes = (
        (np.eye(len(yields)) - fractions[:, :, None]) / yields / cells.sum(axis=1)[:, None, None]
    )
    errors, df = _errors(residuals, amounts, signature, weights * kept, inverses, slopes)
    scales = amounts.sum(axis=1)
    n_foreign = (seen & ~kept).sum(axis=1)
    return fractions, errors, df, amounts / scales[:, None], scales, r_squared, n_foreign


def _amounts(observed: Floats, signature: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the non-negative fit of each sample, and the inverse of its Gram matrix."""
    grams = (weights[:, None] * signature.T) @ signature
    inverses = invert_grams(grams, weights)
    targets = (weights * observed) @ signature
    amounts: Floats = np.einsum("sij,sj->si", inverses, targets)
    bounded = (amounts < 0).any(axis=1)
    if bounded.any():
        # One problem a sample is too few to repay compiling a kernel.
        from scipy.optimize import nnls

        for sample in np.flatnonzero(bounded):
            root = np.linalg.cholesky(grams[sample])
            amounts[sample] = nnls(root.T, np.linalg.solve(root, targets[sample]))[0]
    amounts[amounts.sum(axis=1) == 0] = np.nan
    return amounts, inverses


def _errors(
    residuals: Floats,
    amounts: Floats,
    signature: Floats,
    weights: Floats,
    inverses: Floats,
    slopes: Floats,
) -> tuple[Floats, Floats]:
    """Return sandwich standard errors of the fractions, and their Satterthwaite freedom.

    A few bright genes carry much of the fit, so the freedom is far below the number of genes.
    """
    leverages = weights * np.einsum("skg,gk->sg", inverses @ signature.T, signature)
    pulls = (slopes @ inverses) @ signature.T
    pulls *= weights[:, None]
    pulls *= pulls
    squares = residuals**2 / np.maximum(1 - leverages, 0.01)
    errors = np.sqrt(np.einsum("skg,sg->sk", pulls, squares))
    pulls *= _noise_shapes(residuals, amounts @ signature.T, weights > 0, signature)[:, None]
    pulls /= pulls.sum(axis=2, keepdims=True) + 1e-300
    # That formula alone is too cautious when one gene dominates; 2 more restores the coverage.
    df = 2 + 1 / np.maximum(np.einsum("skg,skg->sk", pulls, pulls), 1 / len(signature))
    return errors, df


def _noise_shapes(residuals: Floats, fitted: Floats, used: Bools, signature: Floats) -> Floats:
    """Return how each sample's variance grows with its level, as a power from 0 to 2.

    The power is fitted on the brightest genes, as they decide the degrees of freedom.
    """
    heights = np.abs(fitted) + 1e-300
    if len(signature) < _MIN_GENES_FOR_POWER:
        return heights**2
    levels = signature.mean(axis=1)
    bright = levels >= np.sort(levels)[-max(len(signature) // 10, _MIN_GENES_FOR_POWER)]
    counted = (used & (fitted > 0))[:, bright]
    x, y = np.log(heights[:, bright]) * counted, np.log(residuals[:, bright] ** 2 + 1e-300)
    x -= counted * (x.sum(axis=1) / np.maximum(counted.sum(axis=1), 1))[:, None]
    powers = np.sum(x * y, axis=1) / (np.sum(x * x, axis=1) + 1e-300)
    shapes: Floats = heights ** np.clip(powers, 0, 2)[:, None]
    return shapes


def _type_similarity(signature: Floats) -> tuple[Floats, Floats]:
    """Return the weighted cosine of each pair of types, and of each type with all the others."""
    gram = signature.T @ (signature * _gene_weights(signature)[:, None])
    lengths = np.sqrt(np.diag(gram))
    cosines = gram / np.outer(lengths, lengths)
    return cosines, np.sqrt(np.maximum(1 - 1 / np.diag(np.linalg.inv(cosines)), 0))
