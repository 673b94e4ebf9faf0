"""The report of an attractor search."""

import numpy as np

from exprlab._runtime.arrays import Floats
from exprlab.network.dynamics.result import Attractors, describe_size
from exprlab.report.blocks import Block, Plot, Section, Table, Text
from exprlab.report.figure import Bar, new_figure
from exprlab.report.networks import model_section, state_figure
from exprlab.report.rows import row_marks
from exprlab.report.style import BLUE

_MAX_ATTRACTORS = 20
_MAX_STATES = 40
_MAX_GENES = 150
_MAX_STEPS = 200
_MAX_TABLE_ROWS = 10_000
_MEANINGS = {
    "attractor": ("Attractor", "Its number in the figures and files."),
    "kind": ("Kind", "Whether the network rests there, or keeps changing."),
    "size": ("States", "The number of states in it."),
    "basin": ("Basin (states)", "The states that lead to it, its own included."),
    "basin_share": ("Basin (share)", "The probability of ending there from a random start."),
    "share_lower": ("Share, from", "The lower end of its 95% interval."),
    "share_upper": ("Share, to", "The upper end of its 95% interval."),
}


def sections(result: Attractors) -> list[Section]:
    blocks: list[Block] = []
    if not result.complete:
        blocks.append(Text("The search met a limit, so this list is partial.", caution=True))
    if len(result.states):
        blocks.append(_attractor_plot(result))
    if len(result.table) > 1 and result.has_shares:
        blocks.append(_basin_plot(result))
    if result.trajectory is not None:
        path = result.trajectory.iloc[:_MAX_STEPS, 1 : _MAX_GENES + 1]
        figure = state_figure(
            list(path.columns), path.to_numpy(float).T, x="Step", tops=result.network.levels
        )
        caption = "Blue is on. Read from left to right; trajectory.tsv has every step and gene."
        marks = row_marks(path.columns)
        blocks.append(Plot("From the start state", figure, caption, len(path) > 12, marks))
    blocks.append(_table(result))
    subject = {"steady": "Steady states", "traps": "Minimal trap spaces"}.get(result.only or "")
    return [Section(subject or "Attractors", blocks), model_section(result.network)]


def _columns(result: Attractors, number: int, size: int) -> Floats:
    """Return genes × states; for an asynchronous attractor, one column of mean activity."""
    if number in result.activity.index:
        return np.array(result.activity.loc[number])[:, None]
    listed = result.states_of(number)
    if result.only == "traps":  # A free gene is drawn halfway.
        halves = [result.network.levels.get(gene, 1) / 2 for gene in listed.columns]
        return np.array(
            [
                [float(x) if x.isdecimal() else half]
                for x, half in zip(listed.iloc[0], halves, strict=True)
            ]
        )
    states: Floats = listed.to_numpy(float).T
    if result.update == "async" and size > 1:
        return np.array(states.mean(axis=1, keepdims=True))
    return states[:, :_MAX_STATES]


def _attractor_plot(result: Attractors) -> Plot:
    rows = result.leading(_MAX_ATTRACTORS).query("listed_states > 0").to_dict("records")
    genes = list(result.network.components)[:_MAX_GENES]
    pieces, ticks, left = [np.zeros((len(genes), 0))], {}, 0
    for row in rows:
        if left > 4 * _MAX_STATES:
            break
        columns = _columns(result, row["attractor"], row["size"])[:_MAX_GENES]
        share = "" if np.isnan(row["basin_share"]) else f"\n{_percent(row['basin_share'])}"
        ticks[left + (columns.shape[1] - 1) / 2] = f"{row['attractor']}{share}"
        pieces += [columns, np.full((len(genes), 1), np.nan)]
        left += columns.shape[1] + 1
    known = result.has_shares
    title = "Attractor, and its share of all states" if known else "Attractor"
    caption = "Blue is on, and grey is off. " + (
        "Each block is an attractor, and each column one of its states; a cycle runs from left to "
        "right."
        if result.update == "sync" and not result.only
        else "Each column is one of them. A paler blue is a gene that varies within it."
    )
    cut = (
        result.update == "sync"
        and not result.only
        and any(row["size"] > _MAX_STATES for row in rows)
    )
    if cut or len(ticks) < len(result.table) or len(genes) < len(result.network.components):
        caption += (
            f" Shown are {len(ticks)} of {len(result.table):,} attractors, with up to "
            f"{_MAX_STATES} states and {len(genes)} genes; states.tsv has the rest."
        )
    figure = state_figure(
        genes, np.hstack(pieces), x=title, ticks=ticks, tops=result.network.levels
    )
    figure.update_xaxes(tickangle=0).update_layout(meta={"least_width": 140 + 36 * len(ticks)})
    return Plot("Where the network ends up", figure, caption, wide=True, marks=row_marks(genes))


def _percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.001 else f"{share:.{int(share < 0.0995)}%}"


def _basin_plot(result: Attractors) -> Plot:
    rows = result.leading(_MAX_ATTRACTORS)
    bars = Bar(x=rows["attractor"].astype(str), y=rows["basin_share"], marker_color=BLUE)
    figure = new_figure(bars, x="Attractor", y="Share of all states", height=280)
    figure.update_layout(xaxis_type="category", yaxis_tickformat="~%")
    return Plot("Basins", figure, "The share of random starts that end in each attractor.")


def _table(result: Attractors) -> Table:
    rows = result.leading(_MAX_TABLE_ROWS).drop(columns="listed_states")
    update = "traps" if result.only else result.update
    rows.insert(1, "kind", [describe_size(size, update) for size in rows["size"]])
    rows = rows.astype({"size": float, "basin": float})
    rows = rows.dropna(axis="columns")
    more = f"attractors.tsv has all {len(result.table):,}." * (len(rows) < len(result.table))
    return Table("Attractors", rows, more, meanings=_MEANINGS)
