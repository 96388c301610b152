"""The types of fields, and how they relate to the kinds of cells."""

from enum import StrEnum

from edl.data.cells import Kind


class FieldType(StrEnum):
    TEXT = "text"
    INTEGER = "integer"
    DECIMAL = "decimal"
    FLOAT = "float"
    BOOLEAN = "boolean"
    DATE = "date"
    DATETIME = "datetime"
    JSON = "json"


KIND_OF: dict[FieldType, Kind] = {
    FieldType.TEXT: Kind.TEXT,
    FieldType.INTEGER: Kind.INTEGER,
    FieldType.DECIMAL: Kind.DECIMAL,
    FieldType.FLOAT: Kind.DECIMAL,
    FieldType.BOOLEAN: Kind.BOOLEAN,
    FieldType.DATE: Kind.DATE,
    FieldType.DATETIME: Kind.DATETIME,
    FieldType.JSON: Kind.JSON,
}

# Narrowest first.
_HOLDS = {
    FieldType.INTEGER: {Kind.INTEGER},
    FieldType.DECIMAL: {Kind.INTEGER, Kind.DECIMAL},
    FieldType.BOOLEAN: {Kind.BOOLEAN},
    FieldType.DATE: {Kind.DATE},
    FieldType.DATETIME: {Kind.DATE, Kind.DATETIME},
}


def type_of(kinds_seen: set[Kind]) -> FieldType:
    """The type for a field that nobody declared, from the kinds of its non-null cells."""
    kinds = kinds_seen - {Kind.ABSENT}
    if Kind.JSON in kinds:
        return FieldType.JSON
    return next((type for type, held in _HOLDS.items() if kinds and kinds <= held), FieldType.TEXT)
