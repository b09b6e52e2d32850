"""Arithmetic on one row, as a graph that any language can write out.

A blank number passes through arithmetic, and fails every comparison, as both NULL and NaN do.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from hanka.arrays import Array

Operation: TypeAlias = Literal[
    "add", "sub", "mul", "div", "less", "at_most", "equal", "where", "is_blank", "floor", "exp",
    "log", "constant", "number", "seconds", "code", "contains", "look_up", "label", "interpolate",
    "affine", "trees",
]  # fmt: skip
Operand: TypeAlias = "Node | float"


@dataclass(frozen=True, eq=False)
class Node:
    """An operation on other nodes.

    | Operation | `detail` |
    |---|---|
    | `constant` | the number, or NaN for a blank |
    | `number`, `seconds` | a column's name, and for dates the offset of those that have none |
    | `code` | a column's name, its codes by spelling and by key, and whether case is folded |
    | `contains` | a column's name, and a fragment in lower case |
    | `look_up`, `label` | what each code from 0 stands for: numbers, or labels and None |
    | `interpolate` | knots and heights |
    | `affine`, `trees` | a matrix whose last row is added, or `Trees`; and which output this is |
    """

    operation: Operation
    operands: tuple["Node", ...] = ()
    detail: Any = None

    def __add__(self, other: Operand) -> "Node":
        return self if other == 0 else apply("add", self, other)

    def __sub__(self, other: Operand) -> "Node":
        return self if other == 0 else apply("sub", self, other)

    def __mul__(self, other: Operand) -> "Node":
        return self if other == 1 else apply("mul", self, other)

    def __truediv__(self, other: Operand) -> "Node":
        return self if other == 1 else apply("div", self, other)

    def __lt__(self, other: Operand) -> "Node":
        return apply("less", self, other)

    def __gt__(self, other: Operand) -> "Node":
        return apply("less", other, self)

    def __le__(self, other: Operand) -> "Node":
        return apply("at_most", self, other)

    def equals(self, other: Operand) -> "Node":
        """Compare with another."""
        return apply("equal", self, other)

    def clip(self, low: Operand = -math.inf, high: Operand = math.inf) -> "Node":
        """Keep within limits. A blank stays one."""
        capped = self if high == math.inf else where(self > high, high, self)
        return capped if low == -math.inf else where(self < low, low, capped)

    def or_else(self, other: Operand) -> "Node":
        """Put something in a blank's place."""
        return where(apply("is_blank", self), other, self)


def as_node(operand: Operand) -> Node:
    """Make a constant of a number."""
    return operand if isinstance(operand, Node) else Node("constant", (), float(operand))


def apply(operation: Operation, *operands: Operand, detail: Any = None) -> Node:
    """Make a node."""
    return Node(operation, tuple(map(as_node, operands)), detail)


def where(condition: Node, then: Operand, otherwise: Operand) -> Node:
    """Choose between two values."""
    return apply("where", condition, then, otherwise)


def exp(x: Node) -> Node:
    """Raise e to a power that no database would call an overflow, or an underflow."""
    return apply("exp", x.clip(-600, 600))


def affine(x: Sequence[Node], matrix: Array) -> list[Node]:
    """Give x @ matrix[:-1] + matrix[-1]. No x may be blank."""
    operands, matrix = tuple(x), matrix.astype(float)
    return [Node("affine", operands, (matrix, j)) for j in range(matrix.shape[1])]


def in_order(outputs: Sequence[Node]) -> list[Node]:
    """List all that some nodes need, each after its operands."""
    found: dict[Node, None] = {}
    pending = [(node, False) for node in reversed(outputs)]
    while pending:
        node, is_ready = pending.pop()
        if is_ready:
            found[node] = None
        elif node not in found:
            pending += [(node, True), *((o, False) for o in node.operands if o not in found)]
    return list(found)
