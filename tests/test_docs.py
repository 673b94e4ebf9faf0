"""Run the examples of the manual, page by page, and check its links."""

import re

import pytest

from docs import make_reference
from tests.manual import PAGES, ROOT, examples, pictures, run_examples

GENERATED = {"api", "commands", "validation", "benchmarks"}
WRITTEN = [page for page in PAGES if page.stem not in GENERATED]
NO_METHOD = {
    "README",
    "architecture",
    "cluster",
    "contributing",
    "from-r",
    "model-files",
    "reading",
}


@pytest.mark.slow
@pytest.mark.parametrize("page", [p for p in PAGES if any(examples(p))], ids=lambda p: p.name)
def test_examples_run(page, cli, tmp_path, monkeypatch):
    run_examples(page, cli, tmp_path, monkeypatch)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", page.read_text("utf-8"))
    for path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


@pytest.mark.parametrize("name", make_reference.PAGES)
def test_the_reference_is_current(name):
    written = (ROOT / "docs" / name).read_text("utf-8")
    assert written == make_reference.PAGES[name](), "Run docs/make_reference.py"


def test_the_manual_stays_short():
    """The limit is the length of the first release's manual. To add, rewrite."""
    assert sum(len(page.read_text("utf-8").split()) for page in WRITTEN) <= 20_300


@pytest.mark.parametrize(
    "page", [p for p in WRITTEN if p.stem not in NO_METHOD], ids=lambda p: p.name
)
def test_a_method_opens_with_its_command_and_picture(page):
    opening = page.read_text("utf-8").partition("\n## ")[0]
    assert re.search(r"^```sh\n.*^!\[[^]]+\]\(pictures/", opening, re.MULTILINE | re.DOTALL)


def test_each_picture_belongs_to_one_page():
    shown = sorted(name for page in PAGES for name in pictures(page))
    assert shown == sorted(path.name for path in (ROOT / "docs" / "pictures").iterdir())
