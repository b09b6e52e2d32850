"""Decision trees as flat arrays, whichever library grew them."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from hanka.arrays import Array
from hanka.imports import late

_TYPES = {
    "roots": np.int32, "outputs": np.int32, "features": np.int32, "thresholds": np.float64,
    "kinds": np.uint8, "children": np.int32, "sets": np.uint32, "leaves": np.float32,
}  # fmt: skip


class Branch(NamedTuple):
    """A node of a tree that is being written out. A leaf is an array of scores."""

    feature: int
    test: float | list[int]
    """The most that goes left, or the levels that do."""
    blank_goes_left: bool
    left: "Branch | Array"
    right: "Branch | Array"


@dataclass(frozen=True, kw_only=True)
class Trees:
    """A sum of trees. A reference to a node is its position; one to leaf i is ~i."""

    width: int
    """The number of scores."""
    roots: Array
    outputs: Array
    """The first score that each tree adds to."""
    features: Array
    thresholds: Array
    """A number up to the threshold goes left. For a category, a position in `sets`."""
    kinds: Array
    """1 if a blank goes left, plus 2 if the feature is a category."""
    children: Array
    """Shape (nodes, 2). A child comes after its parent."""
    sets: Array
    """For each set of levels that go left, a count of words, then that many words of bits."""
    leaves: Array
    """Shape (leaves, scores that one tree gives)."""

    def __post_init__(self) -> None:
        """Check every reference, since the compiled loop does not."""
        for name, dtype in _TYPES.items():
            object.__setattr__(self, name, np.require(getattr(self, name), dtype, ["C", "W"]))
        nodes = len(self.features)
        references = np.append(self.roots, self.children)
        sets = self.thresholds[self.kinds & 2 > 0]
        if not (
            self.children.shape == (nodes, 2)
            and self.features.shape == self.thresholds.shape == self.kinds.shape == (nodes,)
            and self.roots.shape == self.outputs.shape == (len(self.roots),)
            and (self.sets.ndim, self.leaves.ndim) == (1, 2)
            and self.width <= 100_000
            and ((-len(self.leaves) <= references) & (references < nodes)).all()
            and ((self.children < 0) | (self.children > np.arange(nodes)[:, None])).all()
            and ((self.outputs >= 0) & (self.outputs <= self.width - self.leaves.shape[1])).all()
            and (self.features >= 0).all()
            and ((sets >= 0) & (sets < len(self.sets))).all()
            and (sets + self.sets[sets.astype(np.intp)] < len(self.sets)).all()
        ):
            raise ValueError("the trees refer to parts that they lack")
        object.__setattr__(self, "_columns", int(self.features.max(initial=-1)) + 1)

    @classmethod
    def of_one(cls, root: "Branch | Array", width: int) -> Self:
        """Flatten one tree."""
        nodes, leaves, sets = list[list[Any]](), list[Array](), list[int]()

        def add(part: Branch | Array) -> int:
            if not isinstance(part, Branch):
                leaves.append(part)
                return -len(leaves)
            test, kind, position = part.test, int(part.blank_goes_left), len(nodes)
            if isinstance(test, list):
                bits = np.isin(np.arange(32 * (max(test) // 32 + 1)), test)
                test, kind = len(sets), kind + 2
                sets.extend([len(bits) // 32, *np.packbits(bits, bitorder="little").view("<u4")])
            nodes.append([part.feature, test, kind])
            nodes[position] += [add(part.left), add(part.right)]
            return position

        roots, table = np.array([add(root)]), np.reshape(nodes, (-1, 5))
        return cls(
            width=width, roots=roots, outputs=np.zeros(1), features=table[:, 0],
            thresholds=table[:, 1], kinds=table[:, 2], children=table[:, 3:], sets=np.array(sets),
            leaves=np.array(leaves),
        )  # fmt: skip

    @property
    def depth(self) -> int:
        """The most steps from a root to a leaf."""
        depth, level = 0, self.roots
        while len(level := np.unique(level[level >= 0])):
            depth, level = depth + 1, self.children[level]
        return depth

    def levels_of(self, node: int) -> list[int] | None:
        """List the levels that go left, if a node tests a category."""
        if not self.kinds[node] & 2:
            return None
        first = int(self.thresholds[node])
        words = self.sets[first + 1 : first + 1 + self.sets[first]].astype("<u4")
        return np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little")).tolist()

    def __call__(self, values: Array) -> Array:
        """Sum the leaves that the rows of `values` reach."""
        add_leaves = late("hanka.learners.tree_traversal").add_leaves
        if values.shape[1] < vars(self)["_columns"]:
            raise ValueError("the trees ask for a column that the rows lack")
        out = np.zeros((len(values), self.width))
        values = np.require(values, np.float64, ["C", "W"])
        add_leaves(values, *(getattr(self, name) for name in _TYPES), out)
        return out
