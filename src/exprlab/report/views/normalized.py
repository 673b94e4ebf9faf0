"""The report of normalization: the data before and after."""

import numpy as np

from exprlab._runtime.arrays import Floats, Ints
from exprlab._stats.averages import column_medians, median, row_means
from exprlab.normalize.result import Normalized, Snapshot
from exprlab.report.blocks import Block, Plot, RowPlot, RowValues, Section, Table
from exprlab.report.figure import Scatter, Trace, new_figure
from exprlab.report.quality import quality_section
from exprlab.report.slides import slide_images
from exprlab.report.style import BLUE, GREY, colour

_MAX_CURVES = 40
_MAX_POINTS = 2500
_MAX_STORED_POINTS = 250_000
_BINS = 20
_MEANINGS = {
    "sample": ("Sample", "Choose a row to see its MA plot."),
    "library_size": ("Library size (counts)", "Its total over the genes with enough counts."),
    "factor": ("Scaling factor", "Counts were divided by the library size times this."),
    "n_failed": ("Failed spots", "Those that a filter gave the weight 0."),
} | {
    f"{name}_{stage}": (f"{label} {stage} (log2)", f"{meaning}, {stage} normalization.")
    for stage in ("before", "after")
    for name, label, meaning in (
        ("median", "Median", "The middle of the sample's values"),
        ("mad", "Spread", "The median absolute deviation of the sample's values"),
    )
}


def sections(result: Normalized) -> list[Section]:
    stages = {"before": result.before, "after": result.after}
    clouds = {stage: _ma(snapshot) for stage, snapshot in stages.items()}
    names = result.data.values.columns
    # With many samples, the curves drawn are those that were furthest from zero.
    order = np.argsort(-column_medians(np.abs(clouds["before"][1])), kind="stable")
    drawn = np.sort(order[:_MAX_CURVES])
    blocks: list[Block] = [
        *_ma_plots(clouds, list(names), drawn, int(order[0]), result.intensities is not None),
        *_densities(stages, list(names), drawn),
        _samples(result, clouds),
        *slide_images(result),
    ]
    quality = quality_section(result.data.take_genes(result.expressed))
    return [Section("Normalization", blocks), quality]


def _ma(snapshot: Snapshot) -> tuple[Floats, Floats]:
    """Return A and M: of the two channels, or of each sample and the mean sample."""
    if snapshot.intensities is not None:
        return snapshot.intensities, snapshot.values
    means = row_means(snapshot.values)[:, None]
    return np.broadcast_to(means, snapshot.values.shape), snapshot.values - means


def _every(count: int, limit: int) -> slice:
    return slice(None, None, max(-(-count // limit), 1))


def _points(a: Floats, m: Floats, tint: str, name: str) -> Trace:
    marker = {"color": tint, "size": 3, "opacity": 0.5}
    x, y = a.astype(np.float32), m.astype(np.float32)
    return Scatter(x=x, y=y, mode="markers", marker=marker, name=name, hoverinfo="skip")


def _line(x: Floats, y: Floats, name: str, tint: str) -> Trace:
    return Scatter(
        x=x.astype(np.float32),
        y=y.astype(np.float32),
        mode="lines",
        line={"color": tint, "width": 1.5},
        hovertext=name,
        hoverinfo="text",
    )


def _ma_axes(ratios: bool) -> dict[str, str]:
    return {
        "xaxis_title": "A: mean log2 intensity" if ratios else "A: mean log2 value of the gene",
        "yaxis_title": "M: log2 Cy5 / Cy3" if ratios else "M: log2 difference from the mean",
    }


def _ma_plots(
    clouds: dict[str, tuple[Floats, Floats]],
    names: list[str],
    drawn: Ints,
    worst: int,
    ratios: bool,
) -> list[Plot]:
    reach = max(_extremes(np.abs(m[:, worst]), 0.01)[1] for _, m in clouds.values()) or 1
    which = (
        "a sample" if len(drawn) == len(names) else f"one of the {len(drawn)} most biased samples"
    )
    captions = {
        "before": f"Each line is the running median of {which}; the points are some genes of "
        f"{names[worst]}, the most biased. Since most genes do not change, bias shows as a line "
        "away from zero.",
        "after": "The lines should now lie flat along zero. If they bend, try a loess method.",
    }
    plots = []
    for stage, (a, m) in clouds.items():
        rows = _every(len(m), _MAX_POINTS)
        figure = new_figure(
            _points(a[rows, worst], m[rows, worst], GREY, names[worst]),
            *(_line(*_running_median(a[:, j], m[:, j]), names[j], colour(j)) for j in drawn),
            yaxis_range=[-1.4 * reach, 1.4 * reach],
            showlegend=False,
        ).update_layout(_ma_axes(ratios))
        plots.append(Plot(f"MA plot {stage}", figure, captions[stage]))
    return plots


def _running_median(a: Floats, m: Floats) -> tuple[Floats, Floats]:
    order = np.argsort(a + 0 * m)[: np.isfinite(a + m).sum()]
    bins = [rows for rows in np.array_split(order, _BINS) if len(rows)]
    x, y = (np.array([median(values[rows]) for rows in bins]) for values in (a, m))
    return x, y


def _extremes(values: Floats, tail: float = 0.001) -> tuple[float, float]:
    seen = values[np.isfinite(values)]
    low, high = np.quantile(seen, [tail, 1 - tail]) if len(seen) else (0, 0)
    return float(low), float(high)


def _densities(stages: dict[str, Snapshot], names: list[str], drawn: Ints) -> list[Plot]:
    plots = []
    for stage, snapshot in stages.items():
        values, level = snapshot.values, snapshot.intensities
        if level is None:
            curves = [(values[:, j], names[j], colour(j)) for j in drawn]
            caption = "A line for each sample."
        else:
            channels = ((0.5, "Cy5", "#D55E00"), (-0.5, "Cy3", "#009E73"))
            curves = [
                (level[:, j] + side * values[:, j], f"{names[j]} {dye}", tint)
                for j in drawn
                for side, dye, tint in channels
            ]
            caption = "A red line for Cy5 and a green one for Cy3, on each array."
        low, high = _extremes(np.concatenate([curve[0] for curve in curves]))
        edges = np.linspace(low - 0.1 * (high - low) - 0.01, high + 0.1 * (high - low) + 0.01, 101)
        centres = (edges[1:] + edges[:-1]) / 2
        lines = [_line(centres, _density(x, edges), name, tint) for x, name, tint in curves]
        figure = new_figure(*lines, x="log2 value", y="Density", showlegend=False)
        if stage == "after":
            caption = "Comparable samples have like curves. One that stands apart may have failed."
        plots.append(Plot(f"Densities {stage}", figure, caption))
    return plots


def _density(values: Floats, edges: Floats) -> Floats:
    counts = np.histogram(values[np.isfinite(values)], edges)[0]
    window = np.hanning(11)
    smooth = np.convolve(counts, window / window.sum(), "same")
    return np.asarray(smooth / max(counts.sum(), 1) / (edges[1] - edges[0]))


def _samples(result: Normalized, clouds: dict[str, tuple[Floats, Floats]]) -> Table:
    limit = min(_MAX_POINTS, _MAX_STORED_POINTS // len(result.sample_table) + 1)
    traces, values = [], []
    for trace, ((stage, (a, m)), tint) in enumerate(zip(clouds.items(), (GREY, BLUE), strict=True)):
        rows = _every(len(m), limit)
        traces.append(_points(a[rows, 0], m[rows, 0], tint, stage.capitalize()))
        values += [RowValues(trace, "x", a[rows].T), RowValues(trace, "y", m[rows].T)]
    figure = new_figure(*traces).update_layout(_ma_axes(result.intensities is not None))
    plot = RowPlot(figure, values, "The MA plot of the chosen sample.")
    caption = "The centre and the spread of each sample's log2 values."
    return Table("Samples", result.by_sample()[0], caption, plot, meanings=_MEANINGS)
