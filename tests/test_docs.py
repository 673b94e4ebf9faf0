"""Run the examples of the manual, page by page, and check its links."""

import re

import pytest

from docs import make_reference
from tests.manual import PAGES, ROOT, examples, run_examples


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
