"""The report of a learnt probabilistic network."""

import plotly.graph_objects as go

from exprlab.network.probabilistic.influence import influences
from exprlab.network.probabilistic.learning import LearnedNetwork
from exprlab.report import probabilistic as shared
from exprlab.report.blocks import Block, Plot, Section, Table, Text
from exprlab.report.style import BLUE, new_figure


def sections(result: LearnedNetwork) -> list[Section]:
    rows, influence = result.probabilities, influences(result.network)
    drawn = rows.iloc[:: len(rows) // shared.MAX_SHOWN_ROWS + 1]
    points = go.Scatter(
        x=drawn["n_off"] + drawn["n_on"],
        y=drawn["probability"],
        text=drawn["target"] + " after " + drawn["state"],
        mode="markers",
        marker={"color": BLUE, "opacity": 0.6},
    )
    evidence = new_figure(points, x="Transitions observed", y="Probability of being on next")
    caption = "A point per gene and state of its regulators. Those on the left are guesses."
    blocks: list[Block] = [Plot("How well each probability is known", evidence, caption)]
    if len(influence):
        caption = "How often flipping the regulator changes the target."
        blocks.append(shared.influence_plot(influence, "influence", "Influence", caption))
    blocks += [
        Table(
            "Conditional probabilities",
            rows.drop(columns="regulators"),
            "How often each target was off and on after each state, with a 95% interval.",
        ),
        Text("The data decide these probabilities. The rules below are one way to produce them."),
    ]
    return [
        Section("The probabilistic network", blocks),
        shared.model_section(result.network),
    ]
