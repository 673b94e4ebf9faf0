"""Slopes, interactions and formulas."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import exprlab
from exprlab import InputError
from exprlab.differential import compare
from tests.fixtures.arrays import table_of

CASES = Path(__file__).parents[1] / "fixtures/cases"
KO, DRUG, SECOND = np.array(list(np.ndindex(2, 2, 4))).T
AGE = np.random.default_rng(1).uniform(20, 80, 16).round(1)
LOGS = np.random.default_rng(0).normal(8, 0.3, (60, 16))
LOGS[:10] += 2 * KO * DRUG
SHEET = {
    "genotype": np.where(KO, "KO", "WT"),
    "treatment": np.where(DRUG, "drug", "untreated"),
    "batch": SECOND % 2 + 1,
    "age (years)": AGE,
}
DATA = table_of(LOGS, **SHEET)


def estimates(result):
    return result.table["log2_fold_change"].to_numpy().reshape(-1, len(LOGS))


def least_squares(*columns):
    return np.linalg.lstsq(np.column_stack([*columns, np.ones(16)]), LOGS.T)[0]


def test_a_numeric_group_is_a_slope():
    folder = CASES / "numeric_group"
    data = exprlab.read(folder / "expression.tsv.gz", samples=folder / "samples.tsv.gz")
    result = compare(data, group="age")
    assert list(result.by_comparison()) == ["age"]
    assert result.table["log2_fold_change"][:20].mean() == pytest.approx(0.03, abs=0.003)
    called = result.table["q_value"] < 0.05
    assert called[:20].sum() >= 16
    assert called[20:].sum() <= 2
    assert "Volcano plot" in exprlab.report.figures(result)
    assert len(compare(data.with_roles(factors=["age"]), group="age").by_comparison()) == 10


def test_subjects_are_found_beside_a_slope():
    rng, patients = np.random.default_rng(0), np.repeat(np.arange(14), 3)
    logs = rng.normal(8, 0.5, (400, 14))[:, patients] + rng.normal(0, 0.2, (400, 42))
    data = table_of(logs, age=AGE[patients], patient=[f"P{n}" for n in patients])
    result = compare(data, group="age")
    assert result.correlation > 0.7
    assert result.summary()["n_significant"] == 0


def test_two_factors_give_their_effects_and_interaction():
    result = compare(DATA, formula="~ batch + genotype * treatment")
    assert list(result.by_comparison()) == [
        "KO vs WT in untreated",
        "drug vs untreated in WT",
        "(KO vs WT) × (drug vs untreated)",
    ]
    assert_allclose(estimates(result), least_squares(KO, DRUG, KO * DRUG, SECOND % 2)[:3])
    assert "Volcano plot" in exprlab.report.figures(result)


def test_a_formula_agrees_with_groups_and_contrasts():
    text = "(KO_drug - KO_untreated) - (WT_drug - WT_untreated)"
    cells = table_of(
        LOGS, cell=np.char.add(np.char.add(SHEET["genotype"], "_"), SHEET["treatment"])
    )
    expected = compare(cells, group="cell", contrasts=text).table["t"]
    assert_allclose(compare(DATA, formula="genotype*treatment").table["t"][120:], expected)
    for formula in ("genotype*treatment", "0 + genotype:treatment"):
        assert_allclose(compare(DATA, formula=formula, contrasts=text).table["t"], expected)


def test_slopes_can_differ_between_groups():
    result = compare(DATA, formula="genotype * `age (years)`", group="age (years)", baseline="KO")
    assert result.table["comparison"][0] == "age (years) in KO"
    assert_allclose(estimates(result), least_squares(AGE, AGE * (1 - KO), KO)[:2])


def test_slopes_without_their_groups_start_from_zero():
    result = compare(DATA, formula="`age (years)` + `age (years)`:genotype")
    assert_allclose(estimates(result), least_squares(AGE, AGE * KO)[:2])
    result = compare(DATA, formula="genotype:`age (years)`")
    assert_allclose(estimates(result), least_squares(AGE * (1 - KO), AGE * KO)[:2])


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("log(batch)", "Cannot read"),
        ("batch + {1 + 1}", "Cannot read"),
        ("(batch)(genotype)", "Cannot read"),
        ("y ~ genotype", "Cannot read"),
        ("genotype +", "Cannot read"),
        ("(genotype", "Cannot read"),
        ("genotype - genotype", "Cannot read"),
        ("", "Cannot read"),
        ("*".join(["batch"] * 8), "fewer terms"),
        (":".join(["(batch + genotype)"] * 16), "fewer terms"),
        ("`len('a')`", "no column"),
        ("genotype + sex", "no column 'sex'"),
    ],
)
def test_a_formula_holds_only_columns_and_operators(formula, message):
    with pytest.raises(InputError, match=message):
        compare(DATA, formula=formula)


def test_an_interaction_needs_every_combination():
    with pytest.raises(InputError, match=r"cannot estimate.*×"):
        compare(DATA.take_samples(KO * DRUG == 0), formula="genotype*treatment")


@pytest.mark.slow
def test_run_takes_pairs_and_contrasts():
    folder = CASES / "responder_by_time"
    data = exprlab.read(folder / "expression.tsv.gz", samples=folder / "samples.tsv.gz")
    asked = {"group": "arm", "pair": "patient", "contrasts": "(R_post - R_pre) - (N_post - N_pre)"}
    table = exprlab.study.run(data, **asked).results["diff"].table
    assert table.equals(compare(data, **asked).table)
    assert (table["q_value"][:20] < 0.05).sum() >= 18


def test_batches_are_removed_and_groups_kept():
    batch = np.array([1, 1, 1, 1, 1, 2, 2, 3, 1, 2, 2, 2, 3, 3, 3, 3])
    clean = 8 + np.outer(np.arange(3.0), KO)
    data = table_of(clean + np.array([0, 1, -3, 2])[batch], batch=batch, group=KO, twin=KO)
    done = exprlab.normalize.normalize(data, remove="batch", keep="group")
    assert_allclose(done.data.matrix, clean)
    with pytest.raises(InputError, match="'twin' and 'group'"):
        exprlab.normalize.normalize(data, remove="twin", keep="group")


def test_a_gene_that_a_batch_lacks_keeps_its_level():
    batch = np.repeat([0, 1, 2], 4)
    logs = np.tile(8.0 + batch, (3, 1))
    logs[batch == np.arange(3)[:, None]] = np.nan
    cleaned = exprlab.normalize.normalize(table_of(logs, batch=batch), remove="batch").data.matrix
    assert np.nanstd(cleaned, axis=1) == pytest.approx(0, abs=1e-9)
    assert np.nanmean(cleaned, axis=1) == pytest.approx(9, abs=1.01)


def test_numbered_patients_are_removed_though_one_lacks_a_partner():
    patient = np.arange(11) // 2
    data = table_of(LOGS[:3, patient], patient=patient, age=AGE[:11])
    assert np.ptp(exprlab.normalize.normalize(data, remove="patient").data.matrix, 1).max() < 1e-9
    assert "line was fitted to 'age'" in exprlab.normalize.normalize(data, remove="age").steps[-1]
