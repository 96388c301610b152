"""The Connector window."""

from collections.abc import Mapping
from typing import Any

from django.contrib import admin
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpRequest, HttpResponseNotAllowed, HttpResponseRedirect
from django.urls import reverse
from django.utils.html import format_html

from connectors import lifecycle
from connectors.admin.diagrams import diagram
from connectors.admin.editor.forms import ConnectorHeadForm
from connectors.admin.editor.window import EditorAdmin, Pipes
from connectors.descriptors import shown_pipes
from connectors.feeding import run_from_source, sources_of
from connectors.models import Connector, Revision
from connectors.operations.links import readers_of
from connectors.running import PINNED
from connectors.runs import run_document, runs_of
from edl.access import SUBMIT
from edl.admin import Menu, Section, badge, button, link, moment, page, table
from edl.admin.lists import as_number, page_number
from edl.models import Request
from edl.states import Status

LATEST_RUNS, REVISIONS_PER_PAGE = 10, 25
_DIFF_TONES = {"+": "good", "-": "bad", "@": "plain"}


@admin.register(Connector)
class ConnectorAdmin(EditorAdmin):
    menu = Menu(Section.PROCESSING, "account_tree", 5)
    list_display = ("key", "name", "state", "number", "last_run", "organization")
    list_filter = ("enabled", "organization")
    head_form = ConnectorHeadForm
    first_pipes = ("NRTLink", "Terminal")

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        last = Request.objects.filter(process=OuterRef("process")).order_by("-pk").values("status")[:1]
        return super().get_queryset(request).select_related("revision").annotate(last_status=Subquery(last))

    @admin.display(description="State", ordering="enabled")
    def state(self, connector: Connector) -> str:
        return badge("Enabled", "good") if connector.enabled else badge("Disabled", "warning")

    @admin.display(description="Revision", ordering="revision__number")
    def number(self, connector: Connector) -> int:
        return connector.revision.number

    @admin.display(description="Last run")
    def last_run(self, connector: Any) -> str:
        return badge(Status(connector.last_status).label) if connector.last_status else "-"

    def current(self, row: Connector) -> tuple[int, dict[str, Any], Pipes]:
        stored = row.revision.descriptor
        head = {"name": stored["name"], "description": stored["description"], "types": stored["fields"]}
        return row.revision.number, head, stored["pipes"]

    def store(self, request: HttpRequest, row: Any, head: Mapping[str, Any], stored: Pipes) -> Connector:
        descriptor = {"id": head["key"], "name": head["name"], "description": head["description"]}
        descriptor |= {"fields": head["types"], "pipes": shown_pipes(stored)}
        given: Any = {"trusted": True, "by": request.user.get_username(), "secrets": {"pipes": stored}}
        if row:
            return lifecycle.upgrade_connector(row, descriptor, if_changed=True, **given)
        return lifecycle.create_connector(head["organization"], descriptor, **given)

    def delete_model(self, request: HttpRequest, obj: Connector) -> None:
        lifecycle.delete_connector(obj)

    def overview(self, request: HttpRequest, row: Connector) -> Any:
        last = runs_of(row).exclude(started_at=None).first()
        run = run_document(last) if last else {}
        feeding = f"?process={row.process_id}&organization={row.organization_id}"
        return self.render(
            request,
            "connectors/connector.html",
            row,
            state=self.state(row),
            description=row.revision.descriptor["description"],
            diagram=diagram(row.revision.descriptor["pipes"], run.get("pipes", ())),
            last=last and link(last),
            last_revision=run.get("revision"),
            process=link(row.process, "Reading options and batch sizes"),
            sources=list(map(link, sources_of(row))),
            readers=list(map(link, readers_of(row.organization_id, row.key))),
            add_source=request.user.has_perm("datasources.add_source")
            and reverse("admin:datasources_source_add") + feeding,
            runs=_runs(list(runs_of(row)[:LATEST_RUNS])),
            all_runs=f"{reverse('admin:edl_request_changelist')}?process__id__exact={row.process_id}",
        )

    @button("Run", permission=SUBMIT, when=lambda row: sources_of(row).exists())
    def run(self, request: HttpRequest, row: Connector) -> Any:
        if len(sources := sources_of(row)) > 1:
            listed = reverse("admin:datasources_source_changelist")
            self.message_user(request, f"Several sources feed {row}. Choose those to import.")
            return HttpResponseRedirect(f"{listed}?id__in={','.join(str(source.pk) for source in sources)}")
        run_from_source(row, by=request.user.get_username())
        return f'"{sources[0]}" is being imported.'

    @page("Run a file", permission=SUBMIT)
    def run_file(self, request: HttpRequest, row: Connector) -> Any:
        return HttpResponseRedirect(f"{reverse('admin:submit')}?process={row.process_id}")

    @page("Revisions")
    def revisions(self, request: HttpRequest, row: Connector) -> Any:
        number = page_number(request.GET.get("page", ""))
        found = list(
            row.revisions.defer("descriptor")[(number - 1) * REVISIONS_PER_PAGE :][: REVISIONS_PER_PAGE + 1]
        )
        new = as_number(request.GET.get("new", "")) or row.revision.number
        old = as_number(request.GET.get("old", "")) or max(new - 1, 1)
        lines = lifecycle.compare_revisions(row, old, new).splitlines()[2:]
        rows = [
            (
                _choice("old", "From", revision, old),
                _choice("new", "To", revision, new),
                *(revision.number, moment(revision.created_at), revision.created_by, revision.note),
                self._restoring(request, row, revision),
            )
            for revision in found[:REVISIONS_PER_PAGE]
        ]
        return self.render(
            request,
            "connectors/revisions.html",
            row,
            title=f"Revisions of {row}",
            revisions=table(["From", "To", "Revision", "Date", "By", "Note", ""], rows),
            previous=number - 1,
            next=len(found) > REVISIONS_PER_PAGE and number + 1,
            old=old,
            new=new,
            diff=[(line, _DIFF_TONES.get(line[:1], "")) for line in lines],
        )

    def _restoring(self, request: HttpRequest, row: Connector, revision: Revision) -> str:
        if revision.pk == row.revision_id:
            return "Current"
        url = self.url("restore", row.pk, revision.number)
        button = format_html('<button class="lb-small" form="restore" formaction="{}">Restore</button>', url)
        return button if self.has_change_permission(request, row) else ""

    @page(permission="change", route="revisions/<int:number>/restore/")
    def restore(self, request: HttpRequest, row: Connector, number: int) -> Any:
        if request.method != "POST":
            return HttpResponseNotAllowed(["POST"])
        lifecycle.restore_revision(row, number, by=request.user.get_username())
        self.log_change(request, row, row.revision.note)
        return f"Revision {number} was restored, as revision {row.revision.number}."

    @button("Upgrade", permission="change", together=True)
    def upgrade(self, request: HttpRequest, rows: list[Connector]) -> str:
        chosen = Connector.objects.filter(pk__in=[row.pk for row in rows])
        lifecycle.upgrade_connectors(chosen, by=request.user.get_username())
        return "It now uses the newest version of each pipe."

    @button("Enable", when=lambda row: not row.enabled)
    def enable(self, request: HttpRequest, row: Connector) -> str:
        return f"{lifecycle.enable_connector(row)} goes on with what it has kept."

    @button("Disable", when=lambda row: row.enabled)
    def disable(self, request: HttpRequest, row: Connector) -> str:
        return f"{lifecycle.disable_connector(row)} is stopped, and keeps what arrives."

    @button("Cancel", danger=True, confirm="Void all running and queued work, and stop the connector?")
    def cancel(self, request: HttpRequest, row: Connector) -> str:
        return f"{row} is stopped. Runs voided: {len(lifecycle.cancel_connector(row)):,}."


def _choice(name: str, label: str, revision: Revision, chosen: int) -> str:
    radio = '<input type="radio" form="compare" name="{}" value="{}" aria-label="{} {}" {}>'
    return format_html(radio, name, revision.number, label, revision, "checked" * (revision.number == chosen))


def _runs(runs: list[Request]) -> str:
    rows = [
        (
            link(run),
            badge(run.get_status_display()),
            moment(run.requested_at),
            run.input_name,
            run.pinned.get(PINNED),
            f"{run.read:,}",
            f"{run.rejected:,}",
        )
        for run in runs
    ]
    return table(["Run", "Status", "Date", "Input", "Revision", "Items", "Rejected"], rows) if rows else ""
