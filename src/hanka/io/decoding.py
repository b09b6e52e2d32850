"""A file's bytes as text: all at once, or as a stream."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import chardet

from hanka.errors import FileError, OptionError, quote
from hanka.table import limits

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp932", "cp1252")
BLOCK = 4_000_000  # Characters of a stream that are read at a time.
_SAMPLE = 200_000  # Bytes from which a stream's encoding is told.


def decode(data: bytes, path: Path, encoding: str | None) -> tuple[str, str]:
    """Turn a file's bytes into text, and name their encoding."""
    encoding = encoding or _detect(data, path)
    with _decoding(path, encoding):
        return data.decode(encoding).removeprefix("\ufeff"), encoding.lower()


def is_long(path: Path) -> bool:
    """Say whether a file is worth streaming."""
    return path.stat().st_size > 2 * BLOCK


@contextmanager
def streaming(path: Path, encoding: str | None) -> Iterator[tuple[TextIO, str]]:
    """Open a file as text, and name its encoding."""
    encoding = encoding or _detect(_telling_bytes(path), path)
    with _decoding(path, encoding), path.open(encoding=encoding, newline="") as stream:
        if stream.read(1) != "\ufeff":
            stream.seek(0)
        yield stream, encoding.lower()


def blocks(stream: TextIO, rest_of_record: Callable[[str], str] = lambda _: "") -> Iterator[str]:
    """Cut a stream at the ends of records. The last block is never a short one."""

    def read() -> str:
        text, end = stream.read(BLOCK), stream.readline(limits.LINE_CHARACTERS + 1)
        limits.check(len(end), limits.LINE_CHARACTERS, "or more characters in one line")
        return text + end + rest_of_record(text + end)

    block = read()
    while len(following := read()) >= BLOCK:
        yield block
        block = following
    yield block + following


def _detect(data: bytes, path: Path) -> str:
    found = chardet.detect(data, include_encodings=ENCODINGS, max_bytes=max(len(data), 1))
    if (encoding := found["encoding"]) is None:
        raise FileError(f"{path} is not a table. hanka reads CSV, xlsx, Parquet and JSON Lines.")
    return encoding


def _telling_bytes(path: Path) -> bytes:
    """Gather a file's first line, and lines that are not ASCII, which may come late."""
    with path.open("rb") as stream:
        sample = stream.readline(_SAMPLE)
        if b"\0" in sample:  # UTF-16, whose lines are not cut so.
            return (sample + stream.read(_SAMPLE))[:_SAMPLE]
        while len(sample) < _SAMPLE and (block := stream.read(_SAMPLE) + stream.readline(BLOCK)):
            if not block.isascii():
                sample += b"".join(line for line in block.splitlines(True) if not line.isascii())
    return sample


@contextmanager
def _decoding(path: Path, encoding: str) -> Iterator[None]:
    try:
        "a".encode(encoding)
    except (LookupError, UnicodeError):
        raise OptionError(f"Unknown encoding {quote(encoding)}. Try utf-8 or cp932.") from None
    try:
        yield
    except UnicodeError:
        raise FileError(
            f"{path} is not {encoding} text. Name its encoding with --encoding."
        ) from None
