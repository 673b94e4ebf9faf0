from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import combine_pvalues

import exprlab
from exprlab import InputError
from exprlab.rhythm import combine, detect
from exprlab.simulate import rhythm_data
from validation._harness import roc_auc

GENES = np.array([f"gene{number}" for number in range(600)])
CYCLING = np.arange(600) < 60


def experiment(period, seed, genes=GENES):
    random = np.random.default_rng(seed)
    times = period / 8 * np.arange(16)
    waves = np.cos(2 * np.pi * (times / period + random.random((600, 1))))
    values = random.normal(0.8 * CYCLING[:, None] * waves) * (1 + seed)
    return pd.DataFrame(values, genes, times).sample(frac=1, random_state=seed)


def fourier(table, period):
    return detect(table, period=period, method="fourier")


def test_combining_ranks_better_and_keeps_its_level():
    results = {f"run{seed}": fourier(experiment(p, seed), p) for seed, p in enumerate([24, 64, 96])}
    table = combine(results).table.set_index("gene").loc[GENES]
    alone = [roc_auc(table[f"{name}:score"].to_numpy(), CYCLING) for name in results]
    assert roc_auc(table["score"].to_numpy(), CYCLING) > max(alone) + 0.05
    assert 0.025 < (table["p_value"][~CYCLING] < 0.05).mean() < 0.075
    own = table.iloc[0][[f"{name}:p_value" for name in results]].to_numpy(dtype=float)
    assert table["p_value"].iloc[0] == pytest.approx(combine_pvalues(own).pvalue)


def test_genes_are_matched_by_name():
    first, second = experiment(24, 0), experiment(24, 1, np.char.upper(GENES))
    first.loc["gene1"] = second.loc["GENE1"] = np.nan
    second = pd.concat([second.drop("GENE2"), second.loc[["GENE3"]] + 9])
    result = combine({"../a": fourier(first, 24), "A": fourier(second, 24)})
    table = result.table.set_index("gene")
    assert list(result.stages()) == ["a", "A_2"]
    assert len(table) == 600
    assert table.loc[["gene1", "gene2", "gene3"], "n_experiments"].tolist() == [0, 1, 2]
    assert table.loc["gene1", "status"] == "too few values"
    assert table.loc["gene2", "p_value"] == pytest.approx(table.loc["gene2", "a:p_value"])
    assert result.rows["A_2"][table.index.get_loc("gene3")] == 599


def test_what_cannot_be_combined():
    first = fourier(experiment(24, 0), 24)
    for other, message in [
        (first, "count twice"),
        (fourier(experiment(24, 1, np.char.add("probe", GENES)), 24), "same kind of identifier"),
        (detect(experiment(24, 1), method="fisher"), "different methods"),
    ]:
        with pytest.raises(InputError, match=message):
            combine({"a": first, "b": other})


def test_three_yeast_experiments(shared_data):
    folder = shared_data / "rhythms"
    names = ("alpha", "cdc15", "cdc28")
    results = {name: detect(exprlab.read(folder / f"spellman_{name}.tsv.gz")) for name in names}
    table = combine(results).table.dropna(subset="score")
    known = pd.read_csv(folder / "yeast_labels.tsv", sep="\t").query("B1 == 1")["gene"]
    assert roc_auc(table["score"].to_numpy(), table["gene"].isin(known).to_numpy()) >= 0.95


def test_command_and_report(tmp_path, cli, open_report):
    paths = [tmp_path / "day.tsv", tmp_path / "cycle.v2.tsv"]
    for seed, (path, period) in enumerate(zip(paths, (24, 64), strict=True)):
        experiment(period, seed).to_csv(path, sep="\t", index_label="gene")
    command = ["rhythm", *paths, "--method", "fourier", "--period"]
    outcome = cli(*command, "24,64", "--out", tmp_path / "out")
    assert (outcome.table("cycle_v2/rhythm")["period"] == 64).all()
    assert outcome.table("combined")["score"].is_monotonic_decreasing
    assert len(outcome.record["inputs"]) == 2
    assert (
        open_report(outcome.folder).inner_text(".row-plot h3")
        == outcome.table("combined")["gene"][0]
    )
    assert "day: " in cli(*command, "200", "--out", tmp_path / "no", status=2).stderr


def test_experiments_are_matched_by_symbol_too():
    first, second = (rhythm_data(n_genes=40, seed=seed).data for seed in (1, 2))
    probes = "probe_" + second.values.index
    symbols = second.values.index.to_frame(name="symbol").set_axis(probes)
    renamed = replace(second, values=second.values.set_axis(probes), genes=symbols)
    a, b, c = (detect(d, period=24, method="fourier") for d in (first, second, renamed))
    expected = combine({"a": a, "b": b}).table.set_index("gene")["p_value"].to_dict()
    for pair in ({"a": a, "c": c}, {"c": c, "a": a}):
        assert combine(pair).table.set_index("symbol")["p_value"].to_dict() == expected
