"""The report: one HTML file that needs no network."""

import base64
from importlib.resources import files
from pathlib import Path

import itables
import jinja2
from plotly.offline import get_plotlyjs

from exprlab._data.result import Result
from exprlab._runtime.errors import preview
from exprlab._runtime.version import __version__
from exprlab.report.blocks import Block, KeyValues, Section, Text, sections_of
from exprlab.report.payload import payload


def render(result: Result) -> str:
    """Return the page: findings, what was read, the result's sections, and the methods."""
    sections = [*_what_was_read(result), *sections_of(result)]
    assets, bundle = files("exprlab.report") / "assets", files(itables) / "html"
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"payload": payload, "kind": lambda block: type(block).__name__}
    template = environment.from_string((assets / "page.html").read_text("utf-8"))
    inputs = [Path(file.path).name for file in result.provenance.inputs]
    return template.render(
        title=_title(result),
        command=result.command,
        version=__version__,
        findings=result.findings(),
        provenance=result.provenance,
        inputs=inputs,
        sections=sections,
        methods=list(dict.fromkeys(section.methods for section in sections if section.methods)),
        page_css=(assets / "page.css").read_text("utf-8"),
        page_js=(assets / "page.js").read_text("utf-8"),
        plotly_js=get_plotlyjs(),
        table_css=(bundle / "dt_bundle.css").read_text("utf-8"),
        table_js=base64.b64encode((bundle / "dt_bundle.js").read_bytes()).decode(),
    )


def _title(result: Result) -> str:
    """Name the main input or, if the result joins several experiments, that of each."""
    parts = [result] if result.data is not None else [*result.stages().values()] or [result]
    names = [Path(file.path).name for part in parts for file in part.provenance.inputs[:1]]
    return preview(names) if names else f"exprlab {result.command}"


def _what_was_read(result: Result) -> list[Section]:
    blocks: list[Block] = [] if result.data is None else [KeyValues(result.data.describe())]
    if design := result.provenance.design:
        blocks.insert(0, KeyValues({column.name: column.describe() for column in design}))
    blocks += map(Text, result.provenance.steps)
    return [Section("What was read and assumed", blocks)] if blocks else []
