"""Images of slides, with the border of each print tip."""

import numpy as np
import pandas as pd

from exprlab._runtime.arrays import Floats
from exprlab._stats.averages import column_medians
from exprlab.normalize.result import Normalized
from exprlab.report.blocks import RowPlot, RowValues, Table
from exprlab.report.figure import Heatmap, new_figure
from exprlab.report.style import DIVERGING, INK

_MAX_CELLS = 1_000_000
_MAX_BORDERS = 200
_MEANINGS = {"sample": ("Array", "Choose a row to see its slide.")} | {
    f"tip_range_{stage}": (
        f"Range of tips {stage} (log2)",
        f"The highest median of a print tip less the lowest, {stage} normalization.",
    )
    for stage in ("before", "after")
}


def slide_images(result: Normalized) -> list[Table]:
    """Return a table of arrays that draws the chosen one, if the places of the spots are known."""
    if result.layout is None:
        return []
    layout, names = result.layout, result.data.values.columns
    area = (layout["x"].max() + 1) * (layout["y"].max() + 1)
    # Many or large slides are drawn with several spots to a pixel.
    step = max(int(np.ceil(np.sqrt(area * len(names) / _MAX_CELLS))), 1)
    table = pd.DataFrame({"sample": names})
    traces, values, reach = [], [], 0.0
    for trace, (stage, snapshot) in enumerate(
        {"before": result.before, "after": result.after}.items()
    ):
        centred = snapshot.values - column_medians(snapshot.values)
        by_tip = pd.DataFrame(centred).groupby(layout["tip"].to_numpy()).median()
        table[f"tip_range_{stage}"] = (by_tip.max() - by_tip.min()).to_numpy()
        reach = (
            reach or 4 * float(np.nan_to_num(np.fmax.reduce(column_medians(np.abs(centred))))) or 1
        )
        images = _images(np.clip(centred, -reach, reach), layout, step)
        values.append(RowValues(trace, "z", images))
        traces.append(
            Heatmap(
                z=images[0].astype(np.float32),
                x0=(step - 1) / 2,
                y0=(step - 1) / 2,
                dx=step,
                dy=step,
                xaxis=("x", "x2")[trace],
                coloraxis="coloraxis",
                hoverinfo="skip",
            )
        )
    bare = {
        "showticklabels": False,
        "ticks": "",
        "showgrid": False,
        "zeroline": False,
        "showline": False,
    }
    figure = new_figure(
        *traces,
        x="Before",
        xaxis=bare | {"domain": [0, 0.48]},
        xaxis2=bare | {"domain": [0.52, 1], "title": "After", "anchor": "y"},
        yaxis=bare | {"autorange": "reversed"},
        coloraxis={
            "colorscale": DIVERGING,
            "cmin": -reach,
            "cmax": reach,
            "colorbar": {"thickness": 10, "title": {"text": "log2", "side": "right"}},
        },
        shapes=_borders(layout),
    )
    plot = RowPlot(
        figure,
        values,
        "Log2 values about the array's median, at their places on the slide; each box is a print "
        "tip. A tinted box is a tip's bias, and a streak or patch is damage.",
    )
    caption = "The range of the print tips' medians should be near zero after normalization."
    return [Table("Slide images by print tip", table, caption, plot, meanings=_MEANINGS)]


def _images(values: Floats, layout: pd.DataFrame, step: int) -> Floats:
    y, x = layout["y"].to_numpy() // step, layout["x"].to_numpy() // step
    height, width = y.max() + 1, x.max() + 1
    means = pd.DataFrame(values).groupby(y * width + x).mean().reindex(range(height * width))
    return np.asarray(means.to_numpy().T.reshape(-1, height, width))


def _borders(layout: pd.DataFrame) -> list[dict[str, object]]:
    tips = layout.groupby("tip")
    boxes = np.hstack([tips[["x", "y"]].min() - 0.5, tips[["x", "y"]].max() + 0.5])[:_MAX_BORDERS]
    path = "".join(f"M{x0},{y0}H{x1}V{y1}H{x0}Z" for x0, y0, x1, y1 in boxes)
    line = {"color": INK, "width": 0.6}
    return [{"type": "path", "path": path, "xref": axis, "line": line} for axis in ("x", "x2")]
