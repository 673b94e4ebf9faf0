import numpy as np
import pytest

import exprlab
from exprlab.io import read_spots
from validation.reading import checks, expected_answers


def test_every_file_agrees_with_other_readers(shared_data):
    folder, wrong = shared_data / "files", []
    for name, expected in expected_answers(folder).items():
        if not expected.get("should_refuse"):
            for answers in filter(None, (expected, expected.get("second_sheet"))):
                wrong += [(name, k) for k, ok in checks(folder / name, answers).items() if not ok]
    # These two state no unit, and none is made up.
    assert wrong == [("Hughes_liver_via_R.csv", "time unit"), ("spellman.txt", "time unit")]


def test_empty_geo_matrix_names_its_supplement(shared_data):
    with pytest.raises(exprlab.InputError, match=r"GSE99709_Stat3RNA-Seq-counts\.csv\.gz"):
        exprlab.read(shared_data / "files/GSE99709_series_matrix.txt.gz")


def test_geo_titles_and_raw_layer(shared_data):
    expected = expected_answers(shared_data / "files")
    name = "GSE285754_series_matrix.txt.gz"
    titles = exprlab.read(shared_data / "files" / name).samples["title"]
    assert titles.tolist() == expected[name]["sample_titles"]
    raw = exprlab.read(shared_data / "files/pbmc68k_reduced.h5ad", layer="raw")
    assert raw.matrix.sum() == pytest.approx(expected["pbmc68k_reduced.h5ad"]["raw_sum"])


@pytest.mark.parametrize("name", ["GSM393974.gpr.txt", "GSM361301.agilent.txt"])
def test_channels_agree_with_limma(shared_data, name):
    spots = read_spots(shared_data / "files" / name)
    sums = {colour: values.sum() for colour, values in spots.foreground_median.items()}
    sums |= {f"{colour}_background": values.sum() for colour, values in spots.background.items()}
    assert sums == expected_answers(shared_data / "files")[name]["channel_sums"]
    assert spots.controls.sum() == 8


def test_swirl_targets(shared_data):
    spots = read_spots(shared_data / "mixtures/swirl/SwirlSample.txt")
    assert spots.foreground["red"].shape == (8448, 4)
    assert spots.targets["Cy3"].tolist() == ["swirl", "wild type"] * 2
    assert spots.controls.sum() == 768
    assert np.bincount(spots.layout["block"])[1:].tolist() == [528] * 16
