"""The report of an unmixing."""

import numpy as np
import pandas as pd

from exprlab.mixture.result import Unmixing
from exprlab.report.blocks import Block, Plot, Section, Table, Text
from exprlab.report.views import _unmix_figures as figures

_MAX_DIFFERENCES = 5000

_ESTIMATORS = {
    "shrunken": "an empirical Bayes estimate that shrinks the types towards each other and is "
    "constrained to be positive",
    "least-squares": "least squares",
    "nnls": "non-negative least squares",
    "huber": "Huber regression (tuning constant 1.345, scaled by each sample's leverage)",
    "huber-rlm": "Huber regression (tuning constant 1.345)",
}
_INTERVALS = {
    "moderated": "t intervals from empirical Bayes moderated variances",
    "pooled": "Gaussian intervals from the variance pooled over genes of similar expression",
    "bootstrap": "percentile intervals from resampling leverage-corrected residuals among genes "
    "of similar expression",
}


def sections(result: Unmixing) -> list[Section]:
    found = [_fractions(result), _profiles(result)]
    if len(result.selection):
        found.append(_selection(result))
    if len(result.differences):
        found.append(_differences(result))
    return found


def _percent(result: Unmixing) -> str:
    return f"{100 * result.provenance.parameters['confidence']:g}%"


def _fractions(result: Unmixing) -> Section:
    meaning = (
        "Fractions are shares of the RNA signal, not of cells: a type rich in RNA counts for more."
    )
    if result.provenance.parameters.get("yields"):
        meaning = (
            "Fractions are shares of the RNA signal, divided by your yields into shares of cells."
        )
    limits = "Intervals cover noise, not the bias of a platform."
    if len(result.anchors):
        limits += (
            " They also take each anchor gene to be expressed by one type alone. If other types "
            "express it too, the fractions differ less between samples than they should."
        )
    blocks: list[Block] = [
        Text(f"{meaning} {limits}", caution=True),
        Plot(
            "Composition of each sample",
            figures.stacked_fractions(result.fractions),
            "Each bar is a sample, and each colour a cell type.",
            wide=True,
        ),
    ]
    if len(result.measured):
        caption = "Each point is one type in one sample. Points off the line were corrected."
        blocks.append(Plot("Measured and refined", figures.refinement(result), caption, wide=True))
    if len(result.fit):
        blocks += _quality(result)
    rows = result.intervals[result.intervals["quantity"] == "fraction"]
    if len(rows):
        frame = rows.drop(columns=["quantity", "gene"])
        blocks.append(Table("Fractions", frame, f"With {_percent(result)} intervals."))
    if len(result.anchors):
        caption = "The genes that stand for each type, and their share in its fractions."
        blocks.append(Table("Anchor genes", _annotated(result.anchors, result), caption))
    return Section("Fractions", blocks, _fraction_methods(result))


def _quality(result: Unmixing) -> list[Block]:
    return [
        Plot(
            "Fit of each sample",
            figures.fit_quality(result.fit),
            "The share of each sample's weighted signal that the signature explains. A red sample "
            "may hold a type that the signature lacks.",
        ),
        Plot(
            "Likeness of the types",
            figures.similarity(result.similarity),
            "The weighted cosine of each pair of profiles. Types near 1 are easily confused.",
        ),
    ]


def _fraction_methods(result: Unmixing) -> str:
    opening = "Samples were modelled as mixtures of cell types on the linear scale. "
    if result.known == "signature":
        yields = result.provenance.parameters["yields"]
        per_cell = ", divided by the RNA yield of each type" if yields else ""
        return opening + (
            f"Fractions were fitted to a signature of {len(result.profiles):,} genes by "
            "non-negative least squares, with genes weighted inversely to their mean in the "
            f"signature{per_cell}, and normalized to sum to one. Genes at over four times the "
            f"level of their brightest type were set aside. {_percent(result)} intervals come from "
            "a sandwich estimate of the variance over genes."
        )
    if len(result.measured):
        return opening + (
            "Measured fractions were refined by alternating least squares for profiles and "
            "fractions. Of the equally good solutions, the closest to the measurements was taken."
        )
    if result.known == "fractions":
        return opening + "Fractions were taken as known."
    source = "listed marker genes"
    if result.known == "nothing":
        source = "the genes at the corners of the simplex that mean-scaled genes fill"
    return opening + (
        f"Each type's fractions were taken as proportional to the expression of {source}, and "
        f"scaled to sum to one. {_percent(result)} intervals come from resampling those genes."
    )


def _profiles(result: Unmixing) -> Section:
    profiles = result.profiles.to_numpy()
    frame = result.profiles.reset_index()
    rows = result.intervals[result.intervals["quantity"] == "profile"]
    if len(rows):
        status = rows["status"].to_numpy()[:: profiles.shape[1]]
        frame.insert(frame.shape[1], "status", status, allow_duplicates=True)
    ranked = np.sort(np.maximum(profiles, 0), axis=1)
    runner_up = ranked[:, -min(2, ranked.shape[1])]
    order = np.argsort((runner_up + np.nanmedian(ranked) + 1e-300) / (ranked[:, -1] + 1e-300))
    annotation = result.mixtures.genes.reset_index(drop=True)
    frame = pd.concat([frame.iloc[:, :1], _symbols(annotation), frame.iloc[:, 1:]], axis="columns")
    table = Table(
        "Expression in each pure type",
        frame.iloc[order],
        "Linear values; the genes most particular to one type come first.",
        figures.gene_plot(result, order, _percent(result)),
    )
    if result.known == "signature":
        return Section("Signature", [table])
    options = result.provenance.parameters
    methods = (
        "Each gene's expression in the pure types was estimated from the fractions by "
        f"{_ESTIMATORS[options['method']]}, with {_percent(result)} "
        f"{_INTERVALS[options['interval']]}."
    )
    return Section("Pure profiles", [table], methods)


def _selection(result: Unmixing) -> Section:
    how = "The error of predicting each sample from the others, relative to the signal. "
    methods = "Sets of cell types were compared by leaving out one sample at a time"
    if result.known == "nothing":
        figure = figures.number_curve(result.selection, result.fractions.shape[1])
        how += "The curve flattens once there are enough types; red marks the number used."
        methods += (
            ", with composition learned from half of the genes and tested on the other half. The "
            "number supported is the smallest that removes 98% of the removable squared error."
        )
        return Section("Number of types", [Plot("Cross-validation", figure, how, True)], methods)
    how += (
        "If merging two types lowers it, most genes cannot tell them apart in these samples. It is "
        "infinite if a type occurs in one sample only."
    )
    table = Table("Cross-validation", result.selection, how)
    return Section("Which types are needed", [table], f"{methods}, with the fractions held fixed.")


def _differences(result: Unmixing) -> Section:
    options, tests = result.provenance.parameters, result.differences
    plot = Plot(
        "Genes that differ",
        figures.difference_counts(tests, list(result.fractions.columns)),
        f"Genes higher and lower than in {options['baseline']}, at a 5% false discovery rate. A "
        "rare type has less power, and a change in one type can show in another.",
        wide=True,
    )
    shown = _annotated(tests.head(_MAX_DIFFERENCES).drop(columns="status"), result)
    caption = f"The {len(shown):,} smallest p-values of {len(tests):,}; differences.tsv has all."
    methods = (
        f"Differences from {options['baseline']} within each cell type were tested by regressing "
        "linear expression on the fractions and their interactions with group, with "
        f"{'moderated' if options['moderated'] else 'ordinary'} t-tests and Benjamini–Hochberg "
        "correction within each type and group."
    )
    return Section("Differences within types", [plot, Table("Tests", shown, caption)], methods)


def _symbols(annotation: pd.DataFrame) -> pd.DataFrame:
    return annotation.iloc[:, :2]


def _annotated(frame: pd.DataFrame, result: Unmixing) -> pd.DataFrame:
    """Put the first of the annotation beside the genes, unless it only repeats their symbols."""
    genes = _symbols((result.data or result.mixtures).genes)
    notes = genes[~genes.index.duplicated()].reindex(frame["gene"]).set_axis(frame.index)
    if "symbol" in frame:
        named = frame["symbol"] != frame["gene"]
        others = [name for name in notes if (notes[name] != frame["symbol"])[named].any()]
        notes = pd.concat([frame["symbol"], notes[others]], axis="columns")
    rest = frame.iloc[:, 1:].drop(columns="symbol", errors="ignore")
    return pd.concat([frame.iloc[:, :1], notes, rest], axis="columns")
