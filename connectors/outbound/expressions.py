"""A stream's filter and its info expression."""

from collections.abc import Iterable
from functools import lru_cache

from connectors.models import Stream
from edl.data.columns import spelling
from edl.errors import Refused
from edl.expressions.calls import check_calls
from edl.expressions.parsing import MAX_LENGTH, parse
from edl.expressions.trees import BOOLEAN, Node


def filter_of(stream: Stream) -> Node | None:
    return parse(stream.filter, BOOLEAN) if stream.filter else None


@lru_cache(maxsize=256)
def info_of(text: str) -> dict[str, Node]:
    """The members of an info expression such as `sku, ean AS gtin`. One without a name is `info`."""
    if not text:
        return {}
    import sqlglot

    refusal = Refused("Write fields or expressions with commas between them, such as: sku, ean AS gtin")
    try:
        if len(text) > MAX_LENGTH:
            raise refusal
        check_calls(sqlglot.tokenize(text))  # The members are written out anew, without surplus arguments.
        select = sqlglot.parse_one(f"SELECT {text}")
    except (sqlglot.errors.SqlglotError, RecursionError):
        raise refusal from None
    if select.key != "select" or [name for name, value in select.args.items() if value] != ["expressions"]:
        raise refusal
    members = {
        part.alias_or_name if part.key in ("alias", "column") else "info": parse(part.unalias().sql())
        for part in select.expressions
    }
    if len(members) < len(select.expressions):
        raise Refused("Give each part a name of its own, with AS.")
    return members


def names_in(trees: Iterable[Node | None]) -> set[str]:
    nodes = (node for tree in trees if tree for node in tree.walk())
    return {node.value for node in nodes if node.op in ("field", "has")}


def field_for(name: str, fields: Iterable[str]) -> str | None:
    """The field that an expression means by a name, which may be a path into it."""
    fields = list(fields)
    return spelling(fields, name) or spelling(fields, name.partition(".")[0])


def fields_needed(stream: Stream, fields: Iterable[str]) -> list[str]:
    """Those of these fields that must outlive a deleted row."""
    names = names_in([filter_of(stream), *info_of(stream.info_expression).values()])
    return sorted({field for name in names if (field := field_for(name, fields))})
