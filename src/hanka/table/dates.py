"""A column as dates: seconds since 1970, in UTC if it has a time zone."""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import date

import numpy as np
import polars as pl

from hanka.arrays import Array
from hanka.errors import ColumnError, quote
from hanka.messages import joined
from hanka.table import moments, timestamps
from hanka.table.moments import CENTURY, Moment
from hanka.table.names import is_named
from hanka.table.numbers import NO_ROWS, SAMPLE, Parsed, is_blank, parse_numbers, spread
from hanka.table.raw import RawTable

_ISO_FORMATS = {10: "%Y-%m-%d", 19: "%Y-%m-%d %H:%M:%S"}  # By length, for Polars to read.
_LATEST_MIDDLE = 2040  # Years of two digits that would centre later are a century older.


def parse_dates(
    cells: pl.Series,
    table: RawTable,
    saved: str | None = None,
    century: int = CENTURY,
    zone: str = "",
    offset: float = 0,
) -> Parsed:
    """Read cells as moments. Those with no zone of their own are in `zone`, or else at `offset`.

    A cell such as `01/02/2020` is settled by the user's option, then by the rest of its column,
    then by the order `saved` in training.
    """
    parsed, ahead = _as_written(cells, table, saved, century)
    if zone or offset:
        ahead = np.where(np.isnan(ahead), _offsets(parsed.values, zone, offset), ahead)
    np.subtract(parsed.values, ahead, out=parsed.values, where=~np.isnan(ahead))
    return parsed


def local_times(
    cells: pl.Series, table: RawTable, saved: str | None, century: int, zone: str, offset: float
) -> Array:
    """Read cells as `parse_dates` does, but as the clocks of that `zone` or `offset` showed them.

    A cell whose own offset is an hour from that one is taken for the same place's other season.
    """
    parsed, ahead = _as_written(cells, table, saved, century)
    written, universal = parsed.values, parsed.values - np.nan_to_num(ahead)
    if zone:
        there = as_moments(universal).dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
        return np.where(np.isnan(ahead), written, _seconds(there.dt.replace_time_zone(None)))
    return np.where(abs(ahead - offset) > 3_600, universal + offset, written)


def as_moments(seconds: Array) -> pl.Series:
    """Write seconds since 1970 as times with no zone."""
    return pl.Series(np.round(seconds * 1e6), nan_to_null=True).cast(pl.Int64).cast(pl.Datetime)


def _as_written(
    cells: pl.Series, table: RawTable, saved: str | None, century: int
) -> tuple[Parsed, Array]:
    """Read what each cell says, and how far that is ahead of UTC, or NaN if it does not say."""
    order, strays = table.reading.get("dates") or saved, NO_ROWS
    ahead = np.full(len(cells), 0 if getattr(cells.dtype, "time_zone", None) else np.nan)
    if cells.dtype in (pl.Date, pl.Datetime):
        seconds = _seconds(cells)
    elif cells.dtype.is_numeric():
        seconds = timestamps.as_seconds(values := parse_numbers(cells, table).values)
        strays = np.flatnonzero(np.isnan(seconds) & ~np.isnan(values))
    elif (quick := _in_usual_form(cells := cells.cast(pl.String))) is not None:
        seconds = _seconds(quick)
    else:
        texts = cells.drop_nulls().unique(maintain_order=True)
        found = [moments.read(text, century) for text in texts]
        order = table.reading.get("dates") or _order(texts, found, saved)
        seconds, ahead, unread = _each_cell(cells, texts, found, order)
        strays = np.flatnonzero(unread)
    return Parsed(seconds, strays, order), ahead


def find_century(cells: pl.Series) -> int:
    """Find the first of the hundred years in which a column's years of two digits lie."""
    if cells.dtype != pl.String:
        return CENTURY
    if is_named(cells.name, "origin"):
        return date.today().year - 99
    years = set()
    for text in spread(cells, SAMPLE):
        found = None if re.search(r"\d{4}", text) else moments.read(text)
        if found and found != moments.read(text, CENTURY + 100):
            seconds = next(iter(found.seconds.values()))
            years.add(int(np.datetime64(int(seconds), "s").astype("M8[Y]").astype(int)) + 1970)
    ring = np.array([*sorted(years), min(years, default=0) + 100])
    if len(years) < 2 or (gaps := np.diff(ring))[-1] >= gaps.max() / 2:
        return CENTURY
    # The usual window would cut through these years, so it is cut at their widest gap instead.
    last = int(ring[gaps.argmax()])
    first = last + int(gaps.max()) - 100
    start = first - int(gaps.max()) // 2 + 100
    return start if (first + last) / 2 + 100 <= _LATEST_MIDDLE else start - 100


def find_zone(cells: pl.Series) -> tuple[str, float]:
    """Name a column's time zone if it has a name, and give its commonest offset from UTC."""
    some, zone = spread(cells, SAMPLE // 5), getattr(cells.dtype, "time_zone", None) or ""
    offsets: Iterable[float | None] = []
    if zone:
        offsets = _seconds(some.dt.replace_time_zone(None)) - _seconds(some)
    elif cells.dtype == pl.String:
        offsets = (found.offset for found in map(moments.read, some) if found)
    counts = Counter(round(offset) for offset in offsets if offset is not None)
    return zone, float(max(sorted(counts), key=counts.__getitem__, default=0))


def _seconds(cells: pl.Series) -> Array:
    per_second = {"ms": 1e3, "us": 1e6, "ns": 1e9}.get(getattr(cells.dtype, "time_unit", ""))
    ticks = cells.to_physical().to_numpy().astype(np.float64)
    return ticks / per_second if per_second else ticks * 86400


def _in_usual_form(cells: pl.Series) -> pl.Series | None:
    """Let Polars read a column that is all `2020-04-01`, or all `2020-04-01 12:00:00`."""
    first = str(cells.drop_nulls().first())
    if not (moments.ISO.fullmatch(first) and (form := _ISO_FORMATS.get(len(first)))):
        return None
    parsed = cells.str.to_datetime(form.replace(" ", first[10:11]), time_unit="us", strict=False)
    all_read = parsed.null_count() == cells.null_count()
    return parsed if all_read and (cells.str.len_bytes() == len(first)).all() else None


def _each_cell(
    cells: pl.Series, texts: pl.Series, found: list[Moment | None], order: str | None
) -> tuple[Array, Array, Array]:
    """Give each cell the seconds and offset of its text, and mark those that have no reading."""
    table = np.full((len(texts) + 1, 2), np.nan)
    for row, moment in zip(table, found, strict=False):
        if moment:
            row[:] = moment.seconds.get(None, moment.seconds.get(order)), moment.offset
    counted = texts.cast(pl.Float64, strict=False).to_numpy()
    if (among := np.isfinite(counted)).any():
        table[:-1][among, 0] = timestamps.as_seconds(counted[among])
    unread = np.append(np.isnan(table[:-1, 0]), False)
    unread[unread] = [not is_blank(text) for text in texts.filter(unread[:-1])]
    places = cells.replace_strict(texts, range(len(texts)), default=len(texts)).to_numpy()
    return table[places, 0], table[places, 1], unread[places]


def _offsets(seconds: Array, zone: str, usual: float) -> Array:
    """Find how far a zone's clocks were ahead when they showed these times."""
    if not zone:
        return np.full(len(seconds), usual)
    shown = pl.Series(np.clip(np.nan_to_num(seconds), -1e10, 1e10).astype(np.int64) * 1_000)
    there = shown.cast(pl.Datetime("ms")).dt.replace_time_zone(
        zone, ambiguous="earliest", non_existent="null"
    )
    return ((shown - there.to_physical()) / 1e3).fill_null(usual).to_numpy()


def _order(texts: pl.Series, found: list[Moment | None], saved: str | None) -> str | None:
    """Choose the order that fits the most cells, if only one does."""
    votes = Counter(order for moment in found if moment for order in moment.seconds if order)
    best = [order for order, n in votes.items() if n == max(votes.values())]
    if saved in best or not best:
        return saved
    for text, moment in zip(texts, found, strict=True):
        if moment and len({moment.seconds.get(order) for order in best}) > 1:
            ways = joined((f"--dates {order}" for order in best), "or")
            raise ColumnError(
                "Column {column} holds dates such as {text}, and no row shows which part is the "
                "day. Say so with {ways}.",
                column=quote(texts.name), text=quote(text), ways=ways,
            )  # fmt: skip
    return best[0]
