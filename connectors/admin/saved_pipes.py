"""The Saved pipe window."""

from collections.abc import Mapping
from typing import Any

from django.contrib import admin
from django.db.models import Max, QuerySet
from django.http import HttpRequest

from connectors.admin.diagrams import diagram
from connectors.admin.editor.window import EditorAdmin, Pipes
from connectors.descriptors import shown_pipes
from connectors.models import Connector, SavedPipe
from connectors.saved_pipes import delete_pipe, save_pipe
from edl.admin import Menu, Section, badge, link, moment, table
from edl.errors import Refused

LATEST_VERSIONS = 25


@admin.register(SavedPipe)
class SavedPipeAdmin(EditorAdmin):
    menu = Menu(Section.SETUP, "valve", 15)
    list_display = ("key", "version", "organization")

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return super().get_queryset(request).annotate(number=Max("versions__number")).order_by("key")

    @admin.display(description="Version")
    def version(self, saved: Any) -> int:
        return saved.number

    def current(self, row: SavedPipe) -> tuple[int, dict[str, Any], Pipes]:
        newest = row.newest
        return newest.number, {"description": newest.description}, newest.pipes

    def store(self, request: HttpRequest, row: Any, head: Mapping[str, Any], stored: Pipes) -> SavedPipe:
        organization, name, by = head["organization"], head["key"], request.user.get_username()
        if row is None and SavedPipe.objects.filter(organization=organization, key=name).exists():
            raise Refused(f'There is a saved pipe "{name}" already. Edit it, or choose another name.')
        return save_pipe(
            organization, name, shown_pipes(stored), head["description"], trusted=True, by=by, secrets=stored
        )

    def delete_model(self, request: HttpRequest, obj: SavedPipe) -> None:
        delete_pipe(obj)

    def overview(self, request: HttpRequest, row: SavedPipe) -> Any:
        versions = list(row.versions.all()[:LATEST_VERSIONS])
        users = [
            (
                link(connector),
                version,
                badge("Newest", "good")
                if version == versions[0].number
                else badge("Not upgraded", "warning"),
            )
            for connector in Connector.objects.filter(organization=row.organization_id).select_related(
                "revision"
            )
            for version in _versions_in(connector.revision.descriptor["pipes"], row.key)
        ]
        listed = [
            (v.number, moment(v.created_at), v.created_by, " → ".join(p["name"] for p in v.pipes))
            for v in versions
        ]
        return self.render(
            request,
            "connectors/saved_pipe.html",
            row,
            description=versions[0].description,
            diagram=diagram(versions[0].pipes),
            users=table(["Connector", "Version", "State"], users) if users else "",
            versions=table(["Version", "Date", "By", "Pipes"], listed),
        )


def _versions_in(stored: Pipes, name: str) -> set[int]:
    own = {pipe["version"] for pipe in stored if pipe["name"] == name}
    return own.union(*(_versions_in(pipe.get("pipes", ()), name) for pipe in stored))
