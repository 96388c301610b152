"""An expression as a tree in which every node has a type."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from edl.data.names import folded
from edl.errors import Refused

NUMBER, TEXT, BOOLEAN, DATE, DATETIME = "decimal", "text", "boolean", "date", "datetime"
#: A field, or a null, whose use has not yet said how to read it.
ANY = "any"
#: These give one of their arguments, which is read as the result is used.
CHOICES = ("coalesce", "if", "nullif")

_NOUNS = {NUMBER: "a number", TEXT: "text", BOOLEAN: "true or false", DATE: "a date", DATETIME: "a time"}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")


@dataclass(frozen=True)
class Node:
    op: str
    type: str
    args: tuple["Node", ...] = ()
    #: A field's name, a literal, or what else the operation needs that is fixed.
    value: Any = None

    def walk(self) -> Iterator["Node"]:
        yield self
        if self.op == "bykinds":
            # Only the last way of comparing is for text, whose spelling has to be surveyed.
            last = self.args[0]
            while last.op == "if":
                last = last.args[-1]
            yield from last.walk()
            return
        for arg in self.args:
            yield from arg.walk()


def fields_of(trees: Iterable[Node]) -> dict[str, str]:
    """The fields that these trees name, each with the type that it is read as."""
    found: dict[str, str] = {}
    for node in (node for tree in trees for node in tree.walk()):
        if node.op in ("field", "has") and found.get(node.value, TEXT) == TEXT:
            found[node.value] = TEXT if node.type == ANY or node.op == "has" else node.type
    return found


def fields_needed_by(tree: Node) -> list[str]:
    """The fields that it cannot do without: all but those that it asks for with `has`."""
    optional = {folded(node.value) for node in tree.walk() if node.op == "has"}
    return [name for name in fields_of([tree]) if folded(name) not in optional]


def fields_given(tree: Node) -> tuple[str, ...]:
    """The fields whose text may be the result, as it is or trimmed."""
    if tree.op == "field":
        return (tree.value,)
    if tree.op not in (*CHOICES, "trim"):
        return ()
    return tuple(name for arg in tree.args[tree.op == "if" :] for name in fields_given(arg))


def used_as(node: Node, type: str) -> Node:
    """The node where a value of this type is needed."""
    if type in (node.type, ANY):
        return node
    if node.type == ANY and node.op in CHOICES:
        first = 1 if node.op == "if" else 0
        results = [used_as(arg, type) for arg in node.args[first:]]
        return replace(node, type=type, args=(*node.args[:first], *results))
    if node.type == ANY:
        return replace(node, type=type)
    if type == TEXT or (node.type, type) == (DATE, DATETIME) or (node.op, node.type) == ("literal", TEXT):
        return cast(node, type)
    raise Refused(f"It has {_NOUNS[node.type]} where {_NOUNS[type]} is needed. Convert it with CAST.")


def cast(node: Node, type: str) -> Node:
    return used_as(node, type) if node.type in (ANY, type) else Node("cast", type, (node,))


def alike(nodes: list[Node], *, ordered: bool = False) -> list[Node]:
    """The nodes in one type. Quoted text gives way to any other, and if `ordered` may be a date."""
    types = {node.type for node in nodes} - {ANY}
    if ordered and types == {TEXT} and any(node.type == ANY for node in nodes):
        dates = [_ISO_DATE.fullmatch(node.value) for node in nodes if node.op == "literal" and node.value]
        types |= {DATETIME if date[1] else DATE for date in dates if date}
    type = next((type for type in (NUMBER, DATETIME, DATE, BOOLEAN, TEXT) if type in types), ANY)
    return [used_as(node, type) for node in nodes]
