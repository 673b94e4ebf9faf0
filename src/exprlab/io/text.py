"""Files as text, compressed or not, within stated limits."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
from xopen import xopen

from exprlab._runtime.errors import InputError

PathName: TypeAlias = str | PathLike[str]

MAX_TABLE_BYTES = 4 * 2**30
MAX_TEXT_BYTES = 2**30
MAX_LINE_BYTES = 16 * 2**20
MAX_LINES = 5_000_000
BLOCK_BYTES = 2**20
PIECE_BYTES = 128 * 2**20
"""Longer files are decoded in pieces, to spare memory. UTF-16 cannot be cut so, and ends here."""

# Or bs4 would print its own complaint about a binary file beside ours.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


def check_size(path: PathName, max_bytes: int) -> None:
    """Refuse a file that is past the limit once decompressed, without filling the memory."""
    for _ in _blocks(path, max_bytes):
        pass


def read_text(path: PathName, *, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """Return the text of a file, with ``\\n`` for every line end.

    The file may be compressed, and in UTF-8, UTF-16 or Windows-1252.
    """
    check_size(path, max_bytes)
    return text_of(b"".join(_blocks(path, max_bytes)), path)


def first_bytes(path: PathName) -> bytes:
    """Return the start of a file, decompressed."""
    return next(_blocks(path, MAX_TABLE_BYTES), b"")


def first_text(path: PathName) -> str:
    """Return enough of a file's text to tell its format."""
    return _decoded(first_bytes(path)[: 2**17])


@dataclass(frozen=True)
class TextFile:
    """A table's text, within the limits. ``n_lines`` is an upper bound.

    ``whole`` holds the text of a file that makes one piece, since readers start over a few times.
    """

    path: PathName
    n_lines: int
    whole: str | None = field(repr=False)

    @classmethod
    def open(cls, path: PathName, *, max_bytes: int = MAX_TABLE_BYTES) -> Self:
        """Measure a file, and refuse one that is past a limit."""
        n_lines, size, unfinished = 1, 0, 0
        for block in _blocks(path, max_bytes):
            size += len(block)
            n_lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            if b"\r" in block:
                n_lines += block.count(b"\r") - block.count(b"\r\n") - block.count(b"\r\0\n")
            end = _last_line_end(block)
            unfinished = len(block) - end if end else unfinished + len(block)
            if unfinished > MAX_LINE_BYTES:
                raise InputError(
                    f"{path}, line {n_lines:,} is longer than the limit of "
                    f"{MAX_LINE_BYTES // 2**20} MiB. Check that the file is a table."
                )
            if n_lines > MAX_LINES + 1:
                raise InputError(
                    f"{path} has more lines than the limit of {MAX_LINES:,}. Use a part of it."
                )
        return cls(
            path, n_lines, "".join(_pieces(path, max_bytes, size)) if size <= PIECE_BYTES else None
        )

    def lines(self) -> Iterator[str]:
        """Yield the lines, without their ends."""
        if self.whole is not None:
            return _split(self.whole)
        # Small pieces, since most readers that start over want only the first lines.
        return chain.from_iterable(map(_split, _pieces(self.path, MAX_TABLE_BYTES, BLOCK_BYTES)))


def read_lines(path: PathName, *, max_bytes: int = MAX_TABLE_BYTES) -> Iterator[str]:
    """Yield the lines of a file that may be too large to hold, without their ends."""
    for piece in _pieces(path, max_bytes, PIECE_BYTES):
        yield from _split(piece)


def _split(text: str) -> Iterator[str]:
    """Yield the lines. On long ones this is several times faster than ``str.split``."""
    start = 0
    while (end := text.find("\n", start)) >= 0:
        yield text[start:end]
        start = end + 1
    if start < len(text):
        yield text[start:]


def _last_line_end(data: bytes) -> int:
    # A final carriage return may be the first half of a Windows line end.
    return data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1


def _pieces(path: PathName, max_bytes: int, least: int) -> Iterator[str]:
    """Yield the text in pieces that end with a line."""
    parts, size = list[bytes](), 0
    for block in _blocks(path, max_bytes):
        size += len(block)
        if size > least and (end := _last_line_end(block)):
            yield text_of(_emptied(parts, block[:end]), path)
            block, size = block[end:], len(block) - end
        parts.append(block)
    yield text_of(_emptied(parts, b""), path)


def _emptied(parts: list[bytes], last: bytes) -> bytes:
    joined = b"".join([*parts, last])
    parts.clear()
    return joined


def _blocks(path: PathName, max_bytes: int) -> Iterator[bytes]:
    if not Path(path).is_file():
        cause = "it is not a regular file" if Path(path).exists() else "there is no such file"
        raise InputError(f"Cannot read {path}: {cause}.")
    size = 0
    try:
        # Given a stream without a name, xopen goes by content and not by extension.
        with (
            Path(path).open("rb") as raw,
            open(raw.fileno(), "rb", closefd=False) as nameless,
            xopen(nameless, "rb", threads=0) as stream,
        ):
            while size <= max_bytes and (block := stream.read(BLOCK_BYTES)):
                size += len(block)
                yield block
    except PermissionError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except Exception as error:  # Each decompressor has errors of its own.
        raise InputError(
            f"Cannot read {path}: it is truncated or damaged ({error}). Fetch it again."
        ) from error
    if size > max_bytes:
        raise InputError(
            f"{path} holds more than the limit of {max_bytes / 2**20:,.0f} MiB, once "
            "decompressed. Use a part of it."
        )


def text_of(data: bytes, path: PathName) -> str:
    """Return the text of bytes that came from a file."""
    text = _decoded(data)
    if text.count("\0", 0, 4096) > 8 + min(len(text), 4096) // 200:
        raise InputError(
            f"{path} is not text in a known encoding, nor a format that can be read here. "
            "Save it as UTF-8 text."
        )
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _decoded(data: bytes) -> str:
    from bs4 import UnicodeDammit  # Slow to import, and needed only once text is read.

    return UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
