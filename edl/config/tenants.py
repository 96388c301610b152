"""The sections for clients and their organizations."""

from typing import Any

from django.db.models import QuerySet

from edl.config import Context, Entry, ModelSection
from edl.models import Client, Organization
from edl.registry import register


@register("clients")
class Clients(ModelSection):
    model = Client
    after = ()
    owner_keys = ()

    def rows(self) -> QuerySet:
        return Client.objects.all()

    def find(self, entry: Entry, context: Context) -> Client:
        return self.rows().filter(key=entry.text("key")).first() or Client(key=entry.text("key"))

    def describe(self, row: Client, context: Context) -> dict[str, Any]:
        return {"key": row.key, **self.values_of(row)}


@register("organizations")
class Organizations(ModelSection):
    model = Organization
    after = ("clients",)
    owner_keys = ("client",)

    def find(self, entry: Entry, context: Context) -> Organization:
        keys = {"client": context.client(entry), "key": entry.text("key")}
        return self.rows().filter(**keys).first() or Organization(**keys)

    def describe(self, row: Organization, context: Context) -> dict[str, Any]:
        return {"key": row.key, **context.owner_keys(row.client), **self.values_of(row)}
