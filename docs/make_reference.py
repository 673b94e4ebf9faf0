"""Write commands.md and api.md from the code."""

import inspect
import io
import re
from importlib import import_module
from pathlib import Path

from rich.console import Console

import exprlab
from exprlab.cli.app import build_app

NOTE = "Written from the code by `docs/make_reference.py`."
SHARED_GROUPS = ("Reading", "Running")


def help_panels(app, words):
    """Return a command's help as its introduction and its panels of options, by title."""
    console = Console(file=io.StringIO(), width=116, color_system=None, legacy_windows=False)
    app.help_print(words, console=console)
    text = re.sub(r"(?m)^│ | *│$|^╰.*\n", "", console.file.getvalue())
    introduction, *pieces = re.split(r"(?m)^╭─ (.+?) ─+╮\n", text)
    return introduction.strip(), dict(zip(pieces[::2], pieces[1::2], strict=True))


def command_names(app, words=()):
    for name in sorted(name for name in app if not name.startswith("-")):
        yield from list(command_names(app[name], (*words, name))) or [(*words, name)]


def commands_page():
    app, parts, shared = build_app(), [], {}
    for words in command_names(app):
        introduction, panels = help_panels(app, words)
        common = [title for title in SHARED_GROUPS if title in panels]
        shared |= {title: panels.pop(title) for title in common}
        own = "".join(f"\n{title}:\n{options}" for title, options in panels.items())
        links = " and ".join(f"[{title.lower()}](#{title.lower()})" for title in common)
        also = f"\nAlso the options for {links}.\n" if common else ""
        parts.append(f"## {' '.join(words)}\n\n```text\n{introduction}\n{own}```\n{also}")
    parts += [f"## {title}\n\n```text\n{shared[title]}```\n" for title in SHARED_GROUPS]
    page = "\n".join([f"# Commands\n\n{NOTE} A star marks what is required.\n", *parts])
    return re.sub(r"(?m) +$", "", page)


def api_entry(name, member):
    summary = " ".join((inspect.getdoc(member) or "").split("\n\n")[0].split()).replace("``", "`")
    if inspect.isclass(member):
        return f"- **`{name}`** (class). {summary}"
    parameters = inspect.signature(member).parameters.values()
    bare = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
    short = [p.replace(default=...) if len(repr(p.default)) > 40 else p for p in bare]
    signature = str(inspect.Signature(short)).replace("Ellipsis", "…")
    return f"- **`{name}`**`{signature}`. {summary}"


def api_page():
    packages = [name for name in exprlab.__all__ if inspect.ismodule(getattr(exprlab, name))]
    parts = [
        f"# Python API\n\n{NOTE} These names are public; all others may change. `help(name)` gives "
        "the parameters, assumptions and an example. Functions take an `Expression`, a DataFrame "
        "(genes × samples) or an AnnData, and return [results](results.md#in-python-and-jupyter).\n"
    ]
    for package in ["exprlab", *(f"exprlab.{name}" for name in packages)]:
        module = import_module(package)
        members = {name: getattr(module, name) for name in sorted(module.__all__, key=str.swapcase)}
        entries = [api_entry(name, item) for name, item in members.items() if callable(item)]
        parts.append(f"## {package}\n\n" + "\n".join(entries) + "\n")
    return "\n".join(parts)


PAGES = {"commands.md": commands_page, "api.md": api_page}

if __name__ == "__main__":
    for name, make in PAGES.items():
        Path(__file__).with_name(name).write_text(make(), encoding="utf-8")
