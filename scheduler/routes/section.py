"""The `routes` section."""

from typing import Any

from django.db.models import QuerySet

from edl.config import Context, Entry, ModelSection
from edl.registry import register
from scheduler.models import Route
from scheduler.routes.handlers import handlers
from scheduler.settings.nesting import holder_of


@register("routes")
class Routes(ModelSection):
    model = Route
    named_by = "name"
    fields = ("handler", "props")
    owner_keys = ("client",)

    def entries_in(self, document: Entry) -> list[Entry]:
        return super().entries_in(holder_of(self.search_key, document))

    def identity(self, entry: Entry) -> tuple[str, ...]:
        return entry.text("client", ""), entry.text("name")

    def rows(self) -> QuerySet:
        return Route.objects.order_by("key", "client__key")

    def find(self, entry: Entry, context: Context) -> Route:
        keys = {"client": context.client(entry) if entry.get("client") else None, "key": entry.text("name")}
        return self.rows().filter(**keys).first() or Route(**keys)

    def prepare(self, row: Route, entry: Entry, context: Context) -> None:
        with entry.blame("handler"):
            handlers[entry.text("handler")]

    def describe(self, row: Route, context: Context) -> dict[str, Any]:
        return {"name": row.key, **({"client": row.client.key} if row.client else {}), **self.values_of(row)}
