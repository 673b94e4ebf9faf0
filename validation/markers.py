"""Marker selection.

The linear model is compared with BMS's enumeration, and the probit samplers with numerical
integration of all 256 sets of 8 genes. Golub's leukaemias and Alon's colon samples start from the
raw tables, and the sampler was developed with both in view. Their peers' figures are saved runs of
glmnet and pamr, on the customary preprocessing of each data set. On the breast cohorts (VDX to train,
expO to test), glmnet's lasso and ridge are run with genes standardized in each cohort.

The form of the dense term was chosen on Khan's tumours, sex in Pickrell's cell lines, blood cells, tumour
grade and relapse, and simulations; an earlier form had been seen on Golub and breast. The limits of the
alignment were set on the very cohorts below, so its rows are no independent test. A difference of two
or three errors in 246 is within what another seed gives.

Calibration uses simulated genes in correlated modules. Where the markers and their effects are
drawn from the prior, probabilities must be calibrated, which tests the sampler. Where there are 3
markers and the prior expects 5, the surplus falls on other genes, so middling probabilities run high.
"""

import tempfile
from dataclasses import replace
from io import StringIO
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import zscore

import exprlab
from benchmarks._timing import run_r
from exprlab._selection import Sampling, Slab, select_classes, select_linear
from exprlab._selection.classes import FIXED_VARIANCE
from exprlab._stats.projection import centred
from exprlab.markers import predict, select
from exprlab.simulate import markers_data
from validation._harness import Row, data_folder, roc_auc

BRIEF = {"runs": 2, "budget": 500_000}
_GLMNET = """
d <- read.delim(args[1]); new <- as.matrix(read.delim(args[2]))
for (alpha in c(1, 0)) {
  set.seed(1)
  fit <- cv.glmnet(as.matrix(d[, -1]), d[, 1], family = "binomial", alpha = alpha)
  cat(predict(fit, new, s = "lambda.min", type = "response"), "\\n")
}
"""


def read_study(name: str) -> exprlab.Expression:
    folder = data_folder() / "selection"
    return exprlab.read(
        folder / f"{name}_expression.tsv.gz", samples=folder / f"{name}_samples.tsv"
    )


def read_cohort(name: str) -> exprlab.Expression:
    folder = data_folder() / "cohorts"
    return exprlab.read(folder / f"{name}.tsv.gz", samples=folder / f"{name}_samples.tsv")


def _part(data: exprlab.Expression, column: str, value: object) -> exprlab.Expression:
    return data.take_samples((data.samples[column] == value).to_numpy())


def _halves(data: exprlab.Expression) -> tuple[exprlab.Expression, exprlab.Expression]:
    even = np.arange(len(data.samples)) % 2 == 0
    return data.take_samples(even), data.take_samples(~even)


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


def _area(figures: dict[str, float]) -> str:
    return "{auc:.3f} ({auc_lower:.3f} to {auc_upper:.3f})".format_map(figures)


def _glmnet(train: exprlab.Expression, test: exprlab.Expression) -> dict[str, np.ndarray]:
    x, new = (zscore(part.values.loc[train.values.index].to_numpy().T) for part in (train, test))
    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder) / "train.tsv", Path(folder) / "test.tsv"
        tables = np.column_stack([train.samples["er"] == "pos", x]), new
        for path, table in zip(paths, tables, strict=True):
            pd.DataFrame(table).to_csv(path, sep="\t", index=False)
        lasso, ridge = np.loadtxt(StringIO(run_r("glmnet", _GLMNET, *paths)))
    return {"lasso": lasso, "ridge": ridge}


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
    vdx, expo = read_cohort("breast_vdxs"), read_cohort("breast_expos")
    breast, theirs = predict(select(vdx, group="er").model, expo).summary(), _glmnet(vdx, expo)
    positive = (expo.samples["er"] == "pos").to_numpy()

    def listed(figure) -> str:
        return "; ".join(f"{name} {figure(shares)}" for name, shares in theirs.items())

    mean = np.mean([figures["brier"] for figures in (test, folded, breast)])
    saved = peers.loc["glmnet lasso", ["golub_brier", "alon_brier"]]
    lasso = np.mean([*saved, np.mean((theirs["lasso"] - positive) ** 2)])
    return [
        Row("Golub: errors of 34", f"{test['errors']}", peer[0], "≤ 2", test["errors"] <= 2),
        Row(
            "Golub: Brier score", f"{test['brier']:.3f}", peer[1], "≤ 0.035", test["brier"] <= 0.035
        ),
        Row(
            "Golub: ranks of zyxin and cystatin C",
            "{} and {}".format(*ranks),
            "",
            "top 10",
            max(ranks) <= 10,
        ),
        Row("Alon: errors of 62", f"{folded['errors']}", peer[3], "≤ 8", folded["errors"] <= 8),
        Row("Alon: Brier score", f"{folded['brier']:.3f}", peer[4]),
        Row("Golub and Alon: AUC", f"{_area(test)} and {_area(folded)}"),
        Row(
            "Breast tumours, receptor status in another cohort: errors of 246",
            f"{breast['errors']}",
            listed(lambda shares: ((shares > 0.5) != positive).sum()),
            "≤ 32",
            breast["errors"] <= 32,
        ),
        Row(
            "Breast: Brier score",
            f"{breast['brier']:.3f}",
            listed(lambda shares: f"{np.mean((shares - positive) ** 2):.3f}"),
        ),
        Row("Breast: AUC", _area(breast), listed(lambda p: f"{roc_auc(p, positive):.3f}")),
        Row(
            "Mean Brier score of the three",
            f"{mean:.3f}",
            f"lasso {lasso:.3f}",
            "≤ the lasso's",
            mean <= lasso,
        ),
    ]


def _standardized(model: exprlab.markers.MarkerModel, data: exprlab.Expression) -> int:
    """Count the errors after the usual remedy, which standardizes each gene in the new cohort."""
    steps = model.preprocessing
    scores = steps.apply(data.values.loc[list(steps.genes)].to_numpy())
    scores = pd.DataFrame(centred(scores), steps.genes, data.values.columns)
    scores = scores.div(scores.std(axis="columns").clip(lower=1e-9), axis="index")
    n = len(steps.genes)
    plain = replace(steps, scale="log2", scale_samples=False, means=np.zeros(n), sds=np.ones(n))
    made = predict(replace(model, preprocessing=plain), scores, align=False).table["predicted"]
    return int((made.to_numpy() != data.samples[model.column]).sum())


def _other_platforms() -> list[Row]:
    vdx, expo, hapmap = map(read_cohort, ("breast_vdxs", "breast_expos", "hapmap"))
    studies = {name: _part(hapmap, "study", name) for name in hapmap.samples["study"].unique()}
    by_sex = select(studies["Pickrell"], group="sex", **BRIEF).model
    pairs = {
        "Breast, VDX to expO": (select(vdx, group="er", **BRIEF).model, expo),
        "Breast, expO to VDX": (select(expo, group="er", **BRIEF).model, vdx),
        "Sex, Pickrell to Montgomery": (by_sex, studies["Montgomery"]),
        "Sex, Pickrell to Cheung": (by_sex, studies["Cheung"]),
    }
    rows = []
    for name, (model, data) in pairs.items():
        alone = [_part(data, model.column, label) for label in model.classes]
        ours = [predict(model, part).summary()["errors"] for part in (data, *alone)]
        plain = [_standardized(model, part) for part in (data, *alone)]
        raw = predict(model, data, align=False).summary()["errors"]
        rows.append(
            Row(
                f"{name}, short runs: errors of {len(data.samples)}; with each class given alone",
                f"{ours[0]}; {sum(ours[1:])}",
                f"standardizing each gene {plain[0]}; {sum(plain[1:])}. Not aligning {raw}",
                "each class alone: fewer than by standardizing",
                sum(ours[1:]) < sum(plain[1:]),
            )
        )
    return rows


def _same_platform(golub: exprlab.Expression, alon: exprlab.Expression) -> list[Row]:
    folder = data_folder() / "mixtures/khan"
    khan = exprlab.read(folder / "expr.tsv.gz", samples=folder / "samples.tsv")
    splits = [
        ("class", _part(golub, "split", "train"), _part(golub, "split", "test")),
        ("class", *_halves(alon)),
        ("class", *_halves(khan)),
        ("er", *_halves(read_cohort("breast_vdxs"))),
        ("er", *_halves(read_cohort("breast_expos"))),
        ("sex", *_halves(_part(read_cohort("hapmap"), "study", "Montgomery"))),
    ]
    rng, found = np.random.default_rng(0), []
    for column, train, test in splits:
        model, n = select(train, group=column, **BRIEF).model, len(test.samples)
        parts = [test, *(_part(test, column, label) for label in model.classes)]
        parts += [test.take_samples(rng.choice(n, k, replace=False)) for k in (1, 3, 10, 20) * 3]
        found += [predict(model, part).alignment for part in parts]
    marked, moved = sum(a.shifted.any() for a in found), sum(a.aligned for a in found)
    with_term, without = (
        select(khan, group="class", folds=5, dense=dense, **BRIEF).summary()["cross_validation"]
        for dense in (True, False)
    )
    return [
        Row(
            f"{len(found)} parts of the training studies (whole, one class, 1 to 20 samples): "
            "marked as another platform; aligned",
            f"{marked}; {moved}",
            goal="none aligned",
            met=moved == 0,
        ),
        Row(
            "Khan's four tumours: cross-validated Brier score",
            f"{with_term['brier']:.3f}",
            f"without the dense term {without['brier']:.3f}",
        ),
    ]


def _batches() -> list[Row]:
    data = read_cohort("confounded_null")
    ours, blind = (
        select(table, group="group", folds=5, runs=2, budget=1_000_000).summary()
        for table in (data, data.with_roles(ignore=["study"]))
    )
    text = "{}; {}".format
    return [
        Row(
            "Made-up groups that follow the study: markers beyond chance; cross-validated AUC",
            text("yes" if ours["beyond_chance"] else "no", _area(ours["cross_validation"])),
            "`--ignore study`: "
            + text("yes" if blind["beyond_chance"] else "no", _area(blind["cross_validation"])),
            "no",
            ours["beyond_chance"] is False,
        )
    ]


def _slab_priors(golub: exprlab.Expression, alon: exprlab.Expression) -> list[Row]:
    rows = []
    for label, spread in (("A fixed slab", 0), ("A looser prior on the slab", 2)):
        options = {"group": "class", "slab_spread": spread, "runs": 2, "budget": 600_000}
        test = select(golub, test={"split": "test"}, **options).summary()["test"]
        folded = select(alon, folds="fold", **options).summary()["cross_validation"]
        figures = (f"{s['errors']} and {s['brier']:.3f}" for s in (test, folded))
        what = f"{label} (`--slab-spread {spread}`): errors and Brier score"
        rows.append(Row(what, "Golub {}; Alon {}".format(*figures)))
    return rows


def _shuffled(alon: exprlab.Expression) -> list[Row]:
    rng, summaries, sparse = np.random.default_rng(0), [], []
    for _ in range(10):
        samples = alon.samples.assign(shuffled=rng.permutation(alon.samples["class"]))
        for dense, kept in ((True, summaries), (False, sparse)):
            options = {"group": "shuffled", "folds": 5, "dense": dense, "runs": 2}
            kept.append(select(replace(alon, samples=samples), budget=200_000, **options).summary())
    brier, without = (
        np.mean([s["cross_validation"]["brier"] for s in kept]) for kept in (summaries, sparse)
    )
    folded = [summary["cross_validation"] for summary in summaries]
    covered = sum(figures["auc_lower"] <= 0.5 <= figures["auc_upper"] for figures in folded)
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
        Row(
            "The same: Brier score",
            f"{brier:.3f}",
            f"without the dense term {without:.3f}; the classes' shares {floor * (1 - floor):.3f}",
            "within 0.005 of that without the dense term",
            brier <= without + 0.005,
        ),
        Row("The same: intervals of the AUC that hold 0.5", f"{covered} of {len(folded)}"),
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
        *_other_platforms(),
        *_same_platform(golub, alon),
        *_batches(),
        *_slab_priors(golub, alon),
        *_shuffled(alon),
    ]
    return [*_exactness(), *real, *_calibration()]
