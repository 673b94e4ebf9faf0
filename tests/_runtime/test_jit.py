"""The compile cache may fail without stopping anything."""

import errno

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

from exprlab._runtime.jit import kernel


def double(x):
    return 2 * x


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 30])
def test_a_damaged_cache_is_rebuilt(tmp_path, suffix, kept):
    kernel(double)(1)
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(file.read_bytes()[:kept])
    assert kernel(double)(2) == 4
    again = kernel(double)
    assert (again(3), sum(again.stats.cache_hits.values())) == (6, 1)


def test_a_full_disk_runs_uncached(monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", full)
    assert kernel(double)(2) == 4
