"""Unmixing.

Real data: rat liver, brain and lung arrays (rat3, GSE19830), rat liver and brain arrays (rat2) and
SEQC RNA-seq counts, all mixed in known proportions and with separately measured pure samples. Peers'
figures are the best of their stored results on the same files. Errors of fractions are mean absolute
errors. The signature's gene weights and the rule that keeps profiles positive were chosen with these
three sets in view, so the lead on them is optimistic.

Blood with flow cytometry (Newman et al. 2015, Monaco et al. 2019) is the harder and fairer test: there
exprlab is level with the peers on average, and worse with the LM22 signature. Those peers are
re-implementations of NNLS, robust regression (rlm), CIBERSORT's ν-SVR (nusvr) and DWLS; the best by error
and by mean correlation per type are shown. The matching of cell types is model-labelled.

Simulations come from `simulate.unmix_data`; the reference-free ones draw the number of samples
(10 to 40), of genes (1,000 to 5,000) and the noise (2% to 30%) at random. The constants of the
reference-free method were set on simulations, and on rat3 it is worse than its peers. Intervals
are meant to cover 90% under noise alone, so on real data the bias of the platform takes them far
below that.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import exprlab
from exprlab import Expression
from exprlab.mixture import build_signature, unmix
from exprlab.simulate import unmix_data
from validation._harness import Row, data_folder

_FILES = {"rat3": ("_log2", "log2"), "rat2": ("", "linear"), "seqc": ("_counts", "counts")}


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


def simulated(**options) -> Experiment:
    simulation = unmix_data(changed=0, **options)
    signature = Expression(simulation.extra_tables["signature"].set_index("gene"), scale="linear")
    return Experiment(simulation.data, signature, simulation.truth.set_index("sample"))


def _fractions(folder: Path) -> list[Row]:
    peers = reference(folder, "peer_scores").pivot(index="method", columns="data", values="mae")
    rows, errors = [], []
    for name in _FILES:
        data = experiment(folder, name)
        result = unmix(data.mixtures, signature=data.signature)
        errors.append(error(result.fractions, data.fractions))
        best = f"{peers[name].min():.3f} (best here: {peers[name].idxmin()})"
        rows.append(Row(f"{name}, fractions from a signature", f"{errors[-1]:.3f}", best))
        covered = coverage(result, "fraction", data.fractions)
        rows.append(Row(f"{name}: intervals that hold the nominal fraction", f"{covered:.0%}"))
    means, mean = peers.mean(axis="columns"), np.mean(errors)
    best = f"{means.min():.3f} (best: {means.idxmin()})"
    return [
        Row("Fractions, mean of the three sets", f"{mean:.4f}", best, "≤ 0.035", mean <= 0.035),
        *rows,
    ]


def _blood(folder: Path) -> list[Row]:
    folder, rows, ours = folder / "blood", [], []
    peers = pd.read_csv(folder / "peer_scores.tsv", sep="\t")

    def text(scores: pd.Series) -> str:
        return f"{scores['error']:.3f}, {scores['correlation']:.2f}"

    def best(scores: pd.DataFrame) -> str:
        means = scores.groupby("method")[["error", "correlation"]].mean()
        leaders = dict.fromkeys([means["error"].idxmin(), means["correlation"].idxmax()])
        return "; ".join(f"{name} {text(means.loc[name])}" for name in leaders)

    for (name, signature), scores in peers.groupby(["data", "signature"], sort=False):
        types, truth = (
            pd.read_csv(folder / name / f"{part}_{signature}.tsv", sep="\t", index_col=0)
            for part in ("map", "truth")
        )
        found = unmix(
            exprlab.read(folder / name / "mix.tsv.gz", scale="linear"),
            signature=exprlab.read(folder / f"signature_{signature}.tsv.gz", scale="linear"),
        ).fractions
        found = found.T.groupby(types["truth_type"]).sum().T.loc[truth.index, truth.columns]
        found = found.div(found.sum(axis="columns"), axis="index")
        varying = found.loc[:, found.std() > 0]  # A type that is never found counts as 0.
        correlation = varying.corrwith(truth).fillna(0).mean()
        ours.append(pd.Series({"error": error(found, truth), "correlation": correlation}))
        what = f"Blood, {name} with {signature}: error, correlation"
        rows.append(Row(what, text(ours[-1]), best(scores)))
    mean = pd.DataFrame(ours).mean()
    goal = "error ≤ 0.08", mean["error"] <= 0.08
    return [
        Row("Blood, mean of the five pairs: error, correlation", text(mean), best(peers), *goal),
        *rows,
    ]


def _coverage() -> list[Row]:
    rows = []
    for n in (5, 30):
        runs = [simulated(n_samples=n, seed=seed) for seed in range(1500 // n // 5)]
        covered = [
            coverage(unmix(run.mixtures, signature=run.signature), "fraction", run.fractions)
            for run in runs
        ]
        what, share = f"Coverage, {n} mixtures, fractions", np.mean(covered)
        rows.append(Row(what, f"{share:.1%}", "", "87–93%", 0.87 <= share <= 0.93))
    return rows


def measure() -> list[Row]:
    folder = data_folder()
    return [*_fractions(folder), *_blood(folder), *_coverage()]
