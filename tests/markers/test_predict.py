import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import exprlab
from exprlab import InputError, markers
from exprlab._data.scale import Scale
from exprlab.io.lists import read_priors
from exprlab.io.marker_model import format_model, read_marker_model
from exprlab.markers.model import score
from exprlab.simulate import markers_data

SIMULATED = markers_data(n_genes=700, n_samples=160, n_markers=2)
QUICK = {"runs": 2, "budget": 100_000}
QUICK_OPTIONS = ("--runs", 2, "--budget", 100_000)


def on_scale(scale):
    logs = SIMULATED.data.matrix
    values = {
        "log2": logs,
        "linear": 2**logs - 30,
        "counts": np.random.default_rng(0).poisson(2**logs).astype(float),
    }
    return SIMULATED.data.with_values(values[scale], scale=scale, step="")


@pytest.fixture(scope="module")
def model():
    return markers.select(SIMULATED.data, group="class", **QUICK).model


def shares(model, data, **options):
    return markers.predict(model, data, **options).table.set_index("sample")["p_A"]


@pytest.mark.slow
@pytest.mark.parametrize("scale", ["log2", "linear", "counts"])
def test_a_sample_gets_the_same_answer_in_any_company(scale, tmp_path):
    data = on_scale(scale)
    result = markers.select(data, group="class", test={"split": "test"}, **QUICK)
    (tmp_path / "model.json").write_text(format_model(result.model))
    model = read_marker_model(tmp_path / "model.json")
    values = data.values.copy()
    values.iloc[::7, 0], values.iloc[:, 1] = np.nan, values.iloc[:, 1] / 3
    everyone = shares(model, values)
    for names in (["S001"], ["S004"], ["S008", "S002", "S001"]):
        few = shares(model, values[names].iloc[::-1])
        assert few.to_numpy() == pytest.approx(everyone[names].to_numpy(), abs=1e-12)
    tested = result.predictions.set_index("sample")["p_A"]
    assert everyone[tested.index].to_numpy() == pytest.approx(tested.to_numpy(), abs=1e-12)


def test_a_biased_subset_of_genes_barely_moves_the_answer(model):
    values = SIMULATED.data.values
    level = values.mean(axis=1)
    kept = (level > level.quantile(0.3)) | values.index.isin(SIMULATED.truth["gene"])
    result = markers.predict(model, values[kept])
    assert np.abs(result.table["p_A"].to_numpy() - shares(model, values)).mean() < 0.03
    assert "lacks" in result.provenance.warnings[0]


def test_a_table_without_the_models_genes_is_refused(model):
    values, marker = SIMULATED.data.values, SIMULATED.truth["gene"][0]
    with pytest.raises(InputError, match=f"rests on: {marker}"):
        markers.predict(model, values.drop(index=marker))
    with pytest.raises(InputError, match="same kind of identifier"):
        markers.predict(model, values.rename(index="probe_{}".format))
    with pytest.raises(InputError, match="whole table"):
        markers.predict(model, values.loc[SIMULATED.truth["gene"]], best_set=True)


def test_doubtful_samples_are_marked(model):
    values = SIMULATED.data.values.iloc[:, :4].copy()
    values.loc[SIMULATED.truth["gene"][0], "S001"] = np.nan
    values["S002"], values["S003"] = np.nan, values["S003"].to_numpy()[::-1]
    status = markers.predict(model, values).table["status"]
    assert list(status) == [
        "marker genes missing",
        "no values",
        "unlike the training samples",
        "ok",
    ]


def test_another_scale_is_converted_if_declared_and_refused_if_not(model):
    linear = 2**SIMULATED.data.values
    with pytest.raises(InputError, match="scale="):
        markers.predict(model, linear)
    converted = shares(model, exprlab.as_expression(linear, scale="linear"))
    assert converted.to_numpy() == pytest.approx(shares(model, SIMULATED.data).to_numpy())


@pytest.mark.parametrize("base", ["ln", "log10"])
def test_a_panel_trained_on_other_logs_asks_for_the_scale(tmp_path, base):
    logs = markers_data(n_genes=5).data
    data = exprlab.as_expression(logs.values, samples=logs.samples, scale=base)
    fitted = markers.select(data, response="response").model
    (tmp_path / "model.json").write_text(format_model(fitted))
    with pytest.raises(InputError, match=f"scale='{base}'"):
        markers.predict(read_marker_model(tmp_path / "model.json"), logs.values)
    assert markers.predict(fitted, data).summary()["r2"] > 0.7


def test_a_panel_trained_on_unnamed_logs_refuses_converted_ones():
    logs = markers_data(n_genes=4).data
    fitted = markers.select(
        replace(logs, origin=Scale("log2", declared=False)), response="response"
    ).model
    with pytest.raises(InputError, match="no stated base"):
        markers.predict(fitted, exprlab.as_expression(logs.values, scale="log10"))
    assert markers.predict(fitted, logs).summary()["r2"] > 0.7


def test_the_best_set_ignores_all_other_genes(model):
    assert {model.preprocessing.genes[j] for j in model.best_set.members} == set(
        SIMULATED.truth["gene"]
    )
    best, average = (shares(model, SIMULATED.data, best_set=flag) for flag in (True, False))
    assert 0 < (best - average).abs().mean() < 0.05


def test_scores_by_hand():
    table = pd.DataFrame({"class": ["a", "b", "b", None], "p_a": [0.9, 0.6, 0.2, 0.5]})
    figures = score(table.assign(p_b=1 - table["p_a"], predicted=list("aaba")), ["a", "b"])
    assert (figures["n"], figures["errors"]) == (3, 1)
    assert figures["brier"] == pytest.approx((0.01 + 0.36 + 0.04) / 3)
    # R: binom.test(1, 3)
    interval = figures["error_rate_lower"], figures["error_rate_upper"]
    assert interval == pytest.approx((0.008403759, 0.905700676))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda stored: stored.update(format_version=3), "Upgrade"),
        (lambda stored: stored.pop("format"), "not a marker model"),
        (lambda stored: stored.pop("draws"), "lacks 'draws'"),
        (lambda stored: stored["draws"]["members"].__setitem__(0, 10**6), "'members'"),
        (lambda stored: stored["draws"]["fixed"].pop(), "'fixed'"),
        (lambda stored: stored["preprocessing"]["sds"].__setitem__(0, 0), "'sds'"),
        (lambda stored: stored.update(classes=list("ABC"), link="softmax"), "'coefficients'"),
        (lambda stored: stored.update(symbols=["a"]), "'symbols'"),
        (lambda stored: stored.pop("effects"), "lacks 'effects'"),
        (lambda stored: stored["effects"].update(class_shares=[1, 0]), "'class_shares'"),
        (lambda stored: stored["effects"]["batches"].pop(), "'batches'"),
        (lambda stored: stored["dense"].update(weights=[[1]] * 700), "'shares'"),
        (lambda stored: stored.update(link="logit"), "'link'"),
        (lambda stored: stored.pop("format_version"), "damaged"),
        (lambda stored: stored.update(preprocessing=[]), "damaged"),
    ],
)
def test_a_damaged_model_is_refused(model, tmp_path, damage, message):
    stored = json.loads(format_model(model))
    damage(stored)
    (tmp_path / "model.json").write_text(json.dumps(stored))
    with pytest.raises(InputError, match=message):
        read_marker_model(tmp_path / "model.json")


def test_format_version_1_keeps_its_meaning(tmp_path):
    draws = {"sizes": [1, 0], "members": [1], "coefficients": [[2]], "fixed": [[[-1]], [[0]]]}
    preprocessing = {"scale": "linear", "offset": 0, "highest": 50, "scale_samples": False}
    preprocessing["log_base"] = None
    stored = {
        "format": "exprlab marker model",
        "format_version": 1,
        "column": "class",
        "classes": ["A", "B"],
        "link": "probit",
        "residual_sd": 0,
        "covariates": [],
        "preprocessing": preprocessing | {"genes": ["x", "y"], "means": [3, 3], "sds": [1, 2]},
        "draws": draws,
        "best_set": draws,
    }
    (tmp_path / "model.json").write_text(json.dumps(stored))
    found = shares(
        read_marker_model(tmp_path / "model.json"), pd.DataFrame({"s": [32, 8]}, ["y", "x"])
    )
    assert found["s"] == pytest.approx((0.15865525 + 0.5) / 2)  # Φ(−1) and Φ(0)


def test_priors_as_a_spreadsheet_saves_them(tmp_path):
    path = tmp_path / "priors.csv"
    path.write_text("My priors\n\nNote;Gene ID;Prior\nx;007;0,5\ny;NA;1\nz;b;\n", "utf-16")
    assert read_priors(path).to_dict() == {"007": 0.5, "NA": 1}
    for text, message in (
        ("a,7", "line 2"),
        ("a,1\n,0.1", "no gene"),
        ("a,0.1\na,0.2", "several priors"),
    ):
        path.write_text(f"gene,prior\n{text}\n")
        with pytest.raises(InputError, match=message):
            read_priors(path)


@pytest.mark.parametrize("outcome", [("--group", "class"), ("--response", "response")])
def test_the_commands_work_together(cli, tmp_path, open_report, outcome):
    samples = SIMULATED.data.samples.replace({"class": {"A": "<b>A"}}).assign(site=["x", "y"] * 80)
    simulated = replace(SIMULATED, data=replace(SIMULATED.data, samples=samples))
    folder = exprlab.report.write(simulated, tmp_path / "data", report=False)
    (folder / "priors.csv").write_text("gene,prior\ngene9,0.3\n")
    inputs = folder / "expression.tsv", "--samples", folder / "samples.tsv"
    options = "--test", "split=test", "--folds", 2, "--priors", folder / "priors.csv"
    options += "--covariates", "site", *QUICK_OPTIONS
    fitted = cli("markers", *inputs, *outcome, *options, "--out", tmp_path / "fit")
    assert set(fitted.table("markers")["gene"][:2]) == set(SIMULATED.truth["gene"])
    assert len(fitted.record["inputs"]) == 3
    assert fitted.record["summary"]["cross_validation"]["n"] == 120

    model = fitted.folder / "model.json"
    applied = cli("predict", model, *inputs, "--where", "split=test", "--out", tmp_path / "new")
    tested = fitted.table("predictions").query("role == 'test'").reset_index(drop=True)
    pd.testing.assert_frame_equal(
        applied.table("predictions"), tested.drop(columns=["role", "fold"])
    )
    assert "site" in cli("predict", model, inputs[0], "--out", tmp_path / "no", status=2).stderr
    assert "JSON" in cli("predict", inputs[0], model, "--out", tmp_path / "no", status=2).stderr
    if outcome[0] == "--group":
        text = open_report(fitted.folder).inner_text("body")
        assert all(part in text for part in ("Agreement between runs", "Brier score", "<b>A"))


def test_an_enumeration_is_reported_without_runs(tmp_path):
    result = markers.select(markers_data(n_genes=6).data, response="response")
    assert result.summary()["sampling"] is None
    assert "were enumerated" in (exprlab.report.write(result, tmp_path) / "report.html").read_text()
