"""The largest differences from R's stored answers on real data, by what was compared."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import exprlab
from exprlab.io import read_spots
from exprlab.normalize import normalize
from exprlab.normalize.background import correct
from exprlab.normalize.vsn import vsn
from exprlab.study.differences import find_differences

_as_limma = partial(find_differences, method="limma")


def gap(ours, theirs) -> float:
    """Return the largest absolute difference; infinite if only one side is missing somewhere."""
    ours, theirs = np.asarray(ours, dtype=float), np.asarray(theirs, dtype=float)
    same_gaps = (np.isnan(ours) == np.isnan(theirs)).all()
    return float(np.nanmax(np.abs(ours - theirs))) if same_gaps else np.inf


def _reference(data: Path, name: str) -> pd.DataFrame:
    return pd.read_csv(data / "mixtures/reference/preprocess" / f"{name}.csv")


def _at(matrix: np.ndarray, reference: pd.DataFrame) -> np.ndarray:
    return matrix[reference["row"] - 1, reference["array"] - 1]


def _between(values: np.ndarray, method: str, **options) -> np.ndarray:
    table = exprlab.Expression(pd.DataFrame(values), scale="log2")
    return normalize(table, between=method, **options).data.matrix


def _corrected(spots, colour: str, method: str) -> np.ndarray:
    pairs = zip(spots.foreground[colour].T, spots.background[colour].T, strict=True)
    return np.transpose([correct(*pair, method) for pair in pairs])


def within_arrays(data: Path) -> dict[str, float]:
    swirl, r = (
        read_spots(data / "mixtures/swirl/SwirlSample.txt"),
        _reference(data, "swirl_normalized"),
    )
    gaps = {}
    for method in ("none", "median", "loess", "print-tip", "control", "composite"):
        ours = normalize(swirl, within=method, between="none").data.matrix
        gaps[method] = gap(_at(ours, r), r["M_" + method.replace("-", "").replace("none", "raw")])
    genepix, r = (
        read_spots(data / "mixtures/genepix/targets.txt"),
        _reference(data, "genepix_normalized"),
    )
    for column, min_flag in (("M_loess_weighted", -50), ("M_loess_unweighted", -100)):
        options = exprlab.normalize.SpotOptions(min_flag=min_flag)
        ours = normalize(genepix, within="loess", between="none", spots=options).data.matrix
        gaps[column] = gap(_at(ours, r), r[column])
    return gaps


def backgrounds(data: Path) -> dict[str, float]:
    swirl, r = (
        read_spots(data / "mixtures/swirl/SwirlSample.txt"),
        _reference(data, "swirl_normalized"),
    )
    gaps = {}
    for colour in ("red", "green"):
        ours = _at(_corrected(swirl, colour, "normexp"), r) + 50
        gaps[colour] = gap(np.log2(ours), np.log2(r[f"{colour[0].upper()}_normexp_mle"]))
    genepix, r = (
        read_spots(data / "mixtures/genepix/targets.txt"),
        _reference(data, "genepix_normalized"),
    )
    for method in ("half", "minimum"):
        gaps[method] = gap(_at(_corrected(genepix, "red", method), r), r[f"R_{method}"])
    return gaps


def between_arrays(data: Path) -> dict[str, float]:
    swirl, r = (
        read_spots(data / "mixtures/swirl/SwirlSample.txt"),
        _reference(data, "swirl_normalized"),
    )
    scaled = normalize(swirl, between="scale")
    gaps = {
        "M scale": gap(_at(scaled.data.matrix, r), r["M_printtip_scale"]),
        "A scale": gap(_at(scaled.intensities, r), r["A_printtip_scale"]),
        "A quantile": gap(
            _at(normalize(swirl, between="a-quantile").intensities, r), r["A_Aquantile"]
        ),
    }
    green, r = np.log2(swirl.foreground["green"]), _reference(data, "swirl_green_between")
    columns = {
        "cyclic-loess": "fast",
        "pairwise-loess": "pairs",
        "quantile": "quantile",
        "scale": "scale",
    }
    for method, column in columns.items():
        gaps[method] = gap(_at(_between(green, method), r), r[column])
    r = _reference(data, "quantile_ties_na")
    for ending in ("", "_na"):
        values = r.pivot(index="row", columns="array", values=f"x{ending}").to_numpy()
        gaps[f"ties{ending}"] = gap(_at(_between(values, "quantile"), r), r[f"limma{ending}"])
    return gaps


def variance_stabilization(data: Path) -> dict[str, float]:
    kidney = pd.read_csv(data / "mixtures/kidney/intensities.tsv", sep="\t", index_col=0).to_numpy()
    r = _reference(data, "kidney_vsn")
    return {
        keep: gap(_at(vsn(kidney, keep=float(keep)), r), r[f"h_lts{keep}"]) for keep in ("0.9", "1")
    }


def read_khan(data: Path) -> exprlab.Expression:
    folder = data / "mixtures/khan"
    return exprlab.read(folder / "expr.tsv.gz", samples=folder / "samples.tsv")


def masked_khan(data: Path, method: str) -> pd.DataFrame:
    """Return the hidden entries: their ``truth``, R's ``knn_exact`` and ``ours``."""
    r, values = _reference(data, "khan_knn_masked"), read_khan(data).matrix.copy()
    places = (r["row"] - 1, r["col"] - 1)
    values[places] = np.nan
    return r.assign(ours=_between(values, "none", impute=method)[places])


def imputation(data: Path) -> dict[str, float]:
    found = masked_khan(data, "knn")
    return {"knn": gap(found["ours"], found["knn_exact"])}


def moderated_statistics(data: Path) -> dict[str, float]:
    swirl, gaps = read_spots(data / "mixtures/swirl/SwirlSample.txt"), {}
    khan = _as_limma(read_khan(data), group="class", baseline="BL")
    for name, result in (("swirl", _as_limma(swirl)), ("khan", khan)):
        r = _reference(data, f"{name}_de")
        ours = result.table.iloc[r["row"] - 1][["log2_fold_change", "t", "p_value", "q_value"]]
        gaps[name] = gap(ours, r[["logFC", "t", "p", "adj_p"]])
    r = _reference(data, "swirl_de")
    gaps["trend"] = gap(_as_limma(swirl, trend=True).table["t"][r["row"] - 1], r["t_trend"])
    r = _reference(data, "khan_de")
    ours = khan.overall.iloc[r["row"] - 1]
    gaps["limma's F"] = gap(ours["f_limma"].to_numpy() / r["F"], np.ones(len(r)))
    complete = (r["df"] == 59).to_numpy()
    gaps["F"] = gap(ours["f"][complete].to_numpy() / r["F"][complete], np.ones(complete.sum()))
    return gaps


def f_with_gaps(data: Path) -> pd.Series:
    """Return our F over limma's, for the khan genes that have missing values."""
    r = _reference(data, "khan_de").query("df < 59")
    ours = _as_limma(read_khan(data), group="class", baseline="BL").overall["f"]
    return ours[r["row"] - 1].to_numpy() / r["F"]


CHECKS = {
    "half, minimum and normexp background, log2": (backgrounds, 1e-6),
    "within arrays, with and without spot weights": (within_arrays, 1e-6),
    "scale, quantile and cyclic loess, with ties and gaps": (between_arrays, 1e-6),
    "vsn": (variance_stabilization, 5e-3),
    "nearest-neighbour imputation": (imputation, 1e-6),
    "fold change, t, p and q, with gaps and trend; F (relative; `f_limma` with gaps)": (
        moderated_statistics,
        1e-6,
    ),
}
