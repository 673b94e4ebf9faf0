"""Reading real files.

Files from GEO, the Broad Institute, scanners, counting tools, R and a journal supplement are
read with default options, and compared with what other readers (GEOquery, limma, readxl, R's
`read.delim`, h5py) find in them. Their times, groups and scales are model-labelled. The reader
was developed on these files, so they show which formats it knows, and not how often a new file opens.
"""

import json
from pathlib import Path

import numpy as np

import exprlab
from validation._harness import Row, data_folder

SCALES = {"counts": "counts", "linear": "linear", "log": "log2", "scaled": "log2"}


def expected_answers(folder: Path) -> dict[str, dict]:
    return json.loads((folder / "expected.json").read_text("utf-8"))


def checks(path: Path, expected: dict) -> dict[str, bool]:
    """Read a file, and tell for each kind of answer whether it is the expected one."""
    companion = path.with_name(expected["companion"]) if "companion" in expected else None
    data = exprlab.read(path, samples=companion, sheet=expected.get("sheet"))
    genes, samples = data.values.index, data.samples
    names = (
        samples.get("file", samples.index) if "short_sample_names" in expected else samples.index
    )
    found = {
        "shape": data.values.shape == (expected["n_genes"], expected["n_samples"]),
        "identifiers": [genes[0], genes[-1], *np.array(names)[[0, -1]], genes.duplicated().sum()]
        == [expected[key] for key in _NAME_KEYS],
        "missing values": np.isnan(data.matrix).sum() == expected["n_missing"],
        "sum": np.isclose(np.nansum(data.matrix), expected["sum"], rtol=1e-6, atol=0),
    }
    if "scale" in expected:
        found["scale"] = data.scale == SCALES[expected["scale"].split()[0]]
    if "times" in expected:
        times = np.array(expected["times"], dtype=float)
        found["times"] = "time" in samples and np.allclose(samples["time"], times, equal_nan=True)
        found["time unit"] = data.time_unit == expected["time_unit"]
    else:
        found["no times, where there is no time course"] = "time" not in samples
    if "groups" in expected:
        found["groups"] = any(samples[name].tolist() == expected["groups"] for name in samples)
    return found


_NAME_KEYS = ("first_gene", "last_gene", "first_sample", "last_sample", "n_duplicated_ids")


def measure() -> list[Row]:
    folder = data_folder() / "files"
    outcomes: dict[str, dict[str, bool]] = {}
    for name, expected in expected_answers(folder).items():
        if expected.get("should_refuse"):
            continue
        for answers in filter(None, (expected, expected.get("second_sheet"))):
            for kind, right in checks(folder / name, answers).items():
                outcomes.setdefault(kind, {})[f"{name} {answers.get('sheet', '')}".strip()] = right
    rows = []
    for kind, tables in outcomes.items():
        wrong = [name for name, right in tables.items() if not right]
        ours = f"{len(tables) - len(wrong)} of {len(tables)}"
        if kind == "time unit":
            ours += f"; none is given for {' and '.join(wrong)}, which state none" if wrong else ""
            rows.append(Row("Tables with the right time unit", ours))
        else:
            rows.append(
                Row(f"Tables with the right answer: {kind}", ours, goal="all", met=not wrong)
            )
    return [*rows, _empty_matrix(folder)]


def _empty_matrix(folder: Path) -> Row:
    try:
        exprlab.read(folder / "GSE99709_series_matrix.txt.gz")
        named = False
    except exprlab.InputError as error:
        named = "GSE99709_Stat3RNA-Seq-counts.csv.gz" in str(error)
    ours = "refused, naming its supplementary file" if named else "not refused by name"
    return Row("A GEO matrix with an empty table", ours, goal="refused", met=named)
