"""Marker selection.

The linear model is compared with BMS's enumeration, and the probit samplers with numerical
integration of all 256 sets of 8 genes. Golub's leukaemias and Alon's colon samples start from the
raw tables, and the method was developed with both in view. Peers' figures are saved runs of glmnet
and pamr, on the customary preprocessing of each data set. The breast cohorts (VDX to train, expO to
test) played no part in that; the ridge logistic regression is scikit-learn's, with genes standardized in each
cohort. exprlab makes no fewer errors than these peers. Its probabilities are a little better on Alon,
and much worse on Golub. What it adds is a probability for each gene.

Calibration uses simulated genes in correlated modules. Where the markers and their effects are
drawn from the prior, probabilities must be calibrated, which tests the sampler. Where there are 3
markers and the prior expects 5, the surplus falls on other genes, so middling probabilities run high.
"""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from scipy.stats import zscore

import exprlab
from exprlab._selection import Sampling, Slab, select_classes, select_linear
from exprlab._selection.classes import FIXED_VARIANCE
from exprlab.markers import predict, select
from exprlab.simulate import markers_data
from validation._harness import Row, data_folder

BRIEF = {"runs": 2, "budget": 500_000}


def read_study(name: str) -> exprlab.Expression:
    folder = data_folder() / "selection"
    return exprlab.read(
        folder / f"{name}_expression.tsv.gz", samples=folder / f"{name}_samples.tsv"
    )


def _reference(name: str) -> pd.DataFrame:
    return pd.read_csv(data_folder() / "selection/reference" / f"{name}.tsv", sep="\t", index_col=0)


def _gap_row(what: str, found: np.ndarray, expected: pd.Series, goal: float) -> Row:
    gap = np.abs(found - expected.to_numpy()).max()
    return Row(
        f"{what}: largest difference in probability", f"{gap:.1g}", "", f"≤ {goal:g}", gap <= goal
    )


def _exactness() -> list[Row]:
    linear, bms, rows = _reference("linear14_data"), _reference("linear14_bms"), []
    for method, goal in (("enumerate", 1e-9), ("sample", 0.01)):
        found = select_linear(
            linear.to_numpy(), linear.index.to_numpy(), prior=3 / 14, method=method
        )
        rows.append(_gap_row(f"Linear, {method}", found.probability, bms["pip_fixed"], goal))
    probit, pip = _reference("probit8_data"), _reference("probit8_pip")["pip"]
    x, y = probit.to_numpy()[:, 1:], probit["y"].to_numpy()
    for method, chains in [*product(("direct", "collapsed"), (1, 3)), ("enumerate", 1)]:
        sampling = Sampling(chains=chains, budget=5_000_000)
        found = select_classes(x, y, prior=0.25, slab=Slab(1, 0), method=method, sampling=sampling)
        what = f"Probit, {method}{', with MC³' if chains > 1 else ''}"
        rows.append(_gap_row(what, found.probability, pip, 0.02 if method == "collapsed" else 0.01))
    return rows


def _prediction(golub: exprlab.Expression, alon: exprlab.Expression) -> list[Row]:
    peers = _reference("classification_peers").loc[["glmnet lasso", "glmnet elastic net", "PAM"]]
    result = select(golub, group="class", test={"split": "test"})
    test, order = result.summary()["test"], list(result.table["gene"])
    ranks = [order.index(gene) + 1 for gene in ("X95735_at", "M27891_at")]
    # The folds do not depend on how long the fit to all samples is sampled.
    folded = select(alon, group="class", folds="fold", tolerance=0.05).summary()["cross_validation"]
    peer = [
        "; ".join(f"{name.removeprefix('glmnet ')} {figure}" for name, figure in peers[key].items())
        for key in peers
    ]
    return [
        Row("Golub: errors of 34", f"{test['errors']}", peer[0], "≤ 2", test["errors"] <= 2),
        Row("Golub: Brier score", f"{test['brier']:.3f}", peer[1]),
        Row(
            "Golub: ranks of zyxin and cystatin C",
            "{} and {}".format(*ranks),
            "",
            "top 10",
            max(ranks) <= 10,
        ),
        Row("Alon: errors of 62", f"{folded['errors']}", peer[3], "≤ 8", folded["errors"] <= 8),
        Row("Alon: Brier score", f"{folded['brier']:.3f}", peer[4]),
    ]


def _other_cohort() -> list[Row]:
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV

    folder = data_folder() / "cohorts"
    train, test = (
        exprlab.read(
            folder / f"breast_{name}.tsv.gz", samples=folder / f"breast_{name}_samples.tsv"
        )
        for name in ("vdxs", "expos")
    )
    train, test = (x.take_samples(x.samples["er"].notna().to_numpy()) for x in (train, test))
    genes = train.values.dropna().index.intersection(test.values.dropna().index)
    x, new = (zscore(part.values.loc[genes].to_numpy().T) for part in (train, test))
    ridge = GridSearchCV(LogisticRegression(), {"C": np.logspace(-4, 0, 9)}, scoring="neg_log_loss")
    ridge.fit(x, train.samples["er"])
    ours = predict(select(train, group="er").model, test).table["predicted"]
    ours, theirs = ((np.asarray(y) != test.samples["er"]).sum() for y in (ours, ridge.predict(new)))
    what = f"Breast tumours, receptor status in another cohort: errors of {len(new)}"
    return [Row(what, f"{ours}", f"ridge {theirs}")]


def _slab_priors(golub: exprlab.Expression, alon: exprlab.Expression) -> list[Row]:
    rows = []
    for label, spread in (("A fixed slab", 0), ("A looser prior on the slab", 2)):
        options = {"group": "class", "slab_spread": spread, "runs": 2, "budget": 1_500_000}
        test = select(golub, test={"split": "test"}, **options).summary()["test"]
        folded = select(alon, folds="fold", **options).summary()["cross_validation"]
        figures = (f"{s['errors']} and {s['brier']:.3f}" for s in (test, folded))
        what = f"{label} (`--slab-spread {spread}`): errors and Brier score"
        rows.append(Row(what, "Golub {}; Alon {}".format(*figures)))
    return rows


def _shuffled(alon: exprlab.Expression) -> list[Row]:
    rng, summaries = np.random.default_rng(0), []
    for _ in range(10):
        samples = alon.samples.assign(shuffled=rng.permutation(alon.samples["class"]))
        result = select(replace(alon, samples=samples), group="shuffled", folds=5, **BRIEF)
        summaries.append(result.summary())
    error = np.mean([summary["cross_validation"]["error_rate"] for summary in summaries])
    floor = summaries[0]["cross_validation"]["chance_error_rate"]
    named = np.mean([summary["n_markers"] for summary in summaries])
    return [
        Row(
            "Alon, 10 shuffles of the labels: cross-validated error",
            f"{error:.0%}",
            f"always the larger class: {floor:.0%}",
            f"chance: {floor:.0%} to 52%",
            floor <= error <= 0.52,
        ),
        Row("The same: markers named, per shuffle", f"{named:.2f}"),
    ]


def _from_the_prior(seed: int) -> pd.DataFrame:
    rng, (n, p) = np.random.default_rng([seed, 1]), (60, 200)
    x = markers_data(n_genes=p, n_samples=n, seed=seed).data.matrix.T
    x, planted = (x - x.mean(axis=0)) / x.std(axis=0), rng.random(p) < 5 / p
    effects = planted * rng.normal(0, np.exp(rng.normal() / 2), p)
    y = rng.normal(rng.normal(0, np.sqrt(FIXED_VARIANCE)) + x @ effects) > 0
    options = {"renormalized": False, "sampling": Sampling(runs=2, budget=200_000), "seed": seed}
    found = select_classes(x, y.astype(int), n_classes=2, prior=5 / p, **options)
    return pd.DataFrame({"probability": found.probability, "planted": planted})


def _three_markers(seed: int) -> pd.DataFrame:
    simulated = markers_data(n_samples=80, seed=seed)
    table = select(simulated.data, group="class", **BRIEF).table
    return table.assign(planted=table["gene"].isin(simulated.truth["gene"]))


def _calibration() -> list[Row]:
    studies = {
        "200 simulations from the prior": map(_from_the_prior, range(200)),
        "40 simulations of 3 markers, with 5 expected": map(_three_markers, range(40)),
    }
    rows = []
    for name, tables in studies.items():
        genes = pd.concat(tables)
        for low, high in ((0.1, 0.5), (0.5, 0.9), (0.9, 1)):
            inside = genes[genes["probability"].between(low, high, "right")]
            what = f"{name}: share planted, of genes at {low} to {high}"
            planted, stated = inside[["planted", "probability"]].mean()
            ours = f"{planted:.2f} of {len(inside)}; their mean probability is {stated:.2f}"
            rows.append(Row(what, ours, goal="within 0.1", met=abs(planted - stated) <= 0.1))
    return rows


def measure() -> list[Row]:
    golub, alon = read_study("golub"), read_study("alon")
    real = [
        *_prediction(golub, alon),
        *_other_cohort(),
        *_slab_priors(golub, alon),
        *_shuffled(alon),
    ]
    return [*_exactness(), *real, *_calibration()]
