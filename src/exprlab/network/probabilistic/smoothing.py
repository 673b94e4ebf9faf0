"""What a network says about a partly observed, noisy time course."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from exprlab._data.convert import ExpressionLike, as_expression
from exprlab._data.expression import Expression
from exprlab._data.genes import GeneIndex
from exprlab._data.names import plain_name
from exprlab._data.result import Result
from exprlab._prepare.courses import timed_samples, times_of
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._runtime.parallel import run_tasks
from exprlab.network.inference.binarization import Binarization, is_boolean, thresholds
from exprlab.network.model.boolean import gene_values
from exprlab.network.probabilistic import options
from exprlab.network.probabilistic.chain import Chain
from exprlab.network.probabilistic.forward_backward import Series, log_likelihood, posterior
from exprlab.network.probabilistic.model import (
    NetworkLike,
    PerturbationModel,
    ProbabilisticNetwork,
)
from exprlab.normalize.scales import to_log2
from exprlab.normalize.tables import MIN_GENES as MIN_GENES_TO_NORMALIZE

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

    command, view = "network smooth", "network_smooth"

    network: ProbabilisticNetwork
    smoothed: pd.DataFrame
    filtered: pd.DataFrame
    observed: pd.DataFrame
    samples: pd.DataFrame
    error: float
    log_likelihood: float

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {"smoothed": self.smoothed, "filtered": self.filtered, "samples": self.samples}
        return {name: table.reset_index(allow_duplicates=True) for name, table in tables.items()}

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
        facts = self.summary()
        source = "estimated" if self.provenance.parameters["error"] is None else "given"
        lines = [
            f"The network overrules {facts['n_overruled']:,} of {facts['n_readings']:,} readings, "
            f"at the {source} error rate of {self.error:.1%}."
        ]
        if facts["n_missing"]:
            lines.append(
                f"Of {facts['n_missing']:,} values that were not measured, {facts['n_filled']:,} "
                "are settled with a probability of 90% or more."
            )
        return lines


def smooth(
    network: NetworkLike,
    data: ExpressionLike,
    *,
    fix: Mapping[str, int] | None = None,
    error: float | None = None,
    step: float | None = None,
    binarize: Binarization = "two-means",
    perturbation: float | None = None,
    perturbation_model: PerturbationModel | None = None,
) -> Smoothing:
    """Filter and smooth time courses with a network, by the exact forward-backward algorithm.

    Genes and values may be missing. Each series starts from all states alike, and each reading
    is wrong with one probability, independently. Replicates are repeated readings of one state.

    Parameters
    ----------
    network
        A probabilistic or Boolean network of up to about 20 genes.
    data
        Genes × samples, with a ``time`` and perhaps a ``series`` for each sample.
    fix
        Genes that were held at 0 or 1 in all these samples.
    error
        The probability that a reading is wrong. By default it is estimated.
    step
        The time that one update takes. By default, the shortest interval of the series.
    binarize
        How values other than 0 and 1 become readings.
    perturbation, perturbation_model
        As for `steady_state`.

    Examples
    --------
    >>> network = ProbabilisticNetwork.from_rules({"A": "!B", "B": "A"})
    >>> only_b = pd.DataFrame([[0, 1, 1, 0, 0]], index=["B"])
    >>> smooth(network, only_b, error=0.01).smoothed.loc["A"].round().tolist()
    [1.0, 1.0, 0.0, 0.0, 1.0]
    """
    options.check_range("--error", error, 0, 0.49)
    options.check_range("--step", step, 1e-9, 1e12)
    whole, record = options.with_perturbation(network, perturbation, perturbation_model)
    fixed, table = gene_values(whole.genes, fix or {}), as_expression(data)
    model, held = whole.without(fixed), options.describe_values(whole, fixed)
    record = options.note_fixed(record, held).add(warnings=[] if held else _forced_warnings(table))
    timed, ones, zeros = _readings(model, timed_samples(table), binarize)
    samples = pd.DataFrame(
        {"series": timed.samples.get("series", 1), "time": times_of(timed)}, timed.samples.index
    )
    timed, members, gaps = _schedule(timed, samples, step)
    chain = Chain.of(model, remedy="Smooth with a smaller network.")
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
        return free.reindex(columns=pd.Index(whole.genes, name="gene")).fillna(fill).T

    doubt = f"About {rate:.0%} of the readings contradict the network, so it fits them poorly."
    parameters = {"error": error, "step": step, "binarize": binarize}
    pairs = [(part, own) for part, (_, own) in zip(found, members, strict=True)]
    return Smoothing(
        provenance=record.merge(timed.provenance).add(
            warnings=[doubt] if error is None and rate > 0.2 else [], parameters=parameters
        ),
        data=table,
        network=whole,
        smoothed=frame([part.smoothed[own] for part, own in pairs], held),
        filtered=frame([part.filtered[own] for part, own in pairs], held),
        observed=frame([np.where(ones == zeros, np.nan, ones > zeros).T[order]], {}),
        samples=samples.iloc[order],
        error=rate,
        log_likelihood=total,
    )


def _forced_warnings(data: Expression) -> list[str]:
    forcing = ("knockout", "overexpressed")
    return [
        f"The samples' column '{column}' was not used. Smooth each strain on its own, with "
        f"{flag('where')} and {flag('fix')}."
        for column in data.samples
        if plain_name(column).startswith(forcing)
    ]


def _readings(
    network: ProbabilisticNetwork, data: Expression, binarize: Binarization
) -> tuple[Expression, Floats, Floats]:
    """Count, as the network's genes × samples, the rows of the table that read 1 and 0."""
    # As in inference: the depth of a sequencing run must not switch genes on.
    if data.scale == "counts" and len(data.values) >= MIN_GENES_TO_NORMALIZE:
        data = data if is_boolean(data.matrix) else to_log2(data).data
    names = _row_names(network, data)
    match = GeneIndex(names).find(network.genes, sources=("the network", "the table"))
    genes = names.map(dict(zip(names[match.right], match.left, strict=True))).to_numpy(float)
    data, genes = (
        data.take_genes(~np.isnan(genes)).noted(steps=[match.step]),
        genes[~np.isnan(genes)],
    )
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


def _row_names(network: ProbabilisticNetwork, data: Expression) -> pd.Index:
    """Return the rows' identifiers, or their symbols if more of the network's genes are those."""
    wanted = {gene.casefold() for gene in network.genes}
    choices = (data.values.index, pd.Index(data.gene_index.symbols))
    return max(choices, key=lambda names: len(wanted.intersection(names.str.casefold())))


def _schedule(
    data: Expression, samples: pd.DataFrame, step: float | None
) -> tuple[Expression, list[tuple[Ints, Ints]], list[Ints]]:
    """Return each series' samples with the rank of their time, and the steps before each time."""
    members, intervals = [], []
    for columns in samples.groupby("series", dropna=False, sort=False).indices.values():
        times, own = np.unique(times_of(data)[columns], return_inverse=True)
        members.append((columns, own))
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

    def surprise(log_error: float) -> float:
        error = float(np.exp(log_error))
        parts = run_tasks(log_likelihood, courses, shared=(chain, error), label="Fitting the error")
        return -(sum(parts) + log_error + 9 * float(np.log1p(-error)))

    best = minimize_scalar(surprise, bounds=np.log([1e-4, 0.49]), options={"xatol": 0.02})
    return float(np.exp(best.x))
