"""The members of a list, in the forms in which inputs write one."""

from collections.abc import Collection, Mapping
from typing import Any

from edl.data.cells import ABSENT
from edl.data.columns import spelling
from edl.data.names import folded

_USUAL_MEMBERS = ("item", "entry", "element", "row", "li")
_COUNTS = {"count", "total", "size", "length", "anzahl"}


def members_of(value: Any, name: str, separator: str = "", not_unwrapped: Collection[str] = ()) -> list[Any]:
    """The members of the field `name`. A wrapper around a child in `not_unwrapped` is one member."""
    if isinstance(value, str) and separator:
        return split(value, separator)
    if isinstance(value, dict) and (child := _wrapped(value, name)) and not spelling(not_unwrapped, child):
        attributes = {f"{name}@{key}": text for key, text in value.items() if key != child}
        members = value[child] if isinstance(value[child], list) else [value[child]]
        return [attributes | (member if isinstance(member, dict) else {child: member}) for member in members]
    # XML cannot tell a list of one from a single value.
    return value if isinstance(value, list) else [] if value in (None, ABSENT, "", {}) else [value]


def split(text: str, separator: str) -> list[str]:
    return [part.strip() for part in text.split(separator) if part.strip()]


def _wrapped(value: Mapping[str, Any], name: str) -> str | None:
    """The name of the members, if the object only wraps them, as `lines` does its `line` elements.

    XML's attributes are read as children are. So where texts stand beside the members, names must tell a
    wrapper with attributes from a single member that has a nested value.
    """
    if len(value) == 1:
        return next(iter(value))
    nested = [key for key, inner in value.items() if isinstance(inner, dict | list)]
    if len(nested) != 1:
        return None
    [child] = nested
    own, member = folded(name), folded(child)
    is_plural = len(own) > len(member) > 2 and member.removesuffix("y") in own
    count = str(len(value[child])) if isinstance(value[child], list) else "1"
    is_counted = all(folded(key) in _COUNTS and str(value[key]) == count for key in value if key != child)
    return child if is_plural or is_counted or member in _USUAL_MEMBERS else None
