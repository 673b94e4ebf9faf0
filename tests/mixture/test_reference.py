import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from exprlab import Expression, InputError
from exprlab.mixture import build_signature, reference, unmix

RNG = np.random.default_rng(0)
GENES = pd.Index([f"g{i}" for i in range(120)], dtype=object)
LABELS = np.array(["T", "B", "NK", None] * 60, dtype=object)
RATES = RNG.lognormal(0, 1.5, (4, 120))
COUNTS = RNG.poisson(np.tile(RATES, (60, 1)) * RNG.uniform(0.5, 2, (240, 1))).astype("float32")
COUNTS[:, 0] = np.arange(240) == 2  # Seen in one cell only.
PER_MILLION = 1e6 * COUNTS / COUNTS.sum(axis=1, keepdims=True)
MEANS = pd.DataFrame(PER_MILLION, columns=GENES).groupby(LABELS).mean().T.drop("g0")


def cells(matrix, **parts):
    names = pd.Index([f"c{i}" for i in range(240)], dtype=object)
    kinds = pd.Categorical(LABELS, pd.Index(["unused", "T", "B", "NK"], dtype=object))
    return anndata.AnnData(
        matrix, pd.DataFrame({"kind": kinds}, names), pd.DataFrame(index=GENES), **parts
    )


def assert_means(signature):
    kept = signature.values.loc[signature.values.index.intersection(MEANS.index)]
    assert "g0" not in signature.values.index
    assert len(kept) > 110
    np.testing.assert_allclose(kept, MEANS.loc[kept.index, kept.columns], rtol=1e-4)


@pytest.fixture(autouse=True)
def _in_blocks_and_never_dense(monkeypatch):
    monkeypatch.setattr(reference, "_BLOCK_VALUES", 5000)
    for kind in (sparse.csr_matrix, sparse.csc_matrix):
        monkeypatch.setattr(kind, "toarray", lambda *_: pytest.fail("The cells were made dense."))


@pytest.mark.parametrize("layout", [sparse.csr_matrix, sparse.csc_matrix])
def test_sparse_cells_give_the_signature_of_dense_ones(layout):
    found = build_signature(cells(layout(COUNTS)), label="Kind")
    assert_means(found)
    dense = build_signature(cells(COUNTS), label="kind", scale="counts")
    pd.testing.assert_frame_equal(found.values, dense.values)


def test_logs_are_undone_and_their_base_is_never_guessed():
    logs = sparse.csr_matrix(np.log1p(PER_MILLION))
    assert_means(build_signature(cells(logs, uns={"log1p": {}}), label="kind"))
    assert_means(build_signature(cells(logs / np.log(2)), label="kind", scale="log2"))
    assert_means(build_signature(cells(sparse.csr_matrix(PER_MILLION)), label="kind"))
    with pytest.raises(InputError, match="scale= as ln"):
        build_signature(cells(logs), label="kind")


def test_cells_must_be_averaged_first():
    with pytest.raises(InputError, match=r"240 cells.*build_signature.*kind"):
        unmix(Expression(MEANS, scale="linear"), signature=cells(sparse.csr_matrix(COUNTS)))


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = cells(sparse.csr_matrix(COUNTS), layers={"counts": sparse.csc_matrix(COUNTS)})
    data.write_h5ad("counts.h5ad")
    scaled = sparse.csr_matrix(COUNTS[:, :100] - 1)
    raw = {"X": data.X, "var": data.var}
    anndata.AnnData(scaled, data.obs, data.var[:100], raw=raw).write_h5ad("scaled.h5ad")
    (tmp_path / "cut.h5ad").write_bytes((tmp_path / "counts.h5ad").read_bytes()[:3000])
    truth = pd.DataFrame(np.random.default_rng(1).dirichlet([2, 2, 2], 6), columns=MEANS.columns)
    (MEANS @ truth.T).add_prefix("mix_").rename_axis("gene").to_csv("mix.csv")
    return truth


def test_a_backed_file_in_python(files):
    data = anndata.read_h5ad("counts.h5ad", backed="r")
    assert_means(build_signature(data, label="kind"))
    data.file.close()


@pytest.mark.parametrize(
    ("command", "options", "table"),
    [
        ("unmix", "counts.h5ad", "fractions"),
        ("unmix", "counts.h5ad --signature-layer counts", "fractions"),
        ("run", "scaled.h5ad --signature-layer raw", "unmix/fractions"),
    ],
)
def test_commands_read_cells(files, cli, command, options, table):
    line = f"mix.csv --scale linear --pure kind --out out --no-report --signature {options}"
    outcome = cli(command, *line.split())
    np.testing.assert_allclose(outcome.table(table)[files.columns], files, atol=1e-3)
    assert options.split()[0] in [file["path"] for file in outcome.record["inputs"]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("counts.h5ad", "Its columns are: kind"),
        ("counts.h5ad --pure type", "Known: kind"),
        ("scaled.h5ad --pure kind", "--signature-layer finds them"),
        ("scaled.h5ad --pure kind --signature-layer umi", "from: raw, X"),
        ("counts.h5ad --pure kind --signature-scale ct", "--signature-scale"),
        ("cut.h5ad --pure kind", "truncated"),
    ],
)
def test_bad_references(files, cli, options, message):
    line = f"mix.csv --scale linear --out out --signature {options}"
    assert message in cli("unmix", *line.split(), status=2).stderr


@pytest.mark.parametrize("centred", [True, False])
@pytest.mark.parametrize("scale", [None, "ln"])
def test_scaled_cells_are_refused(centred, scale):
    logs = np.log1p(PER_MILLION)
    scaled = ((logs - centred * logs.mean(axis=0)) / logs.std(axis=0, ddof=1)).clip(max=10)
    matrix = scaled if centred else sparse.csr_matrix(scaled)
    with pytest.raises(InputError, match=r"after scaling.*layer="):
        build_signature(cells(matrix, uns={"log1p": {}}), label="kind", scale=scale)


def test_labels_that_spell_a_gap_are_no_type():
    data = cells(sparse.csr_matrix(COUNTS))
    data.obs["kind"] = np.array(["T", "B", "NK", "nan", "T", "B", "NK", "NA"] * 30, dtype=object)
    assert list(build_signature(data, label="kind").values.columns) == ["B", "NK", "T"]
