"""Expressions as one query that DuckDB, PostgreSQL and SQLite all run.

A value that is used twice becomes a column of a step, and steps are materialised, or else a planner
would copy its expression to each use. Users' text appears only as a quoted name or a quoted string.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from hanka.errors import HankaError, quote
from hanka.exporters.expressions import Node, in_order
from hanka.learners.trees import Trees
from hanka.schema.columns import CategoryColumn
from hanka.schema.target import Label

_MOST_COLUMNS = 1_600  # PostgreSQL's limit.
_DEEPEST = 4  # SQLite's parser takes only so much nesting.
_TERMS = 24  # A longer sum is cut into groups, since each term would nest.
_FORMS = {
    "add": "({} + {})", "sub": "({} - {})", "mul": "({} * {})", "div": "({} / {})",
    "less": "({} < {})", "at_most": "({} <= {})", "equal": "({} = {})", "is_blank": "({} IS NULL)",
    "where": "CASE WHEN {} THEN {} ELSE {} END", "floor": "floor({})", "exp": "exp({})",
    "log": "ln({})",
}  # fmt: skip
_CONDITIONS = ("less", "at_most", "equal", "is_blank")
_REPEATING = ("look_up", "label", "interpolate", "trees")  # They name an operand many times.
# Always true. PostgreSQL takes it to leave few rows, and so does not spend minutes compiling.
_NO_JIT = "\nWHERE {0} = 0 AND {0} + 1 = 1".format("CASE WHEN c0 IS NULL THEN 0 ELSE 0 END")


def to_sql(outputs: Mapping[str, Node], table: str, keep: Sequence[str]) -> str:
    """Write a query of a `table`, whose result has the columns to `keep` and then the outputs."""
    query, nodes = _Query(), in_order(list(outputs.values()))
    uses = Counter(outputs.values())
    for node in nodes:
        for operand in node.operands:
            uses[operand] += 1 + (node.operation in _REPEATING)
    written: dict[Node, _Text] = {}
    for node in nodes:
        text = query.text_of(node, [written[operand] for operand in node.operands])
        is_cheap = node.operation in ("constant", *_CONDITIONS) or _is_flag(node)
        is_long = node.operation in ("affine", "trees", "interpolate") or text.depth > _DEEPEST
        written[node] = query.column(text) if is_long or (uses[node] > 1 and not is_cheap) else text
    kept = {name: query.source(name) for name in keep if name not in outputs}
    return query.select(kept | {name: written[node] for name, node in outputs.items()}, table)


@dataclass(frozen=True)
class _Text:
    """An expression, and the steps' columns that it needs, by their numbers."""

    sql: str
    needs: frozenset[int] = frozenset()
    depth: int = 0

    def __format__(self, _: str) -> str:
        return self.sql

    def within(self, sql: str) -> "_Text":
        return _joined(sql, [self])


def _joined(sql: str, parts: Sequence[_Text]) -> _Text:
    needs = frozenset[int]().union(*(part.needs for part in parts))
    return _Text(sql, needs, 1 + max((part.depth for part in parts), default=0))


@dataclass
class _Query:
    columns: list[_Text] = field(default_factory=list)
    steps: list[int] = field(default_factory=list)
    """The step that makes each column."""
    known: dict[str, _Text] = field(default_factory=dict)

    def column(self, text: _Text) -> _Text:
        """Have a step work something out, unless one does already."""
        if text.sql not in self.known:
            self.known[text.sql] = _Text(f"c{len(self.columns)}", frozenset([len(self.columns)]))
            self.steps.append(1 + max((self.steps[i] for i in text.needs), default=-1))
            self.columns.append(text)
        return self.known[text.sql]

    def source(self, name: str) -> _Text:
        """Name a column with its table, or SQLite would take one that is missing for a string."""
        return self.column(_Text(f"r.{_name(name)}"))

    def text(self, name: str) -> _Text:
        cells = self.source(name)
        return self.column(cells.within(f"CAST({cells} AS TEXT)"))

    def text_of(self, node: Node, parts: list[_Text]) -> _Text:
        """Write one node, given its operands."""
        if form := _FORMS.get(node.operation):
            return _joined(form.format(*parts), parts)
        match node.operation, node.detail:
            case "constant", value:
                return _Text(_number(value))
            case "number", (name,):
                x = self.source(name)
                blanks = "'', 'nan', 'inf', '-inf', 'infinity', '-infinity'"
                is_there = f"lower(CAST({x} AS TEXT)) NOT IN ({blanks})"
                return x.within(f"CASE WHEN {is_there} THEN {_real(x.sql)} END")
            case "seconds", (name, offset):
                return self._seconds(self.text(name), offset)
            case "code", (name, spellings, keys, folds_case):
                return self._code(self.text(name), spellings, keys, folds_case)
            case "contains", (name, fragment):
                x = self.column((x := self.text(name)).within(f"lower({x})"))
                return x.within(f"(replace({x}, {_string(fragment)}, '') <> {x})")
            case "look_up", values:
                cases = ((code, _number(value)) for code, value in enumerate(values) if value)
                return _joined(_real(_cases(parts[0].sql, cases, "0e0")), parts)
            case "label", labels:
                return _joined(_cases(parts[0].sql, enumerate(map(_label, labels)), "NULL"), parts)
            case "interpolate", (knots, heights):
                return _joined(_broken_line(parts[0].sql, knots, heights), parts)
            case "affine", (matrix, j):
                terms = [
                    f"{x} * {_number(w)}" for x, w in zip(parts, matrix[:, j], strict=False) if w
                ]
                return _joined(_sum([_real(_number(matrix[-1, j])), *terms]), parts)
        trees, j = node.detail
        own = (trees.outputs <= j) & (j < trees.outputs + trees.leaves.shape[1])
        pairs = zip(trees.roots[own].tolist(), j - trees.outputs[own], strict=True)
        write = _tree_writer(trees, [part.sql for part in parts])
        return _joined(_sum([_real("0"), *(_real(write(*pair)) for pair in pairs)]), parts)

    def _code(
        self, x: _Text, spellings: Mapping[str, int], keys: Mapping[str, int], folds_case: bool
    ) -> _Text:
        def cases(codes: Mapping[str, int]) -> list[tuple[str, str]]:
            return [(_string(text), str(code)) for text, code in codes.items() if "\0" not in text]

        key = self.column(x.within(f"lower(trim({x}))" if folds_case else f"trim({x})"))
        spelt = {
            text: code
            for text, code in spellings.items()
            if keys.get(text.lower()) != code or not text.isascii()
        }
        by_key = _cases(key.sql, cases(keys), str(CategoryColumn.OTHER))
        found = _cases(x.sql, cases(spelt), by_key)
        return _joined(
            f"CASE WHEN {x} IS NULL THEN {CategoryColumn.BLANK} ELSE {found} END", [x, key]
        )

    def _seconds(self, text: _Text, offset: float) -> _Text:
        """Read `2020-04-01 12:00:00+09`, or its start. Databases share no function for that."""
        x = self.column(text.within(f"NULLIF({text}, '')"))

        def digits(start: int | str, length: int = 2) -> str:
            return _real(f"'0' || substr({x}, {start}, {length})")

        month = self.column(x.within(digits(6)))
        year = _joined(f"{digits(1, 4)} - CASE WHEN {month} < 3 THEN 1 ELSE 0 END", [x, month])
        year = self.column(year)
        days = (
            f"365 * {year} + floor({year} / 4) - floor({year} / 100) + floor({year} / 400) + floor("
            f"(153 * ({month} + CASE WHEN {month} < 3 THEN 9 ELSE -3 END) + 2) / 5) + {digits(9)}"
        )
        clock = f"3600 * {digits(12)} + 60 * {digits(15)} + {digits(18)}"
        zones = ""
        for sign, shape in (("", "+"), ("-", "-")):
            short, long = f"length({x}) - 1", f"length({x}) - 4"
            zones += f" WHEN {x} LIKE '%:%{shape}__' THEN {sign}3600 * {digits(short)}"
            minutes = f"(60 * {digits(long)} + {digits(short)})"
            zones += f" WHEN {x} LIKE '%:%{shape}__:__' THEN {sign}60 * {minutes}"
        ahead = f"CASE{zones} WHEN {x} LIKE '%Z' THEN 0 ELSE {_number(offset)} END"
        return self.column(
            _joined(f"({days} - 719469) * 86400 + {clock} - {ahead}", [x, year, month])
        )

    def select(self, outputs: Mapping[str, _Text], table: str) -> str:
        """Put the steps together. Each passes on only what a later one needs."""
        if not self.columns:
            self.column(_Text("0"))
        last, until = max(self.steps), defaultdict[int, int](int)
        for text, step in (
            *zip(self.columns, self.steps, strict=True),
            *((o, last + 1) for o in outputs.values()),
        ):
            for i in text.needs:
                until[i] = max(until[i], step)
        source, steps = ".".join(map(_name, table.split("."))) + " AS r", []
        for step in range(last + 1):
            own = [
                f"{text} AS c{i}" if made == step else f"c{i}"
                for i, (text, made) in enumerate(zip(self.columns, self.steps, strict=True))
                if made == step or made < step < until[i]
            ]
            if len(own) > _MOST_COLUMNS:
                raise HankaError("This model is too wide for one query. Export it as .onnx.")
            rest = f"\nFROM {source}{_NO_JIT * (step == 1)}"
            steps.append(
                f"hanka_{step} AS MATERIALIZED (SELECT\n  " + ",\n  ".join(own) + f"{rest})"
            )
            source = f"hanka_{step}"
        named = ",\n  ".join(f"{text} AS {_name(name)}" for name, text in outputs.items())
        steps_sql = ",\n".join(steps)
        return (
            f"SELECT * FROM (WITH\n{steps_sql}\nSELECT\n  {named}\nFROM {source}) AS predictions\n"
        )


def _tree_writer(trees: Trees, columns: list[str]) -> Callable[[int, int], str]:
    """Make a function that writes a tree. It nests only the smaller side, so nesting is shallow."""
    children, sizes = trees.children.tolist(), [1] * len(trees.children)
    for node in reversed(range(len(sizes))):
        sizes[node] += sum(sizes[child] for child in children[node] if child >= 0)

    def test(node: int, right: bool) -> str:
        x = columns[trees.features[node]]
        if (levels := trees.levels_of(node)) is not None:
            return f"{x} {'NOT ' * right}IN ({', '.join(map(str, levels)) or -1})"
        plain = f"{x} {'>' if right else '<='} {_number(min(trees.thresholds[node], 1e300))}"
        return f"({plain} OR {x} IS NULL)" if bool(trees.kinds[node] & 1) != right else plain

    def write(node: int, output: int) -> str:
        cases = []
        while node >= 0:
            weights = [sizes[child] if child >= 0 else 0 for child in children[node]]
            side = weights[1] < weights[0]
            cases.append(f"WHEN {test(node, side)} THEN {write(children[node][side], output)}")
            node = children[node][not side]
        leaf = _number(trees.leaves[~node, output])
        return f"CASE {' '.join(cases)} ELSE {leaf} END" if cases else leaf

    return write


def _broken_line(x: str, knots: np.ndarray, heights: np.ndarray) -> str:
    cases = [f"WHEN {x} <= {_number(knots[0])} THEN {_number(heights[0])}"]
    for i in np.flatnonzero(np.diff(knots) > 0):
        slope = _number((heights[i + 1] - heights[i]) / (knots[i + 1] - knots[i]))
        line = f"{_number(heights[i])} + ({x} - {_number(knots[i])}) * {slope}"
        cases.append(f"WHEN {x} <= {_number(knots[i + 1])} THEN {line}")
    return f"CASE {' '.join(cases)} WHEN {x} IS NOT NULL THEN {_number(heights[-1])} END"


def _is_flag(node: Node) -> bool:
    return (
        node.operation == "where"
        and all(o.operation == "constant" for o in node.operands[1:])
        and node.operands[0].operation in _CONDITIONS
    )


def _cases(x: str, cases: Iterable[tuple[object, str]], otherwise: str) -> str:
    whens = " ".join(f"WHEN {key} THEN {value}" for key, value in cases)
    return f"CASE {x} {whens} ELSE {otherwise} END" if whens else otherwise


def _sum(terms: list[str]) -> str:
    while len(terms) > 1:
        groups = (terms[i : i + _TERMS] for i in range(0, len(terms), _TERMS))
        terms = [f"({' + '.join(group)})" for group in groups]
    return terms[0]


def _real(sql: str) -> str:
    return f"CAST({sql} AS DOUBLE PRECISION)"


def _number(value: float) -> str:
    """Write an exponent, without which DuckDB would take it for a decimal of few digits."""
    if math.isnan(value := float(value)):
        return _real("NULL")
    text = repr(value) + "e0" * ("e" not in repr(value))
    return f"({text})" if text.startswith("-") else text


def _label(label: Label | None) -> str:
    if isinstance(label, str):
        return _string(label)
    return (
        _number(label) if isinstance(label, float) else str(label).upper().replace("NONE", "NULL")
    )


def _string(text: str) -> str:
    return _quoted(text, "'")


def _name(name: str) -> str:
    return _quoted(name, '"')


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise HankaError(
            "SQL cannot hold {text}. Take out its null character, and refit.", text=quote(text)
        )
    return mark + text.replace(mark, 2 * mark) + mark
