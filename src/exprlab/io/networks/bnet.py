"""``.bnet`` files and BoolNet's format: a line of ``gene, rule`` each, perhaps with a probability.

Other programs accept only plain identifiers. So files are written with such names, and comments
of the form ``# name H2_K1 = "H2-K1"`` carry the real ones, which reading restores.
"""

import json
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from exprlab._data.provenance import Provenance
from exprlab._runtime.errors import InputError
from exprlab.network.model.boolean import BooleanNetwork
from exprlab.network.model.rule import Rule
from exprlab.network.model.syntax import (
    KEYWORDS,
    MAX_OPERATIONS,
    NAME,
    format_rule,
    parse_rule,
    unquote,
)

FORMAT_VERSION = 1
MAX_TOTAL_OPERATIONS = 5 * MAX_OPERATIONS

_HEADER = re.compile(
    r'[\s"#]*+(targets?|genes?|nodes?)\W+(factors?|functions?|rules?|logic|formulas?)'
    r"(\W+probabilit\w+)?\W*",
    re.IGNORECASE,
)
_USUAL_HEADER = re.compile(r"(?i)\W*targets\W+(factors|functions)(\W+probabilit\w+)?\W*")
_TARGET = re.compile(rf'[\s"]*({NAME})[ "]*(?:\s*[,;=]|\t)')
_CODE = re.compile(r"(?:[^#`]++|`[^`]*+`|`)*+")
_PROBABILITY = re.compile(r'[,;\t][ "]*+([-+]?(?:\d++[.,]?\d*+|\.\d++)(?:[eE][-+]?\d++)?)$')
_REAL_NAME = re.compile(r'# name (\w+) = (".*")[\s,;]*')
_VERSION = re.compile(r"# exprlab network format (\d{1,9})\b")
_RESERVED = KEYWORDS | {"targets", "target"}


class RuleLine(NamedTuple):
    """One line of a model file. ``probability`` is None where the line has no such column."""

    gene: str
    rule: Rule
    probability: float | None = None
    line: int = 0


def parse_bnet(
    text: str, *, source: str = "The model", provenance: Provenance | None = None
) -> BooleanNetwork:
    r"""Read the text of a ``.bnet`` or BoolNet file.

    >>> parse_bnet("targets, factors\nA, !B\nB, A  # a comment").rules
    (Rule('!B'), Rule('A'))
    """
    first: dict[str, RuleLine] = {}
    for row in parse_lines(text, source=source):
        if row.probability not in (None, 1):
            raise InputError(
                f"{source}, line {row.line}: the rule of {row.gene} has a probability, so this is "
                "a probabilistic network. Analyse it with 'exprlab network steady'."
            )
        if first.setdefault(row.gene, row) is not row:
            raise InputError(
                f"{source}, line {row.line}: {row.gene} already has a rule, on line "
                f"{first[row.gene].line}. Keep one, or join them with '|'. "
                "An edge list is no model."
            )
    rules = {gene: row.rule for gene, row in first.items()}
    return BooleanNetwork.from_rules(rules, provenance=provenance)


def parse_lines(text: str, *, source: str = "The model") -> list[RuleLine]:
    """Read every rule of a Boolean or probabilistic model, under the genes' real names."""
    lines = re.split(r"\r\n?|\n", text.lstrip("\ufeff"))
    names = _real_names(lines, source)
    codes = [_without_comment(line) for line in lines]
    header, rows, size = _header_line(codes), [], 0
    for number, code in enumerate(codes, 1):
        # Whatever stands above a header is a title.
        if not code or number <= header or _USUAL_HEADER.fullmatch(code):
            continue
        row = _parse_line(code, source, number)
        rule = row.rule.renamed(names)
        if len(set(rule.inputs)) < len(rule.inputs):
            raise InputError(f"{source}, line {number}: a gene goes by two names. Use one.")
        rows.append(row._replace(gene=names.get(row.gene, row.gene), rule=rule))
        if (size := size + len(rule.program)) > MAX_TOTAL_OPERATIONS:
            raise InputError(
                f"{source}, line {number}: a model may have {MAX_TOTAL_OPERATIONS:,} operations."
            )
    if not rows:
        raise InputError(f"{source} has no rules. Write one on each line, like 'A, B & !C'.")
    _refuse_sums(rows, codes, source)
    read = {name + "'" for row in rows for name in row.rule.inputs}
    if all(x.gene.endswith("'") for x in rows) and any(x.gene in read for x in rows):
        raise InputError(
            f"{source}, line {rows[0].line}: {rows[0].gene} would be a gene of its own, and not a "
            "next value. Remove the primes."
        )
    return rows


def _header_line(codes: Sequence[str]) -> int:
    """Return the number of the header's line, or 0. Genes too may be called Target and Factor."""
    for number, code in enumerate(codes, 1):
        if found := _HEADER.fullmatch(code):
            words = re.compile(rf"\b(?:{found[1]}|{found[2]})\b")
            used = any(words.search(other) for other in codes[number:] if other != code)
            return 0 if used and found[1].lower() != "targets" else number
        if _TARGET.match(code):
            break
    return 0


def _refuse_sums(rows: Sequence[RuleLine], codes: Sequence[str], source: str) -> None:
    """A name may hold a plus, as Ca2+ does. But ``B+C``, with no rule of its own, is a slip."""
    genes = {row.gene for row in rows}
    for row in rows:
        for name in (x for x in row.rule.inputs if "+" in x and x not in genes):
            if re.search(r"\w\+\w", name) and name in re.sub("`[^`]*`", "", codes[row.line - 1]):
                raise InputError(
                    f"{source}, line {row.line}: '+' is no operator, and {name} has no rule. "
                    "Write '|' for OR or '&' for AND, or put a gene's name between backticks."
                )


def _without_comment(line: str) -> str:
    code = _CODE.match(line)
    return (code[0] if code else line).rstrip(' \t\xa0,;"')


def _parse_line(code: str, source: str, number: int) -> RuleLine:
    target = _TARGET.match(code)
    if target is None:
        name = re.match(rf'[\s"]*(?:{NAME})?', code)
        raise InputError(
            f"{source}, line {number}, column {name.end() + 1 if name else 1}: "
            "expected a gene, a comma and its rule, like 'A, B & !C'."
        )
    rest, probability = code[target.end() :], None
    if (found := _PROBABILITY.search(rest)) and rest[: found.start()].strip():
        rest, probability = rest[: found.start()], float(found[1].replace(",", "."))
    rule = parse_rule(rest, source=source, line=number, column=target.end() + 1)
    return RuleLine(unquote(target[1]), rule, probability, number)


def _real_names(lines: Sequence[str], source: str) -> dict[str, str]:
    names = {}
    for number, line in enumerate(lines, 1):
        if (version := _VERSION.match(line)) and int(version[1]) > FORMAT_VERSION:
            raise InputError(f"{source} was written by a later exprlab. Upgrade to read it.")
        if found := _REAL_NAME.fullmatch(line):
            try:
                names[found[1]] = json.loads(found[2])
            except ValueError as error:
                raise InputError(f"{source}, line {number}: the name is badly quoted.") from error
    return names


def format_bnet(network: BooleanNetwork) -> str:
    """Return text that exprlab, BoolNet and biodivine-aeon all read."""
    network.require_two_levels("Writing a file")
    return format_lines([RuleLine(*row) for row in zip(network.genes, network.rules, strict=True)])


def format_lines(rows: Sequence[RuleLine]) -> str:
    """Write rules, with a column of probabilities if any row has one."""
    names = safe_names(name for row in rows for name in (row.gene, *row.rule.inputs))
    weighted = any(row.probability is not None for row in rows)
    lines = ["targets, factors" + ", probabilities" * weighted]
    lines.append(f"# exprlab network format {FORMAT_VERSION}")
    lines += [f"# name {safe} = {json.dumps(real)}" for real, safe in names.items() if safe != real]
    for row in rows:
        weight = f", {float(1 if row.probability is None else row.probability)!r}"
        text = format_rule(row.rule.renamed(names))
        lines.append(f"{names[row.gene]}, {text}{weight * weighted}")
    return "\n".join(lines) + "\n"


def safe_names(names: Iterable[str]) -> dict[str, str]:
    """Give each name a distinct identifier of letters, digits and underscores.

    >>> safe_names(["H2-K1", "H2_K1", "2310001A20Rik", "all"])
    {'H2-K1': 'H2_K1_2', 'H2_K1': 'H2_K1', '2310001A20Rik': 'g_2310001A20Rik', 'all': 'g_all'}
    """
    safe = {name: re.sub(r"[^A-Za-z0-9_]", "_", name) for name in names}
    for name, plain in safe.items():
        if not plain[:1].isalpha() or plain.lower() in _RESERVED:
            safe[name] = f"g_{plain}"
    taken = {name: 1 for name, plain in safe.items() if name == plain}
    for name, plain in safe.items():
        if name != plain:
            while safe[name] in taken:
                taken[plain] += 1
                safe[name] = f"{plain}_{taken[plain]}"
            taken[safe[name]] = 1
    return safe
