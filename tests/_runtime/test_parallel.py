import numba
import pytest

import exprlab
from exprlab._runtime.jit import kernel
from exprlab._runtime.parallel import run_tasks
from exprlab._runtime.progress import listening


def draw(item, rng):
    return item, rng.random()


def nested(item):
    return run_tasks(draw, range(3), seed=(0, item), label="inner")


def test_one_seed_gives_one_result_on_any_threads():
    results = []
    for jobs in (1, 2, 5):
        with exprlab.workers(jobs=jobs):
            results.append(run_tasks(draw, range(20), seed=4, label=""))
    assert results[0] == results[1] == results[2]
    assert [item for item, _ in results[0]] == list(range(20))
    assert len({value for _, value in results[0]}) == 20


def test_only_the_outer_tasks_announce_progress():
    heard = []
    with listening(lambda *step: heard.append(step)):
        first, second = run_tasks(nested, range(2), label="outer")
    assert heard == [("outer", 0, 2), ("outer", 1, 2), ("outer", 2, 2)]
    assert first != second


@pytest.mark.parametrize("seed", [-1, 0.5])
def test_bad_seeds_are_refused(seed):
    with pytest.raises(exprlab.InputError, match="seed="):
        run_tasks(draw, [0], seed=seed, label="")


def test_kernels_compile_where_nothing_is_writable():
    namespace = {}
    exec("def double(x):\n    return 2 * x", namespace)  # noqa: S102 - source with no file has no cache folder
    with pytest.raises(RuntimeError):
        numba.njit(cache=True)(namespace["double"])
    assert kernel(namespace["double"])(21) == 42
