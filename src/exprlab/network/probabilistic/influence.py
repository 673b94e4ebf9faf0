"""How often a change in one gene changes another."""

from collections import defaultdict

import numpy as np
import pandas as pd

from exprlab._runtime.arrays import Bools, Floats
from exprlab._runtime.parallel import generator
from exprlab.network.model.rule import Rule
from exprlab.network.probabilistic.model import NetworkLike, ProbabilisticNetwork, as_probabilistic

_MAX_TABLE_INPUTS = 20
"""A convention: exact up to a truth table of a million rows, which each further input doubles."""
_SAMPLED_STATES = 1 << 16
"""Gives a sampled influence a standard error of at most 0.002."""


def influences(network: NetworkLike) -> pd.DataFrame:
    """Return ``regulator``, ``target`` and ``influence`` for every input of a rule.

    The influence is the probability that flipping the regulator changes the target's next value,
    over the target's rules and over all states alike. It is exact for rules of up to 20 inputs,
    and estimated from 65,536 states beyond.

    Examples
    --------
    >>> network = ProbabilisticNetwork.from_rules({"A": [("A & B", 0.5), ("B", 0.5)], "B": "1"})
    >>> influences(network)
      regulator target  influence
    0         A      A       0.25
    1         B      A       0.75
    """
    return influence_table(as_probabilistic(network), None)


def influence_table(network: ProbabilisticNetwork, steady: Floats | Bools | None) -> pd.DataFrame:
    """Add ``steady_influence``, given a distribution over all states or genes × sampled states."""
    totals: dict[tuple[str, str], Floats] = defaultdict(lambda: np.zeros(2))
    for target, choices in zip(network.genes, network.predictors, strict=True):
        weights: dict[Rule, float] = defaultdict(float)
        for rule, probability in choices:
            weights[rule] += probability
        for rule, probability in weights.items():
            uniform = _uniform(rule)
            positions = [network.positions[name] for name in rule.inputs]
            if steady is None or not positions:
                weighted = uniform
            elif steady.ndim == 2:
                weighted = _on_states(rule, np.asarray(steady[positions], dtype=bool))
            else:
                weighted = _on_table(rule, _marginal(np.asarray(steady, float), positions))
            for name, *pair in zip(rule.inputs, uniform, weighted, strict=True):
                totals[name, target] += probability * np.array(pair)
    rows = [(*edge, *pair) for edge, pair in totals.items()]
    table = pd.DataFrame(rows, columns=["regulator", "target", "influence", "steady_influence"])
    return table.iloc[:, :3] if steady is None else table


def _uniform(rule: Rule) -> list[float]:
    if len(rule.inputs) <= _MAX_TABLE_INPUTS:
        return _on_table(rule, np.full(len(rule.table), 1 / len(rule.table)))
    return _on_states(
        rule, generator(0).integers(2, size=(len(rule.inputs), _SAMPLED_STATES), dtype=bool)
    )


def _on_table(rule: Rule, weights: Floats) -> list[float]:
    found = []
    for position in range(len(rule.inputs)):
        halves, shares = (a.reshape(1 << position, 2, -1) for a in (rule.table, weights))
        found.append(float((shares * (halves[:, :1] != halves[:, 1:])).sum()))
    return found


def _on_states(rule: Rule, states: Bools) -> list[float]:
    columns = list(states)
    outputs = rule.evaluate(columns)
    flipped = ([*columns[:i], ~column, *columns[i + 1 :]] for i, column in enumerate(columns))
    return [float((rule.evaluate(changed) != outputs).mean()) for changed in flipped]


def _marginal(distribution: Floats, positions: list[int]) -> Floats:
    """Sum out all other genes, and put these in the given order."""
    kept = 1
    for gene in range(len(distribution).bit_length() - 1):
        if gene in positions:
            kept *= 2
        else:
            distribution = distribution.reshape(kept, 2, -1).sum(axis=1)
    order = np.argsort(np.argsort(positions))
    return distribution.reshape((2,) * len(positions)).transpose(order).ravel()
