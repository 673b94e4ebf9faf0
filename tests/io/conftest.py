from pathlib import Path

import pytest

import exprlab


@pytest.fixture
def save(tmp_path):
    """Write a file, in which | stands for a tab."""

    def write(text, name="table.txt"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.replace("|", "\t").encode())
        return path

    return write


@pytest.fixture
def load(save):
    """Read a table from text."""
    return lambda text, **options: exprlab.read(save(text), **options)


@pytest.fixture
def case():
    """Read a made-up table that was once misread, with a sheet from the same folder."""
    folder = Path(__file__).parents[1] / "fixtures/cases/reading"

    def read(name, samples=None, **options):
        path = folder / name if (folder / name).exists() else folder / f"{name}.gz"
        return exprlab.read(path, samples=samples and path.parent / f"{samples}.gz", **options)

    return read
