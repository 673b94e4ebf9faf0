"""Read contrasts such as ``(B + C)/2 - A``. Group names may hold spaces, signs and digits."""

import ast
import re
from collections.abc import Sequence

import numpy as np

from exprlab._runtime.arrays import Floats
from exprlab._runtime.errors import InputError, preview

MAX_LENGTH = 2000
_NUMBER = r"\d+\.?\d*|\.\d+"


def parse_contrast(text: str, levels: Sequence[str]) -> Floats:
    """Return a weight for each level.

    >>> parse_contrast("(low dose + high-dose)/2 - 0", ["0", "low dose", "high-dose"]).tolist()
    [-1.0, 0.5, 0.5]
    """
    if len(text) > MAX_LENGTH:
        raise InputError(f"A contrast may have {MAX_LENGTH:,} characters, not {len(text):,}.")
    try:
        tree = ast.parse(_with_placeholders(text.replace("−", "-"), levels), mode="eval")
        with np.errstate(all="ignore"):
            weights = _weights(tree.body, len(levels))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        weights = np.array(np.nan)
    if weights.ndim == 0 or not np.isfinite(weights).all():
        raise InputError(
            f"Cannot read the contrast '{text}'. Write it like 'B - A' or '(B + C)/2 - A', "
            f"with these groups: {preview(levels, 20)}."
        )
    if not weights.any() or abs(weights.sum()) > 1e-9 * np.abs(weights).sum():
        raise InputError(
            f"The contrast '{text}' is not a difference between groups: its weights must add up "
            "to zero, as in 'B - A' or '(B + C)/2 - A'."
        )
    return weights - np.where(weights != 0, weights.sum() / np.count_nonzero(weights), 0)


def _with_placeholders(text: str, levels: Sequence[str]) -> str:
    places = {level.casefold(): place for place, level in enumerate(levels)}
    names = "|".join(map(re.escape, sorted(levels, key=len, reverse=True)))
    # A number is a factor after / or before *, and otherwise may be the name of a group.
    token = re.compile(
        rf"\s*(?:(?P<name>{names})(?=\s*(?:[-+/)]|$))|(?P<other>/\s*(?:{_NUMBER})|[-+*()]|"
        rf"(?:{_NUMBER})\s*\*))",
        re.IGNORECASE,
    )
    parts, position, text = [], 0, text.strip()
    while position < len(text):
        if (found := token.match(text, position)) is None:
            raise ValueError(text)
        parts.append(found["other"] or f"g{places.get(found['name'].casefold())}")
        position = found.end()
    return " ".join(parts)


def _weights(node: ast.expr, n_levels: int) -> Floats:
    """Return a vector for a combination of groups, and a scalar array for a number."""
    match node:
        case ast.Name(id=name):
            return np.asarray(np.arange(n_levels) == int(name[1:]), dtype=float)
        case ast.Constant(value=int() | float() as number):
            return np.array(float(str(number)))
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
            return _weights(operand, n_levels) * (-1 if isinstance(sign, ast.USub) else 1)
        case ast.BinOp(left=first, op=operator, right=second):
            left, right = _weights(first, n_levels), _weights(second, n_levels)
            if isinstance(operator, ast.Add | ast.Sub) and left.ndim == right.ndim:
                return left + right if isinstance(operator, ast.Add) else left - right
            if isinstance(operator, ast.Mult) and left.ndim + right.ndim < 2:
                return left * right
            if isinstance(operator, ast.Div) and right.ndim == 0:
                return left / right
    raise ValueError(node)
