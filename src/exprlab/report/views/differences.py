"""The report of a comparison of groups."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from exprlab._data.provenance import Role
from exprlab._data.status import LOW_COUNTS, OK
from exprlab._runtime.arrays import Floats, Ints
from exprlab._runtime.errors import flag
from exprlab.differential.result import FDR, Differences
from exprlab.report.blocks import Block, Plot, RowPlot, RowValues, Section, Table, Text, sections_of
from exprlab.report.quality import quality_section
from exprlab.report.style import BLUE, GREY, INK, RED, colour, new_figure

_MAX_COMPARISONS = 6
_MAX_PLOTTED_VALUES = 1_500_000
_MAX_ROWS = 100_000
_GRID = 90
_ADJUSTED = " The adjusted columns allow for hidden factors, and p draws on both tests."
_POINTS = "Each point is a sample, before any adjustment for covariates."


def sections(result: Differences) -> list[Section]:
    parts = list(result.by_comparison().items())
    shown = parts[:_MAX_COMPARISONS]
    found = [_comparison(result, name, part, len(shown)) for name, part in shown]
    if len(parts) > 1:
        found.append(_overall(result, hidden=len(parts) - len(shown)))
    found += sections_of(result.gene_sets) if result.gene_sets else []
    found.append(Section("How the noise was modelled", _noise(result)))
    if result.normalization is not None:
        # Its last section is on quality, without the groups that were tested.
        found += sections_of(result.normalization)[:-1]
    expressed = result.data.take_genes((result.overall["status"] != LOW_COUNTS).to_numpy())
    groups = (c.name for c in result.provenance.design if c.role == "tested" and c.is_label)
    return [*found, quality_section(expressed, group=next(groups, None))]


def _comparison(result: Differences, name: str, part: pd.DataFrame, n_tables: int) -> Section:
    tested = part.assign(gene=result.gene_labels())[part["status"] == OK]
    tested = tested.assign(evidence=-np.log10(tested["p_value"].clip(lower=1e-300)))
    volcano = _cloud(tested, "log2_fold_change", "evidence")
    by_level = _cloud(tested, "mean_expression", "log2_fold_change")
    blocks: list[Block] = [
        Plot(
            "Volcano plot",
            new_figure(*volcano, x="log2 fold change", y="−log10 p"),
            f"Genes to the right rose, and those at the top have the strongest evidence. Colour "
            f"marks q < {FDR}. Overlapping points are thinned.",
        ),
        Plot(
            "Change against expression",
            new_figure(*by_level, x="Mean log2 expression", y="log2 fold change"),
            "The grey cloud should lie along zero. A tilt or an offset points to a bias that "
            "normalization has not removed.",
        ),
        _gene_table(
            result,
            part.drop(columns=["comparison", "df"]),
            n_tables,
            "A log2 fold change of 1 is a doubling; lower and upper bound its 95% interval. "
            "Among the genes up to a given q, about that share are expected to be false."
            + (_ADJUSTED if result.n_hidden_factors else ""),
        ),
    ]
    return Section(f"Differences: {name}", blocks)


def _overall(result: Differences, *, hidden: int) -> Section:
    caption = "The F test asks whether any of the comparisons differs from zero."
    blocks: list[Block] = [_gene_table(result, result.overall, _MAX_COMPARISONS, caption)]
    if hidden:
        blocks.append(Text(f"{hidden} further comparisons are in diff.tsv only."))
    return Section("Differences: all comparisons together", blocks)


def _cloud(tested: pd.DataFrame, x: str, y: str) -> list[go.Scatter]:
    direction = np.sign(tested["log2_fold_change"]) * (tested["q_value"] < FDR)
    traces = []
    for sign, name, tint in ((0, "Not significant", GREY), (-1, "Down", BLUE), (1, "Up", RED)):
        genes = tested[direction == sign].sort_values("p_value")
        drawn = genes.iloc[_spread_out(genes[x], genes[y])]
        traces.append(
            go.Scatter(
                x=drawn[x].to_numpy(np.float32),
                y=drawn[y].to_numpy(np.float32),
                text=drawn["gene"].tolist(),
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
    limit = min(_MAX_ROWS, _MAX_PLOTTED_VALUES // len(result.labels)) // n_tables
    best = tests.sort_values("p_value", kind="stable").head(max(limit, 100))
    if len(best) < len(tests):
        caption += f" These are the best {len(best):,} of {len(tests):,}; the TSV file has all."
    best = best.assign(gene=result.gene_labels()).drop(columns="f_limma", errors="ignore")
    return Table("Genes", best, caption, _gene_plot(result, best.index.to_numpy()))


def _gene_plot(result: Differences, rows: Ints) -> RowPlot:
    baseline = result.provenance.parameters["baseline"]
    if baseline is None:
        return _slope_plot(result, result.data.matrix[rows])
    groups = sorted(result.labels.unique(), key=lambda label: (label != baseline, label))
    values = result.data.matrix[rows]
    traces, parts = [], []
    for place, group in enumerate(groups):
        members = (result.labels == group).to_numpy()
        traces.append(
            go.Scatter(
                x=place + np.linspace(-0.25, 0.25, members.sum() + 2)[1:-1],
                y=values[0, members],
                text=result.labels.index[members].tolist(),
                mode="markers",
                marker={"color": colour(place), "size": 9 if len(members) < 100 else 4},
                hovertemplate="%{text}: %{y:.2f}<extra></extra>",
            )
        )
        parts.append(RowValues(place, "y", values[:, members]))
    ratios = not _named(result, "tested")
    axis = {"tickvals": list(range(len(groups))), "ticktext": groups, "zeroline": False}
    figure = new_figure(
        *traces,
        y="log2 Cy5 / Cy3" if ratios else "log2 expression",
        showlegend=False,
        xaxis=axis | {"range": [-0.6, len(groups) - 0.4]},
    )
    return RowPlot(figure, parts, _POINTS)


def _slope_plot(result: Differences, values: Floats) -> RowPlot:
    points = go.Scatter(
        x=result.labels.to_numpy(float),
        y=values[0],
        text=result.labels.index.tolist(),
        mode="markers",
        marker={"color": BLUE, "size": 9 if values.shape[1] < 100 else 4},
        hovertemplate="%{text}: %{y:.2f}<extra></extra>",
    )
    figure = new_figure(points, x=str(result.labels.name), y="log2 expression", showlegend=False)
    return RowPlot(figure, [RowValues(0, "y", values)], _POINTS)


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
        go.Scatter(x=drawn["x"], y=drawn["y"], mode="markers", marker={"color": GREY, "size": 3}),
        go.Scatter(x=drawn["x"], y=drawn["curve"], mode="lines", line={"color": INK}),
        x=axis,
        y="√ residual SD",
        showlegend=False,
        hovermode=False,
    )
    heights, edges = np.histogram(result.overall["p_value"].dropna(), 20, (0, 1))
    bars = go.Bar(x=(edges[1:] + edges[:-1]) / 2, y=heights, marker_color=BLUE)
    return [
        Plot("Noise against expression", variance, f"{meaning} Overlapping points are thinned."),
        Plot(
            "Distribution of p-values",
            new_figure(bars, x="p-value", y="Genes", bargap=0.05),
            "Expect a flat floor, with a peak at zero if genes differ. A slope that rises "
            "towards one suggests a batch or pairing that the model lacks.",
        ),
    ]
