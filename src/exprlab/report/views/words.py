"""The report of a count of words."""

import numpy as np

from exprlab.motif.words import SIGNIFICANT, Words
from exprlab.report.blocks import Plot, Section, Table
from exprlab.report.figure import Bar, Scatter, new_figure
from exprlab.report.style import BLUE, GREY, RED

_MOST_ROWS, _MOST_POINTS, _MOST_BARS = 2000, 1500, 10
_MEANINGS = {
    "word": ("Word", "Its bases; N is any base."),
    "reverse_complement": ("Reverse complement", "The word on the other strand, counted with it."),
    "direction": ("Direction", "Whether it is more frequent than expected (over) or less (under)."),
    "count": ("Count", "Its occurrences on either strand."),
    "expected": ("Expected count", "What the Markov model of these sequences predicts."),
    "ratio": ("Observed / expected", "The count over the expected count."),
}


def sections(result: Words) -> list[Section]:
    caption = f"The {_MOST_ROWS:,} most surprising at most; words.tsv has all."
    shown = result.table[[*_MEANINGS, "q_value"]].head(_MOST_ROWS)
    table = Table("Words", shown, caption, meanings=_MEANINGS)
    return [Section("Unusual words", [_leaders(result), _cloud(result), table])]


def _leaders(result: Words) -> Plot:
    bars = []
    for side, shade in (("over", RED), ("under", BLUE)):
        rows = result.table[result.table["direction"] == side].head(_MOST_BARS)
        shades = np.where(rows["q_value"] < SIGNIFICANT, shade, GREY).tolist()
        bars.append(Bar(x=rows["z"], y=rows["word"], orientation="h", marker_color=shades))
    figure = new_figure(
        *bars, x="z (SD from expected)", height=480, showlegend=False, barmode="overlay"
    )
    caption = "Red words are over-represented, blue ones under, and grey ones not significantly."
    return Plot("The most surprising", figure.update_yaxes(autorange="reversed"), caption)


def _cloud(result: Words) -> Plot:
    table = result.table[result.table["expected"] > 0]
    rest = table.iloc[_MOST_POINTS :: max(len(table) // _MOST_POINTS, 1)]
    traces = []
    for rows in (rest, table.head(_MOST_POINTS)):
        sides = np.where(rows["direction"] == "over", RED, BLUE)
        shades = np.where(rows["q_value"] < SIGNIFICANT, sides, GREY).tolist()
        traces.append(
            Scatter(
                x=rows["expected"],
                y=np.log2((rows["count"] + 0.5) / (rows["expected"] + 0.5)),
                text=rows["word"],
                mode="markers",
                marker={"size": 4, "opacity": 0.6, "color": shades},
                hovertemplate="%{text}<br>%{x:.3s} expected, %{y:.2f}<extra></extra>",
            )
        )
    figure = new_figure(
        *traces, x="Expected count", y="log2 (observed / expected)", height=480, showlegend=False
    )
    caption = (
        "The most surprising words and a sample of the rest. In a whole genome even small "
        "departures are significant, so judge by the ratio too."
    )
    return Plot("Observed and expected", figure.update_xaxes(type="log", dtick=1), caption)
