"""Expressions as an ONNX graph, in double precision. Each value is a vector over the rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from hanka.arrays import Array
from hanka.exporters.expressions import Node, in_order
from hanka.learners.trees import Trees
from hanka.schema.columns import CategoryColumn, Column
from hanka.schema.target import Label
from hanka.table.raw import distinct_names

_OPSETS, _FORMAT = {"": 20, "ai.onnx.ml": 2}, 9
_OPERATORS = {
    "add": "Add", "sub": "Sub", "mul": "Mul", "div": "Div", "less": "Less", "equal": "Equal",
    "at_most": "LessOrEqual", "where": "Where", "is_blank": "IsNaN", "floor": "Floor", "exp": "Exp",
    "log": "Log",
}  # fmt: skip
_INPUTS = {
    "number": (TensorProto.DOUBLE, "A number. A blank is NaN."),
    "date": (TensorProto.DOUBLE, "Seconds since 1970-01-01 UTC. A blank is NaN."),
}


def to_onnx(outputs: Mapping[str, Node], columns: Sequence[Column]) -> bytes:
    """Write a graph with an input of shape (rows, 1) for each column."""
    names = distinct_names([*(column.name for column in columns), *outputs])[len(columns) :]
    prefix = "_"
    while any(name.startswith(prefix) for name in (*names, *(c.name for c in columns))):
        prefix += "_"
    graph, written = _Graph(prefix), dict[Node, str]()
    for node in in_order(list(outputs.values())):
        written[node] = graph.value_of(node, [written[operand] for operand in node.operands])

    inputs, results = [], []
    for column in columns:
        kind, about = _INPUTS.get(column.role, (TensorProto.STRING, "Text. A blank is empty."))
        inputs.append(helper.make_tensor_value_info(column.name, kind, ["rows", 1], about))
    rows = graph.op("Shape", columns[0].name, end=1) if columns else graph.constant([1])
    for name, node in zip(names, outputs.values(), strict=True):
        graph.nodes.append(helper.make_node("Expand", [written[node], rows], [name]))
        results.append(helper.make_tensor_value_info(name, _kind(node), ["rows"]))
    whole = helper.make_graph(graph.nodes, "hanka", inputs, results, graph.constants)
    opsets = [helper.make_opsetid(*pair) for pair in _OPSETS.items()]
    model = helper.make_model(
        whole, opset_imports=opsets, ir_version=_FORMAT, producer_name="hanka"
    )
    onnx.checker.check_model(model)
    return bytes(model.SerializeToString())


@dataclass
class _Graph:
    prefix: str
    """Begins every inner name, and none of the user's."""
    nodes: list[Any] = field(default_factory=list)
    constants: list[Any] = field(default_factory=list)
    shared: dict[object, str] = field(default_factory=dict)

    def op(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add an operator, whose inputs are names or values."""
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        output = f"{self.prefix}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def constant(self, value: Any) -> str:
        name = f"{self.prefix}k{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def value_of(self, node: Node, x: list[str]) -> str:
        """Add one node, given its operands."""
        if operator := _OPERATORS.get(node.operation):
            return self.op(operator, *x)
        match node.operation, node.detail:
            case "constant", value:
                return self.constant([value])
            case "number" | "seconds", (name, *_):
                cells = self.op("Reshape", name, [-1])
                return self.op("Where", self.op("IsInf", cells), [np.nan], cells)
            case "code", (name, spellings, keys, folds_case):
                forms = (str.upper, str.title, str.capitalize) if folds_case else ()
                codes = {form(key): code for form in forms for key, code in keys.items()}
                codes |= keys | spellings
                found = self.op(
                    "LabelEncoder", self.op("Reshape", name, [-1]), domain="ai.onnx.ml",
                    keys_strings=list(codes), values_int64s=list(codes.values()),
                    default_int64=CategoryColumn.OTHER,
                )  # fmt: skip
                return self.op("Cast", found, to=TensorProto.DOUBLE)
            case "contains", (name, fragment):  # A fragment is all letters and digits.
                cells = self.op("Reshape", name, [-1])
                return self.op("RegexFullMatch", cells, pattern=f"(?is).*{fragment}.*")
            case "look_up", values:
                return self.op("Gather", values.astype(float), self._whole(x[0]))
            case "label", labels:
                return self.op("Gather", _labels(labels), self._whole(x[0]))
            case "interpolate", (knots, heights):
                rising = np.flatnonzero(np.diff(knots) > 0)
                starts, widths = knots[rising], np.diff(knots)[rising]
                rises = self.op(
                    "Div", self.op("Sub", self.op("Unsqueeze", x[0], [1]), starts), widths
                )
                line = self.op("MatMul", self.op("Clip", rises, 0.0, 1.0), np.diff(heights)[rising])
                return self.op(
                    "Where", self.op("IsNaN", x[0]), x[0], self.op("Add", line, heights[:1])
                )
        whole, j = node.detail
        if (key := (id(whole), id(node.operands))) not in self.shared:
            apply = self._leaves if node.operation == "trees" else self._affine
            self.shared[key] = apply(whole, x)
        return self.op("Gather", self.shared[key], j, axis=1)

    def _whole(self, x: str) -> str:
        return self.op("Cast", x, to=TensorProto.INT64)

    def _matrix(self, columns: list[str]) -> str:
        """Put vectors side by side. A constant among them is as yet one number."""
        rows = self.op("Max", *(self.op("Shape", x) for x in dict.fromkeys(columns)))
        full = (self.op("Unsqueeze", self.op("Expand", x, rows), [1]) for x in columns)
        return self.op("Concat", *full, axis=1)

    def _affine(self, matrix: Array, x: list[str]) -> str:
        if not x:
            return self.constant(matrix)
        return self.op("Add", self.op("MatMul", self._matrix(x), matrix[:-1]), matrix[-1])

    def _leaves(self, trees: Trees, x: list[str]) -> str:
        """Send every row down every tree, a level at a time. A leaf leads to itself."""
        nodes, leaves = len(trees.features), len(trees.leaves)

        def placed(references: Array) -> Array:
            return np.where(references < 0, nodes + ~references, references).astype(np.int64)

        def by_node(values: Any, dtype: type) -> str:
            return self.constant(np.pad(np.asarray(values, dtype), (0, leaves)))

        left, right = (
            self.constant(np.append(placed(side), nodes + np.arange(leaves)))
            for side in trees.children.T
        )
        sets = [trees.levels_of(node) for node in range(nodes)]
        members: list[Any] = [
            np.isin(np.arange(max(s, default=-1) + 2), s) if s is not None else [] for s in sets
        ]
        sizes = np.array(list(map(len, members)), np.int64)
        table = self.constant(np.concatenate([[False], *members]).astype(bool))
        firsts, lasts = (
            by_node((np.cumsum(sizes) - sizes + 1) * (sizes > 0), np.int64),
            by_node(np.maximum(sizes - 1, 0), float),
        )
        features, blank_goes_left = (
            by_node(trees.features, np.int64),
            by_node(trees.kinds & 1, bool),
        )
        cuts = by_node(np.where(sizes > 0, -np.inf, trees.thresholds), float)

        X = self._matrix(x)
        shape = self.op("Concat", self.op("Shape", X, end=1), [len(trees.roots)], axis=0)
        at = self.op("Expand", placed(trees.roots)[None], shape)
        for _ in range(trees.depth):
            value = self.op("GatherElements", X, self.op("Gather", features, at), axis=1)
            is_blank = self.op("IsNaN", value)
            by_blank = self.op("And", is_blank, self.op("Gather", blank_goes_left, at))
            goes_left = self.op(
                "Or", by_blank, self.op("LessOrEqual", value, self.op("Gather", cuts, at))
            )
            if sizes.any():
                code = self.op("Max", self.op("Where", is_blank, 0.0, value), 0.0)
                code = self._whole(self.op("Min", code, self.op("Gather", lasts, at)))
                is_in = self.op(
                    "Gather", table, self.op("Add", self.op("Gather", firsts, at), code)
                )
                goes_left = self.op("Or", goes_left, is_in)
            at = self.op(
                "Where", goes_left, self.op("Gather", left, at), self.op("Gather", right, at)
            )

        each = trees.leaves.shape[1]
        values = self.op("Gather", np.pad(trees.leaves.astype(float), [(nodes, 0), (0, 0)]), at)
        adds_to = (trees.outputs[:, None] + np.arange(each)).reshape(-1, 1) == np.arange(
            trees.width
        )
        return self.op("MatMul", self.op("Flatten", values), adds_to.astype(float))


def _labels(labels: Sequence[Label | None]) -> Array:
    """Where a model may abstain, its labels are text, and no answer is the empty one."""
    if None in labels or isinstance(labels[0], str):
        return np.array(["" if label is None else str(label) for label in labels], object)
    return np.array(labels)


def _kind(node: Node) -> int:
    if node.operation == "label":
        return int(helper.np_dtype_to_tensor_dtype(_labels(node.detail).dtype))
    return int(TensorProto.BOOL if node.operation == "equal" else TensorProto.DOUBLE)
