"""GraphML, which Cytoscape, Gephi and networkx open."""

import re
from collections.abc import Iterator
from xml.sax.saxutils import escape, quoteattr

import pandas as pd

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")
_INTERACTIONS = {1: "activates", -1: "represses", 0: "regulates"}


def format_graphml(nodes: pd.DataFrame, edges: pd.DataFrame) -> str:
    """Write a directed graph.

    ``nodes`` has ``gene``, and ``edges`` has ``regulator``, ``target`` and ``sign``. Their other
    columns become attributes.
    """
    nodes = nodes.rename(columns={"gene": "name"})
    details = edges.drop(columns=["regulator", "target"])
    details = details.assign(interaction=details["sign"].map(_INTERACTIONS).astype(str))
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">',
        *_keys(nodes, "node"),
        *_keys(details, "edge"),
        '<graph id="network" edgedefault="directed">',
    ]
    for name, data in zip(nodes["name"], _data(nodes, "node"), strict=True):
        lines.append(f"<node id={quoteattr(name)}>{data}</node>")
    ends = edges["regulator"], edges["target"]
    for source, target, data in zip(*ends, _data(details, "edge"), strict=True):
        lines.append(f"<edge source={quoteattr(source)} target={quoteattr(target)}>{data}</edge>")
    return _NOT_XML.sub("\ufffd", "\n".join([*lines, "</graph>", "</graphml>", ""]))


def _keys(table: pd.DataFrame, kind: str) -> Iterator[str]:
    for number, (name, dtype) in enumerate(table.dtypes.items()):
        word = {"f": "double", "i": "long"}.get(dtype.kind, "string")
        attributes = f'attr.name={quoteattr(str(name))} attr.type="{word}"'
        yield f'<key id="{kind}{number}" for="{kind}" {attributes}/>'


def _data(table: pd.DataFrame, kind: str) -> Iterator[str]:
    for row in table.itertuples(index=False):
        cells = ((number, value) for number, value in enumerate(row) if not pd.isna(value))
        yield "".join(f'<data key="{kind}{n}">{escape(str(value))}</data>' for n, value in cells)
