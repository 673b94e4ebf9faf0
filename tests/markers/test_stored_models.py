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
def test_the_layout_does_not_change_without_its_version(link):
    path = FOLDER / f"v1_{link}.json"
    written = json.loads(format_model(exprlab.io.read_marker_model(path)))
    assert written == json.loads(path.read_text()) | {"version": exprlab.__version__}
