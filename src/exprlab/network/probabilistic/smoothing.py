"""What a network says about a partly observed, noisy time course."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import xlogy

from exprlab._data.convert import ExpressionLike
from exprlab._data.expression import Expression
from exprlab._data.result import Result
from exprlab._prepare.courses import times_of
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._runtime.options import documented_by
from exprlab._runtime.parallel import run_tasks
from exprlab.network.inference.binarization import is_boolean, prepare_with_gaps, thresholds
from exprlab.network.inference.courses import forcing_columns, series_labels
from exprlab.network.inference.options import Binarization
from exprlab.network.options import PerturbationModel, SmoothOptions
from exprlab.network.probabilistic.chain import Chain, marginals_of
from exprlab.network.probabilistic.conditions import (
    note_fixed,
    with_perturbation,
)
from exprlab.network.probabilistic.model import NetworkLike, ProbabilisticNetwork
from exprlab.normalize.options import Between

MAX_STORED_PROBABILITIES = 1 << 27
MAX_STEPS = 1_000_000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Smoothing(Result):
    """Each gene's probability of being on in each sample.

    Attributes
    ----------
    network
        The network, with the perturbation that was used.
    smoothed, filtered
        Genes × samples: given the whole series, and given only the readings up to that time.
    observed
        Genes × samples: the readings as 0 or 1, and NaN where there is none.
    samples
        The ``series`` and ``time`` of each sample.
    error
        The probability that a reading is wrong, as given or as estimated.
    log_likelihood
        The natural logarithm of the probability of all readings.
    """

    command = "network smooth"

    network: ProbabilisticNetwork
    smoothed: pd.DataFrame
    filtered: pd.DataFrame
    observed: pd.DataFrame
    samples: pd.DataFrame
    error: float
    log_likelihood: float

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"smoothed": self.smoothed, "filtered": self.filtered}
        tables = {name: table.reset_index(allow_duplicates=True) for name, table in tables.items()}
        # A model whose genes have the table's identifiers gets the table's symbols.
        if self.data and self.smoothed.index.isin(self.data.values.index).any():
            tables = {name: self.data.gene_index.with_symbols(x) for name, x in tables.items()}
        return tables | {"samples": self.samples.reset_index(allow_duplicates=True)}

    def summary(self) -> dict[str, Any]:
        observed, smoothed = self.observed.to_numpy(), self.smoothed.to_numpy()
        missing = np.isnan(observed)
        return {
            "n_readings": int((~missing).sum()),
            "n_missing": int(missing.sum()),
            "n_filled": int((missing & (np.abs(smoothed - 0.5) >= 0.4)).sum()),
            "n_overruled": int((np.abs(observed - smoothed) > 0.5).sum()),
            "error": self.error,
            "log_likelihood": self.log_likelihood,
        }

    def own_findings(self) -> list[str]:
        counts = self.summary()
        source = "estimated" if self.provenance.parameters["error"] is None else "given"
        lines = [
            f"The network overrules {counts['n_overruled']:,} of {counts['n_readings']:,} "
            f"readings, at the {source} error rate of {self.error:.1%}."
        ]
        if counts["n_missing"]:
            lines.append(
                f"Of {counts['n_missing']:,} values that were not measured, {counts['n_filled']:,} "
                "are settled with a probability of 90% or more."
            )
        return lines


class Series(NamedTuple):
    """Times × genes counts of the readings 1 and 0, and the network steps before each time."""

    ones: Floats
    zeros: Floats
    steps: Ints


class Posterior(NamedTuple):
    """Times × genes probabilities of being on, given the past alone and the whole series."""

    filtered: Floats
    smoothed: Floats
    log_likelihood: float


@documented_by(SmoothOptions)
def smooth(
    network: NetworkLike,
    data: ExpressionLike,
    *,
    fix: Mapping[str, int] | None = None,
    error: float | None = None,
    step: float | None = None,
    binarize: Binarization = "two-means",
    between: Between | None = None,
    perturbation: float | None = None,
    perturbation_model: PerturbationModel | None = None,
) -> Smoothing:
    """Filter and smooth time courses with a network, by the exact forward-backward algorithm.

    Genes and values may be missing. Each series starts from all states alike, and each reading
    is wrong with one probability, independently. Replicates are repeated readings of one state.
    An input has one value throughout a series, which is inferred like the rest.

    Parameters
    ----------
    network
        A probabilistic or Boolean network of up to about 20 genes.
    data
        Genes × samples, of one or more time courses.

    Examples
    --------
    >>> network = ProbabilisticNetwork.from_rules({"A": "!B", "B": "A"})
    >>> only_b = pd.DataFrame([[0, 1, 1, 0, 0]], index=["B"])
    >>> smooth(network, only_b, error=0.01).smoothed.loc["A"].round().tolist()
    [1.0, 1.0, 0.0, 0.0, 1.0]
    """
    options = SmoothOptions.of(locals())
    whole, record = with_perturbation(network, options)
    whole.require_two_levels("Smoothing")
    fixed = whole.values_of(fix)
    model, held = whole.without(fixed), whole.described(fixed)
    ready = prepare_with_gaps(data, between, courses="several")
    timed, ones, zeros = _readings(model, ready.data, binarize)
    series = series_labels(timed, ready.design)
    samples = pd.DataFrame({"series": series, "time": times_of(timed)})
    timed, members, gaps = _schedule(timed, samples, step)
    chain = Chain.of(model, remedy="Smooth with a smaller network.")
    if len(inputs := whole.inputs) < len(model.genes) + len(held.keys() & set(inputs)):
        chain = replace(
            chain, spared=frozenset(model.positions[x] for x in inputs if x not in held)
        )
    if max(map(len, gaps)) * chain.n_states > MAX_STORED_PROBABILITIES:
        raise InputError(
            f"A series of {max(map(len, gaps)):,} times is too long for {len(model.genes)} genes: "
            "its state probabilities would take over 1 GB. Cut it into several series."
        )
    courses = [
        Series(_summed(ones[:, columns], own), _summed(zeros[:, columns], own), steps)
        for (columns, own), steps in zip(members, gaps, strict=True)
    ]
    rate = _estimated_error(chain, courses) if error is None else error
    found = run_tasks(posterior, courses, shared=(chain, rate), label="Smoothing")
    total = sum(part.log_likelihood for part in found)
    if total == -np.inf:
        raise InputError(
            f"The network cannot produce these readings. Give {flag('error')} above 0."
        )
    order = np.concatenate([columns for columns, _ in members])

    def frame(parts: list[Floats], fill: Mapping[str, int]) -> pd.DataFrame:
        free = pd.DataFrame(np.vstack(parts), samples.index[order], list(model.genes))
        return free.reindex(columns=pd.Index(whole.genes, name="gene")).fillna(dict(fill)).T

    warnings = [
        f"The samples' column '{column}' was not used. Smooth each strain on its own, with "
        f"{flag('where')} and {flag('fix')}."
        for column in ([] if held else forcing_columns(timed))
    ]
    if error is None and rate > 0.2:
        warnings.append(
            f"About {rate:.0%} of the readings contradict the network, so it fits them poorly."
        )
    used = {"perturbation": whole.perturbation, "perturbation_model": whole.perturbation_model}
    record = timed.provenance.merge(record).with_options(options, error=error, step=step, **used)
    pairs = [(part, own) for part, (_, own) in zip(found, members, strict=True)]
    return Smoothing(
        provenance=note_fixed(record, held).add(warnings=warnings),
        data=ready.data,
        normalization=ready.normalization,
        network=whole,
        smoothed=frame([part.smoothed[own] for part, own in pairs], held),
        filtered=frame([part.filtered[own] for part, own in pairs], held),
        observed=frame([np.where(ones == zeros, np.nan, ones > zeros).T[order]], {}),
        samples=samples.iloc[order],
        error=rate,
        log_likelihood=total,
    )


def _readings(
    network: ProbabilisticNetwork, data: Expression, binarize: Binarization
) -> tuple[Expression, Floats, Floats]:
    """Count, as the network's genes × samples, the rows of the table that read 1 and 0."""
    match = data.gene_index.find(network.genes, sources=("the network", "the table"))
    data, genes = data.take_genes(match.every_right).noted(steps=[match.step]), match.every_left
    cuts = thresholds(data.matrix, binarize)[:, None]
    owns = (genes == np.arange(len(network.genes))[:, None]).astype(float)
    ones, zeros = owns @ (data.matrix > cuts), owns @ (data.matrix <= cuts)
    if not (ones + zeros).any():
        raise InputError("The network's genes have no values that could be read as on or off.")
    steps = [] if is_boolean(data.matrix) else [f"Values were binarized by the {binarize} rule."]
    if unread := preview(np.array(network.genes)[~(ones + zeros).any(axis=1)]):
        steps.append(f"These genes have no readings, and follow from the others: {unread}.")
    if len(set(genes)) < len(genes):
        steps.append("Rows of one gene were taken as repeated readings.")
    return data.noted(steps=steps), ones, zeros


def _schedule(
    data: Expression, samples: pd.DataFrame, step: float | None
) -> tuple[Expression, list[tuple[Ints, Ints]], list[Ints]]:
    """Return each series' samples with the rank of their time, and the steps before each time."""
    members, intervals = [], []
    for columns in samples.groupby("series", dropna=False, sort=False).indices.values():
        times, own = np.unique(times_of(data)[columns], return_inverse=True)
        members.append((np.asarray(columns), own))
        intervals.append(np.diff(times))
    lengths = np.concatenate(intervals)
    unit = step or float(lengths.min() if len(lengths) else 1)
    if (lengths / unit).sum() > MAX_STEPS:
        raise InputError(
            f"At {unit:g} per update, the series take over {MAX_STEPS:,} updates. Raise "
            f"{flag('step')}."
        )
    gaps = [np.append(0, np.round(each / unit).clip(min=1)).astype(np.int64) for each in intervals]
    uneven = np.abs(np.concatenate([each[1:] for each in gaps]) - lengths / unit) > 0.1
    warning = (
        f"Some intervals are no whole number of updates, and were rounded. Check {flag('step')}."
    )
    noted = data.noted(
        steps=[f"One update was taken to last {unit:g} {data.time_unit or 'on the time axis'}."],
        warnings=[warning] if uneven.any() else [],
    )
    return noted, members, gaps


def _summed(counts: Floats, own: Ints) -> Floats:
    return np.array([np.bincount(own, row) for row in counts], dtype=float).T


def _estimated_error(chain: Chain, courses: list[Series]) -> float:
    """Maximise the likelihood, with one wrong and nine right readings added as a prior."""
    from scipy.optimize import minimize_scalar

    def cost(log_error: float) -> float:
        error = float(np.exp(log_error))
        parts = run_tasks(log_likelihood, courses, shared=(chain, error), label="Fitting the error")
        return -(sum(parts) + log_error + 9 * float(np.log1p(-error)))

    best = minimize_scalar(cost, bounds=(np.log(1e-4), np.log(0.49)), options={"xatol": 0.02})
    return float(np.exp(best.x))


def log_likelihood(chain: Chain, error: float, series: Series) -> float:
    """Return the log probability of the readings, from a uniform start."""
    return _forward(chain, error, series, None)


def posterior(chain: Chain, error: float, series: Series) -> Posterior:
    """Run the forward and the backward pass. Impossible readings give empty arrays."""
    beliefs: list[Floats] = []
    total = _forward(chain, error, series, beliefs)
    if total == -np.inf:
        return Posterior(np.empty(0), np.empty(0), total)
    filtered, smoothed = [marginals_of(belief) for belief in beliefs], []
    future = np.ones(chain.n_states)
    for ones, zeros, steps in reversed(list(zip(*series, strict=True))):
        joint = beliefs.pop() * future
        smoothed.append(marginals_of(joint / joint.sum()))
        future = future * _evidence(ones, zeros, error)[0]
        for _ in range(steps):
            future = np.maximum(chain.backward(future), 0)
        future /= future.max()
    return Posterior(np.array(filtered), np.array(smoothed[::-1]), total)


def _forward(chain: Chain, error: float, series: Series, beliefs: list[Floats] | None) -> float:
    belief, total = np.full(chain.n_states, 1 / chain.n_states), 0.0
    for ones, zeros, steps in zip(*series, strict=True):
        for _ in range(steps):
            belief = np.maximum(chain.forward(belief), 0)
        evidence, log_scale = _evidence(ones, zeros, error)
        belief = belief * evidence
        if not (mass := belief.sum()) > 0:
            return -np.inf
        belief /= mass
        total += log_scale + float(np.log(mass))
        if beliefs is not None:
            beliefs.append(belief)
    return total


def _evidence(ones: Floats, zeros: Floats, error: float) -> tuple[Floats, float]:
    """Return each state's likelihood relative to the best one's, and the log of that best."""
    wrong = np.stack([ones, zeros], axis=1)
    logs = xlogy(wrong, error) + xlogy(wrong[:, ::-1], 1 - error)
    best = logs.max(axis=1, keepdims=True).clip(min=-1e300)
    factors = np.exp(logs - best)[::-1]
    return reduce(lambda rest, gene: np.outer(gene, rest).ravel(), factors), float(best.sum())
