"""A marker model, what it predicts for a sample, and how good such predictions are."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from exprlab._data.expression import Expression
from exprlab._data.provenance import Provenance
from exprlab._data.status import OK
from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.errors import analysis_name, preview
from exprlab._runtime.parallel import blocks
from exprlab._selection.posterior import Draws, class_probabilities
from exprlab.markers.alignment import MIN_GENES, MIN_SAMPLES, Alignment, Effects, aligned
from exprlab.markers.auc import auc
from exprlab.markers.dense import Dense
from exprlab.markers.preprocessing import (
    Covariate,
    Preprocessing,
    covariate_rows,
    labels_of,
    numbers_of,
)

GENES_MISSING = "marker genes missing"
COVARIATE_MISSING = "covariate missing or new"
UNLIKE = "unlike the training samples"
NO_VALUES = "no values"
OTHER_PLATFORM = "unreliable: another platform"
BALANCE_ASSUMED = "unreliable: aligned, balance assumed"
_CAUTIONS = {
    NO_VALUES: "have no usable values, and were not predicted",
    GENES_MISSING: "lack leading marker genes, so the training mean stood in for those",
    UNLIKE: "are far from the training samples in most genes; check their scale and platform",
    COVARIATE_MISSING: "have a missing or new covariate value, so the training mean stood in",
}

_MIN_COMPLETE = 0.05
"""A convention: 5% of the stored draws are still some 200 to average over."""
_MAX_DISTANCE = 2.0
"""A convention for a warning. Of a sample like the training ones, about 5% of genes lie so far."""


@dataclass(frozen=True, eq=False, repr=False)
class MarkerModel:
    """A posterior over gene sets and coefficients, with the preparation that it assumes.

    Attributes
    ----------
    column
        The column of the sample sheet that is predicted.
    classes
        The classes, or none for a continuous response.
    residual_sd, best_set_sd
        What the genes, and those of the best set, leave unexplained of a continuous response.
    preprocessing, covariates
        How genes and forced covariates are prepared.
    draws, best_set
        Equally weighted draws of all sets, and of the most probable one. Their members are
        positions in ``preprocessing.genes``. Their fixed terms are the intercept, the covariates
        and the scores of ``dense``, to which the best set gives no weight.
    dense
        The small effects of many genes, if they help to predict.
    effects
        What moved each gene in the training samples, by which another platform is recognized.
    symbols
        A symbol for each gene, or none if the training table had none.
    provenance
        The file that the model was read from, if any.
    """

    column: str
    classes: tuple[str, ...]
    residual_sd: float
    preprocessing: Preprocessing
    covariates: tuple[Covariate, ...]
    draws: Draws
    best_set: Draws
    best_set_sd: float
    dense: Dense
    effects: Effects
    symbols: tuple[str, ...] = ()
    provenance: Provenance = field(default_factory=Provenance)

    def __repr__(self) -> str:
        return f"<MarkerModel for {self.column}: {len(self.draws):,} draws of gene sets>"


def forecast(
    model: MarkerModel, draws: Draws, values: Floats, data: Expression, *, align: bool | None
) -> tuple[pd.DataFrame, Alignment | None]:
    """Predict each column of ``values``, which has a row for each gene of the model.

    A sample that lacks some genes is predicted by the sets that do without them. If too few do,
    the training mean stands in for those genes, and the ``status`` says so. Samples of another
    platform are aligned or, without ``align``, marked; with None, they are not looked for.
    """
    forced, alignment = covariate_rows(data, model.covariates), None
    scores = model.effects.without_batches(model.preprocessing.apply(values))
    if align is not None:
        scores, alignment = aligned(model.effects, scores, forced, allowed=align)
    parts = [
        _forecast_block(model, draws, scores[:, block], forced[:, block])
        for block in blocks(values.shape[1], max(200 // max(len(model.classes), 1), 1))
    ]
    table = pd.concat(parts).set_axis(data.values.columns)
    if alignment is not None and not alignment.balance_known:
        doubtful = alignment.shifted & (table["status"] == OK)
        table.loc[doubtful, "status"] = BALANCE_ASSUMED if alignment.aligned else OTHER_PLATFORM
    return table, alignment


def _forecast_block(
    model: MarkerModel, draws: Draws, scores: Floats, forced: Floats
) -> pd.DataFrame:
    absent = np.isnan(scores)
    scores = np.nan_to_num(scores)
    complete = draws.matrix(len(scores)) @ absent.astype(np.float64) == 0
    too_few = complete.mean(axis=0) < _MIN_COMPLETE
    weights = (complete | too_few) / (complete | too_few).sum(axis=0)
    dense, lacking = model.dense.scores(scores, absent)
    too_few |= lacking & uses_dense(model, draws)
    fixed = np.vstack([np.ones(scores.shape[1]), np.nan_to_num(forced), dense])
    eta = draws.predictors(scores, fixed)
    if model.classes:
        shares = np.einsum("tcs,ts->sc", class_probabilities(eta), weights)
        table = pd.DataFrame(shares, columns=[f"p_{name}" for name in model.classes])
        table.insert(0, "predicted", np.array(model.classes, dtype=object)[shares.argmax(axis=1)])
    else:
        mean = (eta[:, 0] * weights).sum(axis=0)
        noise = model.best_set_sd if draws is model.best_set else model.residual_sd
        variance = ((eta[:, 0] - mean) ** 2 * weights).sum(axis=0) + noise**2
        table = pd.DataFrame({"predicted": mean, "sd": np.sqrt(variance)})
    blank = absent.all(axis=0)
    table.loc[blank] = np.nan
    problems = [blank, too_few, _unlike(scores, absent), np.isnan(forced).any(axis=0)]
    texts = [NO_VALUES, GENES_MISSING, UNLIKE, COVARIATE_MISSING]
    return table.assign(status=np.select(problems, texts, OK))


def uses_dense(model: MarkerModel, draws: Draws) -> bool:
    """Tell whether these draws give weight to the dense term."""
    return bool(draws.fixed[:, 1 + len(model.covariates) :].any())


def _unlike(scores: Floats, absent: Bools) -> Bools:
    """Find samples whose genes mostly lie over two standard deviations from the training mean."""
    seen = (~absent).sum(axis=0)
    far = (np.abs(scores) > _MAX_DISTANCE).sum(axis=0)
    unlike: Bools = (2 * far > seen) & (seen >= MIN_GENES)
    return unlike


def truth_column(classes: Sequence[str]) -> str:
    """Return the name of the column of known outcomes."""
    return "class" if classes else "observed"


def known_outcome(data: Expression, column: str, classes: Sequence[str]) -> pd.Series:
    """Return each sample's class or response, which is missing where the sheet lacks it."""
    if column.casefold() not in [str(name).casefold() for name in data.samples]:
        return pd.Series(np.nan, data.values.columns, dtype=object if classes else float)
    values = data.sample_column(column)
    return labels_of(values) if classes else numbers_of(values, "response")


def score(predictions: pd.DataFrame, classes: Sequence[str]) -> dict[str, float]:
    """Score the rows whose outcome is known; return nothing if there are none.

    The Brier score is half the summed squared error of the class probabilities, which for two
    classes is the usual one. ``chance_error_rate`` is that of always naming the commonest class.
    The error rate's exact binomial interval, and that of the AUC, count each ``subject`` once.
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
    trials = n - (known["subject"].dropna().duplicated().sum() if "subject" in known else 0)
    wrong, right = errors * trials / n, (n - errors) * trials / n
    return {
        "n": n,
        "errors": errors,
        "error_rate": errors / n,
        "error_rate_lower": float(betaincinv(wrong, right + 1, 0.025)) if errors else 0.0,
        "error_rate_upper": float(betaincinv(wrong + 1, right, 0.975)) if right else 1.0,
        "chance_error_rate": 1 - known["class"].value_counts().max() / n,
        "brier": float((((shares - truth) ** 2).sum(axis=1) + ~truth.any(axis=1)).mean() / 2),
        **auc(shares, truth, trials / n),
    }


def describe_score(figures: dict[str, float]) -> str:
    """Put a score into words."""
    if "errors" not in figures:
        r2, rmse, n = figures["r2"], figures["rmse"], figures["n"]
        return f"R² {r2:.2f} and root mean squared error {rmse:.3g}, in {n:,} samples"
    area = "{auc:.3f} (95% interval {auc_lower:.3f} to {auc_upper:.3f})"
    return (
        f"{figures['errors']:,} of {figures['n']:,} samples wrong ({figures['error_rate']:.0%}, "
        f"95% interval {figures['error_rate_lower']:.0%} to {figures['error_rate_upper']:.0%}; "
        f"naming the commonest class gives {figures['chance_error_rate']:.0%}), "
        f"Brier score {figures['brier']:.3f}"
    ) + (f", AUC {area.format_map(figures)}" if "auc" in figures else "")


def describe_alignment(model: MarkerModel, alignment: Alignment) -> str:
    """Say that samples come from another platform, and what was done."""
    n = int(alignment.shifted.sum())
    found = (
        f"{n:,} of the {len(alignment.shifted):,} samples seem to come from another platform or "
        f"batch: a typical gene lies {alignment.shift:.2g} standard deviations from where the "
        "training samples have it."
    )
    balance = "class balance" if model.classes else f"mean of '{model.column}'"
    if not model.effects.n:
        return (
            f"{found} Their predictions are unreliable, unless a very different {balance} is the "
            "cause. A model of format version 1 cannot tell, and aligns nothing: select markers "
            "again for one that can."
        )
    if not alignment.aligned:
        remedy = f"Predict {MIN_SAMPLES} or more together, and they are aligned"
        if n >= MIN_SAMPLES:
            remedy = f"{analysis_name('predict', 'markers.predict')} aligns them by default"
        return f"{found} Their predictions are unreliable. {remedy}."
    if not alignment.balance_known:
        return (
            f"{found} They were aligned to those, gene by gene, assuming about the same {balance}. "
            "The genes cannot tell that from the platform's bias. If it differs, the predictions "
            "are biased, though their order holds."
        )
    shares = zip(alignment.class_shares, model.classes, strict=True)
    listed = preview((f"{share:.0%} {name}" for share, name in shares), 10)
    return (
        f"{found} They were aligned to those, gene by gene, keeping the {balance} that their genes "
        f"show{f' (about {listed})' if listed else ''}."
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
