"""From the two corrected channels of each array to normalized log-ratios."""

import numpy as np
import pandas as pd

from exprlab._data.cells import as_text
from exprlab._data.genes import GeneIndex
from exprlab._data.spots import Spots
from exprlab._runtime.arrays import Bools, Floats, Ints
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._runtime.parallel import blocks, run_tasks
from exprlab._stats.averages import column_medians
from exprlab._stats.linear import fit_genes
from exprlab.normalize import between
from exprlab.normalize.columns import match_columns
from exprlab.normalize.options import Between, NormalizeOptions, Within
from exprlab.normalize.within import MIN_CURVE_SPOTS, bias

_SPOTS_PER_TIP = 150
"""A convention: a curve through fewer spots follows their noise."""
_MIN_CONTROLS = 3
"""The fewest values whose median withstands one wrong spot."""

WITHIN_STEPS: dict[Within, str] = {
    "none": "Log-ratios were not normalized within arrays",
    "median": "Each array's log-ratios were centred on their median",
    "loess": "Each array's log-ratios were corrected by a loess curve in intensity",
    "print-tip": "Log-ratios were corrected by a loess curve for each print tip (Yang et al. 2002)",
    "control": "Each array's log-ratios were corrected by a loess curve through its control spots",
    "composite": "Log-ratios were corrected by a blend of control-spot and print-tip curves",
    "rank-invariant": "Log-ratios were corrected by a loess curve through spots of like rank in "
    "both channels",
}


def print_tips(spots: Spots) -> Ints:
    """Number the print tips from 0."""
    return np.asarray(pd.factorize(spots.genes["block"], sort=True, use_na_sentinel=False)[0])


def default_within(spots: Spots, plan: NormalizeOptions) -> tuple[Within, str]:
    """Choose the finest method that the spots support, and give the reason."""
    sizes = np.bincount(print_tips(spots))
    if plan.controls is not None:
        return "control", ", the default with a list of controls"
    if len(sizes) > 1 and np.median(sizes) >= _SPOTS_PER_TIP:
        return "print-tip", f", the default with {_SPOTS_PER_TIP} or more spots per tip"
    if sizes.sum() >= _SPOTS_PER_TIP:
        return "loess", ", the default without large print-tip groups"
    return "median", f", the default under {_SPOTS_PER_TIP} spots"


def default_between(spots: Spots) -> tuple[Between, str]:
    """Only replicates are known to share a spread of log-ratios, so only they are scaled."""
    sides = spots.targets.reindex(columns=["Cy3", "Cy5"])
    pairs = {frozenset(pair) for pair in sides.to_numpy()}
    if len(sides) > 1 and sides.notna().all(axis=None) and len(pairs) == 1:
        return "scale", ", the default when all arrays compare the same two samples"
    return "none", ", the default unless several arrays all compare the same two samples"


def control_spots(spots: Spots, plan: NormalizeOptions, good: Bools) -> tuple[Bools, list[str]]:
    """Find the listed controls, or else those that the files mark, and say what is doubtful."""
    controls, warnings = spots.controls, []
    if plan.controls is not None:
        listed = pd.Index(plan.controls, dtype=str).unique()
        notes = [cells for _, cells in as_text(spots.genes.select_dtypes(exclude="number")).items()]
        known = [pd.Index(c, dtype=str).str.casefold() for c in (spots.genes.index, *notes)]
        wanted = listed.str.casefold()
        controls = np.any([column.isin(wanted) for column in known], axis=0)
        if not controls.any():
            GeneIndex(spots.genes.index.unique()).find(
                listed, sources=("the controls", "the arrays")
            )
        if len(absent := listed[~np.any([wanted.isin(column) for column in known], axis=0)]):
            warnings.append(f"{len(absent):,} controls are not on the arrays: {preview(absent)}.")
    counts = (good & controls[:, None]).sum(axis=0)
    if counts.min() < _MIN_CONTROLS:
        raise InputError(
            f"The array {spots.targets.index[counts.argmin()]} has {counts.min()} usable control "
            f"spots, and this method needs {_MIN_CONTROLS}. List housekeeping genes with "
            f"{flag('controls')}, or choose another {flag('within')}."
        )
    if counts.min() < MIN_CURVE_SPOTS:
        warnings.append(
            f"Arrays with under {MIN_CURVE_SPOTS} usable control spots were corrected by the "
            "controls' median, since a curve needs more."
        )
    return controls, warnings


def remove_bias(
    m: Floats, a: Floats, weights: Floats, tips: Ints, controls: Bools, method: Within, span: float
) -> Floats:
    """Normalize each array by itself."""
    if method == "none":
        return m
    if method == "median":
        return m - column_medians(m if weights.all() else np.where(weights > 0, m, np.nan))
    shared = (m, a, weights, tips, controls, method, span)
    parts = blocks(m.shape[1], min(200_000 // len(m), -(-m.shape[1] // 4)))
    return np.vstack(run_tasks(_remove_bias, parts, shared=shared, label="Normalizing arrays")).T


def match_arrays(
    m: Floats, a: Floats, weights: Floats, targets: pd.DataFrame, method: Between
) -> tuple[Floats, Floats]:
    """Normalize arrays to each other, as limma's ``normalizeBetweenArrays`` on an ``MAList``."""
    if method in ("none", "vsn"):
        return m, a
    if method == "scale":
        return between.scale_columns(m), between.scale_columns(a)
    if method == "a-quantile":
        return m, between.quantile(a)
    channels = np.hstack([a + m / 2, a - m / 2])
    if method == "anova":
        channels -= between.column_effects(np.where(np.tile(weights, 2) > 0, channels, np.nan))
    else:
        names = (targets.index + " red").append(targets.index + " green")
        channels = match_columns(channels, names, method)
    m, a = ratios(*np.hsplit(channels, 2))
    return (m - _dye_effects(m, weights, targets) if method == "anova" else m), a


def ratios(red: Floats, green: Floats) -> tuple[Floats, Floats]:
    """Return M and A from the log2 channels."""
    return red - green, (red + green) / 2


def _remove_bias(
    m: Floats,
    a: Floats,
    weights: Floats,
    tips: Ints,
    controls: Bools,
    method: Within,
    span: float,
    arrays: slice,
) -> Floats:
    block, levels, trust = (matrix[:, arrays].T.copy() for matrix in (m, a, weights))
    for ratio, level, weight in zip(block, levels, trust, strict=True):
        ratio -= bias(ratio, level, weight, tips, controls, method, span)
    return block


def _dye_effects(m: Floats, weights: Floats, targets: pd.DataFrame) -> Floats:
    """Fit spot + dye + sample to each gene. Taking ratios has already removed the spot."""
    sides = targets.reindex(columns=["Cy3", "Cy5"])
    if sides.isna().any(axis=None):
        raise InputError(f"{flag('between', 'anova')} needs the Cy3 and Cy5 sample of every array.")
    green, red = np.vsplit(pd.get_dummies(sides.to_numpy().ravel("F")).to_numpy(float), 2)
    design = np.column_stack([np.ones(len(red)), red - green])
    if np.linalg.matrix_rank(design) == np.linalg.matrix_rank(red - green):
        raise InputError(
            "The design is confounded: these arrays cannot separate the effects of 'dye' and "
            f"'sample'. {flag('between', 'anova')} needs dye swaps or a loop; choose another "
            "method."
        )
    dye = np.eye(design.shape[1])[:1]
    return np.nan_to_num(fit_genes(m, design, weights=weights, contrasts=dye).estimates)
