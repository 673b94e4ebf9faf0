"""The report of an unmixing."""

from itertools import cycle

import numpy as np
import pandas as pd

from exprlab._data.status import OK
from exprlab.mixture.result import OTHER, Unmixing
from exprlab.report.blocks import Block, Plot, Section, Table, Text
from exprlab.report.columns import interval
from exprlab.report.figure import Figure, Heatmap, Scatter, new_figure
from exprlab.report.fractions import (
    MAX_STACKED,
    TINTS,
    by_group,
    fraction_map,
    groups_of,
    spread_of_types,
    stacked,
)
from exprlab.report.mixture_groups import group_sections
from exprlab.report.pure_profiles import (
    marker_genes,
    percent,
    profile_section,
    selection_section,
)
from exprlab.report.rows import row_axis, row_marks, sample_axis
from exprlab.report.style import BLUE, GREY, RED, SEQUENTIAL

_MAX_BOXES, _MAX_COMPARED = 30, 40
_TYPE = {"type": ("Cell type", "Its name in your table, or its number if it was discovered.")}
_TYPE_MEANINGS = _TYPE | {
    "mean": ("Mean fraction", "Over all samples; the types sum to 1."),
    "lowest": ("Lowest", "Its smallest fraction in any sample."),
    "highest": ("Highest", "Its largest fraction in any sample."),
    "n_markers": ("Marker genes", "Those at least twice as high in it as in any other type."),
}
_FRACTION_MEANINGS = _TYPE | {
    "sample": ("Sample", "Its name in your table."),
    "lineage": ("Lineage", "The types that are summed."),
    "estimate": ("Fraction", "Its share of the sample, where all types sum to 1."),
}
_ANCHOR_MEANINGS = _TYPE | {"weight": ("Weight", "The gene's share in that type's fractions.")}


def sections(result: Unmixing) -> list[Section]:
    found = [_fractions(result)]
    if len(result.profiles):
        found.append(profile_section(result))
    if len(result.selection):
        found.append(selection_section(result))
    return found + group_sections(result)


def _fractions(result: Unmixing) -> Section:
    meaning = (
        "Fractions are shares of the RNA signal, not of cells: a type rich in RNA counts for more."
    )
    if result.provenance.parameters.get("yields"):
        meaning = (
            "Fractions are shares of the RNA signal, divided by your yields into shares of cells."
        )
    limits = "Intervals allow for noise, and for as much misfit as real mixtures have shown."
    if not result.provenance.parameters.get("misfit", True):
        limits = "Intervals cover noise alone, not the bias of a platform."
    if len(result.fit):
        limits = (
            "Intervals allow for noise, for misfit and for error in the scale of the signature."
        )
    if len(result.anchors):
        limits += (
            " Each anchor gene is taken to be expressed by one type alone. If other types express "
            "it too, the fractions differ less between samples than they should."
        )
    blocks: list[Block] = [Text(f"{meaning} {limits}", caution=True), *_composition(result)]
    if len(result.measured):
        caption = "Each point is one type in one sample. Points off the line were corrected."
        blocks.append(Plot("Measured and refined", _refinement(result), caption, wide=True))
    if len(result.fit):
        blocks += _quality(result)
    blocks.append(_type_table(result))
    meanings = _FRACTION_MEANINGS | interval("Fraction", percent(result))
    rows = result.intervals[result.intervals["quantity"] == "fraction"]
    if len(rows):
        frame = rows.drop(columns=["quantity", "gene"])
        blocks.append(
            Table("Fractions", frame, f"With {percent(result)} intervals.", meanings=meanings)
        )
    if len(result.lineages):
        caption = "Types that these samples cannot tell apart are summed. Trust these sums more."
        blocks.append(Table("Lineages", result.lineages, caption, meanings=meanings))
    if len(result.anchors):
        caption = "The genes that stand for each type."
        blocks.append(Table("Anchor genes", result.anchors, caption, meanings=_ANCHOR_MEANINGS))
    return Section("Fractions", blocks)


def _by_abundance(result: Unmixing) -> pd.Index:
    return result.fractions.mean().sort_values(ascending=False, kind="stable").index


def _composition(result: Unmixing) -> list[Block]:
    many, groups = result.fractions.shape[1] > MAX_STACKED, by_group(result)
    types = _by_abundance(result) if many else result.fractions.columns
    fractions, known = result.fractions.loc[groups.index, types], types.drop(OTHER, errors="ignore")
    y = "Fraction of the explained part" if len(result.absolute) else "Fraction"
    caption = "Each bar is a sample, and each colour a cell type."
    figure = stacked(fractions, y=y, groups=groups)
    plots = [Plot("Composition of each sample", figure, caption, wide=True)]
    if len(result.absolute):
        caption = (
            "Pale grey, up to 100%, is the part that the signature does not explain. These shares "
            "hold if the samples are in the units of the signature."
        )
        shares = result.absolute.loc[groups.index]
        figure = stacked(shares[known], y="Share of the sample", other=shares[OTHER], groups=groups)
        whole = Plot("Shares of the whole sample", figure, caption, wide=True)
        plots.insert(0 if result.unequally_explained else 1, whole)
    if groups_of(result):
        plots.append(_mean_composition(result, types))
    if many:
        caption = "The most abundant types first. The colour scale is stretched towards zero."
        if len(result.absolute):
            caption += " Types are shares of the explained part, and other is a share of the whole."
        rows = pd.Index([*known, OTHER]) if OTHER in result.compared else types
        figure = fraction_map(result.compared.loc[groups.index, rows], groups)
        marks = row_marks(known, of_sets=True)
        plots.append(Plot("Every type in each sample", figure, caption, wide=True, marks=marks))
        caption = "Each box spans the middle half of the samples, and its whiskers all of them."
        if len(types) > _MAX_BOXES:
            caption += f" These are the {_MAX_BOXES} most abundant types."
        figure = spread_of_types(fractions.iloc[:, :_MAX_BOXES])
        marks = row_marks(types[:_MAX_BOXES], of_sets=True)
        plots.append(Plot("Fractions of each type", figure, caption, wide=True, marks=marks))
    return [*plots]


def _mean_composition(result: Unmixing, types: pd.Index) -> Plot:
    groups, whole = groups_of(result), result.shares is result.absolute
    means = result.shares.groupby(result.labels).mean().reindex(groups)
    caption = "Each bar is the mean of a group's samples, not adjusted for covariates."
    if whole:
        known = means[types.drop(OTHER, errors="ignore")]
        figure = stacked(known, y="Mean share of the sample", other=means[OTHER])
    else:
        figure = stacked(means[types], y="Mean fraction")
    figure.update_xaxes(tickfont_size=13, tickangle=0 if sum(map(len, groups)) <= 16 else -45)
    return Plot("Composition of each group", figure, caption, wide=True)


def _type_table(result: Unmixing) -> Table:
    fractions, markers = result.fractions[_by_abundance(result)], marker_genes(result)
    members = [markers[name] for name in fractions.columns]
    figures = {"mean": fractions.mean(), "lowest": fractions.min(), "highest": fractions.max()}
    frame = pd.DataFrame(figures).rename_axis("type").reset_index()
    if result.profiles.empty:
        return Table("Cell types", frame, meanings=_TYPE_MEANINGS)
    frame["n_markers"] = list(map(len, members))
    caption = "Choose a type to select its marker genes."
    return Table("Cell types", frame, caption, members=members, meanings=_TYPE_MEANINGS)


def _quality(result: Unmixing) -> list[Block]:
    cosines = result.similarity
    likest = (cosines - np.eye(len(cosines))).max().nlargest(_MAX_COMPARED).index
    shown, wide = cosines.index[cosines.index.isin(likest)], len(cosines) > 8
    part = f" These are the {len(shown)} most like another." if len(shown) < len(cosines) else ""
    return [
        Plot(
            "Fit of each sample",
            _fit_quality(result.fit),
            "How far a sample's genes lie from their fit, in natural logs: about 0.2 on the "
            "signature's platform, and 0.4 to 0.7 on another. A red sample fits poorly, and may "
            "hold a type that the signature lacks.",
            wide=wide,
        ),
        Plot(
            "Likeness of the types",
            _similarity(cosines.loc[shown, shown]),
            f"The weighted cosine of two profiles. Types near 1 are easily confused.{part}",
            wide=wide,
            marks=row_marks(shown, of_sets=True),
        ),
    ]


def _refinement(result: Unmixing) -> Figure:
    line = {"color": GREY, "width": 1}
    ends = [0, max(result.measured.max().max(), result.fractions.max().max())]
    traces = [Scatter(x=ends, y=ends, mode="lines", line=line, showlegend=False)]
    for name, tint in zip(result.fractions.columns, cycle(TINTS)):
        x, y = result.measured[name].to_numpy(), result.fractions[name].to_numpy()
        samples = list(result.fractions.index)
        traces.append(Scatter(x=x, y=y, text=samples, name=name, mode="markers", marker_color=tint))
    return new_figure(
        *traces, x="Measured fraction", y="Refined fraction", meta={"least_width": 480}
    )


def _fit_quality(fit: pd.DataFrame) -> Figure:
    marker = {"color": np.where(fit["status"] == OK, BLUE, RED).tolist(), "size": 8}
    y = fit["mismatch"].to_numpy()
    points = Scatter(x=list(fit.index), y=y, mode="markers", marker=marker)
    reach = [0, max(1, 1.1 * np.nanmax(y))]
    figure = new_figure(points, x="Sample", y="Mismatch (natural log)", yaxis_range=reach)
    # It may have only half of the page's width.
    return figure.update_xaxes(sample_axis(2 * len(fit)))


def _similarity(cosines: pd.DataFrame) -> Figure:
    names = list(cosines.columns)
    cells = Heatmap(
        z=cosines.to_numpy(),
        x=names,
        zmin=0,
        zmax=1,
        colorscale=SEQUENTIAL,
        colorbar={"title": {"text": "Cosine", "side": "right"}, "thickness": 12},
        texttemplate="%{z:.2f}" if len(names) <= 8 else "",
        hovertemplate="%{y} and %{x}: %{z:.2f}<extra></extra>",
    )
    small = {"tickfont": {"size": 11}, "ticks": ""}
    return new_figure(
        cells,
        height=max(240 + 15 * len(names), 340),
        xaxis=small | {"dtick": 1, "tickangle": -90},
        yaxis=row_axis(names) | small,
        meta={"least_width": 0 if len(names) <= 8 else 330 + 13 * len(names)},
    )
