"""The report: one HTML file that needs no network, with the data that its script draws."""

from collections import Counter
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

import jinja2

from exprlab._data.result import Result
from exprlab._runtime.errors import preview
from exprlab.report.blocks import Block, KeyValues, Section, Table, Text, keyed, sections_of
from exprlab.report.columns import shown_columns
from exprlab.report.genes import repeated_in, symbols_of
from exprlab.report.methods import methods_of
from exprlab.report.packing import compressed
from exprlab.report.payload import Payload

_SCRIPTS = ("data", "selection", "filters", "tables", "figures", "saving", "start")


def render(result: Result) -> str:
    """Return the page: findings, what was read, the result's sections, and the methods."""
    sections = [*_what_was_read(result), *sections_of(result)]
    symbols, unit = symbols_of(result), result.data.time_unit if result.data else None
    payload, keys, columns = Payload(symbols, repeated_in(result)), {}, {}
    blocks = keyed(sections)
    titles = Counter((section.view, block.title) for section, block in blocks.values())
    for key, (section, block) in blocks.items():
        keys[id(block)] = key
        columns[key] = shown_columns(block, symbols, unit) if isinstance(block, Table) else []
        part = section.part if titles[section.view, block.title] > 1 else ""
        payload.add(key, block, columns[key], part)
    assets = files("exprlab.report") / "assets"
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "kind": lambda block: type(block).__name__,
        "key": lambda block: keys[id(block)],
        "has_panel": _has_panel,
    }
    return environment.from_string((assets / "page.html").read_text("utf-8")).render(
        title=_title(result),
        command=result.command,
        findings=result.findings(),
        provenance=result.provenance,
        inputs=[Path(file.path).name for file in result.provenance.inputs],
        sections=sections,
        columns=columns,
        methods=methods_of(result),
        page_css=(assets / "page.css").read_text("utf-8"),
        page_js="\n".join((assets / f"{name}.js").read_text("utf-8") for name in _SCRIPTS),
        plotly=_plotting_library(),
        data=payload.packed(),
    )


@cache
def _plotting_library() -> str:
    """Read plotly.js without importing its package."""
    spec = find_spec("plotly")
    assert spec is not None and spec.origin is not None
    script = Path(spec.origin).parent / "package_data" / "plotly.min.js"
    return compressed(script.read_bytes(), level=2)  # Four times as fast, and a tenth larger.


def _has_panel(table: Table) -> bool:
    """Plots of several genes fit side by side if each has one pair of axes."""
    if table.row_plot is None or table.gene not in table.frame or table.members is not None:
        return False
    traces = table.row_plot.figure.data
    return all(trace.get(f"{axis}axis", axis) == axis for trace in traces for axis in "xy")


def _title(result: Result) -> str:
    """Name the main input or, if the result joins several experiments, that of each."""
    parts = [result] if result.data is not None else [*result.stages().values()] or [result]
    names = [Path(file.path).name for part in parts for file in part.provenance.inputs[:1]]
    return preview(names) if names else f"exprlab {result.command}"


def _what_was_read(result: Result) -> list[Section]:
    blocks: list[Block] = [] if result.data is None else [KeyValues(result.data.describe())]
    if design := result.provenance.design:
        blocks.insert(
            0, KeyValues({f"Column {column.name}": column.describe() for column in design})
        )
    blocks += map(Text, result.provenance.steps)
    return [Section("What was read and assumed", blocks)] if blocks else []
