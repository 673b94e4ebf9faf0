import gc
import json
import os
import shutil
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

from exprlab.cli.app import run

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


def pytest_itemcollected(item):
    if {"shared_data", "browser", "firefox"} & set(item.fixturenames):
        item.add_marker("external")


def pytest_collection_finish():
    """Spare the garbage collector from going through every module and test again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI everything is installed, so a skipped test is a failure."""
    report = yield
    if report.skipped and os.environ.get("EXPRLAB_NO_SKIPS"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real data and other tools' answers."""
    if "EXPRLAB_DATA" not in os.environ:
        pytest.skip("EXPRLAB_DATA is not set")
    return Path(os.environ["EXPRLAB_DATA"])


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str
    folder: Path | None

    def table(self, name):
        """Read a table of the result, such as ``rhythm`` or ``network/edges``."""
        path = self.folder / f"{name}.tsv"
        missing = {name: ["NA"] for name in pd.read_csv(path, sep="\t", nrows=0) if name != "gene"}
        options = {"keep_default_na": False, "na_values": missing, "dtype": {"gene": str}}
        return pd.read_csv(path, sep="\t", **options)

    @property
    def record(self):
        return json.loads((self.folder / "run.json").read_text("utf-8"))


@pytest.fixture
def cli(capsys):
    """Run a command in this process, and check its exit status."""

    def call(*arguments, status=0):
        arguments = [str(argument) for argument in arguments]
        code = run(arguments)
        stdout, stderr = capsys.readouterr()
        assert code == status, stderr
        folder = Path(arguments[arguments.index("--out") + 1]) if "--out" in arguments else None
        return Outcome(code, stdout, stderr, folder)

    return call


@pytest.fixture(scope="session")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    executable = next(filter(None, map(shutil.which, names)), None)
    if executable is None:
        pytest.skip("Chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=executable)
        yield chromium
        chromium.close()


@pytest.fixture(scope="session")
def window(browser):
    """A desktop's or a phone's window. Each takes a second to open, and reports store nothing."""

    @cache
    def opened(phone):
        size = {"width": 390, "height": 800} if phone else {"width": 1200, "height": 1000}
        context = browser.new_context(viewport=size, is_mobile=phone, has_touch=phone)
        context.grant_permissions(["clipboard-read", "clipboard-write"])
        context.new_page()  # A window closes with its last tab.
        return context

    return opened


@pytest.fixture
def open_report(window):
    """Open a result's report. The test fails on any request, dialog or console error."""
    pages, problems = [], []

    def open_page(folder, *, phone=False):
        address = (Path(folder) / "report.html").resolve().as_uri()
        pages.append(page := window(phone).new_page())
        page.set_default_timeout(90_000)
        local = (address, "data:", "blob:")
        page.on("request", lambda r: r.url.startswith(local) or problems.append(r.url))
        page.on("console", lambda m: m.type == "error" and problems.append(m.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        page.goto(address)
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert problems == []
