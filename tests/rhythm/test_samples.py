"""Subjects, and the batches that the design finds by itself."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import exprlab
from exprlab import Expression
from exprlab._data.provenance import Column
from exprlab.rhythm import compare, detect, samples

CASES = Path(__file__).parents[1] / "fixtures/cases"
METHODS = ["robust", "fourier", "jtk", "lomb-scargle", "fisher", "spectrum", "regression"]


def followed(*, n_genes=2000, times=range(0, 24, 4), n_people=4, amplitude=0.0, rho=0.0):
    """Give each person a level of their own, and noise that drifts along their course."""
    rng = np.random.default_rng(0)
    sheet = pd.MultiIndex.from_product([range(n_people), times], names=["who", "time"])
    sheet = sheet.to_frame(index=False).assign(arm=lambda s: np.where(s["who"] % 2, "b", "a"))
    noise = rng.normal(size=(n_genes, n_people, len(times)))
    for step in range(1, len(times)):
        noise[..., step] = rho * noise[..., step - 1] + np.sqrt(1 - rho**2) * noise[..., step]
    values = (noise + rng.normal(0, 3, (n_genes, n_people, 1))).reshape(n_genes, -1)
    phases = sheet["time"].to_numpy() / 24 + rng.random((n_genes, 1))
    values = 0.1 * (values + amplitude * np.cos(2 * np.pi * phases))
    return Expression(pd.DataFrame(values), sheet, scale="log2")


def in_duplicate(data):
    values = pd.DataFrame(np.hstack([data.matrix + 0.01, data.matrix - 0.01]))
    return Expression(values, pd.concat([data.samples] * 2, ignore_index=True), scale="log2")


def share_called(result, level=0.05):
    return (result.table["p_value"] < level).mean()


@pytest.fixture
def found_batch(monkeypatch):
    """Have the design take the column ``lot`` for a batch that nobody named."""

    def prepare(data, needs, real=samples.prepare):
        ready = real(data, needs)
        columns = {**ready.design.columns, "lot": Column("lot", "batch", is_label=True)}
        return replace(ready, design=replace(ready.design, columns=columns))

    monkeypatch.setattr(samples, "prepare", prepare)


@pytest.mark.parametrize("method", METHODS[:5])
def test_subjects_levels_are_no_rhythm(method):
    rate = share_called(detect(followed(), period=24, subject="who", method=method))
    assert (0 if method == "jtk" else 0.03) < rate < 0.066


@pytest.mark.parametrize("method", METHODS[:4])
def test_subjects_levels_hide_no_rhythm(method):
    data = followed(n_genes=200, amplitude=2)
    assert share_called(detect(data, period=24, subject="who", method=method)) > 0.9


@pytest.mark.parametrize("times", [range(0, 24, 4), range(0, 48, 4)])
def test_noise_that_drifts_within_subjects_is_no_rhythm(times):
    data = followed(times=times, rho=0.6)
    assert share_called(detect(data, period=24, subject="who")) < 0.075


def test_a_subject_is_a_block_of_the_linear_model():
    data = followed(n_genes=5, amplitude=1)
    angles = 2 * np.pi * data.samples["time"].to_numpy() / 24
    blocks = np.eye(4)[data.samples["who"]]
    designs = blocks, np.column_stack([blocks, np.sin(angles), np.cos(angles)])
    flat, waved = (np.linalg.lstsq(design, data.matrix.T)[1] for design in designs)
    table = detect(data, period=24, subject="who", method="fourier").table.sort_index()
    assert table["f"].to_numpy() == pytest.approx((flat - waved) / 2 / (waved / 18))


@pytest.mark.slow
@pytest.mark.parametrize("once", [False, True])
@pytest.mark.parametrize(
    "analyse",
    [
        lambda data: detect(data, period=24, subject="who", method="fourier").table,
        lambda data: compare(data, by="arm", period=24, subject="who").table,
        lambda data: exprlab.wavelet.analyse(data, group="arm", subject="who").anova.table,
    ],
)
def test_a_second_measurement_of_each_sample_is_no_new_evidence(analyse, once):
    data = followed(n_genes=60, amplitude=1)
    if once:
        data = replace(data, samples=data.samples.assign(who=range(24)))
    single, double = (analyse(d).sort_index()["p_value"] for d in (data, in_duplicate(data)))
    assert double.to_numpy() == pytest.approx(single.to_numpy(), rel=0.3 if once else 1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_a_found_batch_works_with_every_method(found_batch, method):
    data = followed(n_genes=20, amplitude=3)
    crossed = replace(data, samples=data.samples.rename(columns={"who": "lot"}))
    draws = {"permutations": 200} if method in METHODS[5:] else {}
    result = detect(crossed, period=24, method=method, **draws)
    assert result.terms == ["lot"]
    assert result.table["amplitude"].median() == pytest.approx(0.3, abs=0.04)


@pytest.mark.parametrize("lots", ["time", "time // 12", "who * 100 + time"])
def test_a_found_batch_that_would_hide_the_wave_is_left_out(found_batch, lots):
    data = followed(n_genes=50, amplitude=3)
    data = replace(data, samples=data.samples.assign(lot=data.samples.eval(lots)))
    for result in detect(data, period=24, method="fourier"), compare(data, by="arm", period=24):
        assert "lot" not in result.terms
        assert "'lot' is confounded with the wave" in str(result.provenance.warnings)


def test_permutations_do_not_depend_on_the_order_of_rows():
    data = followed(n_genes=40, n_people=2)
    tables = [
        detect(d, period=24, method="regression", permutations=200).table.set_index("gene")
        for d in (data, data.take_genes(np.arange(40)[::-1]))
    ]
    assert tables[0]["p_value"].to_dict() == tables[1]["p_value"].to_dict()


def test_a_comparison_names_its_genes_by_symbol():
    data = exprlab.read(CASES / "baseline_name.tsv.gz")
    data = replace(
        data, genes=pd.DataFrame({"symbol": "Sym" + data.values.index}, data.values.index)
    )
    result = compare(data, by="series")
    lost = result.changed.query("change == 'loss'")
    assert set(lost["symbol"]) == {f"Symg{number}" for number in range(10)}
    assert result.conditions == ["BmWt", "BmKo"]
    assert "The clearest are Symg" in " ".join(result.findings())


def test_samples_that_name_no_subject_are_not_taken_for_one():
    data = followed(n_genes=300, n_people=6)
    names = data.samples["who"].map("p{}".format).where(data.samples["who"] < 4)
    data = replace(data, samples=data.samples.assign(who=names))
    design = samples.prepare(data, samples.Needs(courses="one")).design
    codes = design.units("who")
    assert sorted(np.bincount(codes)[np.unique(codes)]) == [1] * 12 + [6] * 4


@pytest.mark.parametrize("column", ["subject", "Mouse no."])
def test_noise_that_persists_in_an_unnamed_subject_is_no_rhythm(column):
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(1000, 12, 6))
    for step in range(1, 6):
        noise[..., step] = 0.5 * noise[..., step - 1] + 0.75**0.5 * noise[..., step]
    logs = rng.normal(8, 2, (1000, 1, 1)) + 0.3 * (noise + rng.normal(size=(1000, 12, 1)))
    sheet = pd.DataFrame(
        {"time": np.tile(np.arange(6) * 4.0, 12), column: np.repeat([*"abcdefghijkl"], 6)}
    )
    data = exprlab.Expression(pd.DataFrame(logs.reshape(1000, -1)), sheet, scale="log2")
    found, named = (exprlab.rhythm.detect(data, period=24, subject=s).table for s in (None, column))
    assert 0.03 < (found["p_value"] < 0.05).mean() < 0.07
    pd.testing.assert_frame_equal(found, named)
