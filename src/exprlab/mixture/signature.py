"""Signatures: the expression of each pure type."""

from dataclasses import replace

import numpy as np

from exprlab._data.collapse import collapse
from exprlab._data.convert import ExpressionLike, as_expression
from exprlab._data.expression import Expression
from exprlab._data.genes import GeneIndex
from exprlab._runtime.errors import InputError, flag, preview
from exprlab.mixture.fractions import gene_weights
from exprlab.mixture.inputs import require_types, type_labels, with_record
from exprlab.mixture.screening import inseparable_types
from exprlab.normalize.scales import to_linear

_MIN_OVERLAP = 0.1


def build_signature(pure: ExpressionLike, *, label: str) -> Expression:
    """Average labelled pure samples, on the linear scale, into one column per type.

    Parameters
    ----------
    pure
        Samples of one type each, normalized together, or counts of all genes.
    label
        The fact that names each sample's type. Samples without one are left out.

    Examples
    --------
    >>> import pandas as pd
    >>> logs = pd.DataFrame({"a": [1, 3], "b": [2, 3], "c": [5, 0]}, index=["Alb", "Gfap"])
    >>> facts = pd.DataFrame({"tissue": ["brain", "brain", "liver"]}, index=["a", "b", "c"])
    >>> build_signature(Expression(logs, facts, scale="log2"), label="tissue").values.to_dict()
    {'brain': {'Alb': 3.0, 'Gfap': 8.0}, 'liver': {'Alb': 32.0, 'Gfap': 1.0}}
    """
    data = as_expression(pure)
    labels = type_labels(data.sample_column(label).dropna())
    require_types(list(labels.unique()), f"column '{label}'")
    data = data.take_samples(data.values.columns.isin(labels.index))
    linear = to_linear(collapse(data), option="signature_scale")
    sizes = preview((f"{name}: {n}" for name, n in labels.value_counts().sort_index().items()), 12)
    record = linear.provenance.add(steps=[f"The signature is the mean of pure samples ({sizes})."])
    means = linear.values.T.groupby(labels).mean().T
    return Expression(means, genes=linear.genes, scale="linear", provenance=record)


def match_signature(signature: Expression, data: Expression) -> tuple[Expression, Expression]:
    """Return the linear signature and the mixtures, on the genes that they share."""
    types = list(signature.values.columns)
    genes = data.values.index
    if genes.isin(types).sum() > genes.isin(signature.values.index).sum():
        raise InputError("The signature has its genes in columns. Give it a row per gene.")
    require_types(types, "the signature")
    _require_library_sizes(signature, data)
    signature = to_linear(collapse(signature), option="signature_scale")
    notes = signature.provenance
    signature = signature.take_genes(np.flatnonzero(np.isfinite(signature.matrix).all(axis=1)))
    if len(signature.values) < 2 * len(types):
        raise InputError(
            f"The signature has {len(signature.values)} genes with a value for every type, but "
            f"{len(types)} types need at least {2 * len(types)}. Add genes, or merge types."
        )
    smaller = min(len(signature.values), len(data.values))
    match = GeneIndex(data.values.index).find(
        signature.values.index,
        sources=("the signature", "the table"),
        minimum=max(2 * len(types), round(_MIN_OVERLAP * smaller)),
    )
    steps = tuple(s if "signature" in s else f"Signature: {s}" for s in notes.steps)
    data = with_record(data.take_genes(match.right), replace(notes, steps=(*steps, match.step)))
    if len(match.left) < smaller / 2:
        warning = f"{match.step} Check that both use the same kind of identifier."
        data = data.noted(warnings=[warning])
    signature = signature.take_genes(match.left)
    _require_distinct(signature, types)
    return signature, data


def _require_library_sizes(signature: Expression, data: Expression) -> None:
    """The totals of a few chosen genes are no library sizes, so dividing by them is a guess."""
    if signature.scale != "counts" or signature.scale_declared:
        return
    totals = np.nansum(signature.matrix, axis=0)
    if len(signature.values) < len(data.values) / 4 and totals.max() > 1.05 * totals.min():
        raise InputError(
            "The signature has whole numbers for a small share of the genes. Give "
            f"{flag('signature_scale', 'linear')} if its columns are already normalized, or "
            f"{flag('signature_scale')} counts to divide each by its total."
        )


def _require_distinct(signature: Expression, types: list[str]) -> None:
    matrix = signature.matrix
    if empty := [name for name, column in zip(types, matrix.T, strict=True) if column.max() <= 0]:
        raise InputError(
            f"In the signature, {preview(empty)} expresses none of the shared genes. "
            "Add its genes, or leave it out."
        )
    if tied := inseparable_types(matrix * np.sqrt(gene_weights(matrix))[:, None], types):
        raise InputError(
            f"The signature is singular: on the shared genes, {preview(tied)} are copies or blends "
            "of each other. Merge them, or add genes that tell them apart."
        )
