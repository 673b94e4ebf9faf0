"""Which genes and designs can be unmixed."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._stats.linear import determined, full_rank, weighted_grams
from exprlab.mixture.noise import gene_blocks


def gene_status(values: Floats, design: Floats) -> NDArray[np.object_]:
    """Return ``ok`` for each gene that can be regressed on the design, and otherwise why not."""
    seen = np.isfinite(values)
    status = np.full(len(values), "ok", dtype=object)
    status[np.fmin.reduce(values, axis=1) == np.fmax.reduce(values, axis=1)] = "constant"
    partial = np.flatnonzero(~seen.all(axis=1))
    for block in gene_blocks(len(partial), design):
        genes = partial[block]
        solvable = determined(weighted_grams(seen[genes], design), seen[genes])
        status[genes[~solvable]] = "too few values"
    if not (status == "ok").any():
        raise InputError(
            f"No gene varies and has values in more than {design.shape[1]} samples of different "
            "composition. Check the table, or unmix fewer types."
        )
    return status


def inseparable_types(design: Floats, names: Sequence[str]) -> list[str]:
    """Name the columns that are zero, or combinations of each other."""
    gram = design.T @ design
    if full_rank(gram):
        return []
    null = np.abs(np.linalg.eigh(gram)[1][:, 0])
    return [name for name, part in zip(names, null, strict=True) if part > 0.01 * null.max()]


def require_design(fractions: Floats, names: Sequence[str], *, where: str = "") -> None:
    """Refuse fractions from which the types' profiles cannot be worked out."""
    n, k = fractions.shape
    if n <= k:
        raise InputError(
            f"Too few mixtures{where}: {k} cell types need at least {k + 1} samples, but there "
            f"{'is' if n == 1 else 'are'} {n}. Add samples or merge types. Fractions from a "
            f"{flag('signature')} need only one sample."
        )
    if tied := inseparable_types(fractions, names):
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
    bright = values.to_numpy()[:: len(values) // 4000 + 1]
    bright = bright[(bright > 0).all(axis=1)]
    if len(bright) >= 20:
        fitted = bright @ np.linalg.pinv(design).T @ design.T
        ratios = np.median(fitted / bright, axis=0)
        if len(odd := values.columns[(ratios < 0.75) | (ratios > 1 / 0.75)]):
            warnings.append(
                f"Across most genes, these samples are much brighter or dimmer than their "
                f"composition explains: {preview(odd)}. Normalize, or check their fractions."
            )
    return warnings
