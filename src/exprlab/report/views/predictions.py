"""The report of predictions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from exprlab.markers.model import describe_alignment, describe_score, score, truth_column
from exprlab.markers.prediction import Predictions
from exprlab.markers.result import TRAINING
from exprlab.report.blocks import Block, Plot, Section, Table, Text
from exprlab.report.figure import Bar, Scatter, new_figure
from exprlab.report.rows import sample_axis
from exprlab.report.style import BLUE, GREY, INK, colour

_MEANINGS = {
    "sample": ("Sample", "Its name in your table."),
    "class": ("Known class", "As the sample sheet gives it."),
    "observed": ("Observed", "As the sample sheet gives it."),
    "predicted": ("Predicted", "The mean of the prediction, in the units of the response."),
    "sd": ("Standard deviation", "Of the prediction, noise included."),
    "role": ("Role", "How the sample was kept apart from the training, if it was."),
    "fold": ("Fold", "The part of the samples that was left out with it."),
    "subject": ("Subject", "Whom the sample came from."),
}


def sections(result: Predictions) -> list[Section]:
    model, blocks = result.model, prediction_blocks(result.table, result.model.classes)
    if figures := score(result.table, model.classes):
        text = (
            f"Against the known values: {describe_score(figures)}. This measures accuracy only if "
            "none of these samples trained the model."
        )
        blocks.insert(0, Text(text))
    alignment = result.alignment
    if alignment.shifted.any():
        text = describe_alignment(model, alignment)
        blocks.insert(0, Text(text, caution=not alignment.balance_known))
    return [Section("Predictions", blocks)]


def prediction_blocks(table: pd.DataFrame, classes: Sequence[str]) -> list[Block]:
    """Show predictions, beside the known outcomes where there are any."""
    made = table.dropna(subset="predicted")
    blocks: list[Block] = []
    if len(made):
        blocks.append(_class_plot(made, classes) if classes else _response_plot(made))
    if classes and made["class"].notna().any():
        counts = pd.crosstab(made["class"], made["predicted"]).add_prefix("predicted ")
        caption = "A row for each known class, and a column for each predicted one."
        called = {
            name: (name.replace("p", "P", 1), "Samples given this class.")
            for name in counts.columns
        }
        frame = counts.reset_index()
        blocks.append(Table("Known against predicted", frame, caption, meanings=_MEANINGS | called))
    judged = made[made["role"] != TRAINING] if "role" in made else made
    if len(classes) == 2 and "auc" in score(judged, classes):
        blocks.append(_roc_plot(judged.dropna(subset="class"), classes[1]))
    known = table[truth_column(classes)].notna().any()
    shown = table if known else table.drop(columns=truth_column(classes))
    meanings = _MEANINGS | {
        f"p_{name}": (f"Probability of {name}", "Averaged over the model's gene sets.")
        for name in classes
    }
    if classes:
        meanings["predicted"] = ("Predicted class", "The class with the highest probability.")
    return [*blocks, Table("Every prediction", shown, meanings=meanings)]


def _roc_plot(table: pd.DataFrame, positive: str) -> Plot:
    figure = new_figure(x="1 − specificity", y="Sensitivity", showlegend="role" in table)
    figure.add_scatter(
        x=[0, 1], y=[0, 1], mode="lines", line={"color": GREY, "dash": "dot"}, showlegend=False
    )
    roles = table["role"] if "role" in table else pd.Series("all", table.index)
    for index, (role, part) in enumerate(table.groupby(roles)):
        counts = pd.crosstab(-part[f"p_{positive}"], part["class"] == positive)
        if counts.shape[1] == 2:
            x, y = np.vstack([[0, 0], counts.cumsum() / counts.sum()]).T
            figure.add_scatter(x=x, y=y, mode="lines", name=str(role), line_color=colour(index))
    caption = (
        f"The shares of {positive} and of other samples that are called {positive}, at every "
        "threshold. The AUC is the area under the curve; guessing gives the dotted line."
    )
    return Plot("ROC curve", figure, caption)


def _class_plot(table: pd.DataFrame, classes: Sequence[str]) -> Plot:
    table = table.sort_values(["class", "predicted", f"p_{classes[-1]}"])
    bars = [
        Bar(x=table["sample"], y=table[f"p_{name}"], name=name, marker_color=colour(index))
        for index, name in enumerate(classes)
    ]
    known = table.dropna(subset="class")
    colours = [colour(classes.index(name)) if name in classes else GREY for name in known["class"]]
    truth = Scatter(
        x=known["sample"],
        y=np.full(len(known), 1.04),
        text=known["class"],
        mode="markers",
        marker={"symbol": "square", "size": 8, "color": colours},
        hovertemplate="%{x} is %{text}<extra></extra>",
        showlegend=False,
    )
    wrong = known["sample"][known["class"] != known["predicted"]]
    marker = {"symbol": "x", "size": 9, "color": INK}
    errors = Scatter(x=wrong, y=[1.11] * len(wrong), mode="markers", marker=marker, name="wrong")
    figure = new_figure(*bars, truth, errors, x="Sample", y="Probability", barmode="stack")
    figure.update_xaxes(axis := sample_axis(len(table)))
    if axis["showticklabels"]:
        figure.update_layout(meta={"least_width": 60 + 11 * len(table)})
    figure.update_layout(legend_traceorder="normal", bargap=0.1, yaxis_tickvals=[0, 0.5, 1])
    caption = "Each bar is a sample, divided by the probability of each class."
    if len(known):
        caption += " The square above it has the colour of its known class; a cross marks an error."
    return Plot("Class probabilities", figure, caption, wide=True)


def _response_plot(table: pd.DataFrame) -> Plot:
    known = table["observed"].notna().any()
    points = Scatter(
        x=table["observed" if known else "sample"],
        y=table["predicted"],
        text=table["sample"],
        error_y={"array": table["sd"], "color": GREY, "thickness": 1, "width": 0},
        mode="markers",
        marker_color=BLUE,
    )
    figure = new_figure(
        points, x="Observed" if known else "Sample", y="Predicted", showlegend=False
    )
    caption = "Bars reach one standard deviation of the prediction, noise included."
    if known:
        ends = [table["observed"].min(), table["observed"].max()]
        figure.add_scatter(x=ends, y=ends, mode="lines", line={"color": INK, "dash": "dot"})
        caption += " Perfect predictions would lie on the dotted line."
    return Plot("Predicted values", figure, caption, wide=not known)
