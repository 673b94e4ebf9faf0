"""Rules as text."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn

from exprlab._runtime.errors import InputError
from exprlab.network.model.rule import AND, FALSE, NOT, OR, TRUE, Rule

MAX_NESTING = 5000
MAX_OPERATIONS = 2_000_000
MAX_COUNTED = 32
"""The most arguments of ``maj``, ``sumgt``, ``sumlt`` and ``sumis``."""

_BARE_NAME = r"\w[\w.:/@'+\-]*"
NAME = rf"`(?:[^`]|``)+`|{_BARE_NAME}"
"""A gene's name: as it is, or any text between backticks."""
_TOKEN = re.compile(rf'(?P<name>{NAME})|&&?|\|\|?|[^\s"]')
_SYMBOLS = {"&&": "&", "||": "|", "~": "!", "and": "&", "or": "|"}
_NO_DELAYS = "time delays are not supported. Add a gene for each delay"
_CONSTANTS = {"0": FALSE, "1": TRUE, "false": FALSE, "true": TRUE}
_FUNCTIONS = ("all", "any", "maj", "sumgt", "sumlt", "sumis")
KEYWORDS = frozenset([*_CONSTANTS, *_FUNCTIONS, "and", "or", "not", "timeis", "timegt", "timelt"])


class _Token(NamedTuple):
    text: str
    is_name: bool
    column: int


@dataclass
class _Group:
    """What has been read since a parenthesis opened."""

    opener: _Token
    starts: list[int]
    function: str = ""
    waiting: list[int] = field(default_factory=list)


def parse_rule(text: str, *, source: str = "The rule", line: int = 1, column: int = 1) -> Rule:
    """Read a rule made of names, ``!``, ``&``, ``|``, parentheses, ``0`` and ``1``.

    ``not``, ``and``, ``or`` and BoolNet's ``all``, ``any``, ``maj``, ``sumgt``, ``sumlt`` and
    ``sumis`` are read too. A name with spaces or operators in it goes between backticks.

    Parameters
    ----------
    text
        The expression.
    source, line, column
        Where it starts, for error messages.

    Examples
    --------
    >>> parse_rule("not H2-K1 and (2310001A20Rik or `TNF α`)")
    Rule('!H2-K1 & (2310001A20Rik | `TNF α`)')
    """
    return _Parser(text, f"{source}, line {line}", column).parse()


class _Parser:
    """Operator precedence with explicit stacks, so that nesting costs no recursion."""

    def __init__(self, text: str, place: str, column: int) -> None:
        self.place = place
        self.tokens = _tokens(text, column)
        self.next = next(self.tokens)
        self.inputs: dict[str, int] = {}
        self.program: list[int] = []
        self.groups = [_Group(self.next, [0])]

    def parse(self) -> Rule:
        self.read_operand()
        while self.next.text:
            self.read_operator()
        if len(self.groups) > 1:
            self.fail(self.groups[-1].opener, "this '(' is never closed. Add a ')'")
        self.settle(OR)
        return Rule(tuple(self.inputs), tuple(self.program))

    def take(self) -> _Token:
        token = self.next
        self.next = next(self.tokens, token)
        return token

    def read_operand(self) -> None:
        while True:
            token = self.take()
            word = token.text.lower()
            if word in ("!", "~") or (word == "not" and self.operand_follows()):
                self.groups[-1].waiting.append(NOT)
            elif word == "(":
                self.open(token, "")
            elif word in _FUNCTIONS and self.next.text == "(":
                self.open(self.take(), word)
            elif token.is_name:
                break
            else:
                found = f"'{token.text}'" if word else "the end of the rule"
                self.fail(token, f"expected a gene, '!' or '(', but found {found}")
        if self.next.text == "[":  # One step back is what every rule reads.
            bracket = self.take()
            if [self.take().text for _ in range(3)] != ["-", "1", "]"]:
                self.fail(bracket, _NO_DELAYS)
        if word.startswith("time") and self.next.text == "(":
            self.fail(self.next, _NO_DELAYS)
        if word in _CONSTANTS:
            self.program.append(_CONSTANTS[word])
        elif word.isdecimal() and self.groups[-1].function[:3] == "sum" and self.next.text == ")":
            self.program.append(TRUE - 1 - int(word[:9]))
        else:
            self.program.append(self.inputs.setdefault(unquote(token.text), len(self.inputs)))
        self.require_size(token, len(self.program))

    def operand_follows(self) -> bool:
        """Tell the operator ``not`` from a gene of that name."""
        text = self.next.text.lower()
        return text in ("(", "!", "~") or (self.next.is_name and text not in ("and", "or"))

    def read_operator(self) -> None:
        token = self.take()
        symbol = _SYMBOLS.get(token.text.lower(), token.text)
        group = self.groups[-1]
        if symbol in ("&", "|"):
            operation = AND if symbol == "&" else OR
            self.settle(operation)
            group.waiting.append(operation)
            self.read_operand()
        elif symbol == "," and group.function:
            self.settle(OR)
            group.starts.append(len(self.program))
            self.read_operand()
        elif symbol == ")" and len(self.groups) > 1:
            self.settle(OR)
            if self.groups.pop().function:
                self.expand(group)
        elif symbol == ")":
            self.fail(token, "this ')' closes nothing. Remove it, or add a '('")
        else:
            self.fail(token, f"expected '&' or '|', but found '{token.text[:60]}'")

    def open(self, token: _Token, function: str) -> None:
        if len(self.groups) > MAX_NESTING:
            self.fail(token, f"parentheses may nest {MAX_NESTING:,} deep. Flatten the rule")
        self.groups.append(_Group(token, [len(self.program)], function))

    def settle(self, operation: int) -> None:
        """Emit the waiting operations that bind at least as tightly as ``operation``."""
        waiting = self.groups[-1].waiting
        while waiting and waiting[-1] >= operation:
            code = waiting.pop()
            if code == NOT and self.program[-1] == NOT:
                self.program.pop()
            else:
                self.program.append(code)

    def expand(self, group: _Group) -> None:
        """Replace the arguments of a function by an expression in ``&``, ``|`` and ``!``."""
        name, ends = group.function, [*group.starts[1:], len(self.program)]
        arguments = [self.program[a:b] for a, b in zip(group.starts, ends, strict=True)]
        del self.program[group.starts[0] :]
        if name in ("all", "any"):
            self.program += _joined(arguments, AND if name == "all" else OR)
            return
        count = len(arguments) // 2 if name == "maj" else self.read_count(group, arguments.pop())
        if not 0 < len(arguments) <= MAX_COUNTED:
            self.fail(group.opener, f"{name} takes from 1 to {MAX_COUNTED} genes")
        if name != "sumlt":
            self.program += self.at_least(count + (name != "sumis"), arguments, group.opener)
        if name in ("sumlt", "sumis"):
            self.program += self.at_least(count + (name == "sumis"), arguments, group.opener)
            self.program += [NOT, AND] if name == "sumis" else [NOT]
        self.require_size(group.opener, len(self.program))

    def read_count(self, group: _Group, argument: list[int]) -> int:
        if len(argument) > 1 or argument[0] > FALSE:
            self.fail(group.opener, f"the last argument of {group.function} must be a number")
        return FALSE - argument[0] if argument[0] >= TRUE else TRUE - 1 - argument[0]

    def at_least(self, count: int, arguments: list[list[int]], token: _Token) -> list[int]:
        """Halve the arguments, which keeps the expression far below a list of all subsets."""
        if count <= 0 or count > len(arguments):
            return [TRUE if count <= 0 else FALSE]
        if count in (1, len(arguments)):
            return _joined(arguments, OR if count == 1 else AND)
        left, right = arguments[: len(arguments) // 2], arguments[len(arguments) // 2 :]
        ways = []
        for taken in range(max(count - len(right), 0), min(count, len(left)) + 1):
            shares = ((taken, left), (count - taken, right))
            ways.append(_joined([self.at_least(n, side, token) for n, side in shares if n], AND))
            self.require_size(token, sum(map(len, ways)))
        return _joined(ways, OR)

    def require_size(self, token: _Token, size: int) -> None:
        if size > MAX_OPERATIONS:
            self.fail(token, f"a rule may have {MAX_OPERATIONS:,} operations. Split it")

    def fail(self, token: _Token, problem: str) -> NoReturn:
        raise InputError(f"{self.place}, column {token.column}: {problem}.")


def _tokens(text: str, column: int) -> Iterator[_Token]:
    for match in _TOKEN.finditer(text):
        yield _Token(match[0], match["name"] is not None, column + match.start())
    yield _Token("", False, column + len(text.rstrip()))


def _joined(programs: list[list[int]], operation: int) -> list[int]:
    joined = list(programs[0])
    for program in programs[1:]:
        joined += [*program, operation]
    return joined


def unquote(name: str) -> str:
    """Undo `quote`."""
    return name[1:-1].replace("``", "`") if name.startswith("`") else name


def quote(name: str) -> str:
    """Put a name between backticks if it could be read as something else."""
    if re.fullmatch(_BARE_NAME, name) and name.lower() not in KEYWORDS:
        return name
    return f"`{name.replace('`', '``')}`"


def format_rule(rule: Rule, *, words: bool = False) -> str:
    """Write a rule so that `parse_rule` reads it back; with ``words``, using AND, OR and NOT.

    >>> format_rule(parse_rule("a&!b|((c))"), words=True)
    '(a AND NOT b) OR c'
    """
    symbols = {NOT: "!", AND: " & ", OR: " | ", FALSE: "0", TRUE: "1"}
    if words:
        symbols |= {NOT: "NOT ", AND: " AND ", OR: " OR "}
    names = [quote(name) for name in rule.inputs]

    def punctuation(code: int, nested: bool) -> tuple[str, str, str]:
        return (
            (symbols[NOT], "", "") if code == NOT else ("(" * nested, symbols[code], ")" * nested)
        )

    return spell(rule, lambda code: names[code] if code >= 0 else symbols[code], punctuation)


def spell(
    rule: Rule,
    leaf: Callable[[int], str],
    punctuation: Callable[[int, bool], tuple[str, str, str]],
) -> str:
    """Write a rule in any notation. A chain of one operation becomes a single list.

    ``punctuation`` gets an operation and whether it stands inside another, and returns what goes
    before, between and after its arguments.
    """
    program, starts = rule.program, _subexpression_starts(rule)
    pieces: list[str] = []
    pending: list[str | tuple[int, int]] = [(len(program) - 1, 0)]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            pieces.append(item)
            continue
        end, outer = item
        if (code := program[end]) not in (NOT, AND, OR):
            pieces.append(leaf(code))
            continue
        before, between, after = punctuation(code, outer != 0)
        if code == NOT:
            pending += [after, (end - 1, code), before]
        elif code == outer:
            pending += [(end - 1, code), between, (starts[end - 1] - 1, code)]
        else:
            pending += [after, (end - 1, code), between, (starts[end - 1] - 1, code), before]
    return "".join(pieces)


def _subexpression_starts(rule: Rule) -> list[int]:
    """For each position of the program, return where the expression that ends there starts."""
    starts: list[int] = []
    for position, code in enumerate(rule.program):
        if code in (AND, OR):
            starts.append(starts[starts[-1] - 1])
        else:
            starts.append(starts[-1] if code == NOT else position)
    return starts
