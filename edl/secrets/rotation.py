"""Finds the stored secrets in any model's JSON fields, and re-encrypts them under the newest key."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from django.apps import apps
from django.db import models, transaction
from django.db.models.functions import Cast

from edl.errors import Refused
from edl.secrets import keys
from edl.secrets.stored import ENCRYPTED, is_encrypted


@dataclass
class Rotation:
    rotated: int = 0
    current: int = 0
    unreadable: list[str] = field(default_factory=list)

    def renew(self, value: Any, place: str) -> Any:
        if is_encrypted(value):
            return {ENCRYPTED: self._reseal(value[ENCRYPTED], place)}
        if isinstance(value, dict):
            return {name: self.renew(member, f"{place}.{name}") for name, member in value.items()}
        if isinstance(value, list):
            return [self.renew(member, f"{place}[{index}]") for index, member in enumerate(value)]
        return value

    def _reseal(self, sealed: str, place: str) -> str:
        if keys.is_current(sealed):
            self.current += 1
            return sealed
        try:
            sealed = keys.encrypt(keys.decrypt(sealed))
            self.rotated += 1
        except Refused as error:
            self.unreadable.append(f"{place}: {error}")
        return sealed


def rotate_secrets() -> Rotation:
    """Each row is locked and committed by itself, so this can run beside the server, and be run again."""
    rotation = Rotation()
    for model, column in json_columns():
        _rotate_column(model, column, rotation)
    return rotation


def json_columns() -> Iterator[tuple[type[models.Model], str]]:
    for model in apps.get_models():
        for column in model._meta.local_fields:
            if isinstance(column, models.JSONField) and model._meta.managed:
                yield model, column.name


def holding_secrets(rows: models.QuerySet[Any], column: str) -> models.QuerySet[Any]:
    return rows.alias(_text=Cast(column, models.TextField())).filter(_text__contains=f'"{ENCRYPTED}"')


def secrets_in(value: Any, place: str) -> Iterator[tuple[str, str]]:
    """Each encrypted secret in a JSON value, after the path to it."""
    if is_encrypted(value):
        yield place, value[ENCRYPTED]
    elif isinstance(value, dict | list):
        for name, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from secrets_in(member, f"{place}.{name}")


def _rotate_column(model: type[models.Model], column: str, rotation: Rotation) -> None:
    rows = model._base_manager.all()
    for pk in list(holding_secrets(rows, column).values_list("pk", flat=True)):
        with transaction.atomic():
            row = rows.filter(pk=pk)
            for value in row.select_for_update().values_list(column, flat=True):
                renewed = rotation.renew(value, f"{model._meta.verbose_name} {pk}, {column}")
                if renewed != value:
                    row.update(**{column: renewed})
