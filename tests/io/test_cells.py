import numpy as np
import pytest
from numpy.testing import assert_allclose

from exprlab import InputError
from exprlab.io.cells import read_budding, read_dna_content, read_population

BUDDED = [2, 10, 80, 160, 180, 120, 60, 90]


def saved(tmp_path, header, row=None):
    path = tmp_path / "cells.csv"
    rows = [row(30 * index, count) for index, count in enumerate(BUDDED)] if row else []
    path.write_text("\n".join([header, *rows]), "utf-8")
    return path


@pytest.mark.parametrize(
    ("header", "row", "counted"),
    [
        ("minutes\tcells\tbudded", lambda t, n: f"{t}\t200\t{n}", True),
        ("Run 4\n\nTime (min),Unbudded,Budded", lambda t, n: f"{t},{200 - n},{n}", True),
        ("time,% budded,Total,Budded", lambda t, n: f"{t} min,{n / 2},200,{n}", True),
        ("Time (h);Budding index", lambda t, n: f"{t / 60};{n / 200}".replace(".", ","), False),
        ("min,cells,budded", lambda t, n: f"{t},200,{n / 2}%", False),
    ],
)
def test_budding_tables_as_people_type_them(tmp_path, header, row, counted):
    assay = read_budding(saved(tmp_path, header, row)).in_unit("min")
    assert_allclose(assay.times, 30 * np.arange(8))
    assert_allclose(assay.fractions[:, 1], np.array(BUDDED) / 200)
    assert assay.counted == counted


def test_dna_content_in_percent(tmp_path):
    path = saved(tmp_path, "Time,%G2/M,S phase,G0/G1", lambda t, n: f"{t},{n / 4},25,{75 - n / 4}")
    assert_allclose(read_dna_content(path).fractions[2], [0.55, 0.25, 0.2])


def test_populations_as_parameters_or_shares(tmp_path):
    typed = read_population(saved(tmp_path, "Parameter,Value\nPeriod,70\nDaughter delay,20"))
    assert (typed.period, typed.daughter_delay, typed.drift) == (70, 20, 0)
    table = read_population(saved(tmp_path, "time,0,0.25,0.5,0.75\n0,0,8,0,0\n10,1,1,1,1"))
    assert_allclose(table.shares([0]).iloc[0], [0.5, 0.5, 0, 0, 0, 0])
    with pytest.raises(InputError, match="lacks: 5"):
        table.shares([0, 5])


@pytest.mark.parametrize(
    ("read", "header", "row", "message"),
    [
        (read_budding, "time,budded", lambda t, n: f"{t},{n}", "counts or percentages"),
        (read_budding, "time,cells,budded", lambda t, n: f"{t},170,{n}", "cells.csv: More.*120"),
        (read_budding, "time,cells,budded", lambda t, n: f"{t},lost,{n}", "line 2, column 'cells'"),
        (read_budding, "sample,cells,budded", lambda t, n: f"{t},200,{n}", "named 'time'"),
        (read_dna_content, "time,G1,G2", lambda t, n: f"{t},{n},9", "named 'S'"),
        (read_population, "time,G1,G2", lambda t, n: f"{t},{n},9", "equal phase bins"),
        (read_population, "parameter,value\nperiod,70\ndirft,0.1", None, "unknown.*dirft"),
    ],
)
def test_faults_are_named(tmp_path, read, header, row, message):
    with pytest.raises(InputError, match=message):
        read(saved(tmp_path, header, row))
