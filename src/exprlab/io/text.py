"""Files as text, compressed or not, within stated limits."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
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

# Or bs4 would print its own complaint about a binary file beside ours.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


def read_text(path: PathName, *, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """Return the text of a file, with ``\\n`` for every line end.

    The file may be compressed, and in UTF-8, UTF-16 or Windows-1252.
    """
    # Measure first, so that a file past the limit is refused without filling the memory.
    for _ in _blocks(path, max_bytes):
        pass
    return _decoded(b"".join(_blocks(path, max_bytes)), path)


def first_bytes(path: PathName) -> bytes:
    """Return the start of a file, decompressed."""
    return next(_blocks(path, MAX_TABLE_BYTES), b"")


def first_text(path: PathName) -> str:
    """Return the ASCII characters at the start of a file, which are enough to tell its format."""
    return first_bytes(path)[: 2**17].replace(b"\0", b"").decode("ascii", "ignore")


@dataclass(frozen=True)
class TextFile:
    """A text file that is within the limits, and can be read in pieces.

    ``n_lines`` is an upper bound; ``wide`` tells that characters take two or four bytes.
    """

    path: PathName
    n_lines: int
    wide: bool

    @classmethod
    def open(cls, path: PathName, *, max_bytes: int = MAX_TABLE_BYTES) -> Self:
        """Measure a file, and refuse one that is past a limit."""
        wide = b"\0" in first_bytes(path)[:8]
        n_lines, unfinished = 1, 0
        for block in _blocks(path, min(max_bytes, MAX_TEXT_BYTES) if wide else max_bytes):
            n_lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            if b"\r" in block:
                n_lines += block.count(b"\r") - block.count(b"\r\0\n" if wide else b"\r\n")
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
        return cls(path, n_lines, wide)

    def lines(self) -> Iterator[str]:
        """Yield the lines, without their ends."""
        rest = bytearray()
        for block in _blocks(self.path, MAX_TABLE_BYTES):
            end = 0 if self.wide else _last_line_end(block)
            if end:
                yield from _split(_decoded(b"".join([rest, memoryview(block)[:end]]), self.path))
                rest.clear()
            rest += block[end:]
        if rest:
            yield from _split(_decoded(bytes(rest), self.path).removesuffix("\n") + "\n")


def _split(text: str) -> Iterator[str]:
    """Yield the finished lines. On long lines this is several times faster than ``str.split``."""
    start = 0
    while (end := text.find("\n", start)) >= 0:
        yield text[start:end]
        start = end + 1


def _last_line_end(block: bytes) -> int:
    # A final carriage return may be the first half of a Windows line end.
    return block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1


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


def _decoded(data: bytes, path: PathName) -> str:
    if data.isascii():
        text = data.decode("ascii")
    else:
        from bs4 import UnicodeDammit  # A tenth of a second, which most tables can skip.

        text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    if text.count("\0", 0, 4096) > 8 + min(len(text), 4096) // 200:
        raise InputError(
            f"{path} is not text in a known encoding, nor a format that can be read here. "
            "Save it as UTF-8 text."
        )
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
