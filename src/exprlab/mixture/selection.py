"""Choose among sets of cell types by leaving out one mixture at a time."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from exprlab._runtime.arrays import Floats
from exprlab.mixture.components import Weighted, components

_SHARE_LEFT = 0.02
"""Further types are not worth having if they remove under this share of the removable error."""


def _left_out_error(scatter: Floats, basis: Floats) -> float:
    """Return the squared error of predicting each mixture from the others, by the fit B·Bᵀ.

    It is infinite if some mixture cannot be predicted, as when it alone holds a type.
    """
    free = 1 - np.sum(basis**2, axis=1)
    if free.min() < 1e-12:
        return np.inf
    shared = scatter @ basis
    squares = np.diag(scatter) + np.sum((basis @ (basis.T @ shared) - 2 * shared) * basis, axis=1)
    return float(np.sum(np.maximum(squares, 0) / free**2))


def number_curve(genes: Weighted, most: int) -> Floats:
    """Return the prediction error with 1, 2… ``most`` types.

    The composition of the samples is learned from half of the genes and tested on the other
    half. Learned from the same genes, it would have seen the value that it has to predict.
    """
    errors = np.zeros(most)
    for learn, test in (genes.halves, genes.halves[::-1]):
        strengths, patterns = components(learn)
        strengths = np.maximum(strengths, 1e-10 * strengths[0])
        for k in range(1, most + 1):
            # Each pattern counts as far as it stands above the noise, so a weak one costs little.
            trusted = patterns[:, :k] * np.sqrt(1 - strengths[k:].mean() / strengths[:k] + 1e-15)
            errors[k - 1] += _left_out_error(test, trusted)
    relative: Floats = errors / np.trace(genes.scatter)
    return relative


def choose_number(curve: Floats, n_genes: int) -> int:
    """Return the fewest types that remove nearly all of the error that types can remove."""
    chance = 2 * curve.min() / n_genes + 1e-9
    enough = curve.min() + max(_SHARE_LEFT * (curve[0] - curve.min()), chance)
    return int(np.argmax(curve <= enough)) + 1


def simpler_sets(fractions: pd.DataFrame) -> dict[str, Floats]:
    """Return the designs with two types merged, and with all of them merged."""
    matrix, names = fractions.to_numpy(), fractions.columns
    designs = {"one type (no mixing)": np.ones((len(matrix), 1))}
    for a, b in combinations(range(len(names)), 2) if len(names) > 2 else ():
        merged = np.column_stack([np.delete(matrix, [a, b], axis=1), matrix[:, a] + matrix[:, b]])
        designs[f"{names[a]} and {names[b]} merged"] = merged
    return designs


def compare_sets(genes: Weighted, designs: Mapping[str, Floats]) -> pd.DataFrame:
    """Rank candidate designs, the best first."""
    scatter = genes.scatter * np.outer(genes.sample_noise, genes.sample_noise)
    bases = (np.linalg.qr(design)[0] for design in designs.values())
    errors = [_left_out_error(scatter, basis) / np.trace(scatter) for basis in bases]
    sizes = [design.shape[1] for design in designs.values()]
    table = pd.DataFrame({"candidate": list(designs), "n_types": sizes, "error": np.sqrt(errors)})
    return table.sort_values("error", kind="stable", ignore_index=True)
