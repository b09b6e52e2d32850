"""Levels that are one slip of a key away from a much commoner one, such as `londom`."""

from collections import Counter
from collections.abc import Iterator, Mapping

_SHORTEST, _LONGEST = 5, 40  # Iran is not Iraq.
_RARER = 5  # A misspelling is at least this many times rarer than its word.
_LEAST_SLIPS = 5


def neighbours(level: str) -> Iterator[str]:
    """Give a level, and what is left of it without each letter. A slip shares one with its word."""
    if not _SHORTEST <= len(level) <= _LONGEST:
        return
    yield f"~{level}"
    start = 0
    for word in level.split(" "):
        if len(word) >= _SHORTEST and word.isalpha():  # `Grade A` is not `Grade B`.
            yield from (f"~{level[:i]}{level[i + 1 :]}" for i in range(start, start + len(word)))
        start += len(word) + 1


def index(codes: Mapping[str, int]) -> dict[str, int]:
    """Give the code of each level's neighbours, but for those that two levels share."""
    pairs = {(near, code) for level, code in codes.items() for near in neighbours(level)}
    owners = Counter(near for near, _ in pairs)
    return {near: code for near, code in sorted(pairs) if owners[near] == 1}


def find(counts: Mapping[str, int]) -> dict[str, str]:
    """Map misspelt levels to their words, if slips are the rule: one Gambia is no Zambia."""
    common = [level for level, n in counts.items() if n >= _RARER][:1_000]
    if len(counts) < len(common) + _LEAST_SLIPS or len(counts) > 20_000:
        return {}
    slips, words = dict[str, str](), dict[str, str]()
    for level, n in counts.items():  # The commonest come first.
        near = {words[key] for key in neighbours(level) if key in words}
        if len(near) == 1 and counts[word := near.pop()] >= _RARER * n:
            slips[level] = word
        elif n >= _RARER:
            words |= dict.fromkeys(neighbours(level), level)
    rare = sum(n < _RARER for n in counts.values())
    return slips if len(slips) >= max(_LEAST_SLIPS, rare / 2) else {}
