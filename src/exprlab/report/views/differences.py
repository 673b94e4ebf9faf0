"""The report of a comparison of groups."""

import numpy as np
import pandas as pd

from exprlab._data.design import order_levels
from exprlab._data.provenance import Role
from exprlab._data.status import LOW_COUNTS, OK
from exprlab._runtime.arrays import Ints
from exprlab._runtime.errors import flag
from exprlab.differential.result import FDR, Differences
from exprlab.report.blocks import Block, Marks, Plot, RowPlot, Section, Table, Text, sections_of
from exprlab.report.figure import Bar, Scatter, Trace, new_figure
from exprlab.report.genes import groups_plot, slope_plot, subjects_of
from exprlab.report.heat_maps import Panel, room_for_genes, side_by_side
from exprlab.report.quality import quality_section
from exprlab.report.style import BLUE, GREY, INK, RED, point_labels

_MAX_COMPARISONS = 6
_MAX_ROWS = 120_000
"""Of all comparisons together, so that the report can still be mailed."""
_GRID = 90
_ADJUSTED = " The adjusted columns allow for hidden factors, and p draws on both tests."
_MEANINGS = {
    "lower": ("Fold change, from", "The lower end of its 95% interval, in log2."),
    "upper": ("Fold change, to", "The upper end of its 95% interval, in log2."),
    "adjusted_log2_fold_change": ("Adjusted fold change (log2)", "Allowing for hidden factors."),
    "adjusted_t": ("Adjusted t", "The t statistic that allows for hidden factors."),
}


def sections(result: Differences) -> list[Section]:
    parts = list(result.by_comparison().items())
    shown = parts[:_MAX_COMPARISONS]
    found = [_comparison(result, name, part, len(shown)) for name, part in shown]
    if len(parts) > 1:
        found.append(_overall(result, hidden=len(parts) - len(shown)))
    if (result.overall["q_value"] < FDR).any():
        found.append(Section("The genes that differ", [_heat_map(result)]))
    found += sections_of(result.gene_sets) if result.gene_sets else []
    found.append(Section("How the noise was modelled", _noise(result)))
    if result.normalization is not None:
        # Its last section is on quality, without the groups that were tested.
        found += sections_of(result.normalization)[:-1]
    expressed = result.data.take_genes((result.overall["status"] != LOW_COUNTS).to_numpy())
    groups = (c.name for c in result.provenance.design if c.role == "tested" and c.is_label)
    return [*found, quality_section(expressed, group=next(groups, None))]


def _comparison(result: Differences, name: str, part: pd.DataFrame, n_tables: int) -> Section:
    tested = part[part["status"] == OK].sort_values("p_value", kind="stable")
    tested = tested.assign(
        evidence=-np.log10(tested["p_value"].clip(lower=1e-300)),
        label=result.data.gene_index.symbols,
    )
    volcano = new_figure(
        *_cloud(tested, "log2_fold_change", "evidence"),
        x="log2 fold change",
        y="−log10 p",
        height=420,
    )
    if len(called := tested[tested["q_value"] < FDR]):
        least = float(called["evidence"].min())
        line = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": least, "y1": least}
        volcano.update_layout(
            annotations=point_labels(called, tested, "log2_fold_change", "evidence"),
            shapes=[line | {"line": {"color": GREY, "width": 1, "dash": "dot"}}],
        )
    by_level = _cloud(tested, "mean_expression", "log2_fold_change")
    blocks: list[Block] = [
        Plot(
            "Volcano plot",
            volcano,
            f"Genes to the right rose, and those at the top have the strongest evidence. Colour "
            f"marks q < {FDR}. Overlapping points are thinned. Choose a point to see that gene.",
            marks=Marks(tested["gene"], tested["evidence"], tested["log2_fold_change"]),
        ),
        Plot(
            "Change against expression",
            new_figure(*by_level, x="Mean log2 expression", y="log2 fold change", height=420),
            "The grey cloud should lie along zero. A tilt or an offset points to a bias that "
            "normalization has not removed.",
            marks=Marks(tested["gene"], tested["log2_fold_change"], tested["mean_expression"]),
        ),
        _gene_table(
            result,
            part.drop(columns=["comparison", "df"]),
            n_tables,
            "The clearest difference first." + (_ADJUSTED if result.n_hidden_factors else ""),
        ),
    ]
    return Section(f"Differences: {name}", blocks)


def _overall(result: Differences, *, hidden: int) -> Section:
    caption = "The F test asks whether any of the comparisons differs from zero."
    blocks: list[Block] = [_gene_table(result, result.overall, _MAX_COMPARISONS, caption)]
    if hidden:
        blocks.append(Text(f"{hidden} further comparisons are in diff.tsv only."))
    return Section("Differences: all comparisons together", blocks)


def _heat_map(result: Differences) -> Plot:
    called = result.overall[result.overall["q_value"] < FDR].sort_values("p_value", kind="stable")
    rows, labels = called.index[: room_for_genes(len(result.labels))].to_numpy(), result.labels
    values = pd.DataFrame(result.data.matrix[rows])
    scaled = values.sub(values.mean(axis=1), axis=0).div(values.std(axis=1), axis=0).to_numpy()
    groups, kinds = _groups(result), []
    if groups is None:
        columns = {f"By {labels.name}, rising": np.argsort(labels.to_numpy(float), kind="stable")}
        order = np.argsort(result.table["log2_fold_change"].to_numpy()[rows], kind="stable")
    else:
        columns = {name: np.flatnonzero(labels == name) for name in groups}
        means = pd.DataFrame(scaled.T).groupby(labels.to_numpy()).mean().loc[groups].fillna(0)
        highest = means.to_numpy().argmax(axis=0)
        order = np.lexsort((-np.ptp(means.to_numpy(), axis=0), highest))
        kinds = [groups[place] for place in highest[order]]
    panels = [
        Panel(name, scaled[np.ix_(order, own)], labels.index[own].tolist())
        for name, own in columns.items()
    ]
    names = result.data.gene_index.symbols[rows[order]].tolist()
    y = "Genes, by their highest group" if kinds else "Genes, by slope"
    which = f"The {len(rows):,} clearest genes" if len(rows) < len(called) else "The genes"
    caption = (
        f"{which} with q < {FDR}, in standard deviations from each gene's mean. A column is a "
        "sample, not adjusted for pairs or covariates. The genes were chosen for differing, so the "
        "picture is no further evidence."
    )
    figure = side_by_side(panels, names, y=y, unit="SD", kinds=kinds)
    marks = Marks(result.overall["gene"][rows[order]], np.arange(len(rows)))
    return Plot("Differing genes side by side", figure, caption, wide=True, marks=marks)


def _groups(result: Differences) -> list[str] | None:
    """List the groups, the baseline first. A quantity has none."""
    baseline, names = result.provenance.parameters["baseline"], set(result.labels)
    if baseline is None:
        return None
    return list(order_levels(names, "", baseline if baseline in names else None))


def _cloud(tested: pd.DataFrame, x: str, y: str) -> list[Trace]:
    direction = np.sign(tested["log2_fold_change"]) * (tested["q_value"] < FDR)
    traces = []
    for sign, name, tint in ((0, "Not significant", GREY), (-1, "Down", BLUE), (1, "Up", RED)):
        genes = tested[direction == sign].sort_values("p_value")
        drawn = genes.iloc[_spread_out(genes[x], genes[y])]
        traces.append(
            Scatter(
                x=drawn[x].to_numpy(np.float32),
                y=drawn[y].to_numpy(np.float32),
                text=drawn["label"].tolist(),
                name=f"{name} ({len(genes):,})",
                mode="markers",
                marker={"color": tint, "size": 4, "opacity": 0.7},
                hovertemplate="%{text}<br>%{x:.2f}, %{y:.2f}<extra></extra>",
            )
        )
    return traces


def _spread_out(x: pd.Series, y: pd.Series) -> Ints:
    """Keep the first point in each cell of a grid, so that outliers all stay."""
    cells = [((v - v.min()) / (v.max() - v.min() or 1) * _GRID).round() for v in (x, y)]
    return np.flatnonzero(~(cells[0] * (_GRID + 1) + cells[1]).duplicated())


def _gene_table(result: Differences, tests: pd.DataFrame, n_tables: int, caption: str) -> Table:
    best = tests.sort_values("p_value", kind="stable").head(_MAX_ROWS // n_tables)
    if len(best) < len(tests):
        caption += f" These are the best {len(best):,} of {len(tests):,}; the TSV file has all."
    best = best.drop(columns="f_limma", errors="ignore")
    plot = _gene_plot(result, best.index.to_numpy())
    return Table("Genes", best, caption, plot, meanings=_MEANINGS)


def _gene_plot(result: Differences, rows: Ints) -> RowPlot:
    values, order = result.data.matrix, _groups(result)
    note = "They are not adjusted for covariates." * bool(_named(result, "covariate", "batch"))
    if order is None:
        return slope_plot(values, rows, result.labels, note=note)
    y = "log2 expression" if _named(result, "tested") else "log2 Cy5 / Cy3"
    subjects = subjects_of(result.data, result.provenance)
    return groups_plot(values, rows, result.labels, order, subjects=subjects, y=y, note=note)


def _named(result: Differences, *roles: Role) -> list[str]:
    return [column.name for column in result.provenance.design if column.role in roles]


def _noise(result: Differences) -> list[Block]:
    if len(counts := result.count_trend):
        x, y, curve = counts["log_count"], counts["root_sd"], counts["trend"]
        axis, meaning = "Mean log2 count", "The curve gives each count its weight."
    else:
        x = result.table["mean_expression"].head(len(result.variances))
        y, curve = (np.sqrt(result.variances[name]) for name in ("residual_sd", "prior_sd"))
        axis = "Mean log2 expression"
        meaning = "Each gene's variance is shrunk towards the line."
        if not result.trended:
            meaning += f" If the cloud slopes clearly, use {flag('trend')}."
    points = pd.DataFrame({"x": x, "y": y, "curve": curve}).dropna()
    # Taking points in order of x would leave stripes at the edges of the grid's cells.
    points = points.sample(frac=1, random_state=0)
    drawn = points.iloc[_spread_out(points["x"], points["y"])].sort_values("x").astype(np.float32)
    variance = new_figure(
        Scatter(x=drawn["x"], y=drawn["y"], mode="markers", marker={"color": GREY, "size": 3}),
        Scatter(x=drawn["x"], y=drawn["curve"], mode="lines", line={"color": INK}),
        x=axis,
        y="√ residual SD",
        showlegend=False,
        hovermode=False,
    )
    heights, edges = np.histogram(result.overall["p_value"].dropna(), 20, (0, 1))
    bars = Bar(x=(edges[1:] + edges[:-1]) / 2, y=heights, marker_color=BLUE)
    return [
        Plot("Noise against expression", variance, f"{meaning} Overlapping points are thinned."),
        Plot(
            "Distribution of p-values",
            new_figure(bars, x="p-value", y="Genes", bargap=0.05),
            "Expect a flat floor, with a peak at zero if genes differ. A slope that rises "
            "towards one suggests a batch or pairing that the model lacks.",
        ),
    ]
