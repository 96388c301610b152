"""Updating one row. The engine does it a dozen times a Request, and the ORM takes thrice as long."""

from collections.abc import Mapping
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Model
from django.db.models.sql import UpdateQuery


def update_row(model: type[Model], where: Mapping[str, Any], changes: Mapping[str, Any]) -> bool:
    """As `filter(**where).update(**changes)`. Says whether the row was there."""
    database, query, parameters = connections[DEFAULT_DB_ALIAS], UpdateQuery(model), []

    def equation(name: str, value: Any) -> str:
        field: Any = model._meta.get_field(name)
        if hasattr(value, "resolve_expression"):
            text, values = query.get_compiler(connection=database).compile(value.resolve_expression(query))
        else:
            text, values = "%s", [field.get_db_prep_save(value, database)]
        parameters.extend(values)
        return f'"{field.column}" = {text}'

    sets = ", ".join(equation(name, value) for name, value in changes.items())
    found = " AND ".join(
        f'"{name}" IS NULL' if value is None else equation(name, value) for name, value in where.items()
    )
    with database.cursor() as cursor:
        cursor.execute(f'UPDATE "{model._meta.db_table}" SET {sets} WHERE {found}', parameters)
        return cursor.rowcount > 0
