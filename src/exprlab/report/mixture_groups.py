"""The report's sections on groups of mixed samples."""

import pandas as pd
import plotly.graph_objects as go

from exprlab.mixture.composition import EXPLAINED, NOT_EXPLAINED, UNCLEAR
from exprlab.mixture.result import Unmixing
from exprlab.report.blocks import Plot, Section, Table
from exprlab.report.pure_profiles import annotated
from exprlab.report.style import BLUE, GREY, RED, colour, new_figure

_MAX_DIFFERENCES = 5000
_MAX_TYPES = 12


def group_sections(result: Unmixing) -> list[Section]:
    made = (
        (_fraction_tests, result.fraction_tests),
        (_composition, result.composition),
        (_within_types, result.differences),
    )
    return [section(result) for section, table in made if len(table)]


def _fraction_tests(result: Unmixing) -> Section:
    tests = result.fraction_tests
    types = list(tests.sort_values("p_value", kind="stable")["type"].unique()[:_MAX_TYPES])
    caption = "Each point is a sample. The types with the smallest p-values come first."
    plot = Plot("Fractions by group", _fractions_by_group(result, types), caption, wide=True)
    caption = (
        "The difference allows for the covariates. Fractions sum to one, so when one type rises "
        "the others fall."
    )
    if len(result.absolute):
        caption += " Types are shares of the explained part, and other is a share of the whole."
    return Section("Fractions between groups", [plot, Table("Tests", tests, caption)])


def _fractions_by_group(result: Unmixing, types: list[str]) -> go.Figure:
    labels = result.labels
    if pd.api.types.is_numeric_dtype(labels):
        labels = (labels > labels.median()).map({False: "lower half", True: "upper half"})
    boxes = []
    for k, (name, part) in enumerate(result.compared[types].groupby(labels)):
        shares = part.melt(ignore_index=False)
        boxes.append(
            go.Box(
                x=list(shares["variable"]),
                y=shares["value"].to_numpy(),
                text=list(shares.index),
                name=str(name),
                marker={"color": colour(k), "size": 4},
                line_width=1,
                boxpoints="all",
                pointpos=0,
            )
        )
    return new_figure(*boxes, y="Fraction", height=380, boxmode="group")


def _composition(result: Unmixing) -> Section:
    shown = result.composition.head(_MAX_DIFFERENCES)
    points = [
        go.Scatter(
            x=part["log2_fold_change"].to_numpy(),
            y=(part["log2_fold_change"] * part["composition_share"]).to_numpy(),
            text=list(part["gene"]),
            name=verdict,
            mode="markers",
            marker={"color": shade, "size": 5, "opacity": 0.7},
        )
        for verdict, shade in ((UNCLEAR, GREY), (EXPLAINED, BLUE), (NOT_EXPLAINED, RED))
        for part in [shown[shown["composition"] == verdict]]
    ]
    plot = Plot(
        "Changes that composition predicts",
        new_figure(*points, x="log2 fold change", y="Part due to composition"),
        "Each point is a gene that differs. On the diagonal, the mix of types accounts for all of "
        "its change; on the horizontal axis, for none.",
        wide=True,
    )
    caption = (
        f"{len(shown):,} of {len(result.composition):,}, the smallest p-values first. A gene is "
        "unclear if the samples cannot separate composition from group."
    )
    table = Table("Genes that differ", annotated(shown, result), caption)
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
    shown = annotated(tests.head(_MAX_DIFFERENCES).drop(columns="status"), result)
    caption = f"The {len(shown):,} smallest p-values of {len(tests):,}; differences.tsv has all."
    return Section("Differences within types", [plot, Table("Tests", shown, caption)])


def _difference_counts(tests: pd.DataFrame, types: list[str]) -> go.Figure:
    called, groups = tests[tests["q_value"] < 0.05], sorted(tests["group"].unique())
    pairs = [(name, group) for group in groups for name in types]
    labels = [name if len(groups) == 1 else f"{name}, {group}" for name, group in pairs]
    bars = []
    for direction, sign, shade in (("Higher", 1, RED), ("Lower", -1, BLUE)):
        counts = called[sign * called["difference"] > 0].value_counts(["type", "group"])
        heights = [int(counts.get(pair, 0)) for pair in pairs]
        bars.append(go.Bar(x=labels, y=heights, text=heights, name=direction, marker_color=shade))
    return new_figure(*bars, y="Genes", height=300, bargap=0.5)
