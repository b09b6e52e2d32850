"""The largest input that hanka takes. Anything past these is refused before it is unpacked."""

from hanka.errors import FileError
from hanka.messages import term

FILE_BYTES = 4 * 2**30
UNPACKED_BYTES = 2 * 2**30
CELLS = 1_000_000_000
WORKBOOK_CELLS = 100_000_000
COLUMNS = 20_000
CELL_CHARACTERS = 1_000_000
LINE_CHARACTERS = 100_000_000
CLASSES = 1_000
SERIES = 1_000_000


def check(found: int, limit: int, what: str) -> None:
    """Refuse a table that has `found` of `what`, when that is past its limit."""
    if found > limit:
        raise FileError(
            "The table has {found} {what}; hanka's limit is {limit}.",
            found=found, what=term(what), limit=limit,
        )  # fmt: skip
