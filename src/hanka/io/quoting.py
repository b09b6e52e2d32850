"""Quotes that a file does not use as CSV has them: stray, escaped by a backslash, or single."""

import re

import polars as pl

from hanka.errors import FileError

_NEVER_QUOTED = "\t|"  # Most programs that write these leave a quote in a cell as it is.
_LEAST_SWALLOWED = 3
_DEFUSED = r"^'('*[\s\x00-\x1f]*[-+=@＝＋－＠])"
_TEXT = pl.col(pl.String).str
_AS_TEXT = r'^="([^"]*)"$'


def is_single(text: str) -> bool:
    """Say whether a file starts with names in single quotes."""
    return bool(re.match(r"'[^'\n]*'(?:[,;\t| ] ?'[^'\n]*')+\r?\n", text))


def as_in_csv(text: str, separator: str, single: bool = False) -> str:
    """Rewrite the quotes of a stretch of text, so that a CSV reader gives each cell as meant."""
    by = re.escape(separator)
    is_odd = '\\"' in text and not _is_regular(text, by, '[^"]++|""')
    if is_odd and _is_regular(text, by, r'[^"\\]++|\\.'):
        return _requoted(text, by, r'"((?:[^"\\]|\\.)*+)"', r'\\(["\\])')
    if single:
        return _requoted(text, by, r"'((?:[^']|'')*+)'", r"'(')")
    if separator in _NEVER_QUOTED and '"' in text and _lines_are_rows(text, separator):
        whole = rf'"(?:[^"{by}\r\n]|"")*+" *(?:[{by}\r\n]|$)'
        stray = rf'(?<![^{by}\r\n]) *(?!{whole})("[^{by}\r\n]*)'
        return re.sub(stray, lambda cell: _quoted(cell[1]), text)
    return text


def swallowed(frame: pl.DataFrame, separator: str) -> tuple[int, int] | None:
    """Find a cell that has run on over whole rows: its own row, and how many more it holds."""
    for cells in _having(frame, _TEXT.contains("\n", literal=True)) if frame.width > 1 else ():
        breaks, cuts = (cells.str.count_matches(s, literal=True) for s in ("\n", separator))
        like_rows = (cuts >= breaks * (frame.width - 1)) & (breaks >= _LEAST_SWALLOWED)
        like_rows &= cuts < (breaks + 1) * (frame.width - 1)
        if like_rows.sum() > (breaks > 0).sum() / 2:  # A column of long texts has others.
            return (row := like_rows.arg_true()[0]), breaks[row]
    return None


def refuse_swallowed(grid: pl.DataFrame, separator: str, origin: str, before: int) -> None:
    """Refuse a grid in which a stray quote has made many rows into one cell."""
    if found := swallowed(grid, separator):
        raise FileError(
            "Row {n} of {origin} opens a quote that closes only {lines} lines later, so those "
            "rows would be lost. Remove the quote.",
            n=before + found[0] + 1, origin=origin, lines=found[1],
        )  # fmt: skip


def unwrapped(frame: pl.DataFrame) -> pl.DataFrame:
    """Take off what keeps a spreadsheet from running or rounding a cell: `'+ve`, `="007"`."""
    wrapped = _having(frame, _TEXT.starts_with("'") | _TEXT.starts_with('="'))
    return frame.with_columns(
        c.str.replace(_DEFUSED, "$1").str.replace(_AS_TEXT, "$1") for c in wrapped
    )


def _having(frame: pl.DataFrame, sign: pl.Expr) -> list[pl.Series]:
    return [frame[found.name] for found in frame.select(sign.any()) if found.item()]


def _is_regular(text: str, by: str, inside: str) -> bool:
    """Say whether each cell that opens a quote closes it at its end."""
    cell = rf'(?: ?"(?:{inside})*+"|(?! ?")[^{by}\r\n]*+)'
    return bool(re.fullmatch(rf"(?:{cell}[{by}\r\n])*+{cell}", text, re.DOTALL))


def _requoted(text: str, by: str, cell: str, escape: str) -> str:
    found = re.compile(rf"(?<![^{by}\r\n]) ?{cell}", re.DOTALL)
    return found.sub(lambda quoted: _quoted(re.sub(escape, r"\1", quoted[1])), text)


def _lines_are_rows(text: str, separator: str) -> bool:
    """Say whether every line that has a quote has a whole row's separators, and no more."""
    lines = pl.Series(text.split("\n" if "\n" in text else "\r"))
    cuts = lines.str.count_matches(separator, literal=True)
    if not (cuts > 0).any():
        return False
    usual = cuts.filter(cuts > 0).mode().max()
    return bool((cuts.filter(lines.str.contains('"', literal=True)) == usual).all())


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'
