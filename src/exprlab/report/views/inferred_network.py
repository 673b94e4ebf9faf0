"""The report of network inference."""

from dataclasses import replace

import numpy as np
import pandas as pd

from exprlab.network.inference.controls import Chance
from exprlab.network.inference.result import InferredNetwork
from exprlab.network.model.syntax import format_rule
from exprlab.report.blocks import Block, Plot, Section, Table, Text, sections_of
from exprlab.report.courses import time_title
from exprlab.report.figure import Histogram, Scatter, new_figure
from exprlab.report.networks import (
    MAX_DRAWN_GENES,
    RULE_MEANINGS,
    drawable,
    network_figure,
    network_marks,
    state_figure,
)
from exprlab.report.rows import row_marks
from exprlab.report.style import GREY, RED

_MAX_TABLE_ROWS = 10_000
_MAX_STATES = 400
_GENE_MEANINGS = RULE_MEANINGS | {
    "examples": ("Transitions", "The steps from one time to the next that the rule was fitted to."),
    "error": ("Errors", "The transitions that the rule gets wrong."),
    "tied_sets": ("Equally good sets", "How many sets of regulators do as well as the rule's."),
    "optimal_error": ("Fewest errors", "The least error of any rule tried, which may overfit."),
    "threshold": ("Threshold", "The gene counts as on above this value."),
}
_EDGE_MEANINGS = {
    "regulator": ("Regulator", "The gene that acts."),
    "target": ("Target", "The gene that is acted on."),
    "sign": ("Sign", "1 activates, −1 represses, and 0 does either."),
    "probability": ("Probability", "That the edge is real, if the model holds. 0.5 is credible."),
    "score": ("Score", "It orders the edges, and is no probability."),
    "in_network": ("In the rules", "1 if the target's rule uses this regulator."),
    "stability": ("Stability", "How often other on/off thresholds put the edge in a rule again."),
    "lag": ("Lag (steps)", "1 for evidence across a time step, and 0 for that at the same time."),
}


def sections(result: InferredNetwork) -> list[Section]:
    labels, chance = result.labels, result.chance or result.same_time_chance
    blocks: list[Block] = [Text(result.verdict(), caution=not (chance and chance.beaten))]
    shown = result.credible
    if result.method == "bayes" and result.n_transitions:
        refuted = {1: result.unsupported, 0: not _passes(result.same_time_chance)}
        shown = shown[~shown["lag"].map(refuted).astype(bool)]
    if result.worth_showing and len(shown):
        blocks.append(_network_plot(result, shown, labels))
    elif result.worth_showing and result.method == "bayes":
        blocks.append(Text(result.headline()))
    if result.chance is not None:
        blocks.append(_chance_plot("Against chance", "predict each other", result.chance))
    if result.same_time_chance is not None:
        title = "Co-expression against chance"
        blocks.append(_chance_plot(title, "vary together", result.same_time_chance))
    with_rules = result.n_transitions > 0 and not result.unsupported
    if with_rules:
        blocks += [_state_plot(result, labels), _rule_table(result, labels)]
    if result.worth_showing:
        blocks.append(_edge_table(result))
    learned = []
    if result.probabilistic and with_rules:
        learned = sections_of(replace(result.probabilistic, data=result.data))
    return [Section("Regulatory network", blocks), *learned]


def _passes(chance: Chance | None) -> bool:
    return chance is None or chance.beaten is not False


def _network_plot(result: InferredNetwork, edges: pd.DataFrame, labels: dict[str, str]) -> Plot:
    bayes = result.method == "bayes"
    edges = edges.assign(support=edges["probability" if bayes else "score"])
    drawn = drawable(edges)
    caption = "Arrows activate and bars repress. " + (
        "Thick edges have a probability of 0.9 or more, and thin ones of 0.5 or more. A gene's "
        "effect on itself is not drawn."
        if bayes
        else "Thick edges are in nearly all of the equally good rules, thin ones in half or more, "
        "and dotted ones in fewer."
    )
    if len(drawn) < len(edges):
        caption += f" These are the best {len(drawn)} of {len(edges):,}; network.graphml has all."
    figure = network_figure(result.network.genes, drawn, labels=labels)
    return Plot("The network", figure, caption, wide=True, marks=network_marks(figure))


def _chance_plot(title: str, claim: str, chance: Chance) -> Plot:
    figure = new_figure(
        Histogram(x=chance.surrogates, name="surrogates", marker_color=GREY, nbinsx=20),
        Scatter(
            x=[chance.observed],
            y=[0],
            name="your data",
            mode="markers",
            marker={"color": RED, "size": 16, "symbol": "diamond"},
            cliponaxis=False,
        ),
        x=f"Evidence that genes\n{claim} (nats)",
        y="Surrogates",
        yaxis_rangemode="nonnegative",
    )
    caption = (
        "In a surrogate no gene regulates another. The network is better than chance only "
        "if your data lies to the right of nearly all of them."
    )
    return Plot(title, figure, caption)


def _state_plot(result: InferredNetwork, labels: dict[str, str]) -> Plot:
    states = result.states.iloc[:MAX_DRAWN_GENES, :_MAX_STATES]
    series, times = (states.columns.get_level_values(level) for level in (0, 1))
    opens = np.flatnonzero(~series.duplicated())
    if len(opens) == 1:
        ticks = {float(i): f"{times[i]:g}" for i in range(0, len(times), len(times) // 8 + 1)}
    else:
        ticks = {
            float(opens[i] + i): series[opens[i]]
            for i in range(0, len(opens), len(opens) // 10 + 1)
        }
    values = np.insert(states.to_numpy(), opens[1:], np.nan, axis=1)
    names = [labels.get(gene, gene) for gene in states.index]
    x = "Series" if len(opens) > 1 else time_title(result.data) if result.data else "Time"
    figure = state_figure(names, values, x=x, ticks=ticks)
    caption = (
        "The rules were fitted to these states: blue is on, grey is off, and blank is missing."
    )
    if states.shape != result.states.shape:
        caption += f" Shown are the first {len(states)} genes and {states.shape[1]} states."
    return Plot("On and off", figure, caption, wide=True, marks=row_marks(states.index))


def _rule_table(result: InferredNetwork, labels: dict[str, str]) -> Table:
    table = result.genes.drop(columns=["optimal_inputs", "optimal_sets"])
    if labels:
        table["rule"] = [format_rule(r.renamed(labels), words=True) for r in result.network.rules]
    return Table(
        "Rules",
        table,
        "Each gene is on at the next time if its rule is true now; 0 or 1 means that no regulator "
        "explains enough. rules.tsv lists the rules with the fewest errors.",
        meanings=_GENE_MEANINGS,
    )


def _edge_table(result: InferredNetwork) -> Table:
    table = result.edges.head(_MAX_TABLE_ROWS).dropna(
        axis="columns", how="all" if len(result.edges) else "any"
    )
    if not result.n_transitions:
        table = table.drop(columns=["in_network", "lag"])
    meanings = dict(_EDGE_MEANINGS)
    if "target_symbol" in table:
        meanings["target_symbol"] = meanings["target"]
        meanings["target"] = ("Target's identifier", "Its name in your table.")
    table = table[[name for name in ("target_symbol", *_EDGE_MEANINGS) if name in table]]
    if "target_symbol" in table:
        table.insert(table.shape[1] - 1, "target", table.pop("target"))
    caption = "Best first. Choosing a row selects its regulator."
    if len(table) < len(result.edges):
        caption += f" edges.tsv has all {len(result.edges):,}."
    return Table("Edges", table, caption, meanings=meanings, gene="regulator")
