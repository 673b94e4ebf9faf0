"""Model formulas, such as ``batch + genotype * treatment``.

formulaic would evaluate a term as Python, and ``rerun`` reads formulas from files. So it sees only
operators, and names of our own in place of the columns'.
"""

import math
import re
from dataclasses import dataclass
from itertools import chain

import pandas as pd

from exprlab._data.design import Design, level_names, order_levels
from exprlab._data.expression import Expression
from exprlab._prepare.structure import names_labels
from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, flag

MAX_NAMES, MAX_LENGTH, MAX_COLUMNS = 12, 500, 2000
MAX_MENTIONS, MAX_CROSSINGS = 30, 6
"""Each * can double the terms, which must all be written out before they can be counted."""
_TOKEN = re.compile(r"\s*(?:`(?P<quoted>[^`]+)`|(?P<name>\w[\w.]*(?: +\w[\w.]*)*)|[-+*:/()])")
_GRAMMAR = re.compile(r"\(*(x\d+|1)\)*([-+*:/]\(*(x\d+|1)\)*)*")
_PART = re.compile(r"x(\d+)(?:\[(T\.)?(\d+)\])?")


@dataclass(frozen=True)
class Coefficient:
    """A column of the model matrix: its name as a comparison, and its size for a change of 1."""

    name: str
    term: tuple[str, ...]
    unit: float


@dataclass(frozen=True)
class Formula:
    """A formula that holds nothing but columns of the sample sheet and operators.

    ``safe`` spells it with ``x0``, ``x1``… for the ``columns``. Each term lists the columns that
    interact in it, and ``asked`` are those to be tested.
    """

    safe: str
    columns: tuple[str, ...]
    terms: tuple[tuple[str, ...], ...]
    asked: tuple[tuple[str, ...], ...]

    @property
    def tested(self) -> list[str]:
        """The columns of the terms to be tested."""
        return list(dict.fromkeys(chain(*self.asked)))

    @property
    def covariates(self) -> list[str]:
        """The columns that are only allowed for."""
        return [name for name in dict.fromkeys(chain(*self.terms)) if name not in self.tested]

    def matrix(
        self, design: Design, baseline: str | float | None
    ) -> tuple[Floats, list[Coefficient]]:
        """Return the model matrix. Labels count from their baselines, numbers from `_origin`."""
        from formulaic import model_matrix

        frame, levels, units = pd.DataFrame(), {}, {}
        for name in dict.fromkeys(chain(*self.terms)):
            column, key = design.samples[name], f"x{self.columns.index(name)}"
            if design.columns[name].is_label:
                labels = level_names(column)
                first = baseline if name == design.group else None
                levels[name] = order_levels(labels.unique(), name, first)
                frame[key] = pd.Categorical(pd.Index(levels[name]).get_indexer(pd.Index(labels)))
            else:
                numbers = column.to_numpy(float)
                units[name] = numbers.std()
                frame[key] = (numbers - self._origin(name, numbers)) / units[name]
        sizes = (math.prod(len(levels.get(name, "x")) for name in term) for term in self.terms)
        if sum(sizes) > MAX_COLUMNS:
            raise InputError(f"The formula has over {MAX_COLUMNS:,} coefficients. Use fewer terms.")
        built = model_matrix(self.safe, frame, context={})
        return built.to_numpy(float), [self._coefficient(c, levels, units) for c in built.columns]

    def _origin(self, name: str, numbers: Floats) -> float:
        """Return a quantity's mean, unless that would change the model.

        In ``dose + dose:genotype`` the lines start from one point, which must stay at zero.
        """
        known = [set(), *map(set, self.terms)]
        free = all(set(term) - {name} in known for term in self.terms)
        return float(numbers.mean()) if free else 0.0

    def _coefficient(
        self, column: str, levels: dict[str, list[str]], units: dict[str, float]
    ) -> Coefficient:
        term, changes, places = [], [], []
        for number, relative, level in _PART.findall(column):
            term.append(name := self.columns[int(number)])
            if relative:
                changes.append(f"{levels[name][int(level)]} vs {levels[name][0]}")
            elif level:
                places.append(levels[name][int(level)])
            else:
                changes.append(name)
        # Beside an interaction, a main effect is that at the baseline of the other factor.
        wider = chain(*(other for other in self.terms if set(term) < set(other)))
        places += [levels[n][0] for n in dict.fromkeys(wider) if n in levels and n not in term]
        text = " × ".join(f"({c})" if " " in c and len(changes) > 1 else c for c in changes)
        text += f" in {', '.join(places)}" if places else ""
        return Coefficient(text, tuple(term), 1 / math.prod(units.get(name, 1) for name in term))


def parse_formula(text: str, data: Expression, group: str | None) -> Formula:
    """Read a formula. The terms with ``group`` are tested, or else all but batches and subjects."""
    import formulaic
    from formulaic.errors import FormulaicError

    safe, columns = _with_placeholders(text, data)
    try:
        parsed = formulaic.SimpleFormula.from_spec(safe)
    except FormulaicError:
        raise _unreadable(text) from None
    found = (tuple(columns[int(n)] for n in re.findall(r"x(\d+)", str(term))) for term in parsed)
    terms = tuple(filter(None, found))
    if not terms:
        raise _unreadable(text)
    if group is None:
        asked = tuple(term for term in terms if not any(map(names_labels, term))) or terms
    elif not (asked := tuple(t for t in terms if data.sample_column(group).name in t)):
        raise InputError(f"{flag('group', group)} must be a term of the formula '{text}'.")
    return Formula(safe, columns, terms, asked)


def _with_placeholders(text: str, data: Expression) -> tuple[str, tuple[str, ...]]:
    if len(text) > MAX_LENGTH:
        raise InputError(f"A formula may have {MAX_LENGTH} characters, not {len(text):,}.")
    rest = text.strip().removeprefix("~")
    tokens = list(_TOKEN.finditer(rest))
    # A model always has an intercept here, which changes no comparison.
    names = [t["quoted"] or ("" if t["name"] in ("0", "1") else t["name"]) for t in tokens]
    parts = [
        "x0" if n else "1" if t["name"] else t[0].strip()
        for n, t in zip(names, tokens, strict=True)
    ]
    whole = sum(len(token[0]) for token in tokens) == len(rest)
    if not (whole and _GRAMMAR.fullmatch("".join(parts))):
        raise _unreadable(text)
    if sum(map(bool, names)) > MAX_MENTIONS or parts.count("*") > MAX_CROSSINGS:
        raise InputError(
            f"A formula may have {MAX_MENTIONS} names and {MAX_CROSSINGS} of *. Use fewer terms."
        )
    spelt = {name: str(data.sample_column(name).name) for name in filter(None, names)}
    columns = tuple(dict.fromkeys(spelt.values()))
    if len(columns) > MAX_NAMES:
        raise InputError(f"A formula may name {MAX_NAMES} columns, not {len(columns)}.")
    safe = (f"x{columns.index(spelt[n])}" if n else p for n, p in zip(names, parts, strict=True))
    return " ".join(safe) + " + 1", columns


def _unreadable(text: str) -> InputError:
    return InputError(
        f"Cannot read the formula '{text}'. It takes only columns of the sample sheet, brackets "
        "and + - * : /, as in 'batch + genotype * treatment'. Put a name with other signs in "
        "`backticks`, and anything computed in a column of its own."
    )
