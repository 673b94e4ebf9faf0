"""The report of a marker selection."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from exprlab._runtime.errors import flag
from exprlab.markers.model import describe_score
from exprlab.markers.result import TOP, TRAINING, Agreement, Markers
from exprlab.report.blocks import Block, KeyValues, Plot, RowPlot, RowValues, Section, Table, Text
from exprlab.report.style import BLUE, DIVERGING, GREY, INK, SKY, colour, new_figure
from exprlab.report.views.predictions import prediction_blocks

_PLOTTED = 25
_MAX_SAMPLES_DRAWN = 600
_CHANCE = (
    "These samples do not clearly prefer any genes to none. Noise alone can give genes, groups and "
    "patterns like those below, so confirm them in more samples before calling them markers."
)


def sections(result: Markers) -> list[Section]:
    genes: list[Block] = [_probabilities(result), _heat_map(result), _gene_table(result)]
    if result.beyond_chance is False:
        genes.insert(0, Text(_CHANCE, caution=True))
    found = [
        Section("Marker genes", genes),
        Section("Gene sets and substitutes", _sets(result)),
        Section("Predictions", _predictions(result)),
    ]
    if result.agreement is not None:
        blocks = _diagnostics(result, result.agreement)
        found.append(Section("Agreement between runs", blocks))
    return found


def _probabilities(result: Markers) -> Plot:
    runs = result.runs.set_index("gene").iloc[:_PLOTTED]
    bars = go.Bar(x=runs.index, y=runs.mean(axis=1), name="pooled", marker_color=SKY)
    figure = new_figure(bars, y="Inclusion probability", height=380)
    caption = "The probability that a gene is needed in the model, beside the others."
    if result.agreement is not None:
        x, y = np.repeat(runs.index, runs.shape[1]), runs.to_numpy().ravel()
        marker = {"color": INK, "size": 5, "opacity": 0.6}
        figure.add_scatter(x=x, y=y, mode="markers", marker=marker, name="each run")
        caption += " Dots are independent runs: the closer together, the more reproducible."
    caption += " Genes that carry the same information share their probability."
    return Plot("Most probable genes", figure, caption, wide=True)


def _ordered_outcome(result: Markers) -> pd.Series:
    outcome = result.outcome.sort_values(kind="stable")
    return outcome.iloc[:: -(-len(outcome) // _MAX_SAMPLES_DRAWN)]


def _heat_map(result: Markers) -> Plot:
    outcome = _ordered_outcome(result)
    shown = result.profiles.iloc[:_PLOTTED][outcome.index]
    cells = go.Heatmap(
        z=shown.to_numpy().round(2),
        x=shown.columns,
        y=shown.index,
        colorscale=DIVERGING,
        zmin=-3,
        zmax=3,
        colorbar={"title": "SD", "thickness": 12},
        hovertemplate="%{y} in %{x}: %{z}<extra></extra>",
    )
    figure = new_figure(cells, height=130 + 17 * len(shown), yaxis_autorange="reversed")
    figure.update_xaxes(showticklabels=len(outcome) <= 80).update_yaxes(dtick=1)
    for name in result.model.classes:
        places = np.flatnonzero(outcome == name)
        if len(places):
            above = {"y": 1, "yref": "paper", "yanchor": "bottom", "showarrow": False}
            figure.add_annotation(x=places.mean(), text=name, **above)
        if len(places) and places[0]:
            figure.add_vline(x=places[0] - 0.5, line={"color": INK, "width": 2})
    caption = (
        f"Training samples in order of '{result.model.column}'. Red is above a gene's mean, and "
        "blue below. These genes were chosen for the pattern, so it overstates their accuracy."
    )
    return Plot("The top genes in each sample", figure, caption, wide=True)


def _gene_table(result: Markers) -> Table:
    assert result.data is not None
    table = result.table.iloc[: len(result.profiles)].drop(columns=["status", "prior"])
    annotation = result.data.genes.iloc[table.index, :3].set_axis(table.index)
    annotation = annotation.drop(columns=annotation.columns.intersection(table.columns))
    if "symbol" in table:  # It belongs beside the identifier.
        annotation.insert(0, "symbol", table.pop("symbol"))
    frame = pd.concat([table[["gene"]], annotation, table.drop(columns="gene")], axis=1)
    outcome, classes = _ordered_outcome(result), result.model.classes
    values = result.profiles.loc[table["gene"], outcome.index].to_numpy().round(2)
    points = go.Scatter(x=outcome, y=values[0], text=outcome.index, mode="markers")
    figure = new_figure(points, x=result.model.column, y="Standardized log value")
    figure.update_traces(marker_color=BLUE, hovertemplate="%{text}: %{y}<extra></extra>")
    meaning = "the change in the response"
    if classes:
        place = outcome.map(classes.index).to_numpy(dtype=int)
        jitter = 0.4 * (np.arange(len(place)) * 0.618 % 1 - 0.5)
        figure.update_traces(x=place + jitter, marker_color=list(map(colour, place)))
        figure.update_xaxes(tickvals=list(range(len(classes))), ticktext=classes, zeroline=False)
        meaning = f"the push towards {classes[1] if len(classes) == 2 else 'each class'}"
    caption = (
        f"The {len(table):,} most probable genes; markers.tsv has all. mc_error is the sampling "
        f"error of the probability. effect is {meaning} per standard deviation, when the gene is "
        "in. renormalized counts only the most visited sets, each by its evidence."
    )
    row_plot = RowPlot(figure, [RowValues(0, "y", values)], "Each dot is a training sample.")
    return Table("Genes", frame, caption, row_plot)


def _sets(result: Markers) -> list[Block]:
    groups = (
        "Correlated genes that take turns in the model. The probability is that at least one of "
        "them is in, and can be high even where each gene's is low."
    )
    sets = "Where many sets fit about equally well, even the best has a small probability."
    blocks: list[Block] = [Table("Most probable gene sets", result.sets, sets)]
    if len(result.groups):
        blocks.insert(0, Table("Groups of substitutes", result.groups.drop(columns="lead"), groups))
    return blocks


def _predictions(result: Markers) -> list[Block]:
    blocks: list[Block] = []
    if scores := result.scores():
        blocks.append(
            KeyValues({role.capitalize(): describe_score(s) for role, s in scores.items()})
        )
    if (result.predictions["role"] == TRAINING).any():
        text = (
            "The model was fitted to the samples marked 'training', so their predictions flatter "
            f"it. To measure its accuracy, use {flag('folds')} or {flag('test')}."
        )
        blocks.append(Text(text, caution=True))
    return blocks + prediction_blocks(result.predictions, result.model.classes)


def _diagnostics(result: Markers, agreement: Agreement) -> list[Block]:
    verdict = "The runs agree" if agreement.agreed else "Sampling ended before the runs agreed"
    lines = {
        "Verdict": f"{verdict} (tolerance {result.provenance.parameters['tolerance']:g})",
        "Proposals": f"{agreement.proposals:,} of at most {agreement.budget:,}",
        "Largest Monte Carlo error": f"{agreement.largest_error:.4f}",
        "Largest gap between single runs": f"{agreement.largest_gap:.3f}",
        "Correlation between single runs": f"{agreement.correlation:.4f}",
        "Top genes that two runs share": (
            f"{agreement.top_shared:.1f} of {min(TOP, len(result.runs))}"
        ),
        "Split R-hat (1 is ideal)": (
            f"{agreement.rhat_size:.3f} for set size, "
            f"{agreement.rhat_log_likelihood:.3f} for log likelihood"
        ),
        "Exchange rates, cold to hot": (
            ", ".join(f"{rate:.0%}" for rate in agreement.exchange_rates) or "no heated chains"
        ),
    }
    fit = "A line per run, after burn-in. Lines that drift or keep apart mean poor mixing."
    return [
        KeyValues(lines),
        _history(result, "log_likelihood", "Log likelihood", fit),
        _history(result, "size", "Genes in the set", "The same runs. Sizes should change often."),
        _run_against_rest(result),
    ]


def _history(result: Markers, column: str, label: str, caption: str) -> Plot:
    lines = [
        go.Scatter(x=run["draw"], y=run[column].round(2), name=f"run {number}", mode="lines")
        for number, run in result.history.groupby("run")
    ]
    figure = new_figure(*lines, x="Draw", y=label, showlegend=False)
    figure.update_traces(line_width=1, opacity=0.6)
    return Plot(f"History: {label.lower()}", figure, caption)


def _run_against_rest(result: Markers) -> Plot:
    runs = result.runs.set_index("gene").iloc[: len(result.profiles)]
    half = runs.shape[1] // 2
    first, second = runs.iloc[:, :half].mean(axis=1), runs.iloc[:, half:].mean(axis=1)
    ends = [0, max(first.max(), second.max())]
    figure = new_figure(
        go.Scatter(x=ends, y=ends, mode="lines", line={"color": GREY, "dash": "dot"}),
        go.Scatter(x=first, y=second, text=runs.index, mode="markers", marker_color=BLUE),
        x=f"Probability in runs 1 to {half}",
        y=f"Probability in runs {half + 1} to {runs.shape[1]}",
        showlegend=False,
    )
    return Plot("One half of the runs against the other", figure, "Genes should lie on the line.")
