"""The report of a learnt probabilistic network."""

from exprlab.network.probabilistic.influence import influences
from exprlab.network.probabilistic.learning import LearnedNetwork
from exprlab.report import probabilistic as shared
from exprlab.report.blocks import Block, Marks, Plot, Section, Table, Text
from exprlab.report.columns import interval
from exprlab.report.figure import Scatter, new_figure
from exprlab.report.networks import clear_symbols, held_genes
from exprlab.report.style import BLUE

_MEANINGS = {
    "target": ("Target", "The gene whose next value is predicted."),
    "state": ("State of its regulators", "1 is on, and 0 is off."),
    "n_off": ("Then off", "The transitions from that state in which the target was off next."),
    "n_on": ("Then on", "The transitions from that state in which the target was on next."),
    "probability": ("Probability of being on", "At the next step, estimated from those counts."),
} | interval("Probability")


def sections(result: LearnedNetwork) -> list[Section]:
    rows, influence = result.probabilities, influences(result.network)
    labels = clear_symbols(result, result.network.genes)
    if labels:
        rows = rows.assign(state=[_in_symbols(state, labels) for state in rows["state"]])
    drawn = rows.iloc[:: len(rows) // shared.MAX_SHOWN_ROWS + 1]
    points = Scatter(
        x=drawn["n_off"] + drawn["n_on"],
        y=drawn["probability"],
        text=drawn["target"].map(lambda gene: labels.get(gene, gene)) + " after " + drawn["state"],
        mode="markers",
        marker={"color": BLUE, "opacity": 0.6},
    )
    evidence = new_figure(
        points, x="Transitions observed", y="Probability of being on next", showlegend=False
    )
    marks = Marks(rows["target"], rows["probability"], rows["n_off"] + rows["n_on"])
    caption = "A point per gene and state of its regulators. Those on the left are guesses."
    blocks: list[Block] = [
        Plot("How well each probability is known", evidence, caption, marks=marks)
    ]
    if len(influence):
        caption = "How often flipping the regulator changes the target."
        blocks.append(
            shared.influence_plot(result.network, influence, "Influence", caption, labels=labels)
        )
    blocks += [
        Table(
            "Conditional probabilities",
            rows.drop(columns="regulators"),
            "How often each target was off and on after each state, with a 95% interval.",
            meanings=_MEANINGS,
            gene="target",
        ),
        Text("The data decide these probabilities. The rules below are one way to produce them."),
    ]
    return [
        Section("The probabilistic network", blocks),
        shared.model_section(result.network, labels),
    ]


def _in_symbols(state: str, labels: dict[str, str]) -> str:
    pairs = held_genes(state)
    return ", ".join(f"{labels.get(gene, gene)}={value}" for gene, value in pairs)
