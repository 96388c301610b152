"""What a delete page says. It names kinds of rows, since the rows may be millions, or another tenant's."""

from collections.abc import Iterator
from typing import Any

from django.db.models import CASCADE, PROTECT, RESTRICT, QuerySet
from django.db.models.deletion import get_candidate_relations_to_delete
from django.utils.text import capfirst


def consequences(rows: QuerySet) -> tuple[list[str], list[str]]:
    """The kinds of rows that would go with these, and the kinds that keep them from going."""
    found = dict.fromkeys(_dependants(rows, ()))
    return [kind for kind, goes in found if goes], [kind for kind, goes in found if not goes]


def _dependants(rows: QuerySet, seen: tuple[type, ...]) -> Iterator[tuple[str, bool]]:
    relation: Any
    for relation in get_candidate_relations_to_delete(rows.model._meta):
        model = relation.related_model
        if relation.on_delete not in (CASCADE, PROTECT, RESTRICT) or model._meta.auto_created:
            continue
        related = model._base_manager.filter(**{f"{relation.field.name}__in": rows})
        if model not in seen and related.exists():
            yield str(capfirst(model._meta.verbose_name_plural)), relation.on_delete is CASCADE
            if relation.on_delete is CASCADE:
                yield from _dependants(related, (*seen, model))
