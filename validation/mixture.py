"""Cell fractions from a signature.

Five pairs of blood and a signature have flow cytometry (Newman et al. 2015, Monaco et al. 2019); the
matching of cell types is model-labelled. rat3, rat2 and seqc are mixtures in known proportions with
their own pure samples. racle is four melanomas with flow cytometry (Racle et al. 2017). Errors are mean
absolute errors, and correlations are means over types. Peers are stored results; those for blood are
re-implementations of NNLS, robust regression (rlm), CIBERSORT's ν-SVR (nusvr) and DWLS.

The fit's settings were chosen on Newman with LM22, Monaco with pbmc3k, the three mixtures, other
pairings of the same files, and simulations. Monaco with ABIS, LM22 and til10, and racle, were *held
back* until the main settings were fixed, and then seen while the ridge's form and the background were
settled. They share samples or signatures with the rest, and Huber regression was first picked on all
five pairs, so they are no wholly fresh test.

The two constants of the intervals are those with the best interval score (width, plus 20 times any
miss; lower is better) among the ones that cover 90%. The limit for a poor fit was chosen on the fits
shown. It finds samples that the signature hardly explains; within the eight sets, no measure of fit
that was tried picks out samples with twice the error.
"""

from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import exprlab
from exprlab import Expression
from exprlab.mixture import Unmixing, build_signature, unmix
from exprlab.mixture.result import fraction_estimates
from exprlab.mixture.signature_fit import MISFIT_ERROR, SCALE_ERROR, fit_signature
from exprlab.simulate import unmix_data
from validation._harness import Row, data_folder

_FILES = {"rat3": ("_log2", "log2"), "rat2": ("", "linear"), "seqc": ("_counts", "counts")}
MIXTURES = tuple(_FILES)
PAIRS = (("newman_pbmc", "lm22"), *(("monaco", s) for s in ("abis", "lm22", "til10", "pbmc3k")))
_HELD_BACK = PAIRS[1:4]
_EPIC = 0.056
"""EPIC's error on racle, from its stored estimates."""
_RACLE = {"B": "Bcells", "CD4": "CD4_Tcells", "CD8": "CD8_Tcells", "NK": "NKcells"}
_CONSTANTS = list(product(np.arange(0, 0.21, 0.025), np.arange(0, 0.31, 0.025)))


@dataclass(frozen=True)
class Experiment:
    mixtures: Expression
    signature: Expression
    fractions: pd.DataFrame


@cache
def experiment(folder: Path, name: str) -> Experiment:
    ending, scale = _FILES[name]
    folder = folder / "mixtures" / name
    fractions = pd.read_csv(folder / "fractions.tsv", sep="\t", index_col=0)
    mixtures = exprlab.read(folder / f"mix{ending}.tsv.gz", scale=scale)
    labels = fractions.idxmax(axis="columns").to_frame("type")
    pure = exprlab.read(folder / f"pure{ending}.tsv.gz", samples=labels, scale=scale)
    signature = build_signature(pure, label="type")
    return Experiment(mixtures, signature, fractions.loc[mixtures.values.columns])


def reference(folder: Path, name: str) -> pd.DataFrame:
    path = folder / "mixtures/reference/mixtures" / f"{name}.csv"
    return pd.read_csv(path, keep_default_na=False)


def error(found: pd.DataFrame | float, truth: pd.DataFrame) -> float:
    return float(np.abs((found - truth).to_numpy()).mean())


def coverage(result, quantity: str, truth: pd.DataFrame) -> float:
    lower, upper = (end.loc[truth.index, truth.columns] for end in result.bounds(quantity))
    return float(((lower <= truth) & (truth <= upper)).to_numpy().mean())


def scored_interval(lower: np.ndarray, upper: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """Return the coverage, and the interval score at 90%."""
    misses = np.maximum(lower - truth, 0) + np.maximum(truth - upper, 0)
    return float(np.mean(misses == 0)), float(np.mean(upper - lower + 20 * misses))


def simulated(**options) -> Experiment:
    simulation = unmix_data(changed=0, **options)
    signature = Expression(simulation.extra_tables["signature"].set_index("gene"), scale="linear")
    return Experiment(simulation.data, signature, simulation.truth.set_index("sample"))


@dataclass(frozen=True)
class Scored:
    """A result, the truth, and the true type that each of the signature's types counts towards."""

    result: Unmixing
    truth: pd.DataFrame
    types: pd.Series

    def summed(self, shares: pd.DataFrame) -> pd.DataFrame:
        return shares.T.groupby(self.types).sum().T.loc[self.truth.index, self.truth.columns]

    @property
    def found(self) -> pd.DataFrame:
        return _to_one(self.summed(self.result.fractions))

    @property
    def scores(self) -> pd.Series:
        varying = self.found.loc[:, self.found.std() > 0]  # A type never found counts as 0.
        correlation = varying.corrwith(self.truth).fillna(0).mean()
        return pd.Series({"error": error(self.found, self.truth), "correlation": correlation})

    def by_sample(self) -> pd.DataFrame:
        errors = (self.found - self.truth).abs().mean(axis="columns")
        return pd.DataFrame({"error": errors, "poor": self.result.fit["status"] != "ok"}).dropna()

    def intervals(self, constants: list[tuple[float, float]]) -> np.ndarray:
        """Return the coverage and the interval score for each pair of constants."""
        profiles, truth = self.result.profiles, self.truth.to_numpy()
        fit = fit_signature(
            self.result.mixtures.values[self.truth.index].to_numpy(), profiles.to_numpy()
        )
        members = (
            self.truth.columns.to_numpy()[:, None]
            == self.types.reindex(profiles.columns).to_numpy()
        )
        df, rows = fit.n_genes[:, None] - profiles.shape[1], []
        for pair in constants:
            ends = fraction_estimates(*fit.shares(members.astype(float), pair), df, 0.9)
            rows.append(scored_interval(ends.lower, ends.upper, truth))
        return np.array(rows)


def _to_one(shares: pd.DataFrame) -> pd.DataFrame:
    return shares.div(shares.sum(axis="columns"), axis="index")


def _table(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", index_col=0)


@cache
def linear(path: Path) -> Expression:
    return exprlab.read(path, scale="linear")


def _unmixed(folder: Path, name: str, signature: str) -> Unmixing:
    mixtures = linear(folder / "blood" / name / "mix.tsv.gz")
    return unmix(mixtures, signature=linear(folder / f"blood/signature_{signature}.tsv.gz"))


@cache
def blood(folder: Path, name: str, signature: str) -> Scored:
    types, truth = (
        _table(folder / "blood" / name / f"{t}_{signature}.tsv") for t in ("map", "truth")
    )
    return Scored(_unmixed(folder, name, signature), truth, types["truth_type"])


@cache
def mixed(folder: Path, name: str, without: str | None = None) -> Scored:
    data = experiment(folder, name)
    signature = data.signature.take_samples(data.signature.values.columns != without)
    truth = data.fractions if without is None else _to_one(data.fractions.drop(columns=without))
    return Scored(unmix(data.mixtures, signature=signature), truth, truth.columns.to_series())


def tumours(folder: Path, signature: str = "til10") -> Scored:
    """The truth is in shares of all cells."""
    types = _table(folder / f"blood/monaco/map_{signature}.tsv")["truth_type"].map(_RACLE).dropna()
    truth = _table(folder / "blood/racle/flow.tsv")[list(_RACLE.values())]
    return Scored(_unmixed(folder, "racle", signature), truth, types)


def _text(scores: pd.Series) -> str:
    return f"{scores['error']:.3f}, {scores['correlation']:.2f}"


def _best(scores: pd.DataFrame) -> str:
    means = scores.groupby("method")[["error", "correlation"]].mean()
    leaders = dict.fromkeys([means["error"].idxmin(), means["correlation"].idxmax()])
    return "; ".join(f"{name} {_text(means.loc[name])}" for name in leaders)


def _blood(folder: Path) -> list[Row]:
    peers = pd.read_csv(folder / "blood/peer_scores.tsv", sep="\t").set_index(["data", "signature"])
    runs = {pair: blood(folder, *pair) for pair in PAIRS}
    mean = pd.DataFrame([run.scores for run in runs.values()]).mean()
    equal = np.mean([error(1 / run.truth.shape[1], run.truth) for run in runs.values()])
    rows = [
        Row(
            "Blood, mean of the five pairs: error, correlation",
            _text(mean),
            f"{_best(peers)}; equal fractions {equal:.3f}",
            "≤ 0.058, ≥ 0.72",
            mean["error"] <= 0.058 and mean["correlation"] >= 0.72,
        )
    ]
    for pair, run in runs.items():
        theirs, what = (
            peers.loc[[pair]],
            " with ".join(pair) + " (held back)" * (pair in _HELD_BACK),
        )
        met = run.scores["error"] <= theirs["error"].min() + 0.02
        rows.append(Row(what, _text(run.scores), _best(theirs), "within 0.02 of the best", met))
    cells = exprlab.read(
        folder / "blood/pbmc3k_counts.tsv.gz",
        samples=folder / "blood/pbmc3k_cells.tsv",
        scale="counts",
    )
    monaco = linear(folder / "blood/monaco/mix.tsv.gz")
    result, means = unmix(monaco, signature=build_signature(cells, label="type")), runs[PAIRS[-1]]
    scores = Scored(result, means.truth, means.types).scores
    arrays = runs[PAIRS[0]]
    stray = arrays.result.fractions.drop(columns=arrays.types.index).sum(axis="columns").mean()
    return [
        *rows,
        Row(
            "newman_pbmc: share given to types that were not counted, and are not scored",
            f"{stray:.2f}",
        ),
        Row("monaco with the 2,638 single cells of pbmc3k, on 2,000 genes", _text(scores)),
    ]


def _mixtures(folder: Path) -> list[Row]:
    peers = reference(folder, "peer_scores").pivot(index="method", columns="data", values="mae")
    errors = pd.Series({name: mixed(folder, name).scores["error"] for name in MIXTURES})
    means = peers.mean(axis="columns")
    return [
        Row(
            "rat3, rat2 and seqc: mean error (each)",
            f"{errors.mean():.3f} ({', '.join(f'{x:.3f}' for x in errors)})",
            f"{means.idxmin()} {means.min():.3f} (best for each: "
            f"{', '.join(f'{peers[name].min():.3f}' for name in MIXTURES)})",
            "≤ 0.037",
            errors.mean() <= 0.037,
        )
    ]


def _absolute(folder: Path) -> list[Row]:
    run, rat = tumours(folder), experiment(folder, "rat3")
    ours, relative = (
        error(run.summed(t), run.truth) for t in (run.result.absolute, run.result.fractions)
    )
    others = pd.DataFrame(
        {t: mixed(folder, "rat3", t).result.absolute["other"] for t in rat.fractions}
    )
    return [
        Row(
            "racle with til10 (held back): error of absolute shares",
            f"{ours:.3f}",
            f"EPIC {_EPIC}; our fractions {relative:.3f}",
            "≤ 0.052",
            ours <= 0.052,
        ),
        Row(
            "rat3 with each tissue left out of the signature: mean of `other`, correlation",
            f"{others.mean(axis=None):.2f}, {others.corrwith(rat.fractions).mean():.2f}",
            f"truth {rat.fractions.mean(axis=None):.2f}",
        ),
    ]


def _eight_sets(folder: Path) -> list[Scored]:
    return [*(blood(folder, *pair) for pair in PAIRS), *(mixed(folder, name) for name in MIXTURES)]


def _intervals(folder: Path) -> list[Row]:
    runs = _eight_sets(folder)
    grid = np.array([run.intervals([*_CONSTANTS, (MISFIT_ERROR, SCALE_ERROR)]) for run in runs])

    def chosen(sets: np.ndarray) -> int:
        covered, scores = sets[:, :-1].mean(axis=0).T
        return int(np.where(covered >= 0.9, scores, np.inf).argmin())

    def text(scores: np.ndarray) -> str:
        return "{:.0%}, {:.2f}".format(*scores)

    held = np.mean([own[chosen(np.delete(grid, i, axis=0))] for i, own in enumerate(grid)], axis=0)
    simulation = coverage_of_noise()
    noise, shipped = grid[:, 0].mean(axis=0), grid[:, -1]
    return [
        Row(
            "90% intervals on the eight sets, constants fitted without the set: coverage, score",
            text(held),
            f"for noise alone: {text(noise)}",
            "≥ 85%, and a better score",
            held[0] >= 0.85 and held[1] < noise[1],
        ),
        Row(
            "With the constants in use (coverage of each set, in the order above)",
            f"{text(shipped.mean(axis=0))} ({', '.join(f'{x:.0%}' for x in shipped[:, 0])})",
            goal="the constants are those that the sets choose",
            met=np.allclose(_CONSTANTS[chosen(grid)], (MISFIT_ERROR, SCALE_ERROR)),
        ),
        Row(
            "The part for noise alone, in simulations with an exact signature: coverage",
            f"{simulation:.0%}",
            goal="87–93%",
            met=0.87 <= simulation <= 0.93,
        ),
    ]


def coverage_of_noise(yields: tuple[float, ...] = (1, 1, 1)) -> float:
    """Return the coverage of the sandwich estimate alone, where the signature is exact."""
    run = simulated(n_genes=3000, n_samples=400)
    fit = fit_signature(run.mixtures.matrix, run.signature.matrix)
    ends = fraction_estimates(*fit.shares(np.diag(1 / np.array(yields)), (0, 0)), np.inf, 0.9)
    truth = _to_one(run.fractions / list(yields)).to_numpy()
    return float(np.mean((ends.lower <= truth) & (truth <= ends.upper)))


def _status(folder: Path) -> list[Row]:
    lacking = [mixed(folder, "rat3", name) for name in experiment(folder, "rat3").fractions]
    cancers = [tumours(folder, name) for name in ("til10", "lm22", "pbmc3k")]
    cancers = [Scored(run.result, _to_one(run.truth), run.types) for run in cancers]
    usual = pd.concat([run.by_sample() for run in _eight_sets(folder)])
    fits = pd.concat([usual, *(run.by_sample() for run in (*cancers, *lacking))])
    poor = fits["poor"].astype(bool)
    flagged, rest = fits["error"][poor].mean(), fits["error"][~poor].mean()
    return [
        Row(
            "Error of samples flagged as a poor fit, in the eight sets, racle with three "
            "signatures, and rat3 with each tissue left out",
            f"{flagged:.3f} ({flagged / rest:.1f} times; {poor.sum()} of {len(fits)} samples)",
            f"{rest:.3f} for the others",
            "≥ 2 times, and a minority",
            flagged >= 2 * rest and poor.mean() < 0.5,
        ),
        Row("Samples flagged in the eight sets alone", f"{usual['poor'].sum()} of {len(usual)}"),
    ]


def measure() -> list[Row]:
    folder = data_folder()
    parts = (_blood, _mixtures, _absolute, _intervals, _status)
    return [row for part in parts for row in part(folder)]
