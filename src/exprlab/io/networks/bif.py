"""Two-slice Bayesian networks in the Bayesian Interchange Format.

Other programs drop comments and accept only plain identifiers. So all that is needed to read a
file back is in its names: ``A_0`` and ``A_t`` are gene A in the two slices, and any character that
is not allowed is spelt by its code, as in ``H2_x2d_K1``.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import prod

import numpy as np

from exprlab._data.provenance import Provenance
from exprlab._runtime.errors import InputError, preview
from exprlab.network.probabilistic.dbn import NEXT, NOW, DynamicBayesianNetwork, Node

MAX_ENTRIES = 1 << 24
_IGNORED = re.compile(
    r'//[^\n]*|/\*.*?(?:\*/|\Z)|(?<![\w"])property\s(?:"[^"\n]*+"|[^;\n])*+;?|("[^"\n]*+")',
    re.DOTALL,
)
_BLOCK = re.compile(
    r"\s*+(network|variable|probability)\b([^{}]*+)\{((?:[^{}]++|\{[^{}]*+\})*+)\}[\s;]*+"
)
_TYPE = re.compile(r"\s*type\s+discrete\s*\[\s*\d+\s*\]\s*\{([^{}]*)\}[\s;]*")
_ENTRY = re.compile(r"\s*(?:(table|default)\b|\(([^()]*)\))(.*)", re.DOTALL)
_WORD = re.compile(r'"([^"]*)"|([^\s,|()"]+)')

FORMAT_VERSION = 1

_VERSION = re.compile(r"\bnetwork\s+\W?exprlab_dbn_(\d{1,9})\b")
_UNSAFE = re.compile(r"^[0-9]|[^A-Za-z0-9_]|_(?=x[0-9a-f])")
_ESCAPED = re.compile(r"_x(10[0-9a-f]{4}|[0-9a-f]{1,5})_")
_SLICE_SUFFIXES = (
    (NOW, NEXT),
    ("_t0", "_t1"),
    ("_t", "_t1"),
    ("_0", "_1"),
    ("_prev", "_next"),
    ("", "_next"),
    ("0", "t"),
)
_ON_LABELS = {"1", "on", "true", "t", "yes", "high", "up", "active", "present", "expressed"}
_OFF_LABELS = {"0", "off", "false", "f", "no", "low", "down", "inactive", "absent"}


def format_bif(dbn: DynamicBayesianNetwork) -> str:
    """Return the network as BIF. The first slice is uniform, and states are numbered from 0."""
    nodes = {gene + NOW: Node((), np.full(2, 0.5)) for gene in dbn.genes} | dict(dbn.nodes)
    safe = {name: _UNSAFE.sub(lambda found: f"_x{ord(found[0]):x}_", name) for name in nodes}
    lines = [f"network exprlab_dbn_{FORMAT_VERSION} {{", "}"]
    for name, size in dbn.sizes.items():
        states = ", ".join(map(str, range(size)))
        lines += [f"variable {safe[name]} {{", f"  type discrete [ {size} ] {{ {states} }};", "}"]
    for name, (parents, table) in nodes.items():
        given = " | " + ", ".join(safe[parent] for parent in parents) if parents else ""
        lines.append(f"probability ( {safe[name]}{given} ) {{")
        rows = product(*(map(str, range(size)) for size in table.shape[:-1]))
        for row, values in zip(rows, table.reshape(-1, table.shape[-1]).tolist(), strict=True):
            opening = f"({', '.join(row)})" if parents else "table"
            lines.append(f"  {opening} {', '.join(map(repr, values))};")
        lines.append("}")
    return "\n".join(lines) + "\n"


def parse_bif(
    text: str, *, source: str = "The model", provenance: Provenance | None = None
) -> DynamicBayesianNetwork:
    """Read a two-slice network of binary genes, whichever program wrote it."""
    if (version := _VERSION.search(text)) and int(version[1]) > FORMAT_VERSION:
        raise InputError(f"{source} was written by a later exprlab. Upgrade to read it.")
    states, nodes = parse_tables(text, source)
    genes, names = _slices(list(states), source)
    measured = [name for name in states if names[name].endswith((NOW, NEXT))]
    if wrong := preview(name for name in measured if len(states[name]) != 2):
        raise InputError(f"{source}: genes must have two states, off and on. Check: {wrong}.")
    first = {name for name in measured if names[name].endswith(NOW)}
    if wrong := preview(n for n in states if n in first and not first.issuperset(nodes[n].parents)):
        raise InputError(f"{source}: these are in the first slice, but depend on others: {wrong}.")
    backwards = {name for name in measured if _on_comes_first(states[name])}
    second = {
        names[name]: Node(
            tuple(names[parent] for parent in parents),
            np.flip(table, tuple(i for i, x in enumerate((*parents, name)) if x in backwards)),
        )
        for name, (parents, table) in nodes.items()
        if name not in first
    }
    record = _noted(provenance or Provenance(), states, nodes, measured, first)
    try:
        return DynamicBayesianNetwork(tuple(genes), second, record)
    except InputError as error:
        raise InputError(f"{source}: {error}") from error


def _slices(variables: Sequence[str], source: str) -> tuple[list[str], dict[str, str]]:
    """Return the genes, and our name for each variable, by the convention that pairs the most."""
    known = set(variables)

    def stems(suffixes: tuple[str, str]) -> list[str]:
        found = (name.removesuffix(suffixes[0]) for name in variables if name.endswith(suffixes[0]))
        return [stem for stem in found if stem and stem + suffixes[1] in known]

    now, following = max(_SLICE_SUFFIXES, key=lambda suffixes: len(stems(suffixes)))
    names = {
        stem + theirs: _unescaped(stem) + ours
        for stem in stems((now, following))
        for theirs, ours in ((now, NOW), (following, NEXT))
    }
    endings = tuple(filter(None, (now, following, NOW, NEXT)) if len(now) != 1 else (now, NEXT))
    single = [name for name in variables if name not in names and name.endswith(endings)]
    if not names or single:
        raise InputError(
            f"{source} must hold each gene in two slices, named like A_0 and A_t. "
            f"These have no partner: {preview(single or variables)}."
        )
    genes = [_unescaped(stem) for stem in stems((now, following))]
    return genes, {name: names.get(name) or _unescaped(name) for name in variables}


def _unescaped(name: str) -> str:
    return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), name)


def _on_comes_first(labels: Sequence[str]) -> bool:
    first, second = (label.lower() for label in labels)
    return (first in _ON_LABELS and not second.isdigit()) or second in _OFF_LABELS


def _noted(
    record: Provenance,
    states: Mapping[str, Sequence[str]],
    nodes: Mapping[str, Node],
    measured: Sequence[str],
    first: set[str],
) -> Provenance:
    unclear = preview(
        name
        for name in measured
        if (_ON_LABELS | _OFF_LABELS).isdisjoint(label.lower() for label in states[name])
    )
    uniform = all(np.allclose(nodes[name].table, 0.5) for name in first)
    return record.add(
        steps=[] if uniform else ["The probabilities of the first slice were not used."],
        warnings=[f"The second state was taken as 'on' for: {unclear}."] if unclear else [],
    )


def parse_tables(text: str, source: str) -> tuple[dict[str, list[str]], dict[str, Node]]:
    """Return each variable's state labels, and its parents and table."""
    states: dict[str, list[str]] = {}
    tables: dict[str, tuple[str, list[str], str]] = {}
    for kind, names, body, place in _blocks(text, source):
        if kind == "network":
            continue
        if not names or names[0] in (states if kind == "variable" else tables):
            raise InputError(f"{place}: each {kind} block needs a name of its own.")
        if kind == "probability":
            tables[names[0]] = (place, names[1:], body)
        elif (declared := _TYPE.fullmatch(body)) and _words(declared[1]):
            states[names[0]] = _words(declared[1])
        else:
            raise InputError(f"{place}: expected 'type discrete [ 2 ] {{ 0, 1 }};' for {names[0]}.")
    used = {name for child, (_, parents, _) in tables.items() for name in (child, *parents)}
    if lacking := sorted(used - states.keys() | states.keys() - tables.keys()):
        raise InputError(f"{source}: these need a variable and a probability: {preview(lacking)}.")
    shapes = [
        [len(states[n]) for n in (child, *parents)] for child, (_, parents, _) in tables.items()
    ]
    if sum(map(prod, shapes)) > MAX_ENTRIES or max(map(len, shapes), default=0) > 32:
        raise InputError(f"{source}: the tables may hold {MAX_ENTRIES:,} probabilities in all.")
    return states, {name: _node(name, *tables[name], states) for name in states}


def _blocks(text: str, source: str) -> Iterator[tuple[str, list[str], str, str]]:
    code = _IGNORED.sub(lambda found: found[1] or " " + "\n" * found[0].count("\n"), text)
    code = code.rstrip()
    position, line = 0, 1
    while position < len(code) or not position:
        block = _BLOCK.match(code, position)
        start = block.start(1) if block else len(code) - len(code[position:].lstrip())
        line += code.count("\n", position, start)
        if block is None:
            raise InputError(
                f"{source}, line {line}: expected a whole 'network', 'variable' or 'probability' "
                "block of the BIF format."
            )
        yield block[1], _words(block[2]), block[3], f"{source}, line {line}"
        position, line = block.end(), line + code.count("\n", start, block.end())


def _node(
    name: str, place: str, parents: list[str], body: str, states: Mapping[str, Sequence[str]]
) -> Node:
    table = np.full([len(states[axis]) for axis in (*parents, name)], np.nan)
    default = np.full(table.shape[-1], np.nan)
    labels = [{label: index for index, label in enumerate(states[p])} for p in parents]
    for statement in filter(str.strip, body.split(";")):
        try:
            if (entry := _ENTRY.fullmatch(statement)) is None:
                raise ValueError(statement)
            values = np.array(entry[3].replace(",", " ").split(), dtype=float)
            if entry[1] == "table":
                # Here the variable's own state changes slowest, and its last parent's fastest.
                table[...] = np.moveaxis(values.reshape(table.shape[-1:] + table.shape[:-1]), 0, -1)
            elif entry[1] == "default":
                default = values.reshape(default.shape)
            else:
                row = (own[label] for own, label in zip(labels, _words(entry[2]), strict=True))
                table[tuple(row)] = values.reshape(default.shape)
        except (KeyError, ValueError) as error:
            raise InputError(
                f"{place}: '{preview([' '.join(statement.split())])}' does not fit the table of "
                f"{name}. Give a state of each parent, then {len(default)} probabilities."
            ) from error
    table = np.where(np.isnan(table), default, table)
    if np.isnan(table).any():
        raise InputError(f"{place}: the table of {name} lacks rows. Give every one, or a default.")
    return Node(tuple(parents), table)


def _words(text: str) -> list[str]:
    return [quoted or bare for quoted, bare in _WORD.findall(text)]
