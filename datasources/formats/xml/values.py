"""An XML element of unknown meaning, as plain values."""

from typing import Any

from datasources.formats.xml.document import Element, attributes, inner_text, local_name
from edl.data import limits

_SCHEMA_HINT = "{http://www.w3.org/2001/XMLSchema-instance}"


def fields_of(element: Element, depth: int = 0) -> dict[str, Any]:
    """An element's attributes and children by name. A name that repeats holds a list."""
    if depth > 8:  # Looking up the setting would take as long as reading a small record.
        limits.DEPTH.check(depth, f"Line {element.sourceline}: the element")
    children: dict[str, list[Element]] = {}
    for child in element[:]:
        children.setdefault(local_name(child.tag), []).append(child)
    fields: dict[str, Any] = {
        f"@{name}" if name in children else name: value for name, value in _attributes(element).items()
    }
    if _has_text(element):
        return fields | {"#text": inner_text(element)}
    for name, found in children.items():
        child = found[0]
        if len(found) > 1:
            fields[name] = [value_of(each, depth + 1) for each in found]
        elif len(child) and not _has_text(child):
            fields[name] = fields_of(child, depth + 1)
        else:
            # An attribute stands beside the text, so that `price` is text with or without a currency.
            fields[name] = inner_text(child) or None
            if child.keys():
                fields.update((f"{name}@{key}", value) for key, value in _attributes(child).items())
    return fields


def value_of(element: Element, depth: int = 0) -> Any:
    if _attributes(element) or (len(element) and not _has_text(element)):
        return fields_of(element, depth)
    return inner_text(element) or None


def _attributes(element: Element) -> dict[str, str | None]:
    pairs = attributes(element)
    return {local_name(name): value or None for name, value in pairs if not name.startswith(_SCHEMA_HINT)}


def _has_text(element: Element) -> bool:
    """Whether text stands directly in the element, which makes its children markup."""
    if (text := element.text) and not text.isspace():
        return True
    return any((tail := child.tail) and not tail.isspace() for child in element[:])
