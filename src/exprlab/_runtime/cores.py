"""How many cores this process may use."""

import math
import os
from contextlib import suppress
from pathlib import Path

_CGROUP, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def usable_cores() -> int:
    """Return the least of the cores in reach, Slurm's allocation and a container's quota."""
    affinity = getattr(os, "sched_getaffinity", None)  # Only Linux has it.
    limits = [len(affinity(0)) if affinity else os.cpu_count() or 1, *_quotas()]
    # Slurm sets the first only if the job asked for a number of cores per task.
    allocated = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE", "")
    if allocated.isdecimal():
        limits.append(int(allocated))
    return max(min(limits), 1)


def _quotas() -> list[int]:
    """Return the cores that control groups allow: in version 2 all up to the root, and in 1."""
    own = Path()
    with suppress(OSError, IndexError):
        own = Path(_MEMBERSHIP.read_text().split("0::/")[1].strip())
    sources = [[_CGROUP / folder / "cpu.max"] for folder in (own, *own.parents)]
    sources.append([_CGROUP / "cpu" / f"cpu.cfs_{name}_us" for name in ("quota", "period")])
    quotas = []
    for files in sources:
        with suppress(OSError, ValueError):  # Without a limit, the quota is "max" or -1.
            quota, period = map(int, " ".join(file.read_text() for file in files).split())
            quotas += [math.ceil(quota / period)] if quota > 0 else []
    return quotas
