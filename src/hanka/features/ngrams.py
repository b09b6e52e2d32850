"""The loop that finds n-grams in text. It is apart because importing Numba takes a while.

An n-gram is known by a 64-bit hash of its characters, so no string is ever made. These hashes are
in model files, and must not change.
"""

import numpy as np

from hanka.arrays import Array
from hanka.compiling import compiled

SPACE, MARK, LETTER = 0, 1, 2  # Higher kinds are the scripts that are written without spaces.
_PRIME = np.uint64(0x9E3779B97F4A7C15)
_OF_WORDS = np.uint64(1)  # The lowest bit tells words and their pairs from runs of characters.


@compiled(inline="always")
def _extend(key: np.uint64, more: np.uint64) -> np.uint64:
    mixed = (key ^ np.uint64(more)) * _PRIME
    return mixed ^ (mixed >> np.uint64(29))


@compiled()
def _keys(text: Array, kinds: Array, runs: bool, out: Array, spans: Array) -> tuple[int, int]:
    """Hash a text that starts and ends with a space. Returns the counts of words and of all keys.

    First come its words, with their `spans`; then pairs of words; then runs of 2 to 5 characters
    that cross no space, or of 1 to 3 in a script without spaces. Without `runs`, only the latter.
    """
    n, start, key = 0, 0, _PRIME
    for i in range(1, len(text)):
        kind = kinds[text[i - 1] & 0xFFFF] if text[i - 1] < 0x10000 else MARK
        key = _extend(key, text[i - 1])
        if kind <= MARK or text[i] >= 0x10000 or kinds[text[i] & 0xFFFF] != kind:
            if kind != SPACE:
                out[n], spans[n, 0], spans[n, 1] = key | _OF_WORDS, start, i
                n += 1
            start, key = i, _PRIME
    words = n
    for i in range(1, words):
        out[n] = _extend(out[i - 1] * _PRIME, out[i]) | _OF_WORDS
        n += 1
    for i in range(len(text) - 1):
        unspaced = text[i] < 0x10000 and kinds[text[i] & 0xFFFF] > LETTER
        key = _PRIME
        for j in range(i, min(i + (3 if unspaced else 5 * runs), len(text))):
            key = _extend(key, text[j])
            if j > i or unspaced:
                out[n] = (key & ~_OF_WORDS) | np.uint64(2)  # Never 0, which marks an empty slot.
                n += 1
            if j > i and text[j] == 32:
                break
    return words, n


@compiled(inline="always")
def _slot(table: Array, key: np.uint64) -> np.uint64:
    """Find where a key is, or else would go, in a table whose length is a power of 2."""
    mask = np.uint64(len(table) - 1)
    slot = (key >> np.uint64(32)) & mask
    while table[slot, 0] != 0 and table[slot, 0] != key:
        slot = (slot + np.uint64(1)) & mask
    return slot


@compiled()
def discover(points: Array, starts: Array, kinds: Array, runs: bool, table: Array) -> Array:
    """Fill `table`, of shape (slots, 2), with keys and the number of texts that have each.

    Returns each slot's first span in `points`, if it holds a word. New keys are passed over once
    the table is three quarters full.
    """
    longest = np.diff(starts).max()
    keys, spans = np.empty(6 * longest, np.uint64), np.empty((longest, 2), np.int64)
    first, room = np.zeros((len(table), 2), np.int32), 3 * len(table) // 4
    for row in range(len(starts) - 1):
        words, n = _keys(points[starts[row] : starts[row + 1]], kinds, runs, keys, spans)
        stamp = np.uint64(row + 1) << np.uint64(32)  # The high half says which text counted last.
        for i in range(n):
            slot = _slot(table, keys[i])
            if table[slot, 0] == 0:
                if not room:
                    continue
                table[slot, 0], room = keys[i], room - 1
                if i < words:
                    first[slot, 0] = spans[i, 0] + starts[row]
                    first[slot, 1] = spans[i, 1] + starts[row]
            if table[slot, 1] < stamp:
                table[slot, 1] = stamp + (table[slot, 1] & np.uint64(0xFFFFFFFF)) + np.uint64(1)
    table[:, 1] &= np.uint64(0xFFFFFFFF)
    return first


@compiled()
def index(keys: Array, table: Array) -> None:
    """Fill `table` with keys and their positions."""
    for i in range(len(keys)):
        slot = _slot(table, keys[i])
        table[slot, 0], table[slot, 1] = keys[i], i


@compiled()
def weigh(
    points: Array,
    starts: Array,
    kinds: Array,
    runs: bool,
    table: Array,
    rarities: Array,
    unknown: float,
) -> tuple[Array, Array, Array]:
    """Weigh known n-grams by (1 + ln count) times rarity, as the three arrays of a CSR matrix.

    A row's words have length 1 / sqrt(2), as do its runs of characters. Each other n-gram takes up
    a length of `unknown` before that scaling.
    """
    longest = np.diff(starts).max()
    keys, spans = np.empty(6 * longest, np.uint64), np.empty((longest, 2), np.int64)
    columns, values = np.empty(6 * len(points), np.int32), np.empty(6 * len(points), np.float32)
    damped = 1 + np.log(np.maximum(np.arange(64), 1))
    ends, counts, end = np.zeros(len(starts), np.int32), np.zeros(len(rarities), np.int32), 0
    for row in range(len(starts) - 1):
        words, n = _keys(points[starts[row] : starts[row + 1]], kinds, runs, keys, spans)
        middle = max(2 * words - 1, 0)
        for low, high in ((0, middle), (middle, n)):
            begin, total = end, 0.0
            for i in range(low, high):
                slot = _slot(table, keys[i])
                if table[slot, 0] != 0:
                    column = table[slot, 1]
                    columns[end] = column
                    end += counts[column] == 0
                    counts[column] += 1
                else:
                    total += unknown**2
            for at in range(begin, end):
                known = np.uint32(columns[at])
                count, counts[known] = np.uint32(counts[known]), 0
                values[at] = rarities[known] * (damped[count] if count < 64 else 1 + np.log(count))
                total += values[at] ** 2
            values[begin:end] *= np.float32(1 / np.sqrt(2 * total + 1e-30))
        ends[row + 1] = end
    return values[:end], columns[:end], ends
