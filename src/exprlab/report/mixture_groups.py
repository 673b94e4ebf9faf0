"""The report's sections on groups of mixed samples."""

import pandas as pd
import plotly.graph_objects as go

from exprlab.mixture.result import Unmixing
from exprlab.report.blocks import Plot, Section, Table
from exprlab.report.pure_profiles import annotated
from exprlab.report.style import BLUE, RED, new_figure

_MAX_DIFFERENCES = 5000


def group_sections(result: Unmixing) -> list[Section]:
    return [_within_types(result)] if len(result.differences) else []


def _within_types(result: Unmixing) -> Section:
    options, tests = result.provenance.parameters, result.differences
    plot = Plot(
        "Genes that differ",
        _difference_counts(tests, list(result.fractions.columns)),
        f"Genes higher and lower than in {options['baseline']}, at a 5% false discovery rate. A "
        "rare type has less power, and a change in one type can show in another.",
        wide=True,
    )
    shown = annotated(tests.head(_MAX_DIFFERENCES).drop(columns="status"), result)
    caption = f"The {len(shown):,} smallest p-values of {len(tests):,}; differences.tsv has all."
    methods = (
        f"Differences from {options['baseline']} within each cell type were tested by regressing "
        "linear expression on the fractions and their interactions with group, with "
        f"{'moderated' if options['moderated'] else 'ordinary'} t-tests and Benjamini–Hochberg "
        "correction within each type and group."
    )
    return Section("Differences within types", [plot, Table("Tests", shown, caption)], methods)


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
