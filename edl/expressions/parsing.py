"""From SQL to a typed tree. Only what is listed here gets through."""

import re
from decimal import Decimal
from functools import lru_cache
from typing import Any

from edl.errors import Refused
from edl.expressions.calls import check_calls
from edl.expressions.numbers import DIGITS, OVERFLOW
from edl.expressions.trees import (
    ANY,
    BOOLEAN,
    DATE,
    DATETIME,
    NUMBER,
    TEXT,
    Node,
    alike,
    cast,
    used_as,
)

MAX_LENGTH, MAX_DEPTH, MAX_NODES, MAX_PADDING = 10_000, 40, 2000, 1000

_TOO_MANY = f"An expression has at most {MAX_NODES:,} parts."
#: A whole number that is written out, and so is the same for every item.
_COUNT = "count"
_NULL = Node("literal", ANY)
#: By sqlglot's name for a node: its result, and its arguments. One with a "?" may be left out.
_OPERATIONS: dict[str, tuple[str, dict[str, str]]] = {
    **dict.fromkeys(("add", "sub", "mul", "div", "mod"), (NUMBER, {"this": NUMBER, "expression": NUMBER})),
    **dict.fromkeys(("neg", "abs", "floor", "ceil"), (NUMBER, {"this": NUMBER})),
    **dict.fromkeys(("lower", "upper"), (TEXT, {"this": TEXT})),
    **dict.fromkeys(("left", "right"), (TEXT, {"this": TEXT, "expression": _COUNT})),
    **dict.fromkeys(("startswith", "endswith", "contains"), (BOOLEAN, {"this": TEXT, "expression": TEXT})),
    **dict.fromkeys(("year", "month", "day"), (NUMBER, {"this": DATE})),
    "not": (BOOLEAN, {"this": BOOLEAN}),
    "round": (NUMBER, {"this": NUMBER, "decimals?": _COUNT}),
    "length": (NUMBER, {"this": TEXT}),
    "trim": (TEXT, {"this": TEXT}),
    "substring": (TEXT, {"this": TEXT, "start": _COUNT, "length?": _COUNT}),
}
_COMPARISONS = {"eq": "eq", "neq": "ne", "lt": "lt", "lte": "le", "gt": "gt", "gte": "ge"}
_CASTS = {"DECIMAL": NUMBER, "TEXT": TEXT, "VARCHAR": TEXT, "BOOLEAN": BOOLEAN, "DATE": DATE}
_CASTS |= dict.fromkeys(("TIMESTAMP", "TIMESTAMPTZ", "DATETIME"), DATETIME)


@lru_cache(maxsize=1024)
def parse(text: str, type: str = ANY) -> Node:
    """Check an expression whose value is needed as `type`, or raise Refused."""
    import sqlglot

    if len(text) > MAX_LENGTH:
        raise Refused(f"An expression is at most {MAX_LENGTH:,} characters long.")
    try:
        dialect = sqlglot.Dialect()
        check_calls(tokens := dialect.tokenize(text))
        tree = _parser(dialect).parse_into(sqlglot.exp.Condition, tokens, text)
        if len(tree) != 1 or tree[0] is None:
            raise Refused("Write one expression.")
        return _bounded(used_as(_Translation().node(tree[0]), type))
    except RecursionError:
        raise Refused(f"An expression is nested at most {MAX_DEPTH} levels deep.") from None
    # For some functions with the wrong arguments, sqlglot fails with an error that is not its own.
    except (sqlglot.errors.SqlglotError, AttributeError, LookupError, TypeError, ValueError) as error:
        near = next((found.get("highlight") for found in getattr(error, "errors", ())), None)
        where = f' near "{near[:40]}"' if near else ""
        raise Refused(
            f"This cannot be read as an SQL expression{where}. Check its quotes and brackets."
        ) from None


def _parser(dialect: Any) -> Any:
    """One that gives up: DATE( is read as a type and again as a call, so each level doubles the work."""

    class Parser(dialect.parser_class):
        steps_left = 10 * MAX_LENGTH

        def _advance(self, times: int = 1) -> None:
            self.steps_left -= 1
            if self.steps_left < 0:
                raise ValueError
            super()._advance(times)

    return Parser(dialect=dialect)


def _bounded(tree: Node) -> Node:
    """A comparison of two fields holds each of them several times, so the finished tree is counted too."""
    waiting = [tree]
    for _ in range(2 * MAX_NODES):
        waiting += waiting.pop().args
        if not waiting:
            return tree
    raise Refused(_TOO_MANY)


def _refusal(sql: Any) -> Refused:
    return Refused(f'"{sql.sql()[:80]}" is not allowed in an expression.')


class _Translation:
    def __init__(self) -> None:
        self.depth = self.nodes = 0

    def node(self, sql: Any, type: str = ANY) -> Node:
        self.depth, self.nodes = self.depth + 1, self.nodes + 1
        if self.depth > MAX_DEPTH:
            raise RecursionError
        if self.nodes > MAX_NODES:
            raise Refused(_TOO_MANY)
        if sql is None:
            raise Refused("A function lacks an argument.")
        node = self.listed(sql) if sql.key in _OPERATIONS else getattr(self, f"_{sql.key}", self.other)(sql)
        self.depth -= 1
        return used_as(node, type)

    def only(self, sql: Any, *names: str) -> None:
        """Refuse a variant that would otherwise be taken for the plain operation."""
        if any(value and value is not True for name, value in sql.args.items() if name not in names):
            raise _refusal(sql)

    def listed(self, sql: Any) -> Node:
        result, wanted = _OPERATIONS[sql.key]
        self.only(sql, *(name.rstrip("?") for name in wanted))
        args, counts = [], []
        for name, type in wanted.items():
            given = sql.args.get(name.rstrip("?"))
            if type != _COUNT:
                args.append(self.node(given, type))
            elif given is not None or not name.endswith("?"):
                limits = (-DIGITS, DIGITS) if sql.key == "round" else (int(name == "start"), 1_000_000)
                counts.append(self.count(given, *limits))
        return Node(sql.key, result, tuple(args), tuple(counts))

    def count(self, sql: Any, least: int, most: int) -> int:
        written = sql.sql() if sql else ""
        if not re.fullmatch(r"-?[0-9]{1,9}", written) or not least <= int(written) <= most:
            raise Refused(f'In place of "{written[:40]}", write a whole number from {least} to {most:,}.')
        return int(written)

    def quoted(self, sql: Any, empty: bool = False) -> str:
        if sql is None or not sql.is_string or not (sql.this or empty):
            raise Refused(f"In place of \"{sql.sql()[:40] if sql else ''}\", write text in 'single quotes'.")
        return sql.this

    def other(self, sql: Any) -> Node:
        if sql.key not in _COMPARISONS:
            raise _refusal(sql)
        return self.compare(_COMPARISONS[sql.key], sql.this, sql.expression)

    def compare(self, how: str, *sides: Any) -> Node:
        args = alike([self.node(side) for side in sides], ordered=how not in ("eq", "ne"))
        if args[0].type != ANY:
            return Node("compare", BOOLEAN, tuple(args), how)
        # Two fields: the kinds of their cells decide. In order, "9" must not come after "10".
        ways = [
            Node("compare", BOOLEAN, tuple(used_as(a, type) for a in args), how)
            for type in (DATETIME, NUMBER)
        ]
        moments = Node("aremoments", BOOLEAN, tuple(args))
        if how in ("eq", "ne"):
            as_text = Node("compare", BOOLEAN, tuple(used_as(arg, TEXT) for arg in args), how)
            ways[1] = Node("if", BOOLEAN, (Node("arenumbers", BOOLEAN, tuple(args)), ways[1], as_text))
        return Node("bykinds", BOOLEAN, (Node("if", BOOLEAN, (moments, *ways)),), how)

    def chain(self, sql: Any, type: str) -> tuple[Node, ...]:
        return tuple(self.node(part, type) for part in sql.flatten(unnest=False))

    def _paren(self, sql: Any) -> Node:
        return self.node(sql.this)

    def _null(self, sql: Any) -> Node:
        return _NULL

    def _boolean(self, sql: Any) -> Node:
        return Node("literal", BOOLEAN, value=sql.this)

    def _literal(self, sql: Any) -> Node:
        if sql.is_string:
            return Node("literal", TEXT, value=sql.this)
        if not re.fullmatch(r"[0-9]*\.?[0-9]*([eE][+-]?[0-9]{1,2})?", sql.this):
            raise _refusal(sql)
        if len(f"{Decimal(sql.this):f}".removeprefix("0").replace(".", "")) > DIGITS:
            raise Refused(OVERFLOW)
        return Node("literal", NUMBER, value=Decimal(sql.this))

    def _column(self, sql: Any) -> Node:
        if any(part.key != "identifier" for part in sql.parts):
            raise _refusal(sql)
        return Node("field", ANY, value=".".join(part.name for part in sql.parts))

    def _anonymous(self, sql: Any) -> Node:
        if sql.name.lower() != "has" or [arg.key for arg in sql.expressions] != ["column"]:
            raise _refusal(sql)
        return Node("has", BOOLEAN, value=self._column(sql.expressions[0]).value)

    def _and(self, sql: Any) -> Node:
        return Node(sql.key, BOOLEAN, self.chain(sql, BOOLEAN))

    _or = _and

    def _dpipe(self, sql: Any) -> Node:
        return Node("join", TEXT, self.chain(sql, TEXT))

    def _concat(self, sql: Any) -> Node:
        return Node("concat", TEXT, tuple(self.node(part, TEXT) for part in sql.expressions))

    def _is(self, sql: Any) -> Node:
        if sql.expression.key == "null":
            node = Node("isnull", BOOLEAN, (self.node(sql.this),))
        elif sql.expression.key == "boolean":
            equal = self.compare("eq", sql.this, sql.expression)
            node = Node("coalesce", BOOLEAN, (equal, Node("literal", BOOLEAN, value=False)))
        else:
            raise _refusal(sql)
        return _negated(node, sql)

    def _between(self, sql: Any) -> Node:
        if sql.args.get("symmetric"):
            raise _refusal(sql)
        ends = self.compare("ge", sql.this, sql.args["low"]), self.compare("le", sql.this, sql.args["high"])
        return Node("and", BOOLEAN, ends)

    def _in(self, sql: Any) -> Node:
        self.only(sql, "this", "expressions")
        if not sql.expressions:
            raise _refusal(sql)
        if all(member.is_string for member in sql.expressions) and self.node(sql.this).type in (ANY, TEXT):
            return Node("in", BOOLEAN, (self.node(sql.this, TEXT),), tuple(m.this for m in sql.expressions))
        return Node("or", BOOLEAN, tuple(self.compare("eq", sql.this, member) for member in sql.expressions))

    def _like(self, sql: Any) -> Node:
        wild = {"%": ".*", "_": "."}
        parts = re.findall(r"\\?.", self.quoted(sql.expression, empty=True), re.DOTALL)
        pattern = "".join(wild.get(part) or f"\\x{{{ord(part[-1]):x}}}" for part in parts)
        flags = "is" if sql.key == "ilike" else "s"
        return _negated(Node("matches", BOOLEAN, (self.node(sql.this, TEXT),), f"(?{flags})^{pattern}$"), sql)

    _ilike = _like

    def _replace(self, sql: Any) -> Node:
        fixed = self.quoted(sql.expression), self.quoted(sql.args.get("replacement"), empty=True)
        return Node("replace", TEXT, (self.node(sql.this, TEXT),), fixed)

    def _splitpart(self, sql: Any) -> Node:
        fixed = self.quoted(sql.args.get("delimiter")), self.count(sql.args.get("part_index"), 1, 1000)
        return Node("splitpart", TEXT, (self.node(sql.this, TEXT),), fixed)

    def _pad(self, sql: Any) -> Node:
        fill = self.quoted(sql.args["fill_pattern"]) if sql.args.get("fill_pattern") else " "
        if len(fill) != 1:
            raise Refused("Pad with one character.")
        fixed = self.count(sql.expression, 0, MAX_PADDING), fill
        return Node("lpad" if sql.args["is_left"] else "rpad", TEXT, (self.node(sql.this, TEXT),), fixed)

    def _cast(self, sql: Any) -> Node:
        self.only(sql, "this", "to")
        if sql.to.expressions or sql.to.this.name not in _CASTS:
            raise Refused(
                "Cast to DECIMAL, TEXT, BOOLEAN, DATE or TIMESTAMP, with no length. To round, use round."
            )
        return cast(self.node(sql.this), _CASTS[sql.to.this.name])

    def _coalesce(self, sql: Any) -> Node:
        args = alike([self.node(part) for part in (sql.this, *sql.expressions)])
        return Node(sql.key, args[0].type, tuple(args))

    def _nullif(self, sql: Any) -> Node:
        args = alike([self.node(sql.this), self.node(sql.expression)])
        return Node("nullif", args[0].type, tuple(args))

    def _least(self, sql: Any) -> Node:
        args = alike([self.node(part) for part in (sql.this, *sql.expressions)], ordered=True)
        type = NUMBER if args[0].type == ANY else args[0].type
        return Node(sql.key, type, tuple(used_as(arg, type) for arg in args))

    _greatest = _least

    def _if(self, sql: Any) -> Node:
        return self.cases([self.node(sql.this, BOOLEAN)], [sql.args["true"], sql.args.get("false")])

    def _case(self, sql: Any) -> Node:
        cases = sql.args["ifs"]
        if len(cases) > 200:
            raise Refused("A CASE has at most 200 WHENs. Use a value table.")
        tests = [
            self.compare("eq", sql.this, c.this) if sql.this else self.node(c.this, BOOLEAN) for c in cases
        ]
        return self.cases(tests, [*(case.args["true"] for case in cases), sql.args.get("default")])

    def cases(self, tests: list[Node], results: list[Any]) -> Node:
        *chosen, node = alike([_NULL if result is None else self.node(result) for result in results])
        for test, result in reversed(list(zip(tests, chosen, strict=True))):
            node = Node("if", node.type, (test, result, node))
        return node


def _negated(node: Node, sql: Any) -> Node:
    return Node("not", BOOLEAN, (node,)) if sql.args.get("negate") else node
