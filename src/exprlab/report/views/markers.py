"""The report of a marker selection."""

from collections.abc import Container
from dataclasses import replace

import numpy as np
import pandas as pd

from exprlab._runtime.arrays import Ints
from exprlab._runtime.errors import flag
from exprlab.markers.model import describe_score
from exprlab.markers.preprocessing import to_logs
from exprlab.markers.result import TOP, TRAINING, Agreement, Markers
from exprlab.report.blocks import Block, KeyValues, Marks, Plot, RowPlot, Section, Table, Text
from exprlab.report.courses import annotated
from exprlab.report.figure import Bar, Heatmap, Scatter, new_figure
from exprlab.report.genes import groups_plot, slope_plot, subjects_of, symbols_of
from exprlab.report.rows import group_bands, row_axis, row_marks, sample_axis
from exprlab.report.style import BLUE, DIVERGING, GREY, INK, SKY
from exprlab.report.views.predictions import prediction_blocks

_PLOTTED = 25
_MAX_ROWS = 2000
"""The rest have hardly any probability, and their values would nearly double a study's report."""
_MAX_SAMPLES_DRAWN = 600
_CHANCE = (
    "These samples do not clearly prefer any genes to none. Noise alone can give genes, groups and "
    "patterns like those below, so confirm them in more samples before calling them markers."
)
_GENE_MEANINGS = {
    "probability": ("Probability", "That the gene is needed in the model, beside the others."),
    "group": ("Group of substitutes", "Genes with one number stand in for each other."),
    "group_probability": ("Probability of the group", "That at least one of its genes is in."),
    "mc_error": ("Monte Carlo error", "The standard error of the probability, from sampling."),
    "renormalized": (
        "Renormalized probability",
        "Counting only the most visited sets, each by its evidence. It favours small sets.",
    ),
}
_GROUP_MEANINGS = {
    "group": ("Group", "Choose a row to mark its genes throughout the page."),
    "probability": ("Probability", "That at least one of these genes is in the model."),
    "size": ("Size", "The number of genes."),
    "genes": ("Genes", "The most probable first."),
}
_SET_MEANINGS = _GROUP_MEANINGS | {
    "set": ("Set", "Choose a row to mark its genes throughout the page."),
    "probability": ("Probability", "That the model holds exactly these genes."),
    "genes": ("Genes", "Those that the model holds together."),
}


def sections(result: Markers) -> list[Section]:
    symbols = symbols_of(result)
    genes: list[Block] = [_probabilities(result, symbols), _heat_map(result, symbols)]
    genes.append(_gene_table(result))
    if result.beyond_chance is False:
        genes.insert(0, Text(_CHANCE, caution=True))
    found = [
        Section("Marker genes", genes),
        Section("Gene sets and substitutes", _sets(result, symbols)),
        Section("Predictions", _predictions(result)),
    ]
    if result.agreement is not None:
        blocks = _diagnostics(result, result.agreement)
        found.append(Section("Agreement between runs", blocks))
    return found


def _probabilities(result: Markers, symbols: pd.Series) -> Plot:
    runs = result.runs.set_index("gene").iloc[:_PLOTTED]
    bars = Bar(x=runs.mean(axis=1), orientation="h", name="pooled", marker_color=SKY)
    axis, height = row_axis(symbols[runs.index]), 130 + 17 * len(runs)
    figure = new_figure(bars, x="Inclusion probability", height=height, yaxis=axis)
    caption = "The probability that a gene is needed in the model, beside the others."
    if result.agreement is not None:
        x, y = runs.to_numpy().ravel(), np.repeat(np.arange(len(runs)), runs.shape[1])
        marker = {"color": INK, "size": 5, "opacity": 0.6}
        figure.add_scatter(x=x, y=y, mode="markers", marker=marker, name="each run")
        caption += " Dots are independent runs: the closer together, the more reproducible."
    caption += " Genes that carry the same information share their probability."
    return Plot("Most probable genes", figure, caption, marks=row_marks(runs.index))


def _ordered_outcome(result: Markers) -> pd.Series:
    outcome = result.outcome.sort_values(kind="stable")
    return outcome.iloc[:: -(-len(outcome) // _MAX_SAMPLES_DRAWN)]


def _heat_map(result: Markers, symbols: pd.Series) -> Plot:
    outcome = _ordered_outcome(result)
    shown = result.profiles.iloc[:_PLOTTED][outcome.index]
    cells = Heatmap(
        z=shown.to_numpy().round(2),
        x=shown.columns,
        colorscale=DIVERGING,
        zmin=-3,
        zmax=3,
        colorbar={"title": {"text": "Expression (SD)", "side": "right"}, "thickness": 12},
        hovertemplate="%{y} in %{x}: %{z}<extra></extra>",
    )
    figure = new_figure(
        cells,
        x="Training sample",
        height=130 + 17 * len(shown),
        xaxis=sample_axis(2 * len(outcome)),
        yaxis=row_axis(symbols[shown.index]),
        **(group_bands(outcome.tolist()) if result.model.classes else {}),
    )
    caption = (
        f"Training samples in order of '{result.model.column}'. Red is above a gene's mean, and "
        "blue below. These genes were chosen for the pattern, so it overstates their accuracy."
    )
    return Plot("The top genes in each sample", figure, caption, marks=row_marks(shown.index))


def _gene_table(result: Markers) -> Table:
    assert result.data is not None
    table, classes = result.table.head(_MAX_ROWS).drop(columns="prior"), result.model.classes
    effects = {"effect": ("Effect", "change in the response")}
    if len(classes) == 2:
        effects = {"effect": ("Effect", f"push towards {classes[1]}")}
    elif classes:
        effects = {f"effect_{x}": (f"Effect on {x}", f"push towards {x}") for x in classes}
    meanings = _GENE_MEANINGS | {
        name: (f"{label} (per SD)", f"The {what} per standard deviation, when the gene is in.")
        for name, (label, what) in effects.items()
    }
    names = list(_GENE_MEANINGS)
    frame = annotated(table[["gene", names[0], *effects, *names[1:], "status"]], result.data)
    plot = _gene_plot(result, table.index.to_numpy())
    caption = "The most probable first."
    if len(table) < len(result.table):
        caption = f"The {len(table):,} most probable genes; markers.tsv has all."
    return Table("Genes", frame, caption, plot, meanings=meanings)


def _gene_plot(result: Markers, rows: Ints) -> RowPlot:
    assert result.data is not None
    data, model, values = result.data, result.model, result.data.matrix
    if model.preprocessing.scale != "log2":
        values = to_logs(values, model.preprocessing.scale, model.preprocessing.offset)
    outcome, subjects = result.outcome.rename(model.column), subjects_of(data, result.provenance)
    trained = data.values.columns.isin(outcome.index)
    outcome = outcome[data.values.columns[trained]]
    if not trained.all():
        values, subjects = values[:, trained], None if subjects is None else subjects[trained]
    note = "Only training samples are shown"
    note += (
        ", before the model centres and scales each." if model.preprocessing.scale_samples else "."
    )
    if not model.classes:
        return slope_plot(values, rows, outcome, note=note)
    return groups_plot(values, rows, outcome, model.classes, subjects=subjects, note=note)


def _sets(result: Markers, symbols: pd.Series) -> list[Block]:
    groups = (
        "Correlated genes that take turns in the model. The probability is that at least one of "
        "them is in, and can be high even where each gene's is low."
    )
    sets = "Where many sets fit about equally well, even the best has a small probability."
    numbered = result.sets.assign(set=np.arange(len(result.sets)) + 1)[["set", *result.sets]]
    tables = [
        Table(
            "Groups of substitutes",
            result.groups.drop(columns="lead"),
            groups,
            meanings=_GROUP_MEANINGS,
        ),
        Table("Most probable gene sets", numbered, sets, meanings=_SET_MEANINGS),
    ]
    return [_with_members(table, symbols) for table in tables if len(table.frame)]


def _with_members(table: Table, symbols: pd.Series) -> Table:
    members = [_listed(text, symbols.index) for text in table.frame["genes"]]
    frame = table.frame.assign(genes=[", ".join(symbols[genes]) for genes in members])
    return replace(table, frame=frame, members=members)


def _listed(text: str, known: Container[str]) -> list[str]:
    """Split a list of genes, whose own names may hold commas."""
    genes, parts = [], []
    for part in text.split(", "):
        parts.append(part)
        if (name := ", ".join(parts)) in known:
            genes.append(name)
            parts = []
    return genes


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
        Scatter(x=run["draw"], y=run[column].round(2), name=f"run {number}", mode="lines")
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
        Scatter(
            x=ends, y=ends, mode="lines", hoverinfo="skip", line={"color": GREY, "dash": "dot"}
        ),
        Scatter(
            x=first,
            y=second,
            text=list(symbols_of(result)[runs.index]),
            mode="markers",
            marker_color=BLUE,
        ),
        x=f"Probability in runs 1 to {half}",
        y=f"Probability in runs {half + 1} to {runs.shape[1]}",
        showlegend=False,
    )
    caption, marks = "Genes should lie on the line.", Marks(runs.index, second, first)
    return Plot("One half of the runs against the other", figure, caption, marks=marks)
