"""The report of interventions."""

import numpy as np
import pandas as pd

from exprlab.network.model.contexts import briefly
from exprlab.network.probabilistic.intervention import Interventions
from exprlab.report import probabilistic as shared
from exprlab.report.blocks import Block, Plot, Section, Table, Text
from exprlab.report.figure import Bar, Figure, new_figure
from exprlab.report.networks import CONTEXT_MEANING, gene_rows
from exprlab.report.rows import row_axis
from exprlab.report.style import BLUE, GREY, INK

_DRAWN = 15
_CONTEXTS = 8
_OWN_GENES = "Grey marks the goal's own genes, and the dashed line the network left alone."
_MEANINGS = CONTEXT_MEANING | {
    "intervention": ("Intervention", "The gene is held off, held on, or flipped once."),
    "rank": ("Rank", "1 is the best of its kind: of permanent changes, or of flips."),
    "goal_probability": ("Probability of the goal", "In the long run, with the gene held."),
    "change": ("Change in probability", "Against the network left alone."),
    "margin": ("Margin (±)", "Half the width of the 95% interval."),
    "passage_time": ("Time to the goal (steps)", "The mean number of steps after the flip."),
    "reached": ("Goal reached in time", "The probability of getting there within the horizon."),
    "in_goal": ("Part of the goal", "1 if the goal itself names this gene."),
}
_POLICY_MEANINGS = CONTEXT_MEANING | {
    "state": ("State", "A digit for each gene: 1 is on, and 0 is off."),
    "flip": ("Gene to flip", "The best action in this state."),
    "probability": ("Probability", "How often the network is in this state, without control."),
    "passage_time": ("Time to the goal (steps)", "The mean from this state, without control."),
    "cost": ("Expected cost", "Of steps outside the goal and of flips, discounted, from here on."),
}


def sections(result: Interventions) -> list[Section]:
    parts = list(result.by_context().items())
    rankings = [_ranking(own, label if len(parts) > 1 else "") for label, own in parts[:_CONTEXTS]]
    if len(parts) > _CONTEXTS:
        table = Table("Interventions", result.table, meanings=_MEANINGS)
        rankings.append(Section("All contexts", [table]))
    policy = [_policy(result)] if len(result.policy) else []
    return [*rankings, *policy, shared.model_section(result.network)]


def _ranking(result: Interventions, context: str) -> Section:
    flips = result.table["intervention"] == "flip"
    permanent = result.table[~flips].dropna(axis="columns", how="all")
    single = (
        result.table[flips]
        .dropna(axis="columns", how="all")
        .drop(columns="intervention", errors="ignore")
    )
    blocks: list[Block] = [
        Text(f"The goal is {result.goal}. These are predictions of the model, to be tested."),
        _permanent(result, permanent),
        *([_flips(result, single)] if len(single) else []),
        Table(
            "Permanent changes",
            permanent if permanent["margin"].any() else permanent.drop(columns="margin"),
            "The goal's long-run probability, and its change.",
            meanings=_MEANINGS,
        ),
        Table(
            "Single flips",
            single,
            f"The horizon is {result.provenance.parameters['horizon']} steps.",
            meanings=_MEANINGS,
        ),
    ]
    title = f"Interventions with {briefly(context)}" if context else "Interventions"
    return Section(title, blocks if len(single) else blocks[:-1])


def _permanent(result: Interventions, table: pd.DataFrame) -> Plot:
    top = table.head(_DRAWN)
    labels = top["gene"] + np.where(top["intervention"] == "knock-out", " off", " on")
    alone = result.figures["goal_probability"]
    figure = _bars(top, labels, "goal_probability", "Long-run probability of the goal", alone)
    figure.update_traces(error_x={"array": top["margin"], "visible": bool(top["margin"].any())})
    marks = gene_rows(result.network, top["gene"])
    return Plot(
        "The best permanent changes", figure, f"Longer is better. {_OWN_GENES}", marks=marks
    )


def _flips(result: Interventions, table: pd.DataFrame) -> Plot:
    top = table.head(_DRAWN)
    timed = "passage_time" in top and np.isfinite(top["passage_time"]).all()
    column = "passage_time" if timed else "reached"
    horizon = result.provenance.parameters["horizon"]
    axis = "Mean steps to the goal" if timed else f"Probability of the goal within {horizon} steps"
    figure = _bars(top, top["gene"], column, axis, result.figures[column])
    return Plot(
        "The best single flips",
        figure,
        f"{'Shorter' if timed else 'Longer'} is better. {_OWN_GENES}",
        marks=gene_rows(result.network, top["gene"]),
    )


def _bars(
    rows: pd.DataFrame, labels: pd.Series, column: str, axis: str, alone: float | None
) -> Figure:
    colours = np.where(rows["in_goal"], GREY, BLUE)
    bars = Bar(x=rows[column], orientation="h", marker_color=colours)
    figure = new_figure(bars, x=axis, height=shared.gene_axis_height(_DRAWN))
    if alone is not None:
        figure.add_vline(alone, line={"color": INK, "dash": "dash", "width": 1.5})
    return figure.update_yaxes(row_axis(labels))


def _policy(result: Interventions) -> Section:
    shown = result.policy.iloc[: shared.MAX_SHOWN_ROWS, :5]
    caption = (
        "The gene to flip in each state, if any, for the likeliest states without control. "
        f"A state lists {', '.join(result.network.components)}."
    )
    table = Table(
        "What to flip", shown.fillna({"flip": "nothing"}), caption, meanings=_POLICY_MEANINGS
    )
    return Section("The optimal policy", [table])
