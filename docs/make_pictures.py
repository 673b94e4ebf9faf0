"""Remake the pictures of the manual: python docs/make_pictures.py [PAGE ...]

A page shows pictures/KEY.svg, the figure of that key from the last command of its first sh block.
Where another page has taken the name, it shows pictures/ANYTHING-KEY.svg.
"""

import contextlib
import re
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from playwright.sync_api import sync_playwright

from exprlab.cli.app import run
from exprlab.report.pictures import _launch

DOCS = Path(__file__).resolve().parent
sys.path.insert(0, str(DOCS.parent))

from tests.manual import BLOCK, PAGES, ROOT, commands, pictures  # noqa: E402

MOST_BYTES = 200_000


@contextlib.contextmanager
def first_example(page, *options):
    """Run a page's first sh block in a scratch folder, and give the last command's results."""
    code = next(
        code for language, code in BLOCK.findall(page.read_text("utf-8")) if language == "sh"
    )
    *earlier, last = commands(code)
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        shutil.copytree(ROOT / "examples", Path(scratch) / "examples")
        stack.enter_context(contextlib.chdir(scratch))
        for program, *words in (*earlier, [*last, *options]):
            if program == "cd":
                stack.enter_context(contextlib.chdir(*words))
            elif run(words):
                sys.exit(f"{page.name}: exprlab {' '.join(words)} failed.")
        yield Path(last[last.index("--out") + 1]).resolve()


def make_figures(page):
    """Copy the figures that a page shows, and return what is wrong with them."""
    with first_example(page, "--figures", "figures"):
        made = {path.name: path for path in Path("figures").glob("*.svg")}
        for name in pictures(page):
            figure = made.get(name.rpartition("-")[2])
            if figure is None:
                yield f"{page.name}: no {name} among {', '.join(sorted(made))}"
                continue
            (DOCS / "pictures").mkdir(exist_ok=True)
            shutil.copy(figure, DOCS / "pictures" / name)
            if figure.stat().st_size > MOST_BYTES:
                yield f"{page.name}: {name} has {figure.stat().st_size:,} bytes"


def make_screenshot():
    """Show the findings of the README's example, and the first figure of its regulators."""
    with first_example(ROOT / "README.md") as results, sync_playwright() as playwright:
        page = _launch(playwright.chromium).new_page(viewport={"width": 1280, "height": 2000})
        page.goto((results / "report.html").as_uri())
        page.wait_for_selector("body[data-opened]")
        regulators = page.locator("section", has=page.locator("h2:text-is('Regulators')"))
        regulators.evaluate("section => document.getElementById('findings').after(section)")
        figure = regulators.locator("figure").first
        figure.locator(".main-svg").first.wait_for()
        box = figure.bounding_box()
        clip = {"x": 0, "y": 0, "width": 1280, "height": box["y"] + box["height"] + 12}
        page.screenshot(path=DOCS / "report.png", clip=clip)


def main(names):
    wanted = {re.sub(r"\.md$", "", Path(name).name) for name in names}
    if unknown := wanted - {page.stem for page in PAGES}:
        sys.exit(f"No such page: {', '.join(sorted(unknown))}")
    shown = Counter(name for page in PAGES for name in set(pictures(page)))
    faults = [f"Several pages show {name}" for name, count in shown.items() if count > 1]
    for page in PAGES:
        if wanted and page.stem not in wanted:
            continue
        if page.stem == "README":
            make_screenshot()
        elif pictures(page):
            faults += make_figures(page)
    if not wanted:
        for path in (DOCS / "pictures").iterdir():
            if path.name not in shown:
                path.unlink()
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main(sys.argv[1:])
