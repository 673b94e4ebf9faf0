"""Figures as SVG and PNG files. The report draws them itself, in a browser without a window."""

import base64
import os
import shutil
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any

from exprlab._data.result import Result
from exprlab._runtime.errors import InputError, flag, preview
from exprlab._runtime.options import as_names

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "microsoft-edge")
_PATIENCE = 600_000
"""In milliseconds: far more than the largest report takes to open."""


def save_figures(
    result: Result, folder: str | PathLike[str], *, genes: Sequence[str] = (), force: bool = False
) -> list[Path]:
    """Save each figure of a result's report as SVG and PNG, named by its key; return the paths.

    This needs the extra ``figures``, and Chrome, Chromium or Edge.

    Parameters
    ----------
    result
        What any analysis returned.
    folder
        Where to put them. It is made if need be, and its other files are left alone.
    genes
        Genes to mark in the figures, and to show in panels. By default panels show the best 12.
    force
        Replace files of the same names.
    """
    from exprlab.report.genes import find_genes
    from exprlab.report.page import render

    check_figures(Path(folder), force=True)
    chosen = find_genes(result, as_names("genes", genes)).index.tolist() if len(genes) else []
    return write_figures(draw_figures(render(result), chosen), Path(folder), force=force)


def check_figures(folder: Path, *, force: bool) -> None:
    """Refuse, before any work, what would keep figures from being saved in a folder."""
    if find_spec("playwright") is None:
        raise InputError(
            'Saving figures needs the extra "figures": in exprlab\'s folder, run '
            'pip install ".[figures]". The report\'s own buttons need nothing.'
        )
    nearest = next(path for path in (folder.resolve(), *folder.resolve().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"Cannot save figures in {folder}: {nearest} is no folder to write in.")
    if not force and (earlier := [*folder.glob("*.svg"), *folder.glob("*.png")]):
        raise InputError(
            f"{folder} holds figures already, such as {min(earlier).name}. Choose another "
            f"folder, or add {flag('force')} to replace those of the same names."
        )


def draw_figures(page: str, genes: Sequence[str] = ()) -> dict[str, bytes]:
    """Return the files of every figure of a report, by name."""
    # A notebook runs an event loop, beside which playwright needs a thread of its own.
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(1) as thread:
        path = Path(scratch) / "report.html"
        path.write_text(page, "utf-8", "replace")
        return thread.submit(_drawn, path, list(genes)).result()


def write_figures(files: dict[str, bytes], folder: Path, *, force: bool) -> list[Path]:
    """Write files into a folder, and return their paths."""
    paths = [folder / name for name in files]
    if not force and (taken := [path.name for path in paths if path.exists()]):
        raise InputError(f"{folder} has {preview(taken)} already. {flag('force')} replaces them.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path, content in zip(paths, files.values(), strict=True):
            path.write_bytes(content)
    except OSError as error:
        raise InputError(f"Cannot save figures in {folder}: {error.strerror}.") from error
    return paths


def _drawn(path: Path, genes: list[str]) -> dict[str, bytes]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = _launch(playwright.chromium).new_context(offline=True).new_page()
        page.goto(path.as_uri(), timeout=_PATIENCE)
        page.wait_for_selector("body[data-opened]", timeout=_PATIENCE)
        files = page.evaluate("genes => everyFigureFile(genes)", genes)
    return {name: base64.b64decode(text) for name, text in files.items()}


def _launch(chromium: Any) -> Any:
    """Start a browser on the path, or one that playwright knows where to find."""
    from playwright.sync_api import Error

    ways: list[dict[str, str]] = [{"executable_path": p} for p in map(shutil.which, _PROGRAMS) if p]
    for way in (*ways, {"channel": "chrome"}, {"channel": "msedge"}, {}):
        try:
            return chromium.launch(**way)
        except Error:
            continue
    raise InputError(
        "Saving figures needs Chrome, Chromium or Edge, and none could be started. Install one, "
        "or run: playwright install chromium"
    )
