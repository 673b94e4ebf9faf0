import os

import pytest

from exprlab._runtime import cores


@pytest.mark.parametrize(
    ("files", "variables", "expected"),
    [
        ({}, {}, 64),
        ({"cpu.max": "max 100000\n"}, {}, 64),
        ({"cpu.max": "250000 100000\n"}, {}, 3),
        ({"job/cpu.max": "400000 100000\n", "job/step/cpu.max": "max 100000\n"}, {}, 4),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, {}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, {}, 64),
        ({}, {"SLURM_CPUS_PER_TASK": "4", "SLURM_CPUS_ON_NODE": "16"}, 4),
        ({}, {"SLURM_CPUS_ON_NODE": "16"}, 16),
        ({}, {"SLURM_CPUS_PER_TASK": "128"}, 64),
    ],
)
def test_the_tightest_limit_holds(files, variables, expected, tmp_path, monkeypatch):
    for name, text in (files | {"membership": "1:name=systemd:/\n0::/job/step\n"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(cores, "_CGROUP", tmp_path)
    monkeypatch.setattr(cores, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(os, "environ", variables)
    assert cores.usable_cores() == expected
