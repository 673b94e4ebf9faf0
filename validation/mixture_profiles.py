"""Unmixing: profiles, and types that are not known.

The data are those of the section on unmixing; profiles are judged against the separately measured
pure samples. The rule that keeps them positive was chosen with these sets in view. The interval
score is the width plus 20 times any miss, over the gene's mean level, so lower is better. For each
set, the three constants of the intervals were chosen from a grid by the scores of the other two,
on every tenth gene; the form of the error was chosen with all three in view.

The intervals of fractions are scored likewise, on the mixtures with and without their pure samples.
Those from anchor genes (discovered, or listed as markers) have two constants, chosen in the same
way; fitted without the set, they fall just short of the 85% that was sought. Those of
refined fractions have two that were chosen on all three sets.

The reference-free method's treatment of curvature was developed on rat3 and rat2 with and without
their pure samples, so those figures are optimistic; seqc had no say. Its replicates come from two
sites, and with the pure samples the site passes for a type. Simulations come from
`simulate.unmix_data`, and mix linearly. The reference-free ones draw the number of samples (10 to
40), of genes (1,000 to 5,000) and the noise (2% to 30%) at random.
"""

from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

import exprlab
from exprlab.mixture import Unmixing, anchors, misfit, unmix
from exprlab.normalize.scales import to_linear
from exprlab.simulate import unmix_data
from validation._harness import Row, data_folder
from validation.mixture import (
    _FILES,
    Experiment,
    coverage,
    error,
    experiment,
    reference,
    scored_interval,
    simulated,
)


def best_labels(found: pd.DataFrame, truth: pd.DataFrame) -> dict[str, str]:
    """Name discovered types after the true ones that they match best."""
    costs = np.abs(found.to_numpy()[:, :, None] - truth.to_numpy()[:, None]).mean(axis=0)
    ours, theirs = linear_sum_assignment(costs)
    return dict(zip(found.columns[ours], truth.columns[theirs], strict=True))


def unlabelled_error(found: pd.DataFrame, truth: pd.DataFrame) -> float:
    return error(found.rename(columns=best_labels(found, truth)), truth)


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
        rows += [
            Row(
                f"{name}, profiles against pure samples: mean absolute log2 error",
                f"{ours:.3f} ({1 - ours / theirs:.0%} lower); {negative} negative",
                f"{theirs:.3f} (best: `{errors.idxmin()}`)",
                "≥ 10% lower; none negative",
                ours <= 0.9 * theirs and negative == 0,
            ),
        ]
    return rows


def interval_scores(run: Experiment, step: int = 1, **options) -> tuple[float, float]:
    """Return the coverage and the interval score of the profiles of every so many genes."""
    mixtures = to_linear(run.mixtures)
    mixtures = mixtures.take_genes(np.arange(0, len(mixtures.values), step))
    result = unmix(mixtures, fractions=run.fractions, **options)
    levels = mixtures.values.mean(axis="columns")
    genes = levels.index[(levels > 1) & result.profiles.notna().all(axis="columns")]
    lower, upper, truth = (
        table.loc[genes, run.fractions.columns].div(levels[genes], axis="index").to_numpy()
        for table in (*result.bounds("profile"), run.signature.values)
    )
    return scored_interval(lower, upper, truth)


def _real_intervals(folder: Path) -> list[Row]:
    runs = [experiment(folder, name) for name in _FILES]
    grid = list(product((0.3, 0.5, 1.0), (0.3, 0.7, 1.0), (0, 0.1, 0.2)))

    def scores(run: Experiment, sizes: tuple, step: int) -> tuple[float, float]:
        with patch.object(misfit, "SIZES", sizes):
            return interval_scores(run, step)

    logs = np.log([[scores(run, sizes, 10)[1] for sizes in grid] for run in runs])
    chosen = (logs.sum(axis=0) - logs).argmin(axis=1)
    ours = np.array([scores(run, grid[best], 1) for run, best in zip(runs, chosen, strict=True)])
    before = np.array([interval_scores(run, misfit=False) for run in runs])
    default = np.mean([interval_scores(run) for run in runs], axis=0)
    text, (covered, score) = "{0[0]:.0%}, {0[1]:.2f}".format, ours.mean(axis=0)
    return [
        Row(
            "90% intervals of profiles, constants fitted without the set: coverage, score",
            text((covered, score)),
            f"`--noise-only`: {text(before.mean(axis=0))}",
            "≥ 80%, and a better score",
            covered >= 0.8 and score < before[:, 1].mean(),
        ),
        *(Row(name, text(a), text(b)) for name, a, b in zip(_FILES, ours, before, strict=True)),
        Row("The same with the default constants", text(default)),
    ]


def with_pure_samples(folder: Path, name: str) -> tuple[exprlab.Expression, pd.DataFrame]:
    (ending, scale), folder = _FILES[name], folder / "mixtures" / name
    parts = [exprlab.read(folder / f"{x}{ending}.tsv.gz", scale=scale) for x in ("mix", "pure")]
    values = pd.concat([part.values for part in parts], axis="columns")
    fractions = pd.read_csv(folder / "fractions.tsv", sep="\t", index_col=0)
    return exprlab.Expression(values, scale=scale), fractions.loc[values.columns]


def listed_markers(folder: Path, name: str) -> pd.DataFrame:
    genes = (folder / f"mixtures/reference/mixtures/{name}_markers.txt").read_text().split()
    pure = experiment(folder, name).signature.values
    return pure.loc[genes].idxmax(axis="columns").rename("type").reset_index()


def fraction_scores(result: Unmixing, truth: pd.DataFrame) -> tuple[float, float]:
    """Return the coverage and the interval score of the fractions."""
    names = best_labels(result.fractions, truth)
    lower, upper = (end.rename(columns=names)[truth.columns] for end in result.bounds("fraction"))
    return scored_interval(lower.to_numpy(), upper.to_numpy(), truth.to_numpy())


def _anchored_scores(folder: Path, name: str, grid: list[tuple[float, float]]) -> np.ndarray:
    """Return the scores for each pair of constants, and last for noise alone."""
    run, scores = experiment(folder, name), []
    types = {"types": run.fractions.shape[1]}
    for data, truth, known in (
        (run.mixtures, run.fractions, types),
        (run.mixtures, run.fractions, {"markers": listed_markers(folder, name)}),
        (*with_pure_samples(folder, name), types),
    ):
        found = []
        for pair in grid:
            with patch.object(anchors, "MISFIT", pair):
                found.append(fraction_scores(unmix(data, method="least-squares", **known), truth))
        scores.append([*found, fraction_scores(unmix(data, misfit=False, **known), truth)])
    return np.mean(scores, axis=0)


def _fraction_intervals(folder: Path) -> list[Row]:
    grid, text = list(product((0.1, 0.2, 0.3), (0, 0.1, 0.2))), "{0[0]:.0%}, {0[1]:.2f}".format
    scores = np.array([_anchored_scores(folder, name, grid) for name in _FILES])
    own = scores[:, :-1, 1]
    held = scores[np.arange(len(own)), (own.sum(axis=0) - own).argmin(axis=1)].mean(axis=0)
    best, noise = own.sum(axis=0).argmin(), scores[:, -1].mean(axis=0)
    refined = {True: [], False: []}
    for name, seed, allowed in product(_FILES, range(3), refined):
        run = experiment(folder, name)
        for data, truth in ((run.mixtures, run.fractions), with_pure_samples(folder, name)):
            measured = with_errors(truth, seed, 0.05)
            result = unmix(data, fractions=measured, refine=True, misfit=allowed)
            refined[allowed].append(fraction_scores(result, truth))
    ours, before = (np.mean(found, axis=0) for found in refined.values())
    return [
        Row(
            "90% intervals of fractions from anchor genes, constants fitted without the set",
            text(held),
            f"`--noise-only`: {text(noise)}",
            "≥ 85%, and a better score",
            held[0] >= 0.85 and held[1] < noise[1],
        ),
        Row(
            "The same with the default constants",
            text(scores[:, best].mean(axis=0)),
            goal="the constants are those that the sets choose",
            met=grid[best] == anchors.MISFIT,
        ),
        Row(
            "90% intervals of refined fractions, from errors of 0.05",
            text(ours),
            f"`--noise-only`: {text(before)}",
            "≥ 85%, and a better score",
            ours[0] >= 0.85 and ours[1] < before[1],
        ),
    ]


def _coverage_row(what: str, covered: list[float]) -> Row:
    met = all(0.87 <= share <= 0.93 for share in covered)
    return Row(what, ", ".join(f"{share:.1%}" for share in covered), "", "87–93%", met)


def _coverage() -> list[Row]:
    rows = []
    for n in (5, 30):
        runs = [simulated(n_samples=n, seed=seed) for seed in range(1500 // n // 5)]
        for method in ("shrunken", "least-squares", "nnls", "huber"):
            asked = {"method": method, "misfit": False}
            covered = [
                np.mean([
                    coverage(
                        unmix(run.mixtures, fractions=run.fractions, interval=kind, **asked),
                        "profile",
                        run.signature.values,
                    )
                    for run in runs[:4]
                ])
                for kind in ("moderated", "pooled", "bootstrap")
            ]  # fmt: skip
            what = (
                f"Coverage, {n} mixtures, `{method}`, `--noise-only`: moderated, pooled, bootstrap"
            )
            rows.append(_coverage_row(what, covered))
        results = [(unmix(run.mixtures, fractions=run.fractions), run) for run in runs[:4]]
        share = np.mean([coverage(r, "profile", run.signature.values) for r, run in results])
        rows.append(_coverage_row(f"Coverage, {n} mixtures, the default interval", [share]))
    return rows


def _coverage_when_both_are_estimated() -> list[Row]:
    shares = {"refined": [], "from markers": [], "reference-free": []}
    for seed in range(30):
        run = simulated(n_genes=1000, seed=seed)
        markers = unmix_data(n_genes=1000).extra_tables["markers"]
        measured = with_errors(run.fractions, seed, 0.05)
        results = (
            unmix(run.mixtures, fractions=measured, refine=True, misfit=False),
            unmix(run.mixtures, markers=markers, misfit=False),
            unmix(run.mixtures, types=3, misfit=False),
        )
        for found, result in zip(shares.values(), results, strict=True):
            names = {
                true: ours for ours, true in best_labels(result.fractions, run.fractions).items()
            }
            truths = {"fraction": run.fractions, "profile": run.signature.values}
            found.append([coverage(result, q, t.rename(columns=names)) for q, t in truths.items()])
    return [
        Row(
            f"Coverage, {name}, `--noise-only`: fractions, profiles",
            "{:.0%}, {:.0%}".format(*np.mean(found, 0)),
        )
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
    for name, pure in product(_FILES, (False, True)):
        run = experiment(folder, name)
        data, truth = with_pure_samples(folder, name) if pure else (run.mixtures, run.fractions)
        k, chosen = truth.shape[1], unmix(data, types="auto").fractions.shape[1]
        gap = unlabelled_error(unmix(data, types=k).fractions, truth)
        peers, goal, met = f"equal fractions {error(1 / k, truth):.3f}", "", None
        if name != "seqc":
            goal, met = "`auto` is right", chosen == k
        if name == "rat3" and not pure:
            peers = f"linseed {scores['linseed_top3000']:.3f}, TOAST {scores['TOAST_Tsisal']:.3f}"
            goal, met = f"≤ 0.07; {goal}", met and gap <= 0.07
        what = f"{name}{' with its pure samples' * pure}, reference-free, {k} types"
        rows.append(Row(what, f"{gap:.3f}; `auto` chooses {chosen}", peers, goal, met))
    rat = experiment(folder, "rat3")
    markers = listed_markers(folder, "rat3")
    gap = error(unmix(rat.mixtures, markers=markers).fractions, rat.fractions)
    return [*rows, Row("rat3, from marker lists", f"{gap:.3f}", f"DSA {scores['DSA_markers']:.3f}")]


def measure() -> list[Row]:
    folder = data_folder()
    return [
        *_agreement(folder),
        *_profiles(folder),
        *_real_intervals(folder),
        *_fraction_intervals(folder),
        *_coverage(),
        *_coverage_when_both_are_estimated(),
        *_refinement(folder),
        *_reference_free(folder),
    ]
