"""Match what users know about their mixtures to the table, and check that it can be unmixed."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from exprlab._data.design import level_names
from exprlab._data.expression import Expression
from exprlab._data.genes import GeneIndex
from exprlab._data.provenance import Provenance
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError, analysis_name, flag, preview
from exprlab._stats.linear import full_rank, solve_genes
from exprlab.mixture.components import informative
from exprlab.mixture.options import MAX_TYPES, Markers


def require_types(names: Sequence[str], source: str, limit: int = MAX_TYPES) -> None:
    """Refuse too few or too many types, and names that would be confused in the output."""
    if len(names) < 2:
        raise InputError(
            f"Unmixing needs two cell types or more, but {source} has {preview(names) or 'none'}. "
            "Add the rest of the sample as a type of its own."
        )
    if len(names) > limit:
        raise InputError(
            f"There are {len(names):,} cell types in {source}, over the limit of {limit}. "
            f"Merge types; {signature_builder()} averages the replicates of each."
        )
    if clash := [name for name in names if names.count(name) > 1 or name in ("gene", "sample")]:
        raise InputError(
            f"In {source}, each type needs a name of its own, other than 'gene' and 'sample'. "
            f"Rename: {preview(dict.fromkeys(clash))}."
        )


def signature_builder() -> str:
    """Name the way to average pure samples, as the user has it in hand."""
    return analysis_name("unmix --pure", "mixture.build_signature")


def type_labels(names: pd.Series) -> pd.Series:
    """Return names as text. Letter case makes no new type: the commonest spelling stands."""
    texts = level_names(names)
    return texts.groupby(texts.str.casefold()).transform(lambda same: same.mode().iloc[0])


def record_of(table: object) -> Provenance:
    """Return what a reader noted on a table."""
    record: Provenance = getattr(table, "attrs", {}).get("provenance", Provenance())
    return record


def match_markers(markers: "Markers", data: Expression) -> tuple[dict[str, Ints], Provenance]:
    """Return the rows of each type's usable markers. A gene listed for two types marks neither."""
    if isinstance(markers, pd.DataFrame) and {"gene", "type"} <= set(markers):
        pairs = markers.dropna(subset=["gene", "type"])
    elif isinstance(markers, Mapping) and not any(isinstance(g, str) for g in markers.values()):
        listed = [(gene, name) for name, genes in markers.items() for gene in list(genes) or [""]]
        pairs = pd.DataFrame(listed, columns=["gene", "type"])
    else:
        raise InputError("Give markers as {type: [genes]}, or as columns 'gene' and 'type'.")
    labels = type_labels(pairs["type"])
    types = list(labels.unique())
    require_types(types, "the marker list")
    first = pairs[~pairs["gene"].duplicated()]
    index = GeneIndex(first["gene"], first.drop(columns=["gene", "type"]))
    match = data.gene_index.find(index, sources=("the marker list", "the table"))
    found = pd.DataFrame({"gene": first["gene"].array[match.every_left], "row": match.every_right})
    marked = found.merge(pairs[["gene"]].assign(type=labels.array)).drop_duplicates(["row", "type"])
    shared = marked["row"].duplicated(keep=False)
    steps = [match.step]
    if shared.any():
        twice = preview(marked["gene"][shared].unique())
        steps.append(f"Genes listed for several types were not used: {twice}.")
    own = marked[~shared & informative(data.matrix[marked["row"]])]
    rows = {name: np.sort(own["row"][own["type"] == name]) for name in types}
    seen = {name: np.isfinite(data.matrix[used]).any(axis=0) for name, used in rows.items()}
    if lacking := [name for name in types if not seen[name].all()]:
        raise InputError(
            f"For {preview(lacking)}, no marker is in the table, varies, marks that type alone "
            f"and covers every sample. {match.step} List more markers, or leave the type out."
        )
    return rows, record_of(markers).add(steps=steps)


def match_yields(yields: Mapping[str, float] | None, types: Sequence[str]) -> Floats:
    """Return the RNA per cell of each type; 1 for all if none is given."""
    if not yields:
        return np.ones(len(types))
    if len(yields) != len(types):
        raise InputError(
            f"{flag('yields')} must give a number for each of the signature's types, and for no "
            f"other: {preview(types, 12)}."
        )
    sources = ("the signature", flag("yields"))
    match = GeneIndex(yields).find(types, sources=sources, minimum=len(types), what="types")
    given = pd.to_numeric(pd.Series(list(yields.values())), errors="coerce").to_numpy(dtype=float)
    if not ((given > 0) & np.isfinite(given)).all() or given.max() / 1e6 > given.min():
        raise InputError(
            f"{flag('yields')} must be positive numbers within a millionfold of each other, not "
            f"{preview(yields.values())}."
        )
    relative: Floats = given[match.right] / given.max()
    return relative


def require_signal(data: Expression) -> None:
    """Refuse samples without a single positive value, which would distort every profile."""
    empty = np.flatnonzero(~(data.matrix > 0).any(axis=0))
    if len(empty):
        names = preview(data.values.columns[empty])
        raise InputError(f"These samples have no positive values: {names}. Leave them out.")


def inseparable_types(design: Floats, names: Sequence[str]) -> list[str]:
    """Name the columns that are zero, or combinations of each other."""
    gram = design.T @ design
    if full_rank(gram):
        return []
    null = np.abs(np.linalg.eigh(gram)[1][:, 0])
    return [name for name, part in zip(names, null, strict=True) if part > 0.01 * null.max()]


def require_design(fractions: pd.DataFrame, *, where: str = "", units: str = "samples") -> None:
    """Refuse fractions from which the types' profiles cannot be worked out."""
    n, k = fractions.shape
    if n <= k:
        raise InputError(
            f"Too few mixtures{where}: {k} cell types need at least {k + 1} {units}, but there "
            f"{'is' if n == 1 else 'are'} {n}. Add {units} or merge types. Fractions from a "
            f"{flag('signature')} need only one sample."
        )
    if tied := inseparable_types(fractions.to_numpy(), list(fractions.columns)):
        cause = "is absent from" if len(tied) == 1 else "keep the same proportions in"
        raise InputError(
            f"The fractions{where} are singular: {preview(tied)} {cause} every sample, so the "
            "types cannot be told apart. Merge or drop types, or add different mixtures."
        )


def design_warnings(values: pd.DataFrame, fractions: pd.DataFrame) -> list[str]:
    """Warn of types that the mixtures hardly separate, and of samples on a scale of their own."""
    design, warnings = fractions.to_numpy(), []
    if len(vague := fractions.columns[np.linalg.norm(np.linalg.pinv(design), axis=1) > 10]):
        warnings.append(
            f"The mixtures hardly separate {preview(vague)}: the noise of a single value is "
            f"multiplied more than tenfold (condition number {np.linalg.cond(design):,.0f})."
        )
    matrix = values.to_numpy()
    lowest = matrix.min(axis=1)
    positive = np.flatnonzero((lowest > 0) & (lowest < matrix.max(axis=1)))
    if len(positive) >= 20:
        bright = matrix[positive[:: len(positive) // 4000 + 1]]
        fitted = solve_genes(bright, design).fitted
        ratios = np.median(fitted / bright, axis=0)
        if len(odd := values.columns[(ratios < 0.75) | (ratios > 1 / 0.75)]):
            warnings.append(
                f"Across most genes, these samples are much brighter or dimmer than their "
                f"composition explains: {preview(odd)}. Normalize, or check their fractions."
            )
    return warnings
