"""Hashes that no release or library may change: model files hold them, and seals follow them."""

import hashlib
from collections.abc import Iterable

import numpy as np

from hanka.arrays import Array

_AT_ONCE = 4_096  # Rows whose columns stay in the cache.


def mix(numbers: Array) -> Array:
    """Hash unsigned 64-bit numbers by SplitMix64, which no library version can change."""
    x = numbers + np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(x ^ (x >> np.uint64(31)))


def hash_texts(texts: Iterable[str]) -> Array:
    """Hash texts to unsigned 64-bit numbers."""
    digests = (hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), "<u8")


def hash_rows(values: Array) -> Array:
    """Hash each row of a matrix, to about 12 significant digits."""
    hashes = np.zeros(len(values), np.uint64)
    for start in range(0, len(values), _AT_ONCE):
        block, own = values[start : start + _AT_ONCE], hashes[start : start + _AT_ONCE]
        bits = np.add(block.T, 0.0, order="C")  # -0 becomes 0.
        bits[np.isnan(bits)] = np.inf
        for column in bits.view(np.uint64):
            own[:] = mix(own ^ ((column + np.uint64(2**11)) >> np.uint64(12)))
    return hashes
