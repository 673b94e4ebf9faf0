"""What studies and benchmarks share: their rows, their data, and the page that they write."""

import argparse
import os
import pkgutil
import platform
import re
import sys
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from types import ModuleType

import numpy as np

from exprlab._stats.ranks import mid_ranks

ROOT = Path(__file__).parent.parent


@dataclass(frozen=True)
class Row:
    """One figure: what was measured and how, ours, and the strongest peer's or baseline's.

    ``met`` asserts that the figure reaches ``goal``. Neither is shown on the page.
    """

    what: str
    ours: str
    peer: str = ""
    goal: str = ""
    met: bool | None = None

    @property
    def missed(self) -> bool:
        return self.met is not None and not self.met

    def markdown(self) -> str:
        cells = (self.what, self.ours, self.peer)
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def data_folder() -> Path:
    """Return the folder of real data and other tools' answers."""
    if "EXPRLAB_DATA" not in os.environ:
        sys.exit("Set EXPRLAB_DATA to the folder of reference data; see docs/contributing.md.")
    return Path(os.environ["EXPRLAB_DATA"])


def roc_auc(scores: np.ndarray, positive: np.ndarray) -> float:
    """Return the area under the ROC curve, counting ties as half."""
    n = positive.sum()
    return float((mid_ranks(scores)[positive].sum() - n * (n + 1) / 2) / (n * (~positive).sum()))


def update_page(package: str, page: Path) -> None:
    """Run the modules named on the command line, or all, and rewrite their parts of the page.

    A module's docstring gives the title of its part and, after a blank line, its method. Its
    ``COLUMNS``, if it has any, head the table.
    Every figure is printed and written, and only then does a missed goal fail the run.
    """
    found = pkgutil.iter_modules(import_module(package).__path__)
    names = [module.name for module in found if not module.name.startswith("_")]
    parser = argparse.ArgumentParser(prog=f"python -m {package}")
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(names)}")
    parser.add_argument("--print-only", action="store_true", help="leave the page as it is")
    options = parser.parse_args()
    missed = []
    for name in options.names or names:
        module = import_module(f"{package}.{name}")
        rows = module.measure()
        missed += [f"{name}: {r.what}: {r.ours} (goal: {r.goal})" for r in rows if r.missed]
        part = _part(module, rows)
        print(part, flush=True)
        if not options.print_only:
            introduction, *pieces = re.split(r"<!-- (\w+) -->\n", page.read_text("utf-8"))
            parts = dict(zip(pieces[::2], pieces[1::2], strict=True)) | {name: part}
            body = "".join(f"<!-- {key} -->\n{parts[key]}" for key in names if key in parts)
            page.write_text(introduction + body, "utf-8")
    if missed:
        sys.exit("\n".join(["Missed goals:", *missed]))


def _part(module: ModuleType, rows: list[Row]) -> str:
    title, _, method = module.__doc__.strip().partition("\n\n")
    table = "\n".join(row.markdown() for row in rows)
    heads = " | ".join(getattr(module, "COLUMNS", ("What", "exprlab", "Peer or baseline")))
    return (
        f"## {title.rstrip('.')}\n\n{method}\n\n"
        f"| {heads} |\n|---|---|---|\n{table}\n\n"
        f"`uv run python -m {module.__name__.replace('.', ' ')}`; {_machine()}.\n\n"
    )


def _machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return (
        f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, Python "
        f"{platform.python_version()}, NumPy {version('numpy')}, numba {version('numba')}"
    )
