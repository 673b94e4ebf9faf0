import numpy as np
import pytest

from exprlab.simulate import rhythm_data

HOSTILE = "<script>alert(1)</script>"


@pytest.fixture
def table(tmp_path):
    values = rhythm_data(n_genes=300, times=range(0, 24, 4), replicates=3).data.values
    values.columns = [f"ZT{hour}_rep{r}" for hour in range(0, 24, 4) for r in (1, 2, 3)]
    values.index = [HOSTILE, "NA", "007", "=A1", *values.index[4:]]
    values.iloc[-1] = np.nan
    values.to_csv(tmp_path / "liver.csv", index_label="gene")
    return tmp_path / "liver.csv"


def test_clock_headers_mean_a_day(cli, table, tmp_path, open_report):
    outcome = cli("rhythm", table, "--out", tmp_path / "out")
    assert outcome.record["summary"]["period"] == 24
    rhythm = outcome.table("rhythm")
    first = "gene score p_value q_value period amplitude peak_time pve status"
    assert " ".join(rhythm.columns[:9]) == first
    assert {HOSTILE, "NA", "007", "'=A1"} <= set(rhythm.gene)
    assert rhythm.score.dropna().is_monotonic_decreasing

    page = open_report(outcome.folder)
    genes = page.locator("div.table", has_text="Rhythm of each gene")
    assert "of 300 rows" in genes.locator(".info").inner_text()
    genes.locator(".search").fill("<script")
    assert genes.locator(".row-plot h3").inner_text() == HOSTILE
    points, *_, fit = genes.locator(".row-plot .canvas").evaluate("p => p.data.map(t => t.y)")
    assert len(points) == 18
    assert np.mean(fit) == pytest.approx(np.mean(points), abs=0.3)


def test_the_spectrum_is_written(cli, table, tmp_path):
    outcome = cli(
        "rhythm", table, "--method", "spectrum", "--permutations", 500, "--out", tmp_path / "out"
    )
    assert outcome.table("spectrum").shape == (300, 7)
    assert list(outcome.table("spectrum").gene) == list(outcome.table("rhythm").gene)
    assert "g" in outcome.table("rhythm")


@pytest.mark.parametrize("option", [("--period", "daily"), ("--period", "5"), ("--method", "x")])
def test_bad_options_get_one_message_and_no_folder(cli, table, tmp_path, option):
    outcome = cli("rhythm", table, *option, "--out", tmp_path / "out", status=2)
    assert outcome.stderr.count("exprlab: error:") == 1
    assert not outcome.folder.exists()
