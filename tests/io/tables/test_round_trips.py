"""Properties: a table written in any dialect reads back the same."""

import bz2
import csv
import gzip
import io
import lzma
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import exprlab
from exprlab.io import text
from exprlab.io.tables import body

AWKWARD = ["NA", "nan", "007", "1E5", "-666", "H2-K1", "a, b", "c;d", 'e"f', "5'UTR", "é", "x y"]
HEADERS = [
    ["s1", "s2", "s3", "s4"],
    ["0", "7", "14", "21"],
    ["ZT0", "ZT0.5", "ZT4", "ZT8"],
    ["T cells", "B, naive", "NK", "µglia"],
    ["0", "0.25", "0.5", "0.75"],
]
values = st.one_of(
    st.integers(-999, 10**7).map(float),
    st.floats(-1e9, 1e9, allow_subnormal=False),
    st.just(np.nan),
)


@st.composite
def tables(draw, names=tuple(AWKWARD)):
    genes = ["Dbp", *draw(st.lists(st.sampled_from(names), max_size=8))]
    header = draw(st.sampled_from(HEADERS))[: draw(st.integers(1, 4))]
    rows = [[draw(values) for _ in header] for _ in genes]
    rows[0][0] = 0.5  # One number shows the decimal mark.
    return pd.DataFrame(rows, genes, header)


def assert_same(path, table):
    data = exprlab.read(path)
    assert data.values.index.tolist() == table.index.tolist()
    assert data.values.columns.tolist() == table.columns.tolist()
    np.testing.assert_allclose(data.matrix, table.to_numpy(), rtol=1e-12)


@settings(max_examples=150, phases=[Phase.generate])
@given(
    table=tables(),
    marks=st.sampled_from(["\t.", "\t,", ",.", ",,", ";.", ";,", "|."]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    compress=st.sampled_from([bytes, gzip.compress, bz2.compress, lzma.compress]),
    missing=st.sampled_from(["", "NA", "NaN", "#N/A"]),
    corner=st.sampled_from([["gene"], [""], ["Probe ID"]]),
    title=st.sampled_from([[], [["Table 1"], []], [["# exported"]]]),
    trailing=st.sampled_from([[], [""]]),
    bulk=st.sampled_from([0, 10**9]),
)
def test_any_dialect_reads_back(
    table, marks, quoting, ending, encoding, compress, missing, corner, title, trailing, bulk
):
    stream = io.StringIO()
    writer = csv.writer(stream, delimiter=marks[0], quoting=quoting, lineterminator=ending)
    writer.writerows([*title, [*corner, *table.columns, *trailing]])
    for gene, row in zip(table.index, table.to_numpy().tolist(), strict=True):
        cells = [missing if np.isnan(x) else repr(x).replace(".", marks[1]) for x in row]
        writer.writerow([gene, *cells, *trailing])
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(body, "BULK_CELLS", bulk),
        mock.patch.object(text, "BLOCK_BYTES", 37),
        mock.patch.object(text, "PIECE_BYTES", 2**20 if "16" in encoding else 60),
    ):
        path = Path(folder) / "table"
        path.write_bytes(compress(stream.getvalue().encode(encoding)))
        assert_same(path, table)


@settings(phases=[Phase.generate])
@given(
    table=tables(names=(*AWKWARD, "=A1", "'=A1", "@a", "SEPT2", "a\tb", "a\nb", "<script>")),
    suffix=st.sampled_from([".tsv", ".xlsx"]),
)
def test_what_is_written_reads_back(table, suffix):
    if suffix == ".xlsx":  # A workbook needs no apostrophes, so it cannot tell one that is meant.
        table = table.drop(index="'=A1", errors="ignore")
    with tempfile.TemporaryDirectory() as folder:
        assert_same(exprlab.io.write(table, Path(folder) / f"table{suffix}"), table)
