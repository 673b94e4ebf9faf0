"""The report of a comparison of rhythms."""

import numpy as np
import pandas as pd

from exprlab._prepare.courses import times_of
from exprlab.report.blocks import Block, KeyValues, Marks, Plot, Section, Table, sections_of
from exprlab.report.courses import annotated, p_value_bars, peak_rose, time_title
from exprlab.report.figure import Bar, Scatter, merge, new_figure
from exprlab.report.genes import course_plot, subjects_of
from exprlab.report.heat_maps import Panel, in_deviations, room_for_genes, side_by_side
from exprlab.report.quality import quality_section
from exprlab.report.style import BLUE, GREEN, GREY, ORANGE, RED, colour
from exprlab.rhythm.changes import RhythmChanges, count_classes

_COLOURS = {"loss": RED, "gain": GREEN, "altered": ORANGE, "same": BLUE}
_MAX_POINTS = 600
_CURVE_POINTS_PER_CYCLE = 12
_MAX_CURVE_POINTS = 200
_MEANINGS = {
    "condition": ("Condition", "The one that this row compares with the baseline."),
    "change": (
        "Change",
        "gain, loss or altered if q < 0.05; otherwise same, arrhythmic or undecided.",
    ),
    "p_value": ("p-value", "For any difference in amplitude or peak time."),
    "mean_difference_q": ("Δ mean, q-value", "The false discovery rate for a change of mean."),
    "amplitude_difference": ("Δ amplitude (log2)", "The condition's less the baseline's."),
    "peak_time_difference": ("Δ peak time ({time})", "Positive if later, within half a period."),
    "mean_difference": ("Δ mean (log2)", "Over the cycle. This alone is no change of rhythm."),
    "rhythmic_in": ("Rhythmic in", "The conditions in which these genes show a rhythm."),
    "shared_by": ("Shared by", "Where it is shown to be the same; a semicolon parts two groups."),
    "genes": ("Genes", "How many genes have this pattern."),
}


def sections(result: RhythmChanges) -> list[Section]:
    parts = result.by_comparison()
    blocks: list[Block] = [_classes(result), _p_values(result)]
    if result.table["change"].isin(_COLOURS).any():
        blocks.append(_heat_map(result))
    if any(len(each.rhythmic) for each in result.rhythms.values()):
        blocks.append(_peak_times(result))
    for other, part in parts.items():
        blocks += [_against_baseline(result, other, part, "amplitude")]
        blocks += [_against_baseline(result, other, part, "peak_time")]
    blocks += [_genes(result), *([_sharing(result)] if len(parts) > 1 else []), _alone(result)]
    parameters = result.provenance.parameters
    return [
        Section("Rhythms compared between conditions", blocks),
        *(sections_of(result.gene_sets) if result.gene_sets else []),
        quality_section(result.data, group=parameters["compare"]),
    ]


def _heat_map(result: RhythmChanges) -> Plot:
    times, names = times_of(result.data), result.conditions
    classed = result.table[result.table["change"].isin(_COLOURS)]
    classed = classed[~classed.index.duplicated()]
    room = room_for_genes(len(set(zip(result.labels, times, strict=True))))
    shown = classed.groupby("change").head(room // classed["change"].nunique())
    peaks = result.overall.loc[shown.index, [f"{name}:peak_time" for name in names]].to_numpy()
    # A gene that gains a rhythm has no peak to speak of in the baseline.
    compared = shown["condition"].map(names.index) if len(names) > 2 else 1
    peak = peaks[np.arange(len(shown)), np.where(shown["change"] == "gain", compared, 0)]
    shown = shown.iloc[np.lexsort((peak, shown["change"].map(list(_COLOURS).index)))]
    values, axis = result.adjusted[shown.index], time_title(result.data)
    panels = in_deviations(
        [
            Panel.over_time(name, values[:, result.labels == k], times[result.labels == k], axis)
            for k, name in enumerate(names)
        ]
    )
    symbols, kinds = result.data.gene_index.symbols[shown.index].tolist(), shown["change"].tolist()
    figure = side_by_side(
        panels, symbols, y="Genes, by class and peak time", unit="SD", kinds=kinds
    )
    caption = (
        f"{'The clearest genes of' if len(shown) < len(classed) else 'The genes of'} each class, "
        "in the same order in every condition. Each is centred within a condition but has one "
        "scale throughout, so a weaker rhythm is paler."
    )
    caption += " A gene's class is that of its clearest comparison." * (len(names) > 2)
    marks = Marks(shown["gene"], np.arange(len(shown)))
    return Plot("Rhythms side by side", figure, caption, wide=True, marks=marks)


def _peak_times(result: RhythmChanges) -> Plot:
    period = result.period.low
    phases = {
        f"{name} ({len(each.rhythmic):,})": each.rhythmic["peak_time"].dropna().to_numpy() / period
        for name, each in result.rhythms.items()
    }
    caption = (
        "When the genes that are rhythmic in each condition alone are highest, clockwise from time "
        "zero. A wedge's length is the number of genes, and their total is in brackets. Fewer "
        "calls alone do not show a loss of rhythm."
    )
    figure = peak_rose(phases, period, result.data)
    return Plot("Peak times by condition", figure, caption, wide=True)


def _classes(result: RhythmChanges) -> Plot:
    parts, bars = result.by_comparison(), []
    for label, (name, part) in enumerate(parts.items(), start=1):
        counts = count_classes(part)
        numbers, fills = list(counts.values()), [_COLOURS.get(kind, GREY) for kind in counts]
        bar = Bar(
            x=list(counts), y=numbers, text=[*map(str, numbers)], textposition="outside", name=name
        )
        bars.append(
            merge(bar, cliponaxis=False, marker_color=colour(label) if len(parts) > 1 else fills)
        )
    caption = (
        f"Gain and loss are relative to '{result.conditions[0]}'. 'Same' rules out a twofold "
        f"change of amplitude and a shift of {result.period.low / 9:.2g}; 'undecided' means that "
        "the data cannot tell. A change of mean alone does not count."
    )
    return Plot("Classes", new_figure(*bars, y="Genes"), caption)


def _sharing(result: RhythmChanges) -> Table:
    rhythmic = result.overall.dropna(subset="rhythmic_in").fillna({"shared_by": ""})
    members = rhythmic.groupby(["rhythmic_in", "shared_by"])["gene"].agg(list)
    members = members.iloc[np.argsort(-members.map(len).to_numpy(), kind="stable")]
    counts = members.map(len).rename("genes").reset_index()
    title, caption = "Which conditions share a rhythm", "Choose a row to mark its genes."
    return Table(title, counts, caption, members=members.tolist(), meanings=_MEANINGS)


def _alone(result: RhythmChanges) -> KeyValues:
    lines = {
        name: f"{each.own_findings()[0]} See {result.stems[name]}.tsv."
        for name, each in result.rhythms.items()
    }
    lines |= {name: f"Not tested. {why}" for name, why in result.refused.items()}
    return KeyValues({f"{name}, tested alone": lines[name] for name in result.conditions})


def _p_values(result: RhythmChanges) -> Plot:
    figure = new_figure(p_value_bars(result.table["p_value"], BLUE), x="p-value", y="Genes")
    caption = (
        "Unchanged genes spread evenly, and changes pile up on the left. A slope that rises to the "
        "right suggests a batch or subject that the model lacks."
    )
    return Plot("P-values for a difference", figure, caption)


def _against_baseline(
    result: RhythmChanges, other: str, part: pd.DataFrame, figure_name: str
) -> Plot:
    baseline, peaks = result.conditions[0], figure_name == "peak_time"
    symbols = result.data.gene_index.symbols
    classes = part["change"][part["change"].isin(("same", "altered") if peaks else _COLOURS)]
    genes = result.overall.loc[classes.index]
    x, y = (genes[f"{name}:{figure_name}"] for name in (baseline, other))
    top, traces = result.period.low if peaks else max([0.0, *x, *y]), []
    for change, rows in classes.groupby(classes).groups.items():
        drawn = rows[:: len(rows) // _MAX_POINTS + 1]
        points = Scatter(
            x=x[drawn],
            y=y[drawn],
            text=symbols[drawn],
            name=change,
            mode="markers",
            marker={"color": _COLOURS[str(change)], "size": 5, "opacity": 0.7},
            hovertemplate="%{text}<br>%{x:.2f}, %{y:.2f}<extra></extra>",
        )
        traces.append(points)
    equal = Scatter(x=[0, top], y=[0, top], mode="lines", line_color=GREY, showlegend=False)
    label = time_title(result.data, "Peak time") if peaks else "Amplitude (log2)"
    figure = new_figure(equal, *traces, x=f"{label}: {baseline}", y=f"{label}: {other}")
    caption = (
        "Genes above the line peak later. Time wraps round, so the corners are close to the line."
        if peaks
        else "Rhythmic genes, thinned if many. Those below the line are weaker than at baseline."
    )
    title = f"{'Peak times' if peaks else 'Amplitudes'}: {other}"
    figure.update_layout(showlegend=True, height=380)
    return Plot(title, figure, caption, marks=Marks(genes["gene"], y, x))


def _genes(result: RhythmChanges) -> Table:
    times, period, table = times_of(result.data), result.period.low, result.table
    n_points = min(round(_CURVE_POINTS_PER_CYCLE * np.ptp(times) / period), _MAX_CURVE_POINTS)
    grid, curves = np.linspace(times.min(), times.max(), n_points + 2), []
    for name in result.conditions:
        mean, amplitude, peak = (
            result.overall[[f"{name}:{column}"]].sort_index().to_numpy()
            for column in ("mean", "amplitude", "peak_time")
        )
        curves.append((grid, mean + amplitude * np.cos(2 * np.pi * (grid - peak) / period)))
    plot = course_plot(
        result.data,
        table.index.to_numpy(),
        curves,
        values=result.adjusted,
        labels=result.labels,
        conditions=result.conditions,
        subjects=subjects_of(result.data, result.provenance),
        note="Any effects of subjects and covariates are subtracted.",
    )
    figures = [
        f"{name}_difference{end}"
        for name in ("amplitude", "peak_time", "mean")
        for end in ("", "_lower", "_upper")
    ]
    first = ["gene", "condition", "change", "q_value", "p_value", *figures, "mean_difference_q"]
    own = [name for name in table if str(name).endswith((":amplitude", ":peak_time"))]
    shown = table.filter([*first, *own * (len(result.conditions) == 2), "status"])
    caption = (
        f"The clearest change first. Differences are from '{result.conditions[0]}'. A peak time "
        "has an interval only if both conditions show a wave."
    )
    return Table("Every gene", annotated(shown, result.data), caption, plot, meanings=_MEANINGS)
