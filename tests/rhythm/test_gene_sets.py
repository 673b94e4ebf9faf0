from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import exprlab
from exprlab import InputError
from exprlab.io.gmt import read_gene_sets
from exprlab.rhythm.gene_sets import enrich

SIMULATED = exprlab.simulate.rhythm_data(n_genes=1000, rhythmic=0.2)
TRUTH = SIMULATED.truth


@pytest.fixture(scope="module")
def rhythms():
    symbols = pd.DataFrame({"Symbol": "Sym" + TRUTH.gene}).set_axis(TRUTH.gene)
    return exprlab.rhythm.detect(replace(SIMULATED.data, genes=symbols), period=24)


def test_a_set_that_peaks_around_midnight_and_random_sets(rhythms):
    rng = np.random.default_rng(0)
    night = [*TRUTH.query("peak_time > 22 or peak_time < 2").gene[:15], *TRUTH.gene[-30:]]
    sets = {f"random{i}": list(rng.choice(TRUTH.gene, 40, replace=False)) for i in range(300)}
    table = enrich(rhythms, sets | {"night": night, "tiny": night[:2]}).table.set_index("set")
    assert list(table.index[table.q_value < 0.05]) == ["night"]
    assert (table.p_value < 0.05).mean() <= 0.06
    assert table.status["tiny"] == "too few genes"

    best, peaks = table.loc["night"], rhythms.rhythmic.peak_time
    assert (best.window_start, best.window_end) == (21, 27)
    assert min(best.peak_time, 24 - best.peak_time) < 1
    marked = ((peaks - 21) % 24 < 6).sum()
    # Its wave is beyond doubt, so the count decides.
    counted = 9 * stats.hypergeom.sf(best.observed - 1, 1000, marked, 45)
    assert best.p_value == pytest.approx(counted, rel=1e-6, abs=0)


def test_genes_that_peak_at_all_times_and_a_set_within_them(rhythms):
    clock = list(TRUTH.gene[:40])
    table = enrich(rhythms, {"part": clock[:20], "clock": clock}).table
    assert table.represented_by.tolist() == ["clock", "clock"]
    assert (table.window_start[0], table.window_end[0]) == (0, 24)


def test_a_module_whose_shared_noise_looks_like_a_wave_is_not_called():
    rng, data = np.random.default_rng(1), SIMULATED.data
    values = data.matrix.copy()
    # The first module's factor is the most rhythmic of 500 draws of noise.
    factors = rng.normal(size=(500, values.shape[1]))
    draws = exprlab.Expression(
        pd.DataFrame(factors, columns=data.values.columns), data.samples, scale="log2"
    )
    luckiest = exprlab.rhythm.detect(draws, period=24, between="none").table.p_value.idxmin()
    values[200:] += np.repeat(np.roll(factors, -luckiest, axis=0)[:40], 20, axis=0)
    sets = {f"module{k}": list(TRUTH.gene[200 + 20 * k :][:20]) for k in range(40)}
    found = exprlab.rhythm.detect(data.with_values(values, step="Modules."), period=24)
    table = enrich(found, sets).table
    assert (table.observed - table.expected).max() >= 6  # Independent genes would give q < 0.02.
    assert table.q_value.min() > 0.05


def test_sets_may_use_symbols_in_any_case(rhythms):
    genes = list(TRUTH.gene[:20])
    by_symbol = enrich(rhythms, {"set": [f"SYM{gene}" for gene in genes]}).table
    assert by_symbol.p_value[0] == enrich(rhythms, {"set": genes}).table.p_value[0]
    with pytest.raises(InputError, match=r"In the gene sets: YAL0.*In the tested genes: gene"):
        enrich(rhythms, {"set": [f"YAL0{i}" for i in range(9)]})


def test_gmt_files(tmp_path):
    path = tmp_path / "sets.gmt"
    path.write_bytes("\ufeffA\t\tx\ty\tx\t\t\r\n\r\n\t\t\r\nB set\thttp\t007\r\n".encode())
    assert read_gene_sets(path).members == {"A": ["x", "y"], "B set": ["007"]}
    path.write_text("A\tna\tx\nB,na,y\n")
    with pytest.raises(InputError, match="line 2"):
        read_gene_sets(path)
