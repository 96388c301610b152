"""Which pushed items are accepted: objects whose fields keep the shape in which they first came."""

from decimal import Decimal
from typing import NamedTuple, TypedDict

import msgspec

from edl.data import limits
from edl.data.cells import from_json
from edl.data.json_items import check_depth
from edl.errors import BadInput

_SHAPES = {
    str: "text",
    int: "a number",
    Decimal: "a number",
    bool: "a boolean",
    list: "a list",
    dict: "an object",
}


class Refusal(TypedDict):
    index: int
    field: str | None
    message: str


class Outline(NamedTuple):
    """An item's fields and their types. The items of a call mostly share a few of these."""

    fields: tuple[str, ...] = ()
    types: tuple[type, ...] = ()
    fault: str = ""


def outline(item: msgspec.Raw) -> Outline:
    """What would stop the reading of the whole buffer later is a fault of this item now."""
    try:
        value = from_json(item)
        if type(value) is not dict:
            return Outline(
                fault=f"An item must be an object, but this is {_SHAPES.get(type(value), 'null')}."
            )
        types = tuple(map(type, value.values()))
        if dict in types or list in types:
            check_depth(bytes(item), "The item")
    except BadInput as error:
        return Outline(fault=str(error))
    except ArithmeticError:
        return Outline(fault="The item holds a number too large for any use. Write it as text.")
    except RecursionError:
        return Outline(fault=str(limits.DEPTH.error("The item")))
    except ValueError as error:
        return Outline(fault=f"The item is not valid JSON in UTF-8: {error}.")
    return Outline(tuple(value), types)


def admit(outlines: list[Outline], shapes: dict[str, str]) -> list[Refusal]:
    """Return the refusals, and add to `shapes` what the accepted items show."""
    refusals, fitting = [], set()
    for index, item in enumerate(outlines):
        if item in fitting:
            continue
        found = {field: _SHAPES.get(type, "") for field, type in zip(item.fields, item.types, strict=True)}
        if fault := (None, item.fault) if item.fault else _misfit(found, shapes):
            refusals.append(Refusal(index=index, field=fault[0], message=fault[1]))
        else:
            shapes.update({field: shape for field, shape in found.items() if not shapes.get(field)})
            fitting.add(item)
    return refusals


def _misfit(found: dict[str, str], shapes: dict[str, str]) -> tuple[str | None, str] | None:
    for field, shape in found.items():
        if "\0" in field:
            return None, "A field's name holds a NUL character."
        if shape and (first := shapes.get(field)) and first != shape:
            return field, f'"{field}" is {shape} here, but it first came as {first}. Only CLEAR changes that.'
    if len(shapes) + sum(field not in shapes for field in found) > limits.FIELDS.value:
        return None, str(limits.FIELDS.error("With this item the source"))
    return None
