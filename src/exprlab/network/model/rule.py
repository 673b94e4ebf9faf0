"""One gene's Boolean rule."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from exprlab._runtime.arrays import Bools
from exprlab._runtime.errors import InputError, preview

T = TypeVar("T")

NOT, AND, OR, FALSE, TRUE = -1, -2, -3, -4, -5
"""The operations of a program. A code of 0 or more reads the input at that position."""

SIGNS = {"+": 1, "-": -1, "±": 0, "0": 0}
"""Effects as tables give them: a spreadsheet would take a leading + or - for a formula."""

MAX_TABLE_INPUTS = 24
"""A rule may have more inputs, but then it has no truth table."""
_CHUNK_INPUTS = 20


@dataclass(frozen=True, repr=False)
class Rule:
    """A Boolean function of named genes, kept as an expression.

    Make one with `parse_rule`, `Rule.from_table`, `Rule.constant` or `Rule.copy_of`.

    Attributes
    ----------
    inputs
        The genes that it reads. The first is the most significant bit of a table row.
    program
        The expression in postfix order, so that nothing which walks it needs recursion.

    Examples
    --------
    >>> rule = Rule.from_table(["CycB", "H2-K1"], "0010")
    >>> rule
    Rule('CycB & !H2-K1')
    >>> rule.table.astype(int).tolist()
    [0, 0, 1, 0]
    """

    inputs: tuple[str, ...]
    program: tuple[int, ...]

    @classmethod
    def constant(cls, value: bool | int) -> Self:
        """Return the rule that is always ``value``."""
        return cls((), (TRUE if value else FALSE,))

    @classmethod
    def copy_of(cls, gene: str) -> Self:
        """Return the rule that repeats one gene."""
        return cls((gene,), (0,))

    @classmethod
    def from_table(cls, inputs: Sequence[str], table: str | ArrayLike) -> Self:
        """Return the rule with this truth table, as an irredundant sum of products.

        In text, ``*`` marks a row that may take whichever value shortens the expression. The
        rule keeps all ``inputs`` in their order, even those that it does not depend on.
        """
        names = tuple(inputs)
        _require_table_size(names)
        free = np.array([row == "*" for row in table] if isinstance(table, str) else False)
        bits = np.array(
            ["01".find(row) for row in table.replace("*", "0")] if isinstance(table, str) else table
        )
        if len(set(names)) < len(names):
            raise InputError(f"A rule's inputs must differ, but they are: {preview(names)}.")
        if bits.shape != (1 << len(names),) or not ((bits == 0) | (bits == 1)).all():
            raise InputError(
                f"A rule of {len(names)} inputs needs a table of {1 << len(names)} zeros and ones."
            )
        lower, upper = _as_number(bits == 1), _as_number((bits == 1) | free)
        return cls(names, _sum_of_products(lower, upper, len(names)))

    @cached_property
    def table(self) -> Bools:
        """The output for each of the 2^k input rows, read-only."""
        _require_table_size(self.inputs)
        low = min(len(self.inputs), _CHUNK_INPUTS)
        high = len(self.inputs) - low
        columns = _packed_columns(low)
        ones = np.full(max(1 << low >> 3, 1), 255, np.uint8)
        chunks = []
        for chunk in range(1 << high):
            leading = [ones if chunk >> shift & 1 else ~ones for shift in reversed(range(high))]
            chunks.append(self.evaluate([*leading, *columns] or [ones]))
        table: Bools = np.unpackbits(np.concatenate(chunks), count=1 << len(self.inputs)) > 0
        table.flags.writeable = False
        return table

    def fold(
        self,
        values: Sequence[T],
        *,
        constant: Callable[[bool], T],
        negate: Callable[[T], T],
        both: Callable[[T, T], T],
        either: Callable[[T, T], T],
    ) -> T:
        """Work the expression out in any algebra, given a value for each input."""
        stack: list[T] = []
        for code in self.program:
            if code >= 0:
                stack.append(values[code])
            elif code == NOT:
                stack[-1] = negate(stack[-1])
            elif code in (AND, OR):
                right = stack.pop()
                stack[-1] = (both if code == AND else either)(stack[-1], right)
            else:
                stack.append(constant(code == TRUE))
        return stack[0]

    def evaluate(self, columns: Sequence[NDArray[Any]]) -> NDArray[Any]:
        """Evaluate on many states, given an array for each input: Booleans, or packed bits.

        A rule without inputs gives one Boolean, which broadcasts.
        """
        zeros = np.zeros_like(columns[0]) if len(columns) else np.zeros((), bool)
        return self.fold(
            columns,
            constant=lambda value: ~zeros if value else zeros,
            negate=np.invert,
            both=np.bitwise_and,
            either=np.bitwise_or,
        )

    def signs(self) -> tuple[str, ...]:
        """Return each input's effect: ``+``, ``-``, ``±`` for both, or ``0`` for none.

        Beyond 16 inputs this is read from the negations in the expression, not from the table.
        """
        if len(self.inputs) > 16:
            rising, falling = self.fold(
                [(1 << position, 0) for position in range(len(self.inputs))],
                constant=lambda _: (0, 0),
                negate=lambda masks: (masks[1], masks[0]),
                both=_merge_masks,
                either=_merge_masks,
            )
            effects = [(rising >> i & 1, falling >> i & 1) for i in range(len(self.inputs))]
        else:
            halves = [self.table.reshape(1 << i, 2, -1) for i in range(len(self.inputs))]
            pairs = [(half[:, 0], half[:, 1]) for half in halves]
            effects = [(int((on > off).any()), int((on < off).any())) for off, on in pairs]
        return tuple("0+-±"[up + 2 * down] for up, down in effects)

    def renamed(self, names: Mapping[str, str]) -> Self:
        """Return the same rule with some inputs under other names."""
        return type(self)(tuple(names.get(name, name) for name in self.inputs), self.program)

    def __str__(self) -> str:
        from exprlab.network.model.syntax import format_rule

        return format_rule(self)

    def __repr__(self) -> str:
        return f"Rule({str(self)!r})"


def products_of(table: Bools) -> list[tuple[tuple[int, bool], ...]]:
    """Cover a table's true rows by products, each a tuple of (input, value)."""
    rows = _as_number(table)
    return _cover(rows, rows, 0, len(table).bit_length() - 1)[0]


def _as_number(table: Bools) -> int:
    return int.from_bytes(np.packbits(table, bitorder="little").tobytes(), "little")


def _merge_masks(left: tuple[int, int], right: tuple[int, int]) -> tuple[int, int]:
    return left[0] | right[0], left[1] | right[1]


def _require_table_size(inputs: Sequence[str]) -> None:
    if len(inputs) > MAX_TABLE_INPUTS:
        raise InputError(
            f"This needs a truth table, which is limited to {MAX_TABLE_INPUTS} inputs, but a rule "
            f"has {len(inputs):,} ({preview(inputs)}). Split it with intermediate genes."
        )


@lru_cache(maxsize=_CHUNK_INPUTS + 1)
def _packed_columns(count: int) -> list[NDArray[np.uint8]]:
    rows = np.arange(1 << count, dtype=np.uint32)
    return [np.packbits(rows & (1 << shift) > 0) for shift in reversed(range(count))]


@lru_cache(maxsize=4096)
def _sum_of_products(lower: int, upper: int, count: int) -> tuple[int, ...]:
    program: list[int] = []
    for position, product in enumerate(_cover(lower, upper, 0, count)[0]):
        if not product:
            return (TRUE,)
        for place, (source, positive) in enumerate(product):
            program += [source] + [NOT] * (not positive) + [AND] * (place > 0)
        program += [OR] * (position > 0)
    return tuple(program) or (FALSE,)


def _cover(
    lower: int, upper: int, first: int, count: int
) -> tuple[list[tuple[tuple[int, bool], ...]], int]:
    """Cover the rows of ``lower`` within those of ``upper`` (Minato–Morreale).

    Returns the products, of inputs ``first`` onwards, and the rows that they cover.
    """
    if not lower:
        return [], 0
    size = 1 << (count - first)
    if upper == (1 << size) - 1:
        return [()], upper
    half = size // 2
    mask = (1 << half) - 1
    lower0, lower1, upper0, upper1 = lower & mask, lower >> half, upper & mask, upper >> half
    on, rows1 = _cover(lower1 & ~upper0, upper1, first + 1, count)
    off, rows0 = _cover(lower0 & ~upper1, upper0, first + 1, count)
    rest, rows = _cover(lower0 & ~rows0 | lower1 & ~rows1, upper0 & upper1, first + 1, count)
    products = [((first, True), *p) for p in on] + [((first, False), *p) for p in off] + rest
    return products, rows0 | rows | (rows1 | rows) << half
