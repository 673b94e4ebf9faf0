"""Run the examples of the manual, page by page, and check its links."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from docs import make_reference

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def examples(page):
    """Yield Python code as text, and exprlab or cd commands as lists of words."""
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            yield code
            continue
        for line in code.replace("\\\n", " ").splitlines():
            words = shlex.split(line.removeprefix("uv run "), comments=True)
            if words[:1] in (["exprlab"], ["cd"]):
                yield words


@pytest.mark.parametrize("page", [p for p in PAGES if any(examples(p))], ids=lambda p: p.name)
def test_examples_run(page, cli, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for example in examples(page):
        if isinstance(example, str):
            exec(compile(example, page.name, "exec"), namespace)  # noqa: S102
        elif example[0] == "cd":
            monkeypatch.chdir(example[1])
        else:
            outcome = cli(*example[1:])
            assert outcome.folder is None or (outcome.folder / "run.json").exists()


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
