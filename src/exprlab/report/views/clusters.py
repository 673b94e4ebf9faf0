"""The report of clusters."""

from dataclasses import replace

import numpy as np
import pandas as pd

from exprlab._data.design import level_names
from exprlab._runtime.arrays import Floats, Ints
from exprlab._stats.clustering import STABLE
from exprlab._stats.projection import centred
from exprlab.cluster.result import Clusters
from exprlab.report.blocks import Block, Marks, Plot, Section, Table, sections_of
from exprlab.report.figure import Heatmap, Scatter, Trace, new_figure
from exprlab.report.genes import groups_plot
from exprlab.report.heat_maps import categories, room_for_genes
from exprlab.report.quality import quality_section
from exprlab.report.style import COLOURS, DIVERGING, GREY, SEQUENTIAL, colour

_MAX_BARS, _MAX_LABELS, _NAMED_GENES = 8, 40, 10
_MAP_HEIGHT, _BAR_HEIGHT, _BLANK = 560, 18, "#ffffff"
_STABILITY = ("Stability", "The share of resampled fits that put it in the same cluster.")


def sections(result: Clusters) -> list[Section]:
    blocks: list[Block] = [_heat_map(result)]
    if result.table["cluster"].count():
        blocks.append(_profiles(result))
    if len(result.stability):
        blocks.append(_stability(result.stability))
    if result.table["cluster"].count():
        blocks.append(_clusters(result))
    blocks += [_genes(result), _samples(result)]
    found = [Section("Clusters", blocks)]
    quality = quality_section(result.data)
    if result.gene_sets:
        found += sections_of(result.gene_sets)
    if result.motifs:
        motifs = (part for part in sections_of(result.motifs) if part.title != quality.title)
        found += [replace(p, title=f"Clusters: {p.title}", view="cluster_motifs") for p in motifs]
    return [*found, quality]


def _clusters(result: Clusters) -> Table:
    genes = result.table.assign(
        spread=result.data.values.std(axis=1).to_numpy()[result.table.index]
    )
    genes = genes.sort_values(["stability", "spread"], ascending=False)
    parts = genes.assign(symbol=result.data.gene_index.symbols).groupby("cluster")
    columns = {
        "n_genes": parts.size(),
        "stability": parts["stability"].mean(),
        "genes": parts["symbol"].agg(lambda names: ", ".join(names[:_NAMED_GENES])),
    }
    meanings = {
        "cluster": ("Cluster", "Choose a row to mark its genes throughout the page."),
        "n_genes": ("Genes", "How many genes it holds."),
        "stability": ("Mean stability", "How often resampling keeps its genes in it, on average."),
        "genes": ("Core genes", "The most variable of those that resampling moves least."),
    }
    members = [part["gene"].tolist() for _, part in parts]
    frame = pd.DataFrame(columns).reset_index()
    return Table("Clusters of genes", frame, members=members, meanings=meanings)


def _genes(result: Clusters) -> Table:
    numbers = result.samples["cluster"]
    order = [f"{number}" for number in sorted(set(numbers.dropna()))]
    order += ["none" if order else "All samples"] * bool(numbers.isna().any())
    labels = numbers.astype("string").fillna(order[-1]).set_axis(result.data.values.columns)
    plot = groups_plot(result.data.matrix, result.gene_order, labels, order)
    plot.figure.update_layout(xaxis_title="Cluster of samples" if numbers.count() else "")
    genes, caption = result.table.loc[result.gene_order], "In the order of the heat map."
    return Table("Genes by cluster", genes, caption, plot, meanings={"stability": _STABILITY})


def _samples(result: Clusters) -> Table:
    sheet = result.data.samples.reset_index(drop=True)
    sheet = sheet.rename(columns={name: f"input_{name}" for name in result.samples})
    samples = result.samples.join(sheet).iloc[result.sample_order]
    meanings = {"sample": ("Sample", "Its name in your table."), "stability": _STABILITY}
    # The user's own columns must not be taken for ours.
    meanings |= {str(name): (str(name), "") for name in sheet}
    caption = "In the order of the heat map."
    return Table("Samples by cluster", samples, caption, meanings=meanings, gene="")


def _scaled(result: Clusters, rows: Ints) -> Floats:
    values = result.data.matrix[np.ix_(rows, result.sample_order)]
    return np.where(np.isnan(values), np.nan, centred(values) / np.nanstd(values, axis=1)[:, None])


def _drawn_genes(result: Clusters) -> Ints:
    """Choose the most variable genes, of those in clusters if there are any."""
    rows, in_cluster = result.gene_order, result.table["cluster"].notna()
    rows = rows[in_cluster[rows]] if in_cluster.any() else rows
    room = room_for_genes(len(result.samples))
    spread = pd.Series(np.nanstd(result.data.matrix[rows], axis=1))
    # Each cluster keeps its share of the rows.
    clusters = result.table["cluster"][rows].fillna(0).to_numpy()
    places = spread.groupby(clusters).rank(method="first", ascending=False) - 1
    shares = places / spread.groupby(clusters).transform("size")
    return rows[shares.to_numpy() < room / len(rows)]


def _heat_map(result: Clusters) -> Plot:
    rows, order = _drawn_genes(result), result.sample_order
    samples = result.samples["sample"].iloc[order].tolist()
    genes = result.data.gene_index.symbols.iloc[rows].tolist()
    cells = Heatmap(
        z=_scaled(result, rows).astype(np.float32),
        colorscale=DIVERGING,
        zmin=-2.5,
        zmax=2.5,
        colorbar={"title": "SD", "len": 0.3, "y": 0, "yanchor": "bottom", "thickness": 12},
        hovertemplate="%{y}<br>%{x}: %{z:.2f}<extra></extra>",
        x=samples,
        y=categories(genes),
    )
    sheet = result.data.samples.iloc[order]
    bars = [result.samples["cluster"].iloc[order].astype("category").rename("sample cluster")]
    bars = [column for column in (*bars, *(sheet[n] for n in sheet)) if _has_bar(column)][
        :_MAX_BARS
    ]
    height = _MAP_HEIGHT + _BAR_HEIGHT * len(bars)
    top = 1 - (_BAR_HEIGHT * len(bars) + 6) / height
    plain = {"showgrid": False, "showline": False, "ticks": "", "zeroline": False}
    named = {"type": "category", **plain}
    figure = new_figure(
        cells,
        height=height + 100,
        xaxis=named | {"showticklabels": len(samples) <= _MAX_LABELS, "domain": [0.025, 1]},
        yaxis=named
        | {"autorange": "reversed", "domain": [0, top], "anchor": "free", "position": 0},
        yaxis2=plain | {"autorange": "reversed", "domain": [min(top + 6 / height, 0.99), 1]},
        yaxis2_tickvals=list(range(len(bars))),
        yaxis2_ticktext=[str(column.name) for column in bars],
        yaxis2_visible=bool(bars),
        xaxis2=plain | {"domain": [0, 0.02], "showticklabels": False},
        legend={
            "orientation": "v",
            "x": 1.01,
            "y": 1,
            "yanchor": "top",
            "itemclick": False,
            "font_size": 11,
        },
        legend_maxheight=0.68,
        legend_tracegroupgap=2,
        meta={"least_width": 620},
    )
    figure.data += [part for row, own in enumerate(bars) for part in _bar(own, samples, row)]
    clusters = result.table["cluster"][rows].reset_index(drop=True)
    if clusters.count():
        codes = clusters.to_numpy(np.int64)[:, None] - 1
        strip = {"y": cells["y"], "xaxis": "x2", "hoverinfo": "skip"}
        figure.data.append(_coloured(codes, [colour(k) for k in range(codes.max() + 1)], **strip))
    if len(rows) > _MAX_LABELS:
        middles = {k: int(np.median(at)) for k, at in clusters.groupby(clusters).indices.items()}
        ticks = [f"Cluster {number}" for number in middles]
        figure.update_layout(yaxis={"tickvals": list(middles.values()), "ticktext": ticks})
        figure.update_layout(yaxis_showticklabels=bool(ticks))
    else:
        figure.update_layout(yaxis_dtick=1, yaxis_tickfont_size=11)
    caption = "A row is a gene, scaled to a mean of 0 and a standard deviation of 1; red is high."
    if len(rows) < len(result.gene_order):
        which = "of each cluster" if clusters.count() else "of all"
        caption += f" These are the most variable {which}: {len(rows):,} genes."
    marks = Marks(result.table["gene"][rows], np.arange(len(rows)))
    return Plot("Heat map", figure, caption, wide=True, marks=marks)


def _is_quantity(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column) and column.nunique() > len(COLOURS)


def _has_bar(column: pd.Series) -> bool:
    return _is_quantity(column) or 1 < column.nunique() <= min(3 * len(COLOURS), len(column) - 1)


def _bar(column: pd.Series, samples: list[str], row: int) -> list[Trace]:
    """Draw a column of the sheet over the samples, with an entry in the legend for each level."""
    names, title = level_names(column), str(column.name)
    place = {"x": samples, "y0": row, "yaxis": "y2", "text": [names.tolist()], "ygap": 2}
    place["hovertemplate"] = "%{x}<br>%{text}<extra></extra>"
    if _is_quantity(column):
        numbers = column.to_numpy(float, na_value=np.nan)[None]
        return [Heatmap(z=numbers, colorscale=SEQUENTIAL, showscale=False, **place)]
    levels = level_names(column.dropna().drop_duplicates().sort_values(key=_sortable)).tolist()
    colours = [colour(k) for k in range(len(levels))]
    codes = pd.Index(levels).get_indexer(pd.Index(names))[None] + 1
    keys = [
        Scatter(
            x=[None],
            y=[None],
            mode="markers",
            marker={"color": tint, "symbol": "square", "size": 11},
            name=level[:24],
            legendgroup=title,
            legendgrouptitle_text=title[:24],
        )
        for level, tint in zip(levels, colours, strict=True)
    ]
    return [_coloured(codes, [_BLANK, *colours], **place), *keys]


def _sortable(column: pd.Series) -> pd.Series:
    return column.astype(str) if column.dtype == object else column


def _coloured(codes: Ints, colours: list[str], **place: object) -> Trace:
    n = len(colours)
    scale = [((k + end) / n, tint) for k, tint in enumerate(colours) for end in (0, 1)]
    return Heatmap(z=codes, colorscale=scale, zmin=-0.5, zmax=n - 0.5, showscale=False, **place)


def _profiles(result: Clusters) -> Plot:
    samples = result.samples["sample"].iloc[result.sample_order].tolist()
    lines = [
        Scatter(
            x=samples,
            y=np.nan_to_num(_scaled(result, genes.index.to_numpy()))
            .mean(axis=0)
            .astype(np.float32),
            name=f"Cluster {number} ({len(genes):,})",
            mode="lines",
            line={"color": colour(place), "dash": "dot" if place >= len(COLOURS) else "solid"},
        )
        for place, (number, genes) in enumerate(result.table.groupby("cluster"))
    ]
    axis = {"type": "category", "showticklabels": False, "ticks": "", "showgrid": False}
    figure = new_figure(*lines, x="Samples, as in the heat map", y="Mean z-score", xaxis=axis)
    caption = "In brackets, the number of genes."
    return Plot("Profiles of the clusters", figure, caption, wide=result.stability.empty)


def _stability(table: pd.DataFrame) -> Plot:
    lines = [
        Scatter(x=table["clusters"], y=table[name], name=name.title(), mode="lines+markers")
        for name in ("genes", "samples")
    ]
    figure = new_figure(*lines, x="Number of clusters", y="Least stability", yaxis_range=[0, 1.05])
    figure.add_hline(STABLE, line={"color": GREY, "dash": "dot"}).update_xaxes(dtick=1)
    caption = (
        "The largest number above the line is chosen, if its clusters are also distinct: one long "
        "cloud can be cut in the same place every time."
    )
    return Plot("How many clusters", figure, caption)
