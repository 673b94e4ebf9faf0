"""Every release must open these models, and predict the same. Add files here; never change one."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr, softmax

import exprlab
from exprlab.io.marker_model import format_model

FOLDER = Path(__file__).parents[1] / "fixtures/marker_models"
COUNTS = pd.read_csv(FOLDER / "counts.tsv", sep="\t", index_col=0)
FACTS = pd.DataFrame({"site": ["north", "south", "north"], "age": [30, 50, 70]}, COUNTS.columns)
TABLES = {
    "softmax": (COUNTS, "counts"),
    "probit": (COUNTS - 20, "linear"),
    "identity": (np.log10(COUNTS + 1), "log10"),
}
FIRST_SAMPLE = {
    "softmax": [0.0002228, 0.0346664, 0.9651107],
    "probit": [0.0067054, 0.9932946],
    "identity": [-2.9434346, 1.4221677],
}


def predictions(link, **options):
    values, scale = TABLES[link]
    model = exprlab.io.read_marker_model(FOLDER / f"v1_{link}.json")
    data = exprlab.as_expression(values, samples=FACTS, scale=scale)
    table = exprlab.markers.predict(model, data, **options).table
    return table.filter(regex="^p_" if model.classes else "predicted|sd").to_numpy()


def as_documented(stored, draws, values, facts):
    """Predict one sample by the formulas in the manual."""
    preprocessing = stored["preprocessing"]
    x, means, sds = (
        values[preprocessing["genes"]].to_numpy(),
        *map(np.array, (preprocessing["means"], preprocessing["sds"])),
    )
    if preprocessing["scale"] == "counts":
        x = 1e6 * x / x.sum()
    if preprocessing["scale"] == "log2":
        x = x * np.log2(10)
    else:
        x = np.log2((x + np.hypot(x, preprocessing["offset"])) / 2)
    if preprocessing["scale_samples"]:
        x = (x - x.mean()) / x.std() * np.sqrt(means.var() + np.mean(sds**2)) + means.mean()
    z, terms = (x - means) / sds, [1.0]
    for term in stored["covariates"]:
        value = facts[term["column"]]
        value = value if term["level"] is None else value == term["level"]
        terms.append((value - term["centre"]) / term["spread"])
    entries, eta = zip(draws["members"], draws["coefficients"], strict=True), []
    for size, fixed in zip(draws["sizes"], draws["fixed"], strict=True):
        members = [next(entries) for _ in range(size)]
        eta.append(np.dot(terms, fixed) + sum(z[gene] * np.array(b) for gene, b in members))
    if stored["link"] == "identity":
        return [np.mean(eta), np.hypot(np.std(eta), stored["residual_sd"])]
    if stored["link"] == "probit":
        return [1 - ndtr(eta).mean(), ndtr(eta).mean()]
    return softmax(eta, axis=1).mean(axis=0)


@pytest.mark.parametrize("link", TABLES)
def test_version_1_predicts_what_it_always_did(link):
    assert predictions(link)[0] == pytest.approx(FIRST_SAMPLE[link], abs=1e-6)


@pytest.mark.parametrize("part", ["draws", "best_set"])
@pytest.mark.parametrize("link", TABLES)
def test_version_1_means_what_the_manual_says(link, part):
    stored, values = json.loads((FOLDER / f"v1_{link}.json").read_text()), TABLES[link][0]
    plain = [as_documented(stored, stored[part], values[name], FACTS.loc[name]) for name in values]
    assert predictions(link, best_set=part == "best_set") == pytest.approx(np.array(plain))


@pytest.mark.parametrize("link", TABLES)
def test_version_1_is_saved_again_whole(link, tmp_path):
    path = FOLDER / f"v1_{link}.json"
    (tmp_path / "again.json").write_text(text := format_model(exprlab.io.read_marker_model(path)))
    stored = json.loads(path.read_text()) | {"version": exprlab.__version__, "format_version": 2}
    assert {key: json.loads(text)[key] for key in stored} == stored
    assert format_model(exprlab.io.read_marker_model(tmp_path / "again.json")) == text


def test_the_layout_does_not_change_without_its_version():
    path = FOLDER / "v2_dense.json"
    written = json.loads(format_model(exprlab.io.read_marker_model(path)))
    assert written == json.loads(path.read_text()) | {"version": exprlab.__version__}


@pytest.mark.parametrize("names", ["genes", "symbols"])
def test_version_2_means_what_the_manual_says(names):
    stored = json.loads((FOLDER / "v2_dense.json").read_text())
    preprocessing, effects, (age,) = (stored[k] for k in ("preprocessing", "effects", "covariates"))
    values = pd.read_csv(FOLDER / "logs.tsv", sep="\t", index_col=0).loc[preprocessing["genes"]]
    z = ((values.T - preprocessing["means"]) / preprocessing["sds"]).T.to_numpy()
    classes = np.array(effects["outcome"]) * np.sqrt(effects["class_shares"])
    design = np.hstack([effects["batches"], classes, effects["covariates"]])
    amounts = np.linalg.solve(design.T @ design + np.eye(design.shape[1]), design.T @ z)
    z = z - effects["batches"] @ amounts[: len(effects["batches"][0])]
    ages, draws = np.array([30, 50, 70]), stored["draws"]
    scores = np.array(stored["dense"]["weights"]).T @ z
    terms = np.vstack([np.ones(3), (ages - age["centre"]) / age["spread"], scores])
    eta = np.array(draws["fixed"])[..., 0] @ terms
    owners = np.repeat(np.arange(len(eta)), draws["sizes"])
    np.add.at(eta, owners, draws["coefficients"] * z[draws["members"]])

    values = values.set_axis(stored["symbols"]) if names == "symbols" else values
    sheet = pd.DataFrame({"age": ages}, values.columns)
    data = exprlab.as_expression(values, samples=sheet, scale="log2")
    found = exprlab.markers.predict(exprlab.io.read_marker_model(FOLDER / "v2_dense.json"), data)
    assert found.table["p_B"].to_numpy() == pytest.approx(ndtr(eta).mean(axis=0), rel=1e-3)
    assert found.table["p_B"][2] == pytest.approx(0.00068141153)
