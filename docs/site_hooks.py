"""Hooks of MkDocs: bring the README, and the other files that pages link to, into the site."""

import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).resolve().parent.parent
OUTSIDE = ("README.md", "CHANGELOG.md", "CITATION.cff", "LICENSE", "examples/[LN]*")


def on_files(files, config):
    for path in (path for pattern in OUTSIDE for path in ROOT.glob(pattern)):
        name = path.relative_to(ROOT).as_posix().replace("README.md", "index.md")
        files.append(File.generated(config, name, abs_src_path=str(path)))
    return files


def on_page_markdown(markdown, **_):
    """In the site, docs/ and the repository's root are one folder."""
    return re.sub(r"\]\((docs|\.\.)/", "](", markdown).replace("](README.md", "](index.md")
