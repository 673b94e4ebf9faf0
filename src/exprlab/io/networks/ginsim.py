"""GINsim's regulatory graphs: ``.ginml``, and the ``.zginml`` archive that holds one.

An edge is active over a range of its source's levels. A gene's target level is given by formulas
over its edges, or by parameters, each for one exact set of active edges. Otherwise it is 0.
"""

import re
import zipfile
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from exprlab._data.provenance import Provenance
from exprlab._runtime.errors import InputError, preview
from exprlab.io.networks.bnet import MAX_TOTAL_OPERATIONS
from exprlab.io.networks.markup import all_tagged, as_level
from exprlab.io.text import PathName, text_of
from exprlab.network.model.boolean import BooleanNetwork, from_levels
from exprlab.network.model.levels import between, input_rules, level_rules
from exprlab.network.model.rule import Rule


class _Edge(NamedTuple):
    """``active`` is the rule that says when, and ``names`` are what parameters may call it."""

    source: str
    threshold: int
    active: str
    names: tuple[str, ...]


def archived_graph(path: PathName, *, max_bytes: int) -> str:
    """Return the text of the graph in a ``.zginml`` file. It is unpacked in memory."""
    too_large = f"{path} holds more than the limit of {max_bytes // 2**20} MiB."
    if Path(path).stat().st_size > max_bytes:
        raise InputError(too_large)
    try:
        with zipfile.ZipFile(path) as archive:
            graphs = [x for x in archive.infolist() if x.filename.endswith("ginml")]
            graphs = [x for x in graphs if "regulatoryGraph" in x.filename] or graphs
            # Only these two methods can be unpacked a bounded piece at a time.
            usual = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
            data = None
            if len(graphs) == 1 and graphs[0].compress_type in usual:
                with archive.open(graphs[0]) as stream:
                    data = stream.read(max_bytes + 1)
    except Exception as error:  # Damaged and encrypted archives raise errors of many kinds.
        raise InputError(f"Cannot read {path}: the archive is damaged ({error}).") from error
    if data is None:
        raise InputError(
            f"{path} is a zip archive or an Excel workbook, but no GINsim .zginml file. Give the "
            "model's own file, or save its rules as text."
        )
    if len(data) > max_bytes:
        raise InputError(too_large)
    return text_of(data, path)


def ginsim_network(root: Element, source: str, provenance: Provenance) -> BooleanNetwork:
    """Read a regulatory graph. Genes go by their ids, in GINsim's order."""
    graph = next(all_tagged(root, "graph"), root)
    listed = graph.findall("node")
    nodes = {node.get("id", ""): node for node in listed}
    if graph.get("class", "regulatory") != "regulatory" or not 0 < len(nodes) == len(listed):
        raise InputError(f"{source} is GINML, but no regulatory graph of distinct genes.")
    order = [gene for gene in graph.get("nodeorder", "").split() if gene in nodes]
    tops = {
        gene: as_level(nodes[gene].get("maxvalue", "1"), f"{source}, node '{gene}'")
        for gene in [*order, *nodes]
    }
    # This also checks the highest levels, before any rule is written with them.
    kept = {x: input_rules(x, top, source=f"{source}, node '{x}'") for x, top in tops.items()}
    edges, rules = _edges(graph, tops, source), dict[str, Rule]()
    if sum(len(edges[x]) * len(nodes[x]) for x in nodes) > MAX_TOTAL_OPERATIONS:
        raise InputError(f"{source}: a model may have {MAX_TOTAL_OPERATIONS:,} operations.")
    unruled = []
    for gene, top in tops.items():
        place = f"{source}, node '{gene}'"
        if nodes[gene].get("input") == "true":
            rules |= kept[gene]
        else:
            terms = _terms(nodes[gene], edges[gene], place)
            rules |= level_rules(gene, top, terms, 0, source=place)
            unruled += [gene] * (bool(edges[gene]) and not any(level for level, _ in terms))
    warning = f"Genes with regulators but no rule fall to 0, as in GINsim: {preview(unruled)}."
    return from_levels(rules, tops, provenance.add(warnings=[warning] * bool(unruled)))


def _edges(graph: Element, tops: Mapping[str, int], source: str) -> dict[str, list[_Edge]]:
    """Return each gene's incoming edges. An edge lasts until the next from the same source."""
    spans: dict[tuple[str, str], dict[int, tuple[str, str]]] = defaultdict(dict)
    for edge in graph.findall("edge"):
        name, start, end = (edge.get(key, "") for key in ("id", "from", "to"))
        place = f"{source}, edge '{name}'"
        if start not in tops or end not in tops:
            raise InputError(f"{place}: it joins a gene that is not in the graph.")
        effects = [effect.partition(":")[0] for effect in edge.get("effects", "").split()]
        for text in effects or [edge.get("minvalue", "1")]:
            spans[start, end][as_level(text, place)] = name, edge.get("maxvalue", "")
    found = defaultdict(list)
    for (start, end), by_threshold in spans.items():
        lows, top = sorted(by_threshold), tops[start]
        for low, following in zip(lows, [*lows[1:], top + 1], strict=True):
            name, stated = by_threshold[low]
            high = int(stated[:9]) if stated.isdecimal() else following - 1
            names = (f"{start}:{end}:{low}", name)
            found[end].append(_Edge(start, low, between(start, top, low, high), names))
    return found


def _terms(node: Element, edges: list[_Edge], place: str) -> list[tuple[int, str]]:
    """Return each target level that is stated, with its condition as a rule."""
    meanings: dict[str, list[str]] = defaultdict(list)
    for edge in edges:
        meanings[edge.source].append(edge.active)
        meanings[f"{edge.source}:{edge.threshold}"].append(edge.active)

    def meaning(word: re.Match[str]) -> str:
        if word[0] not in meanings:
            raise InputError(
                f"{place}: its formula names '{word[0][:60]}', which is no edge to it."
            )
        return f"({' | '.join(meanings[word[0]])})"

    terms = [
        (as_level(value.get("val", ""), place), re.sub(r"[^\s!&|()]+", meaning, text))
        for value in node.findall("value")
        for formula in value.findall("exp")
        if (text := formula.get("str", "").strip())
    ]
    parameters = [
        (x.get("val", ""), x.get("idActiveInteractions", "")) for x in node.findall("parameter")
    ]
    by_name = {name: edge for edge in reversed(edges) for name in edge.names}
    for level, text in [(node.get("basevalue", "0"), ""), *parameters]:
        if unknown := preview(name for name in text.split() if name not in by_name):
            raise InputError(f"{place}: a parameter names {unknown}, which is no edge to it.")
        active = {by_name[name] for name in text.split()}
        condition = " & ".join("!" * (edge not in active) + edge.active for edge in edges)
        terms.append((as_level(level, place), condition or "1"))
    return [(level, f"({text})") for level, text in terms]
