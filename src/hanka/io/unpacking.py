"""Compressed files, and the parts that Spark writes, as one plain file."""

import bz2
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO, Any

from hanka.errors import FileError, some
from hanka.messages import term
from hanka.table import limits

_OPENERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_PART = re.compile(r"part[-_.]?\d+.*|\d+\.part|\d{6}_\d+.*")
_OF_DOCUMENTS = {"[Content_Types].xml", "mimetype", "xl/workbook.xml"}
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError, UnicodeError)
_CHUNK, _TELLING = 2**22, 2**26  # After so many bytes, the rate of unpacking tells what is to come.
_STEEPEST = 2_000  # No table packs more tightly.


def is_packed(path: Path, magic: bytes) -> bool:
    """Say whether a file is compressed. A workbook is a zip too, but is read as it is."""
    if not magic.startswith(b"PK\x03\x04"):
        return bool(re.match(rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ", magic))
    try:
        with zipfile.ZipFile(path) as archive:
            return not _OF_DOCUMENTS & set(archive.namelist())
    except (zipfile.BadZipFile, UnicodeError, NotImplementedError):
        return False


def parts_among(files: list[Path]) -> list[Path]:
    """Choose the files that are named as parts of one table."""
    return [file for file in files if _PART.fullmatch(file.name) and file.stat().st_size]


@contextmanager
def unpacked(path: Path, files: list[Path]) -> Iterator[Path]:
    """Lend a file that has the content of the `files` at a path, end to end."""
    with TemporaryDirectory(prefix="hanka-", ignore_cleanup_errors=True) as folder:
        with (plain := Path(folder, "content")).open("wb") as sink:
            for file in files:
                try:
                    _copy(file, sink, ends_line=len(files) > 1)
                except _DAMAGE as error:
                    raise FileError(
                        "Cannot unpack {file} ({cause}). Copy it again.", file=file, cause=error
                    ) from None
        yield plain.rename(plain.with_name(path.resolve().name))


def _copy(file: Path, sink: IO[bytes], ends_line: bool) -> None:
    size, start, last = file.stat().st_size, sink.tell(), b"\n"
    with ExitStack() as stack:
        stream = _opened(file, packed := stack.enter_context(file.open("rb")), stack)
        while chunk := stream.read(_CHUNK):
            done, last = sink.tell() - start + sink.write(chunk), chunk[-1:]
            expected = done * size // max(packed.tell(), 1) * (done >= _TELLING)
            least = max(sink.tell(), expected * 3 // 4)
            limits.check(least, limits.UNPACKED_BYTES, "or more bytes when unpacked")
            if done >= _TELLING:
                limits.check(done // size, _STEEPEST, "or more bytes for each byte of its file")
    sink.write(b"\n" * (ends_line and last != b"\n"))


def _opened(file: Path, packed: IO[bytes], stack: ExitStack) -> IO[bytes]:
    magic = packed.read(6)
    packed.seek(0)
    if not magic.startswith(b"PK\x03\x04"):
        opener = next((o for start, o in _OPENERS.items() if magic.startswith(start)), None)
        return stack.enter_context(opener(packed)) if opener else packed
    archive = stack.enter_context(zipfile.ZipFile(packed))
    members = [
        member for member in archive.infolist()
        if not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
    ]  # fmt: skip
    if len(members) != 1:
        names = some(member.filename for member in members) or term("nothing")
        raise FileError(
            "{file} holds {names}. Unzip it, and give one table or a folder.",
            file=file, names=names,
        )  # fmt: skip
    limits.check(members[0].file_size, limits.UNPACKED_BYTES, "bytes when unpacked")
    return stack.enter_context(archive.open(members[0]))
