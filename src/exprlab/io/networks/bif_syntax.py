"""The variables and probability tables of a BIF file."""

import re
from collections.abc import Iterator, Mapping, Sequence
from math import prod

import numpy as np

from exprlab._runtime.errors import InputError, preview
from exprlab.network.probabilistic.dbn import Node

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
