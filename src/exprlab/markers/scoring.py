"""How good predictions are."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from exprlab._runtime.errors import preview
from exprlab.markers.model import COVARIATE_MISSING, GENES_MISSING, NO_VALUES, UNLIKE

_CAUTIONS = {
    NO_VALUES: "have no usable values, and were not predicted",
    GENES_MISSING: "lack leading marker genes, so the training mean stood in for those",
    UNLIKE: "are far from the training samples in most genes; check their scale and platform",
    COVARIATE_MISSING: "have a missing or new covariate value, so the training mean stood in",
}


def truth_column(classes: Sequence[str]) -> str:
    """Return the name of the column of known outcomes."""
    return "class" if classes else "observed"


def score(predictions: pd.DataFrame, classes: Sequence[str]) -> dict[str, float]:
    """Score the rows whose outcome is known; return nothing if there are none.

    The Brier score is half the summed squared error of the class probabilities, which for two
    classes is the usual one. ``chance_error_rate`` is that of always naming the commonest class.
    """
    known = predictions.dropna(subset=[truth_column(classes), "predicted"])
    n = len(known)
    if n == 0:
        return {}
    if not classes:
        squares, total = ((known["observed"] - known["predicted"]) ** 2).mean(), known["observed"]
        r2 = 1 - squares / total.var(ddof=0) if total.nunique() > 1 else np.nan
        return {"n": n, "rmse": float(np.sqrt(squares)), "r2": float(r2)}
    truth = known["class"].to_numpy(dtype=object)[:, None] == np.array(classes, dtype=object)
    shares = known[[f"p_{name}" for name in classes]].to_numpy(dtype=float)
    errors = int((known["class"] != known["predicted"]).sum())
    return {
        "n": n,
        "errors": errors,
        "error_rate": errors / n,
        "error_rate_lower": float(betaincinv(errors, n - errors + 1, 0.025)) if errors else 0.0,
        "error_rate_upper": float(betaincinv(errors + 1, n - errors, 0.975)) if errors < n else 1.0,
        "chance_error_rate": 1 - known["class"].value_counts().max() / n,
        "brier": float((((shares - truth) ** 2).sum(axis=1) + ~truth.any(axis=1)).mean() / 2),
    }


def describe_score(figures: dict[str, float]) -> str:
    """Put a score into words."""
    if "errors" not in figures:
        r2, rmse, n = figures["r2"], figures["rmse"], figures["n"]
        return f"R² {r2:.2f} and root mean squared error {rmse:.3g}, in {n:,} samples"
    return (
        f"{figures['errors']:,} of {figures['n']:,} samples wrong ({figures['error_rate']:.0%}, "
        f"95% interval {figures['error_rate_lower']:.0%} to {figures['error_rate_upper']:.0%}; "
        f"naming the commonest class gives {figures['chance_error_rate']:.0%}), "
        f"Brier score {figures['brier']:.3f}"
    )


def cautions(predictions: pd.DataFrame, classes: Sequence[str]) -> list[str]:
    """Return a warning for each kind of doubtful prediction."""
    warnings = [
        f"These samples {text}: {preview(affected)}."
        for status, text in _CAUTIONS.items()
        if len(affected := predictions["sample"][predictions["status"] == status])
    ]
    if classes and (new := sorted(set(predictions["class"].dropna()) - set(classes))):
        warnings.append(
            f"The model has not learned these classes, so it gets their samples wrong: "
            f"{preview(new)}. It knows: {preview(classes)}."
        )
    return warnings
