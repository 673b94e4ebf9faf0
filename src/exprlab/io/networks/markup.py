"""XML from model files, within limits. No entity is expanded, and nothing is fetched."""

import re
from collections.abc import Iterable, Iterator
from typing import Any
from xml.etree.ElementTree import Element, ParseError, XMLPullParser
from xml.parsers.expat import ErrorString

from exprlab._runtime.errors import InputError
from exprlab.network.model.syntax import MAX_NESTING

MAX_TAGS = 8_000_000
"""About as many as the largest model file can hold, at 8 bytes a tag."""
_PIECE = 2**16


def parse_xml(text: str, source: str) -> Element:
    """Return the root. Too deep a document is refused as soon as that depth is met."""
    if "<!ENTITY" in text:
        raise InputError(f"{source} defines XML entities, which models do not use. Remove them.")
    if text.count("<") > MAX_TAGS:
        raise InputError(f"{source} has more XML tags than the limit of {MAX_TAGS:,}.")
    text = re.sub(r"\A\s*<\?xml[^>]*>", lambda m: re.sub(".", " ", m[0]), text)
    parser: Any = XMLPullParser(("start", "end"))
    depth, last = 0, Element("")
    try:
        for event, last in _events(parser, text):  # noqa: B007
            depth += 1 if event == "start" else -1
            if depth > MAX_NESTING:
                raise InputError(f"{source}: XML may nest {MAX_NESTING:,} deep. Flatten it.")
    except ParseError as error:
        line, column = error.position
        raise InputError(
            f"{source}, line {line}, column {column + 1}: the XML is damaged "
            f"({ErrorString(error.code)}). Export it again."
        ) from error
    return last


def _events(parser: Any, text: str) -> Iterable[tuple[str, Element]]:
    start = 0
    while start < len(text):
        # Growing pieces keep one very long token from being scanned over and over.
        size = max(_PIECE, start // 8)
        parser.feed(text[start : start + size])
        start += size
        yield from parser.read_events()
    parser.close()
    yield from parser.read_events()


def tag_of(node: Element) -> str:
    """Return a tag without its namespace."""
    return node.tag.rpartition("}")[2]


def all_tagged(node: Element, tag: str) -> Iterator[Element]:
    """Yield the elements with a tag, at any depth."""
    return (inner for inner in node.iter() if tag_of(inner) == tag)


def as_level(text: str, place: str) -> int:
    """Read a level."""
    if not re.fullmatch(r"\d{1,9}(\.0*)?", text.strip()):
        raise InputError(f"{place}: '{text[:60]}' is no level.")
    return int(float(text))
