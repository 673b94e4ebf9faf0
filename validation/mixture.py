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
from typing import get_args

import numpy as np
import pandas as pd
from scipy import stats
from scipy.optimize import linear_sum_assignment

import exprlab
from exprlab import Expression
from exprlab.mixture import build_signature, unmix
from exprlab.mixture.options import Interval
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


def best_labels(found: pd.DataFrame, truth: pd.DataFrame) -> dict[str, str]:
    """Name discovered types after the true ones that they match best."""
    costs = np.abs(found.to_numpy()[:, :, None] - truth.to_numpy()[:, None]).mean(axis=0)
    ours, theirs = linear_sum_assignment(costs)
    return dict(zip(found.columns[ours], truth.columns[theirs], strict=True))


def unlabelled_error(found: pd.DataFrame, truth: pd.DataFrame) -> float:
    return error(found.rename(columns=best_labels(found, truth)), truth)


def coverage(result, quantity: str, truth: pd.DataFrame) -> float:
    lower, upper = (end.loc[truth.index, truth.columns] for end in result.bounds(quantity))
    return float(((lower <= truth) & (truth <= upper)).to_numpy().mean())


def simulated(**options) -> Experiment:
    simulation = unmix_data(changed=0, **options)
    signature = Expression(simulation.extra_tables["signature"].set_index("gene"), scale="linear")
    return Experiment(simulation.data, signature, simulation.truth.set_index("sample"))


def disagreement(folder: Path, method: str, column: str) -> float:
    """Return the largest relative difference from R's profiles."""
    rat, stored = experiment(folder, "rat3"), reference(folder, "rat3_profiles")
    ours = unmix(rat.mixtures, fractions=rat.fractions, method=method).profiles.stack()
    ours = ours.loc[list(zip(stored["gene"], stored["type"], strict=True))].to_numpy()
    theirs = stored[column].to_numpy()
    return float(np.max(np.abs(ours - theirs) / np.where(theirs == 0, 1, np.abs(theirs))))


def profile_error(rat: Experiment, profiles: pd.DataFrame) -> float:
    return error(np.log2(profiles.clip(lower=1)), np.log2(rat.signature.values.clip(lower=1)))


def with_errors(fractions: pd.DataFrame, seed: int, spread: float = 0.085) -> pd.DataFrame:
    noisy = (fractions + np.random.default_rng(seed).normal(0, spread, fractions.shape)).clip(0)
    return noisy.div(noisy.sum(axis="columns"), axis="index")


def spiked(rat: Experiment) -> tuple[Expression, pd.Index]:
    """Double every 20th gene in the brain of every second mixture."""
    values, second = 2**rat.mixtures.values, np.arange(len(rat.fractions)) % 2 == 1
    genes = values.index[19::20]
    gain = np.outer(rat.signature.values.loc[genes, "Brain"], rat.fractions["Brain"] * second)
    values.loc[genes] += gain
    groups = pd.DataFrame({"group": second.astype(int)}, values.columns)
    return Expression(values, groups, scale="linear"), genes


def _agreement(folder: Path) -> list[Row]:
    peers = (
        ("least-squares", "ols", "csSAM"),
        ("nnls", "nnls", "nnls"),
        ("huber-rlm", "huber", "MASS rlm"),
    )
    rows = []
    for method, column, peer in peers:
        gap = disagreement(folder, method, column)
        what = f"rat3, `{method}` profiles: largest relative difference"
        rows.append(Row(what, f"{gap:.1e}", f"from {peer}", "≤ 1e-6", gap <= 1e-6))
    return rows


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


def _profiles(folder: Path) -> list[Row]:
    rows = []
    for name in ("rat3", "rat2"):
        rat = experiment(folder, name)
        result = unmix(rat.mixtures, fractions=rat.fractions)
        plain = {
            method: unmix(rat.mixtures, fractions=rat.fractions, method=method).profiles
            for method in ("least-squares", "nnls", "huber-rlm")
        }
        errors = pd.Series({name: profile_error(rat, found) for name, found in plain.items()})
        ours, theirs = profile_error(rat, result.profiles), errors.min()
        negative = int((result.profiles < 0).to_numpy().sum())
        covered = coverage(result, "profile", rat.signature.values)
        rows += [
            Row(
                f"{name}, profiles against pure samples: mean absolute log2 error",
                f"{ours:.3f} ({1 - ours / theirs:.0%} lower); {negative} negative",
                f"{theirs:.3f} (best: `{errors.idxmin()}`)",
                "≥ 10% lower; none negative",
                ours <= 0.9 * theirs and negative == 0,
            ),
            Row(f"{name}: intervals that hold the measured pure value", f"{covered:.0%}"),
        ]
    return rows


def _coverage_row(what: str, covered: list[float]) -> Row:
    met = all(0.87 <= share <= 0.93 for share in covered)
    return Row(what, ", ".join(f"{share:.1%}" for share in covered), "", "87–93%", met)


def _coverage() -> list[Row]:
    rows = []
    for n in (5, 30):
        runs = [simulated(n_samples=n, seed=seed) for seed in range(1500 // n // 5)]
        for method in ("shrunken", "least-squares", "nnls", "huber"):
            covered = [
                np.mean([
                    coverage(
                        unmix(run.mixtures, fractions=run.fractions, method=method, interval=kind),
                        "profile",
                        run.signature.values,
                    )
                    for run in runs[:4]
                ])
                for kind in get_args(Interval)
            ]  # fmt: skip
            what = f"Coverage, {n} mixtures, `{method}` profiles: moderated, pooled, bootstrap"
            rows.append(_coverage_row(what, covered))
        covered = [
            coverage(unmix(run.mixtures, signature=run.signature), "fraction", run.fractions)
            for run in runs
        ]
        rows.append(_coverage_row(f"Coverage, {n} mixtures, fractions", [np.mean(covered)]))
    return rows


def _coverage_when_both_are_estimated() -> list[Row]:
    shares = {"refined": [], "from markers": [], "reference-free": []}
    for seed in range(30):
        run = simulated(n_genes=1000, seed=seed)
        markers = unmix_data(n_genes=1000).extra_tables["markers"]
        measured = with_errors(run.fractions, seed, 0.05)
        results = (
            unmix(run.mixtures, fractions=measured, refine=True),
            unmix(run.mixtures, markers=markers),
            unmix(run.mixtures, types=3),
        )
        for found, result in zip(shares.values(), results, strict=True):
            names = {
                true: ours for ours, true in best_labels(result.fractions, run.fractions).items()
            }
            truths = {"fraction": run.fractions, "profile": run.signature.values}
            found.append([coverage(result, q, t.rename(columns=names)) for q, t in truths.items()])
    return [
        Row(f"Coverage, {name}: fractions, profiles", "{:.0%}, {:.0%}".format(*np.mean(found, 0)))
        for name, found in shares.items()
    ]


def _refinement(folder: Path) -> list[Row]:
    rat = experiment(folder, "rat3")
    starts = [with_errors(rat.fractions, seed) for seed in range(10)]
    ends = [unmix(rat.mixtures, fractions=s, refine=True).fractions for s in starts]
    before, after = (np.mean([error(f, rat.fractions) for f in part]) for part in (starts, ends))
    moved = unmix(rat.mixtures, fractions=rat.fractions, refine=True).summary()["mean_change"]
    what = "rat3, refinement from noisy fractions (mean of 10)"
    return [
        Row(what, f"{after:.3f}", f"{before:.3f} before", "halved", after <= before / 2),
        Row(
            "rat3, refinement from the true ones: change",
            f"{moved:.3f}",
            "",
            "< 0.03",
            moved < 0.03,
        ),
    ]


def _reference_free(folder: Path) -> list[Row]:
    rng, right, errors = np.random.default_rng(0), [], []
    for seed in range(100):
        k, n, genes = 2 + seed % 4, int(rng.integers(10, 41)), int(rng.integers(1000, 5001))
        run = simulated(
            n_types=k, n_samples=n, n_genes=genes, noise=rng.uniform(0.02, 0.3), seed=seed
        )
        found = unmix(run.mixtures, types="auto").fractions
        right.append(found.shape[1] == k)
        found = found if right[-1] else unmix(run.mixtures, types=k).fractions
        errors.append(unlabelled_error(found, run.fractions))
    share, mean, worst = np.mean(right), np.mean(errors), np.max(errors)
    rows = [
        Row(
            "100 simulations of 2–5 types: `auto` is right",
            f"{share:.0%}",
            "",
            "≥ 90%",
            share >= 0.9,
        ),
        Row("Their fractions", f"{mean:.3f} (worst {worst:.3f})", "", "≤ 0.05", mean <= 0.05),
    ]
    scores = reference(folder, "reference_free_scores").set_index("method")["mae"]
    for name in ("rat3", "rat2"):
        rat = experiment(folder, name)
        k, chosen = rat.fractions.shape[1], unmix(rat.mixtures, types="auto").fractions.shape[1]
        gap = unlabelled_error(unmix(rat.mixtures, types=k).fractions, rat.fractions)
        peers = f"linseed {scores['linseed_top3000']:.3f}, TOAST {scores['TOAST_Tsisal']:.3f}"
        ours = f"{gap:.3f}; `auto` chooses {chosen}"
        peers = [peers] if name == "rat3" else []
        peers.append(f"equal fractions {error(1 / k, rat.fractions):.3f}")
        rows.append(Row(f"{name}, reference-free, {k} types", ours, "; ".join(peers)))
    rat = experiment(folder, "rat3")
    genes = (folder / "mixtures/reference/mixtures/rat3_markers.txt").read_text().split()
    markers = rat.signature.values.loc[genes].idxmax(axis="columns").rename("type").reset_index()
    gap = error(unmix(rat.mixtures, markers=markers).fractions, rat.fractions)
    return [*rows, Row("rat3, from marker lists", f"{gap:.3f}", f"DSA {scores['DSA_markers']:.3f}")]


def _interaction_calls(data: Expression, fractions: pd.DataFrame, cell_type: str) -> pd.Index:
    """Return the genes that least squares calls for one type, by its interaction with the group."""
    second = data.samples[["group"]].to_numpy() == 1
    design = np.hstack([fractions, fractions * second])
    effects, residuals, rank, _ = np.linalg.lstsq(design, data.matrix.T)
    term, df = fractions.shape[1] + fractions.columns.get_loc(cell_type), len(design) - rank
    t = effects[term] / np.sqrt(residuals / df * np.linalg.inv(design.T @ design)[term, term])
    return data.values.index[stats.false_discovery_control(2 * stats.t.sf(np.abs(t), df)) < 0.05]


def _differences(folder: Path) -> list[Row]:
    rat = experiment(folder, "rat3")
    data, genes = spiked(rat)
    tests = unmix(data, fractions=rat.fractions, group="group").differences
    called = tests[tests["q_value"] < 0.05]
    true = called["gene"][called["type"] == "Brain"].isin(genes)
    found, false = int(true.sum()), 1 - true.mean()
    plain = _interaction_calls(data, rat.fractions, "Brain").isin(genes)
    return [
        Row(
            f"rat3, {len(genes)} genes doubled in Brain",
            f"{found} found; {false:.1%} of calls false",
            f"least squares: {plain.sum()}; {1 - plain.mean():.1%}",
            "≥ 560; < 5%",
            found >= 560 and false < 0.05,
        ),
        Row("Calls in the two unchanged types", f"{(called['type'] != 'Brain').sum()}"),
    ]


def measure() -> list[Row]:
    folder = data_folder()
    return [
        *_agreement(folder),
        *_fractions(folder),
        *_blood(folder),
        *_profiles(folder),
        *_coverage(),
        *_coverage_when_both_are_estimated(),
        *_refinement(folder),
        *_reference_free(folder),
        *_differences(folder),
    ]
