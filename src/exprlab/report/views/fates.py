"""The report of cell fates."""

import pandas as pd
import plotly.graph_objects as go

from exprlab.network.dynamics.fates import Fates
from exprlab.network.model.contexts import briefly
from exprlab.report.blocks import Block, Plot, Section, Table, Text
from exprlab.report.networks import model_section, state_figure
from exprlab.report.probabilistic import MAX_DRAWN_GENES, MAX_SHOWN_ROWS, probability_map
from exprlab.report.style import BLUE, new_figure

_DRAWN_FATES = 20
_DRAWN_CONTEXTS = 4


def sections(result: Fates) -> list[Section]:
    blocks: list[Block] = []
    if not result.complete:
        blocks.append(Text("A limit was met, so this answer is partial.", caution=True))
    if len(result.table):
        blocks += [_probabilities(result), _states(result)]
    caption = "Lower and upper bound the 95% interval." if result.runs else "These are exact."
    blocks.append(Table("Fates", result.table.head(MAX_SHOWN_ROWS), caption))
    course = result.timecourse
    contexts = course.groupby(course.get("context", pd.Series("", course.index)), sort=False)
    plots = [_course(str(label), rows) for label, rows in list(contexts)[:_DRAWN_CONTEXTS]]
    over_time = [Section("Over time", plots)] if plots else []
    return [Section("Fates", blocks), *over_time, model_section(result.network)]


def _probabilities(result: Fates) -> Plot:
    top = result.table.head(_DRAWN_FATES)
    whiskers = {
        "array": top["upper"] - top["probability"],
        "arrayminus": top["probability"] - top["lower"],
        "visible": bool(result.runs),
    }
    bars = go.Bar(
        x=top["attractor"].astype(str), y=top["probability"], error_y=whiskers, marker_color=BLUE
    )
    figure = new_figure(bars, x="Attractor", y="Probability")
    figure.update_layout(xaxis_type="category", yaxis_tickformat=".0%")
    return Plot("Where cells end", figure, "The share of cells that reach each attractor.")


def _states(result: Fates) -> Plot:
    levels = result.states.iloc[:_DRAWN_FATES, 1:]
    telling = levels.loc[:, levels.nunique() > 1] if len(levels) > 1 else levels
    telling = (levels if telling.empty else telling).iloc[:, :MAX_DRAWN_GENES]
    figure = state_figure(
        list(telling.columns),
        telling.to_numpy(float).T,
        x="Attractor",
        ticks={float(i): str(i + 1) for i in range(len(telling))},
        tops=result.network.levels,
    )
    caption = "Blue is on; paler is a lower level, or an oscillation. states.tsv has every gene."
    return Plot("What tells the fates apart", figure, caption)


def _course(context: str, rows: pd.DataFrame) -> Plot:
    frame = rows.pivot(index="gene", columns="time", values="probability")
    frame = frame.reindex(rows["gene"].unique())
    moving = (frame.max(axis=1) - frame.min(axis=1)).nlargest(MAX_DRAWN_GENES).index
    figure = probability_map(frame[frame.index.isin(moving)], x="Time", legend="Probability")
    figure.update_traces(x=frame.columns.to_numpy(float))
    caption = "The share of cells in which each gene is on; timecourse.tsv has all, with intervals."
    return Plot(
        f"With {briefly(context)}" if context else "Each gene over time", figure, caption, wide=True
    )
