"""The report of cell fates."""

import pandas as pd

from exprlab.network.dynamics.fates import Fates
from exprlab.network.model.contexts import briefly
from exprlab.report.blocks import Block, Plot, Section, Table, Text
from exprlab.report.columns import interval
from exprlab.report.figure import Bar, new_figure
from exprlab.report.networks import CONTEXT_MEANING, gene_rows, model_section, state_figure
from exprlab.report.probabilistic import MAX_DRAWN_GENES, MAX_SHOWN_ROWS, probability_map
from exprlab.report.style import BLUE

_DRAWN_FATES = 20
_DRAWN_CONTEXTS = 4
_MEANINGS = {
    "attractor": ("Attractor", "Its number in the figures and files."),
    "probability": ("Probability", "The share of all cells that end there."),
    "kind": ("Kind", "Whether the cells rest there, or keep changing."),
    "probability_in_context": ("Probability with those inputs", "The share of such cells."),
}


def sections(result: Fates) -> list[Section]:
    blocks: list[Block] = []
    if not result.complete:
        blocks.append(Text("A limit was met, so this answer is partial.", caution=True))
    if len(result.table):
        blocks += [_probabilities(result), _states(result)]
    shown = result.table.head(MAX_SHOWN_ROWS)
    shown = shown if result.runs else shown.drop(columns=["lower", "upper"])
    caption = f"From {result.runs:,} simulated runs." if result.runs else "These are exact."
    if len(shown) < len(result.table):
        caption += f" fates.tsv has all {len(result.table):,}."
    meanings = _MEANINGS | CONTEXT_MEANING | interval("Probability")
    blocks.append(Table("Fates", shown, caption, meanings=meanings))
    course = result.timecourse
    contexts = course.groupby(course.get("context", pd.Series("", course.index)), sort=False)
    plots = [_course(result, str(label), rows) for label, rows in list(contexts)[:_DRAWN_CONTEXTS]]
    over_time = [Section("Over time", plots)] if plots else []
    return [Section("Fates", blocks), *over_time, model_section(result.network)]


def _probabilities(result: Fates) -> Plot:
    top = result.table.head(_DRAWN_FATES)
    whiskers = {
        "array": top["upper"] - top["probability"],
        "arrayminus": top["probability"] - top["lower"],
        "visible": bool(result.runs),
    }
    bars = Bar(
        x=top["attractor"].astype(str), y=top["probability"], error_y=whiskers, marker_color=BLUE
    )
    figure = new_figure(bars, x="Attractor", y="Probability")
    figure.update_layout(xaxis_type="category", yaxis_tickformat="~%")
    return Plot("Where cells end", figure, "The share of cells that reach each attractor.")


def _states(result: Fates) -> Plot:
    levels = result.states.iloc[:_DRAWN_FATES, 1:]
    telling = levels.loc[:, levels.nunique() > 1] if len(levels) > 1 else levels
    telling = (levels if telling.empty else telling).iloc[:, :MAX_DRAWN_GENES]
    figure = state_figure(
        list(telling.columns),
        telling.to_numpy(float).T,
        x="Attractor",
        ticks={float(i): str(x) for i, x in enumerate(result.states.iloc[: len(levels), 0])},
        tops=result.network.levels,
    )
    caption = "Blue is on; paler is a lower level, or an oscillation. states.tsv has every gene."
    marks = gene_rows(result.network, telling.columns)
    return Plot("What tells the fates apart", figure, caption, len(levels) > 12, marks)


def _course(result: Fates, context: str, rows: pd.DataFrame) -> Plot:
    frame = rows.pivot(index="gene", columns="time", values="probability")
    frame = frame.reindex(rows["gene"].unique())
    moving = (frame.max(axis=1) - frame.min(axis=1)).nlargest(MAX_DRAWN_GENES).index
    frame = frame[frame.index.isin(moving)]
    figure = probability_map(frame, x="Time (mean waits)", legend="Probability")
    figure.update_traces(x=frame.columns.to_numpy(float)).update_layout(meta={"least_width": 0})
    caption = (
        "The share of cells in which each gene is on. The unit of time is a gene's mean wait "
        "before it follows its rule. timecourse.tsv has all, with intervals."
    )
    title = f"With {briefly(context)}" if context else "Each gene over time"
    return Plot(title, figure, caption, wide=True, marks=gene_rows(result.network, frame.index))
