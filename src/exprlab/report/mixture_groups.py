"""The report's sections on groups of mixed samples."""

import numpy as np
import pandas as pd

from exprlab.mixture.composition import EXPLAINED, NOT_EXPLAINED, UNCLEAR
from exprlab.mixture.fraction_tests import FDR
from exprlab.mixture.result import Unmixing
from exprlab.report.blocks import Marks, Plot, RowPlot, Section, Table
from exprlab.report.columns import MEANINGS
from exprlab.report.figure import Bar, Figure, Scatter, new_figure
from exprlab.report.fractions import groups_of, type_panels
from exprlab.report.genes import groups_plot, slope_plot, subjects_of
from exprlab.report.rows import row_axis
from exprlab.report.style import BLUE, GREY, RED, point_labels

_MAX_DIFFERENCES = 20_000
_MAX_TYPES = 12
_MAX_POINTS = 5000
_COMPARISON = {"comparison": ("Comparison", "The groups that are compared, or the quantity.")}
_FRACTION_MEANINGS = _COMPARISON | {
    "type": ("Cell type", "The type whose fraction is tested."),
    "mean_fraction": ("Mean fraction", "Over the tested samples."),
    "difference": (
        "Difference in fraction",
        "0.01 is a percentage point; allowing for covariates.",
    ),
    "t": ("t statistic", "The difference over its standard error, on the arcsine-root scale."),
}
_WITHIN_MEANINGS = {
    "type": ("Cell type", "The type within which the gene is tested."),
    "group": ("Group", "The group that is compared with the baseline."),
    "log2_fold_change": ("Fold change (log2)", "In that type; NA unless both levels are positive."),
    "q_value": MEANINGS["q_value"],
    "p_value": MEANINGS["p_value"],
    "baseline_level": ("Baseline level (linear)", "The gene in that pure type, in the baseline."),
    "difference": ("Difference (linear)", "The group's level in that type, less the baseline's."),
    "t": ("t statistic", "The difference over its standard error."),
}


def group_sections(result: Unmixing) -> list[Section]:
    made = (
        (_fraction_tests, result.fraction_tests),
        (_composition, result.composition),
        (_within_types, result.differences),
    )
    return [section(result) for section, table in made if len(table)]


def _fraction_tests(result: Unmixing) -> Section:
    tests = result.fraction_tests
    best = tests.sort_values("p_value", kind="stable").drop_duplicates("type").head(_MAX_TYPES)
    which = "least q" if tests["comparison"].nunique() > 1 else "q"
    notes = {
        str(name): "not tested" if np.isnan(q) else f"{which} = {q:.2g}"
        for name, q in tests.groupby("type")["q_value"].min()[best["type"]].items()
    }
    caption = "Each point is a sample"
    caption += ", and bars are the means ± their standard errors." if groups_of(result) else "."
    caption += " The types with the smallest p-values come first, each on its own scale."
    if len(best) < tests["type"].nunique():
        caption += f" The table has all {tests['type'].nunique()}."
    plot = Plot("Fractions by group", type_panels(result, notes), caption, wide=True)
    caption = (
        "The difference allows for the covariates. Fractions sum to one, so when one type rises "
        "the others fall."
    )
    if len(result.absolute):
        caption += " Types are shares of the explained part, and other is a share of the whole."
    table = Table("Tests of fractions", tests, caption, meanings=_FRACTION_MEANINGS)
    return Section("Fractions between groups", [plot, table])


def _gene_plot(result: Unmixing, genes: pd.Series) -> RowPlot | None:
    """Plot the mixtures' values of each of these genes."""
    if (data := result.tested) is None:
        return None
    names = data.values.index
    rows = pd.Series(np.arange(len(names)), names)[~names.duplicated()].reindex(genes)
    if rows.isna().any():
        return None
    note = "They are the mixtures as measured, whatever their composition."
    if genes.isin(names[names.duplicated()]).any():
        note += " Of rows that share a name, the first is drawn."
    places, order = rows.to_numpy(np.int64), groups_of(result)
    if not order:
        return slope_plot(data.matrix, places, result.labels, note=note)
    subjects = subjects_of(data, result.provenance)
    return groups_plot(data.matrix, places, result.labels, order, subjects=subjects, note=note)


def _composition(result: Unmixing) -> Section:
    shown = result.composition.head(_MAX_DIFFERENCES)
    genes = shown.assign(
        x=shown["log2_fold_change"],
        y=shown["log2_fold_change"] * shown["composition_share"],
        label=shown.get("symbol", shown["gene"]),
    ).dropna(subset="y")
    drawn = genes.head(_MAX_POINTS)
    points = [
        Scatter(
            x=part["x"].to_numpy(np.float32),
            y=part["y"].to_numpy(np.float32),
            text=list(part["label"]),
            name=verdict,
            mode="markers",
            marker={"color": shade, "size": 5, "opacity": 0.7},
            hovertemplate="%{text}<br>%{x:.2f}, %{y:.2f}<extra></extra>",
            showlegend=True,
        )
        for verdict, shade in ((UNCLEAR, GREY), (EXPLAINED, BLUE), (NOT_EXPLAINED, RED))
        for part in [drawn[drawn["composition"] == verdict]]
    ]
    low, high = min(shown["log2_fold_change"].min(), 0), max(shown["log2_fold_change"].max(), 0)
    diagonal = {"type": "line", "x0": low, "y0": low, "x1": high, "y1": high, "layer": "below"}
    figure = new_figure(
        *points,
        x="Fold change (log2)",
        y="Part due to composition (log2)",
        height=420,
        shapes=[diagonal | {"line": {"color": GREY, "width": 1, "dash": "dot"}}],
        annotations=point_labels(drawn, drawn, "x", "y") if len(drawn) else [],
    )
    caption = (
        "Each point is a gene that differs. On the dotted diagonal, the mix of types accounts for "
        "all of its change; on the horizontal axis, for none."
    )
    if len(drawn) < len(genes):
        caption += f" The {len(drawn):,} with the smallest p-values are drawn."
    marks = Marks(genes["gene"], genes["y"], genes["x"])
    plot = Plot("Changes that composition predicts", figure, caption, wide=True, marks=marks)
    caption = "The genes that differ between the groups, the smallest p-values first."
    if len(shown) < len(result.composition):
        caption += f" composition.tsv has all {len(result.composition):,}."
    first = ["gene", "log2_fold_change", "composition", "composition_share", "q_value"]
    frame = shown[[*first, "p_value", "comparison"]]
    row_plot = _gene_plot(result, shown["gene"])
    table = Table("Verdict on each gene", frame, caption, row_plot, meanings=_COMPARISON)
    return Section("Composition or regulation", [plot, table])


def _within_types(result: Unmixing) -> Section:
    options, tests = result.provenance.parameters, result.differences
    plot = Plot(
        "Genes that differ",
        _difference_counts(tests, list(result.shares.columns)),
        f"Genes higher and lower than in {options['baseline']}, at a 5% false discovery rate. A "
        "rare type has less power, and a change in one type can show in another.",
        wide=True,
    )
    shown = tests.dropna(subset="p_value").head(_MAX_DIFFERENCES)[["gene", *_WITHIN_MEANINGS]]
    caption = f"The {len(shown):,} smallest p-values of {len(tests):,}; differences.tsv has all."
    row_plot = _gene_plot(result, shown["gene"])
    table = Table("Tests within types", shown, caption, row_plot, meanings=_WITHIN_MEANINGS)
    return Section("Differences within types", [plot, table])


def _difference_counts(tests: pd.DataFrame, types: list[str]) -> Figure:
    called, groups = tests[tests["q_value"] < FDR], sorted(tests["group"].unique())
    pairs = [(name, group) for group in groups for name in types]
    labels = [name if len(groups) == 1 else f"{name}, {group}" for name, group in pairs]
    bars, look = [], {"orientation": "h", "textposition": "outside", "cliponaxis": False}
    for direction, sign, shade in (("Higher", 1, RED), ("Lower", -1, BLUE)):
        counts = called[sign * called["difference"] > 0].value_counts(["type", "group"])
        heights = [int(counts.get(pair, 0)) for pair in pairs]
        texts = list(map(str, heights))
        bars.append(Bar(look, x=heights, text=texts, name=direction, marker_color=shade))
    height = max(120 + 30 * len(labels), 220)
    return new_figure(*bars, x="Genes", height=height, yaxis=row_axis(labels), bargap=0.25)
