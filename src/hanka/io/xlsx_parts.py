"""What calamine does not tell of an xlsx sheet: its true size, unsaved formulas, padded codes."""

import re
import zipfile
from collections.abc import Iterator
from xml.etree.ElementTree import fromstring

from hanka.errors import FileError
from hanka.messages import term
from hanka.table import limits

_CELL = rb'<c r="([A-Z]{1,3})(\d{1,7})"'
_UNSAVED = re.compile(
    _CELL + rb'(?![^>]*t="str")[^>]*><f\b[^>]*+(?:(?<=/)>|>[^<]*+</f>)(?:<v ?/>|<v></v>)?</c>'
)
_FILLED = re.compile(_CELL + rb"[^>]*+(?<!/)>(?!</c>)")
_PADDED = re.compile(r"0[0-]*0")  # As for a postcode: 00000, or 000-0000.
_CHUNK = 2**22


def check_size(archive: zipfile.ZipFile) -> None:
    """Refuse what would not fit in memory. A sheet is held whole, up to its farthest value."""
    unpacked = sum(member.file_size for member in archive.infolist())
    limits.check(unpacked, limits.UNPACKED_BYTES, "bytes when unpacked")
    for name in archive.namelist():
        if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
            with archive.open(name) as sheet:
                corner = re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', sheet.read(4096))
            if corner and _column(corner[1]) * int(corner[2]) > limits.WORKBOOK_CELLS:
                _check_values(archive, name)  # Cells that have only a format count in that.


def refuse_unsaved(archive: zipfile.ZipFile, sheet: str, origin: str) -> None:
    """Refuse formulas that no spreadsheet has worked out, which would be read as blanks."""
    for chunk in _chunks(archive, _part_of(archive, sheet)):
        if b"<f" in chunk and (found := _UNSAVED.search(chunk)):
            raise FileError(
                "Cell {cell} of {origin} is a formula with no saved value. Open the workbook in a "
                "spreadsheet, and save it again.",
                cell=found[1].decode() + str(int(found[2])), origin=origin,
            )  # fmt: skip


def padded_cells(archive: zipfile.ZipFile, sheet: str) -> Iterator[tuple[int, int, str]]:
    """List the cells that are shown with leading zeros: the row, the column and the format."""
    if "xl/styles.xml" not in archive.namelist():
        return
    styles = fromstring(archive.read("xl/styles.xml"))
    codes = {
        found.get("numFmtId"): re.sub(r'[\\"]', "", found.get("formatCode", ""))
        for found in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    used = (codes.get(style.get("numFmtId"), "") for style in styles.iterfind("{*}cellXfs/{*}xf"))
    padded = {b"%d" % i: code for i, code in enumerate(used) if _PADDED.fullmatch(code)}
    for chunk in _chunks(archive, _part_of(archive, sheet)) if padded else ():
        for letters, row, style in re.findall(_CELL + rb' s="(\d+)"', chunk):
            if style in padded:
                yield int(row) - 1, _column(letters) - 1, padded[style]


def _check_values(archive: zipfile.ZipFile, name: str) -> None:
    letters, rows = b"A", 0
    for chunk in _chunks(archive, name):
        cells = _FILLED.findall(chunk)
        letters = max([letters, *{column for column, _ in cells}], key=_column)
        rows = max(rows, int(cells[-1][1]) if cells else 0)
        where = term("cells, up to {cell}", cell=f"{letters.decode()}{rows}")
        limits.check(_column(letters) * rows, limits.WORKBOOK_CELLS, where)


def _part_of(archive: zipfile.ZipFile, sheet: str) -> str:
    sheets = fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    own = [value for s in sheets if s.get("name") == sheet for value in s.attrib.values()]
    target = next((link.get("Target", "") for link in links if link.get("Id") in own), "")
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _chunks(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    """Read a sheet's XML in pieces that end between cells."""
    rest = b""
    with archive.open(name) as stream:
        while chunk := stream.read(_CHUNK):
            whole, mark, rest = (rest[-_CHUNK:] + chunk).rpartition(b"</c>")
            yield whole + mark


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**i for i, letter in enumerate(letters[::-1]))
