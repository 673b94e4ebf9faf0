"""Find and run the examples of a page of the manual."""

import re
import shlex
import shutil
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def commands(code):
    """Yield the exprlab and cd commands of an sh block, as lists of words."""
    for line in code.replace("\\\n", " ").splitlines():
        words = shlex.split(re.sub(r"^uv run (--no-dev )?", "", line), comments=True)
        if words[:1] in (["exprlab"], ["cd"]):
            yield words


def examples(page):
    """Yield Python code as text, and commands as lists of words."""
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        yield from [code] if language == "python" else commands(code)


def pictures(page):
    """Return the names of the files in docs/pictures that a page shows."""
    return re.findall(r"\]\(pictures/([^)]+)\)", page.read_text("utf-8"))


def run_examples(page, cli, folder, monkeypatch):
    shutil.copytree(ROOT / "examples", folder / "examples")
    monkeypatch.chdir(folder)
    namespace = {}
    for example in examples(page):
        if isinstance(example, str):
            exec(compile(example, page.name, "exec"), namespace)  # noqa: S102
        elif example[0] == "cd":
            monkeypatch.chdir(example[1])
        else:
            outcome = cli(*example[1:])
            assert outcome.folder is None or (outcome.folder / "run.json").exists()
