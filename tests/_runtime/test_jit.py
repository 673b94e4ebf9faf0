"""Kernels load numba only for work that repays it, and survive a failing cache."""

import errno
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

from exprlab._runtime.jit import INTERPRETED_SECONDS, kernel


def double(x):
    return 2 * x


@kernel
def square(x):
    return x * x


@kernel
def fourth_power(x):
    return square(square(x))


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
    assert (again(3), sum(again.compiled.stats.cache_hits.values())) == (6, 1)


def test_a_full_disk_runs_uncached(monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", full)
    assert kernel(double)(2) == 4


def test_small_work_does_not_import_numba():
    code = (
        "import sys; from exprlab._runtime.jit import kernel\n"
        "@kernel\ndef one(): return 1\n"
        "@kernel\ndef two(): return one() + one()\n"
        "assert two.for_work(0.001)() == 2 and 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_small_jobs_add_up():
    doubled = kernel(double)
    forms = [doubled.for_work(0.4 * INTERPRETED_SECONDS) for _ in range(3)]
    assert forms == [doubled.interpreted, doubled.interpreted, doubled.compiled]


def test_threads_share_one_compilation_of_kernels_that_call_kernels():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fourth_power, range(4))) == [0, 1, 16, 81]
    assert len(fourth_power.compiled.signatures) == 1


def test_kernels_pickle_by_name():
    assert pickle.loads(pickle.dumps(square)) is square  # noqa: S301 - its own bytes
