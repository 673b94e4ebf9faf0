"""Test whether rhythms differ between conditions."""

from collections.abc import Sequence
from typing import get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from exprlab._data.convert import ExpressionLike
from exprlab._prepare.courses import stated_period
from exprlab._prepare.pipeline import Needs, prepare
from exprlab._prepare.roles import Question
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError, flag, require_choice
from exprlab._stats.fdr import adjust
from exprlab._stats.harmonic import peak_time
from exprlab._stats.options import Correction
from exprlab._stats.period import estimate_period
from exprlab.normalize.options import Between
from exprlab.rhythm.changes import RhythmChanges
from exprlab.rhythm.conditions import add_extras, phase_doubts, read_conditions, require_comparable
from exprlab.rhythm.detection import MAX_SAMPLES
from exprlab.rhythm.differences import Differences, fit_differences
from exprlab.rhythm.result import Q_LIMIT


def compare(
    data: ExpressionLike,
    *,
    by: str,
    period: float | tuple[float, float] | None = None,
    baseline: str | float | None = None,
    covariates: Sequence[str] = (),
    subject: str | None = None,
    trend: bool | None = None,
    fdr: Correction = "bh",
    between: Between | None = None,
) -> RhythmChanges:
    """Test each gene for a difference in amplitude or peak time between conditions.

    Each condition has its own mean, so a change of level alone is no change of rhythm. All are
    taken to share one period, and all subjects of a condition one rhythm. In R, this is limma's
    moderated F-test of condition × wave terms (with voom for counts), as in ``compareRhythms``.

    Parameters
    ----------
    data
        Genes × samples, with a time and a condition per sample. The times may differ by condition.
    by
        The sample fact that names two or more conditions.
    period
        By default 24 for ZT and CT times, and otherwise the period that the genes share.
    baseline
        The condition that differences are measured from. By default one named like a control,
        or else the first in order.
    covariates
        Further sample facts that shift levels, such as a batch.
    subject
        The sample fact that names who or what was sampled repeatedly. By default the ``series``,
        if a condition has several.
    trend
        Give each condition a linear trend. By default this is done if many genes need it.
    fdr
        The correction behind ``q_value``.

    Examples
    --------
    >>> import exprlab
    >>> simulated = exprlab.simulate.compare_data(n_genes=300)
    >>> changes = exprlab.rhythm.compare(simulated.data, by="condition", period=24)
    >>> changes.conditions, changes.table["change"].value_counts().index[:2].tolist()
    (['control', 'mutant'], ['arrhythmic', 'same'])
    """
    require_choice("fdr", fdr, get_args(Correction))
    covariates = [covariates] if isinstance(covariates, str) else list(covariates)
    question = Question(group=by, baseline=baseline)
    ready = prepare(
        data,
        Needs(
            courses="several", min_values=6, min_present=2 / 3, question=question, between=between
        ),
    )
    timed, status = ready.data, ready.status
    if timed.values.shape[1] > MAX_SAMPLES:
        raise InputError(f"A comparison of rhythms takes up to {MAX_SAMPLES:,} samples.")
    model = read_conditions(timed, by, baseline=baseline, covariates=covariates, subject=subject)
    rows = np.flatnonzero(ready.usable)
    values = ready.data.matrix[rows]
    _require_times(model.times, model.labels, by)
    cycle = stated_period(timed, period) or estimate_period(
        values, model.times, np.hstack([model.members[:, 1:], model.offsets])
    )
    if cycle.is_range:
        raise InputError(
            f"Rhythms are compared at one period. Give {flag('period')} as a single number."
        )
    require_comparable(model, cycle.low)
    model = add_extras(model, values, cycle.low, trend)
    found = fit_differences(values, model, cycle.low, ready.library_sizes)
    status[rows[np.isnan(found.p_value)]] = "too few values"

    table = _table(found, model.names, cycle.low, fdr).set_axis(rows).reindex(range(len(status)))
    table.insert(0, "gene", timed.values.index)
    adjusted = ready.data.matrix.copy()
    adjusted[rows] = found.adjusted
    parameters = {"compare": by, "period": period, "baseline": model.names[0], "subject": subject}
    parameters |= {"trend": trend, "fdr": fdr}
    return RhythmChanges(
        provenance=ready.data.provenance.add(
            steps=[*model.steps, *found.steps],
            warnings=[*model.warnings, *phase_doubts(model, cycle.low)],
            parameters={**parameters, "covariates": covariates},
        ),
        data=ready.data,
        table=table.assign(status=status).sort_values("p_value", kind="stable"),
        conditions=model.names,
        labels=model.labels,
        period=cycle,
        adjusted=adjusted,
        weighted=ready.library_sizes is not None,
    )


def _require_times(times: Floats, labels: Ints, by: str) -> None:
    if pd.Series(times).groupby(labels).nunique().max() < 3:
        raise InputError(
            f"Each '{by}' needs a time course of its own, but none has samples at 3 or more times. "
            "To compare levels alone, use `exprlab diff`."
        )


def _table(found: Differences, names: list[str], period: float, fdr: Correction) -> pd.DataFrame:
    q_value = adjust(found.p_value, fdr)
    amplitude, peak = (
        np.hypot(found.sine, found.cosine),
        peak_time(found.sine, found.cosine, period),
    )
    # With several conditions, the differences are those of the one furthest from the baseline.
    distance = np.hypot(found.sine - found.sine[:, :1], found.cosine - found.cosine[:, :1])
    furthest = np.nan_to_num(distance[:, 1:]).argmax(axis=1) + 1

    def difference(values: Floats) -> Floats:
        change: Floats = values[np.arange(len(values)), furthest] - values[:, 0]
        return change

    columns = {
        "p_value": found.p_value,
        "q_value": q_value,
        "change": _classes(found, q_value, fdr),
        **({"condition": np.array(names)[furthest]} if len(names) > 2 else {}),
        "mean_difference": difference(found.mean),
        "amplitude_difference": difference(amplitude),
        "peak_time_difference": (difference(peak) + period / 2) % period - period / 2,
    }
    of_each = {
        "mean": found.mean,
        "amplitude": amplitude,
        "peak_time": peak,
        "rhythm_p": found.own_p_value,
    }
    for index, name in enumerate(names):
        columns |= {f"{name}:{figure}": values[:, index] for figure, values in of_each.items()}
    return pd.DataFrame(columns).where(pd.Series(~np.isnan(found.p_value)), axis="index")


def _classes(found: Differences, q_value: Floats, fdr: Correction) -> NDArray[np.str_]:
    """Let the direct test decide whether a rhythm differs, and each condition's only how."""
    rhythmic = found.own_p_value < Q_LIMIT
    first, others = rhythmic[:, 0], rhythmic[:, 1:]
    differs = q_value < Q_LIMIT
    classes = {
        "gain": differs & ~first & others.any(axis=1),
        "loss": differs & first & ~others.all(axis=1),
        "altered": differs,
        "same": adjust(found.shared_p_value, fdr) < Q_LIMIT,
    }
    return np.select(list(classes.values()), list(classes), "arrhythmic")
