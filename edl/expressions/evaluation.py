"""Working out a tree for a whole batch. `live` marks the items for which a part counts, as in a CASE."""

import operator
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import polars as pl

from edl.data.batches import Batch
from edl.data.cell_readers import CellReader
from edl.data.cells import Kind
from edl.data.columns import Cells, cells_of, repeated
from edl.expressions import numbers
from edl.expressions.numbers import Fail, Number
from edl.expressions.trees import ANY, BOOLEAN, DATE, DATETIME, NUMBER, TEXT, Node
from edl.values import FieldType

#: An expression may make text this long, or as long as the longest text that it is made of.
MAX_TEXT = 100_000
_TOO_LONG = f"The text would be longer than {MAX_TEXT:,} bytes."
#: A batch for which an expression handles more bytes of text than this is worked out in halves.
_MOST_AT_ONCE = 128 << 20
_DTYPES = {TEXT: pl.String, BOOLEAN: pl.Boolean, DATE: pl.Date, DATETIME: pl.Datetime("us", "UTC")}

_ARITHMETIC: dict[str, Callable[[Number, Number, Fail], Number]] = {
    "add": numbers.add,
    "sub": lambda one, other, fail: numbers.add(one, numbers.negate(other), fail),
    "mul": numbers.multiply,
    "div": numbers.divide,
    "mod": numbers.remainder,
}
#: Operations that cannot fail. Each takes its arguments' values, and then what the node has fixed.
_PLAIN: dict[str, Callable[..., Any]] = {
    "neg": numbers.negate,
    "abs": lambda number: Number(number.units.abs(), number.scale),
    "floor": numbers.floor,
    "ceil": lambda number: numbers.negate(numbers.floor(numbers.negate(number))),
    "not": operator.invert,
    "lower": lambda text: text.str.to_lowercase(),
    "upper": lambda text: text.str.to_uppercase(),
    "trim": lambda text: text.str.strip_chars(),
    "length": lambda text: numbers.of_integers(text.str.len_chars()),
    "left": lambda text, count: text.str.head(count),
    "right": lambda text, count: text.str.tail(count),
    "substring": lambda text, start, length=None: text.str.slice(start - 1, length),
    "lpad": lambda text, width, fill: text.str.pad_start(width, fill),
    "rpad": lambda text, width, fill: text.str.pad_end(width, fill),
    "splitpart": lambda text, mark, part: (
        text.str.split(mark).list.get(part - 1, null_on_oob=True).fill_null("").set(text.is_null(), None)
    ),
    "startswith": lambda text, part: text.str.starts_with(part),
    "endswith": lambda text, part: text.str.ends_with(part),
    "contains": lambda text, part: text.str.contains(part, literal=True),
    "in": lambda text, *members: text.is_in(members),
    "year": lambda date: numbers.of_integers(date.dt.year()),
    "month": lambda date: numbers.of_integers(date.dt.month()),
    "day": lambda date: numbers.of_integers(date.dt.day()),
    "isnull": lambda value: _is_null(value),
    "bykinds": lambda verdict, *_: verdict,
    "aremoments": lambda *sides: _either(sides, Kind.DATE, Kind.DATETIME),
    "arenumbers": lambda *sides: _either(sides, Kind.INTEGER, Kind.DECIMAL),
}


class _TooMuchAtOnce(Exception):
    pass


class Evaluation:
    """Items for which the expression fails are rejected in the reader's outcome, under the name `field`."""

    def __init__(self, batch: Batch, reader: CellReader, field: str = "") -> None:
        self.batch, self.reader, self.field, self.size = batch, reader, field, len(batch)
        self.everyone = repeated(True, self.size, pl.Boolean)
        #: The items that lack a field that the expression needed for them.
        self.lacking = ~self.everyone
        self._read: dict[Node, tuple[Cells, Any]] = {}
        self._handled = 0

    def cells(self, tree: Node) -> Cells:
        """The result, absent for an item that lacks a field that it rests on."""
        return _as_cells(self.whole(tree), tree.type).only(~self.lacking)

    def holds(self, tree: Node) -> pl.Series:
        """Which items pass a condition. A field that it lacks never holds back a deletion."""
        verdict = self.whole(tree)
        return verdict.fill_null(False) | (verdict.is_null() & self.lacking & self.batch.deletes)

    def whole(self, tree: Node) -> Any:
        """The value for every item."""
        self._handled = 0
        with suppress(_TooMuchAtOnce):
            return self.value(tree, self.everyone)
        bounds = (0, self.size // 2), (self.size // 2, self.size)
        halves = [Evaluation(self.batch.slice(*ends), self.reader, self.field) for ends in bounds]
        value = _appended(*(half.whole(tree) for half in halves))
        self.lacking = pl.concat(half.lacking for half in halves)
        return value

    def _handle(self, size: float) -> None:
        self._handled += int(size)
        if self._handled > _MOST_AT_ONCE and self.size > 1:
            raise _TooMuchAtOnce

    def value(self, node: Node, live: pl.Series) -> Any:
        value = self._worked_out(node, live)
        if node.type == TEXT:
            self._handle(value.estimated_size())
        return value

    def _worked_out(self, node: Node, live: pl.Series) -> Any:
        if special := getattr(self, f"_{node.op}", None):
            return special(node, live)
        args = [self.value(arg, live) for arg in node.args]
        if node.op in _ARITHMETIC:
            return _ARITHMETIC[node.op](args[0], args[1], partial(self.fail, live))
        return _PLAIN[node.op](*args, *(node.value or ()))

    def fail(self, live: pl.Series, bad: pl.Series, sentence: str) -> None:
        if bad.any():
            self.reader.outcome.reject_items(self.batch.positions.filter(bad & live), sentence, self.field)

    def typed(self, cells: Cells, name: str, type: str, live: pl.Series, made: bool = False) -> Any:
        if type in (ANY, TEXT):
            return cells if type == ANY else cells.text
        if type == NUMBER:
            integers = cells.text.cast(pl.Int64, strict=False)
            if integers.null_count() == cells.text.null_count():
                return numbers.of_integers(integers)
        typed = self.reader.parse(self.batch, name, FieldType(type), cells, live, made=made)
        return numbers.from_text(typed, partial(self.fail, live)) if type == NUMBER else typed

    def _field(self, node: Node, live: pl.Series) -> Any:
        cells, value = self._read.get(node) or (cells_of(self.batch, node.value), None)
        if cells.kinds is not None:
            self.lacking = self.lacking | (live & ~cells.present)
        if value is None:
            value = self.typed(cells, node.value, node.type, live)
            # With a cell that could not be read, whether that matters depends on where the field stands.
            self._read[node] = cells, value if _is_null(value).sum() == cells.text.null_count() else None
        return value

    def _has(self, node: Node, live: pl.Series) -> pl.Series:
        return cells_of(self.batch, node.value).present

    def _literal(self, node: Node, live: pl.Series) -> Any:
        if node.type == NUMBER:
            return numbers.constant(node.value, self.size)
        if node.type == ANY:
            return Cells.constant(None, self.size)
        return repeated(node.value, self.size, _DTYPES[node.type])

    def _cast(self, node: Node, live: pl.Series) -> Any:
        [arg] = node.args
        cells = _as_cells(self.value(arg, live), arg.type)
        if arg.op == "literal" and node.type == NUMBER:
            cells = Cells.of_kind(cells.text, Kind.DECIMAL)
        return self.typed(cells, self.field, node.type, live, made=True)

    def _round(self, node: Node, live: pl.Series) -> Number:
        decimals = node.value[0] if node.value else 0
        return numbers.rounded(self.value(node.args[0], live), decimals, partial(self.fail, live))

    def _compare(self, node: Node, live: pl.Series) -> pl.Series:
        return _compared(node.value, *(self.value(arg, live) for arg in node.args))

    def _matches(self, node: Node, live: pl.Series) -> pl.Series:
        return self.value(node.args[0], live).str.contains(node.value)

    def _and(self, node: Node, live: pl.Series) -> pl.Series:
        combine, decided = (operator.and_, False) if node.op == "and" else (operator.or_, True)
        verdict = self.value(node.args[0], live)
        for arg in node.args[1:]:
            verdict = combine(verdict, self.value(arg, live & verdict.ne_missing(decided)))
        return verdict

    _or = _and

    def _if(self, node: Node, live: pl.Series) -> Any:
        chosen = self.value(node.args[0], live).fill_null(False)
        if not (rest := live & ~chosen).any():
            return self.value(node.args[1], live)
        if not chosen.any():
            return self.value(node.args[2], live)
        return _where(chosen, self.value(node.args[1], live & chosen), self.value(node.args[2], rest))

    def _coalesce(self, node: Node, live: pl.Series) -> Any:
        result = self.value(node.args[0], live)
        for arg in node.args[1:]:
            empty = _is_null(result)
            result = _where(empty, self.value(arg, live & empty), result)
        return result

    def _nullif(self, node: Node, live: pl.Series) -> Any:
        one, other = (self.value(arg, live) for arg in node.args)
        null = self._literal(Node("literal", node.type), live)
        return _where(_compared("eq", one, other).fill_null(False), null, one)

    def _least(self, node: Node, live: pl.Series) -> Any:
        best = self.value(node.args[0], live)
        for arg in node.args[1:]:
            rival = self.value(arg, live)
            better = _compared("lt" if node.op == "least" else "gt", rival, best).fill_null(False)
            best = _where(better | _is_null(best), rival, best)
        return best

    _greatest = _least

    def _join(self, node: Node, live: pl.Series) -> pl.Series:
        parts = pl.DataFrame({str(n): self.value(arg, live) for n, arg in enumerate(node.args)})
        length = pl.all().str.len_bytes().cast(pl.Int64)
        long = parts.select(pl.sum_horizontal(length) > pl.max_horizontal(length, MAX_TEXT)).to_series()
        parts = pl.DataFrame([self.short(part, long, live) for part in parts])
        return parts.select(pl.concat_str(pl.all(), ignore_nulls=node.op == "concat")).to_series()

    _concat = _join

    def _replace(self, node: Node, live: pl.Series) -> pl.Series:
        text, (old, new) = self.value(node.args[0], live), node.value
        if (growth := len(new.encode()) - len(old.encode())) > 0:
            added = text.str.count_matches(old, literal=True).cast(pl.Int64) * growth
            text = self.short(text, ((added > 0) & (added + text.str.len_bytes() > MAX_TEXT)), live)
            self._handle(added.filter(text.is_not_null()).sum())
        # polars would also grow the text that lies under a null.
        return text.fill_null("").str.replace_all(old, new, literal=True).set(text.is_null(), None)

    def short(self, text: pl.Series, long: pl.Series, live: pl.Series) -> pl.Series:
        """Reject what would grow too long, before it is made."""
        self.fail(live, long, _TOO_LONG)
        return text.set(long.fill_null(False), None) if long.any() else text


def _either(sides: tuple[Cells, ...], *kinds: Kind) -> pl.Series:
    return sides[0].are(*kinds) | sides[1].are(*kinds)


def _as_cells(value: Any, type: str) -> Cells:
    if type == NUMBER:
        return Cells.of_kind(numbers.to_text(value), Kind.DECIMAL)
    return value if type == ANY else Cells.of_typed(value, FieldType(type))


def _is_null(value: Any) -> pl.Series:
    column = value.units if isinstance(value, Number) else value.text if isinstance(value, Cells) else value
    return column.is_null()


def _where(mask: pl.Series, one: Any, other: Any) -> Any:
    return one.zip_with(mask, other) if isinstance(one, pl.Series) else one.where(mask, other)


def _appended(one: Any, other: Any) -> Any:
    if isinstance(one, Number):
        return Number(pl.concat([one.units, other.units]), pl.concat([one.scale, other.scale]))
    if isinstance(one, Cells):
        return Cells(pl.concat([one.text, other.text]), pl.concat([one.every_kind, other.every_kind]))
    return pl.concat([one, other])


def _compared(how: str, one: Any, other: Any) -> pl.Series:
    if isinstance(one, Number):
        one, other = numbers.compare(one, other), 0
    elif isinstance(one, Cells):
        one, other = one.text, other.text
    return getattr(operator, how)(one, other)
