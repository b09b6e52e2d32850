"""A file's bytes as text: all at once, or as a stream."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, TextIO

from hanka.errors import FileError, OptionError, quote
from hanka.imports import late
from hanka.messages import joined, term
from hanka.table import limits

USUAL = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp932", "cp1252")
_OTHERS = (
    "euc_jp", "cp949", "gb18030", "big5", "cp874", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255",
    "cp1256", "mac_roman",
)  # fmt: skip
# chardet's confidence: the least for a usual encoding and for another, and a gap that says nothing.
_LEAST, _SURE, _NOISE = 0.001, 0.2, 0.003

BLOCK = 4_000_000  # Characters of a stream that are read at a time.
_SAMPLE, _LINES = 200_000, 2_000
_WORD = re.compile(rb"[@-\xff]+")


def decode(data: bytes, path: Path, encoding: str | None) -> tuple[str, str]:
    """Turn a file's bytes into text, and name their encoding."""
    encoding = encoding or _detect(_telling_bytes(BytesIO(data)), path)
    with _decoding(path, encoding):
        return data.decode(encoding).removeprefix("\ufeff"), encoding.lower()


def is_long(path: Path) -> bool:
    """Say whether a file is worth streaming."""
    return path.stat().st_size > 2 * BLOCK


@contextmanager
def streaming(path: Path, encoding: str | None) -> Iterator[tuple[TextIO, str]]:
    """Open a file as text, and name its encoding."""
    with path.open("rb") as raw:
        encoding = encoding or _detect(_telling_bytes(raw), path)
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
    """Ask chardet, and take its word only where it prefers no other reading."""
    ranked = late("chardet").detect_all(
        data, ignore_threshold=True, compat_names=False, include_encodings=USUAL + _OTHERS,
        no_match_encoding=None,
    )  # fmt: skip
    if ranked and ranked[0]["encoding"] is None and b"\0" in data:
        raise FileError(
            "{path} is not a table in any format that hanka knows. Save it as CSV.", path=path
        )
    scores = {name: found["confidence"] for found in ranked if (name := found["encoding"])}
    texts = {name: data.decode(name, "replace") for name in scores}
    for name, score in scores.items():
        rival = max((scores[other] for other in texts if texts[other] != texts[name]), default=0)
        if score > (_LEAST if name in USUAL else _SURE) and score + _NOISE > rival:
            return "utf-8" if name == "ascii" else name
    shown = {text[:12].strip(): name for name, text in reversed(list(texts.items())[:3])}
    each = (
        term("{text} in {name}", text=quote(text), name=name)
        for text, name in reversed(shown.items())
    )
    readings = term(", which has {each}", each=joined(each, "or")) if shown else ""
    raise FileError(
        "Cannot tell the encoding of {path}{readings}. Name it with --encoding, such as cp932 or "
        "cp1252, or save the file as UTF-8.",
        path=path, readings=readings,
    )  # fmt: skip


def _telling_bytes(stream: BinaryIO) -> bytes:
    """Gather the words that are not ASCII. Digits and commas would drown them."""
    if b"\0" in (head := stream.read(_SAMPLE))[:1_000] and head.count(0) > 2:  # UTF-16, or no text.
        return head
    words, block = dict[bytes, None](), head + stream.readline(BLOCK)
    lines = 0
    while block and lines < _LINES:
        for line in () if block.isascii() else block.splitlines():
            if not line.isascii() and (lines := lines + 1) <= _LINES:
                words |= dict.fromkeys(_WORD.findall(line))
        block = stream.read(_SAMPLE) + stream.readline(BLOCK)
    return b" ".join(word for word in words if not word.isascii()) + b" " if words else b"ascii"


@contextmanager
def _decoding(path: Path, encoding: str) -> Iterator[None]:
    try:
        "a".encode(encoding)
    except (LookupError, UnicodeError):
        raise OptionError(
            "Unknown encoding {encoding}. Try utf-8 or cp932.", encoding=quote(encoding)
        ) from None
    try:
        yield
    except UnicodeError:
        raise FileError(
            "{path} is not {encoding} text. Name its encoding with --encoding.",
            path=path, encoding=encoding,
        ) from None  # fmt: skip
