"""Numbers as people write them: decimal commas, thousands marks and words for "missing"."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Literal, TypeAlias

DecimalMark: TypeAlias = Literal[".", ","]

MISSING = frozenset(
    spelling
    for word in ("", "NA", "N/A", "NaN", "Null", "None", "#N/A", "<NA>", "n.a.", "-", "–", "—", ".")
    for spelling in (word, word.lower(), word.upper())
)
_LOGICAL = {"true": 1.0, "false": 0.0}
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:[{other} '’]\d{{3}})+(?:[{mark}]\d*)?")
    for mark, other in (".,", ",.")
}
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBER_LIKE = re.compile(r"[<>~≈=(]{0,2} ?[-+−–]?[.,]?\d[\d.,'’\s]*(?:[eE][-+−]?\d+)?[-%)*]?")


def parse_number(text: str, mark: DecimalMark = ".") -> float | None:
    """Return a number, NaN for a missing one, or None for anything else.

    >>> parse_number("1.234,5", ","), parse_number("NA"), parse_number("1,5")
    (1234.5, nan, None)
    """
    text = text.strip()
    if text in MISSING:
        return float("nan")
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-")
    if _GROUPED[mark].fullmatch(text):
        text = re.sub(rf"[^-+\d{mark}]", "", text)
    elif "_" in text or (mark == "," and "." in text):
        return None
    try:
        return float(text.replace(mark, "."))
    except ValueError:
        return _LOGICAL.get(text.lower())


def looks_numeric(text: str) -> bool:
    """Tell whether a cell is meant as a number, even if it cannot be read as one (``<0.1``)."""
    return bool(_NUMBER_LIKE.fullmatch(text)) or text.lower().lstrip("+-") in ("inf", *_LOGICAL)


def is_ambiguous(text: str) -> bool:
    """Tell whether a number's one mark could stand for decimals or for thousands."""
    return bool(_EITHER_WAY.fullmatch(text.strip()))


def find_decimal_mark(cells: Iterable[str], separator: str = "") -> DecimalMark | None:
    """Return the decimal mark that the cells use, or None if there are two readings.

    >>> find_decimal_mark(["1,234", "0,5"]), find_decimal_mark(["1,234", "17"])
    (',', None)
    """
    points = commas = 0
    undecided: set[str] = set()
    small_whole = large_whole = False
    for cell in cells:
        if "." not in cell and "," not in cell:
            digits = cell.strip()
            small_whole |= digits.isdecimal() and 1 < len(digits) < 4
            large_whole |= digits.isdecimal() and len(digits) > 3
        elif is_ambiguous(cell):
            undecided.add(cell.strip()[-4])
        else:
            points += parse_number(cell, ",") is None and parse_number(cell, ".") is not None
            commas += parse_number(cell, ".") is None and parse_number(cell, ",") is not None
        if points + commas >= 200:
            break
    if points or commas or not undecided:
        return "," if commas > points else "."
    # Semicolons come from places that write 1.234 for a thousand and 1,234 for a fraction.
    if undecided == {"."}:
        return None if separator == ";" and small_whole and not large_whole else "."
    return "," if undecided == {","} and separator == ";" and not small_whole else None
