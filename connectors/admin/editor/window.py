"""The editor's page, and the calls that its script makes. Nothing is stored until it is saved."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, JsonResponse
from django.template.loader import render_to_string
from django.utils.datastructures import MultiValueDict

from connectors.admin.editor.drafts import Draft, pipe_form
from connectors.admin.editor.forms import HeadForm, PipeForm
from connectors.admin.editor.samples import Sample
from connectors.feeding import sources_of
from connectors.models import Connector, SavedPipe, SeenFields
from connectors.pipes.base import pipes
from datasources.models import Dataset
from edl.access import visible
from edl.admin import OwnedAdmin, page
from edl.api.bodies import parse_document
from edl.api.errors import ApiError
from edl.errors import LoadbayError, Refused

Pipes = Sequence[Mapping[str, Any]]


class EditorAdmin(OwnedAdmin):
    """A window whose rows are looked at on a page of their own, and changed only in the editor."""

    head_form: ClassVar[type[HeadForm]] = HeadForm
    #: The pipes with which a new row starts.
    first_pipes: ClassVar[tuple[str, ...]] = ()

    def current(self, row: Any) -> tuple[int, dict[str, Any], Pipes]:
        """The number of the row's version, its head's values, and its stored pipes."""
        raise NotImplementedError

    def store(self, request: HttpRequest, row: Any, head: Mapping[str, Any], stored: Pipes) -> Any:
        """Save what the editor holds, and return the row."""
        raise NotImplementedError

    def overview(self, request: HttpRequest, row: Any) -> Any:
        raise NotImplementedError

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        """Each deletion may be refused for a reason of its own."""
        return {
            name: action for name, action in super().get_actions(request).items() if name != "delete_selected"
        }

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        if (row := self.get_object(request, object_id)) is None:
            return self._get_obj_does_not_exist_redirect(request, self.opts, object_id)
        if request.method == "POST" or not self.has_view_or_change_permission(request, row):
            raise PermissionDenied
        response = self.overview(request, row)
        response.context_data |= {
            "title": str(row),
            "toolbar": list(self.toolbar(request, row)),
            "history_url": self.url("history", row.pk),
            "delete_url": self.has_delete_permission(request, row) and self.url("delete", row.pk),
        }
        return response

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        if not self.has_add_permission(request):
            raise PermissionDenied
        return self._editor(request, None)

    @page("Edit", permission="change")
    def edit(self, request: HttpRequest, row: Any) -> Any:
        return self._editor(request, row)

    def _editor(self, request: HttpRequest, row: Any) -> Any:
        if request.method == "POST":
            try:
                return JsonResponse(self._answer(request, row))
            except (LoadbayError, ApiError) as error:
                return JsonResponse({"errors": {"": str(error)}})
        version, initial, stored = (
            self.current(row) if row else (0, {}, [{"name": n} for n in self.first_pipes])
        )
        saved = visible(SavedPipe.objects.all(), request.user)
        datasets = visible(Dataset.objects.all(), request.user)
        if row:
            saved, datasets = (rows.filter(organization=row.organization_id) for rows in (saved, datasets))  # type: ignore[assignment]
        return self.render(
            request,
            "connectors/editor.html",
            row,
            title=f"Edit {row}" if row else f"Add {self.opts.verbose_name}",
            version=version,
            form=self.head_form(request.user, row, initial=initial),
            pipes=[PipeForm(f"s{n}", pipe["name"], pipe, {}, bound=False) for n, pipe in enumerate(stored)],
            registered=[(key, label) for key, label in pipes.choices() if "@" not in key],
            saved=saved.values_list("key", flat=True)[:500],
            datasets=datasets.values_list("key", flat=True)[:500],
            sources=sources_of(row) if isinstance(row, Connector) else (),
            has_runs=isinstance(row, Connector) and row.process.requests.filter(read__gt=0).exists(),
        )

    def _answer(self, request: HttpRequest, row: Any) -> dict[str, Any]:
        wanted = request.POST.get("do")
        if wanted == "sample":
            return {"sample": _chosen_sample(request, row if isinstance(row, Connector) else None).sealed()}
        data = _inputs(request)
        stored = self._unchanged(row, data)
        if wanted == "pipe":
            form = pipe_form(request.POST.get("uid", ""), stored, data, bound=False)
            return {"html": render_to_string("connectors/pipe.html", {"form": form, "open": True})}
        draft = Draft(self.head_form(request.user, row, data), stored, data, request.user.is_superuser)
        if wanted == "save" and not draft.errors:
            try:
                return {"url": self._save(request, row, draft, data)}
            except LoadbayError as error:
                draft.blame(error)
                return {"errors": draft.errors}
        sealed = request.POST.get("sample")
        seen = SeenFields.of(row if isinstance(row, Connector) else None)
        samples = draft.tried(Sample.opened(sealed) if sealed else None, seen)
        return {"samples": samples, "errors": draft.errors}

    def _unchanged(self, row: Any, data: MultiValueDict) -> Pipes:
        version, _, stored = self.current(row) if row else (0, {}, [])
        if data.get("version") != str(version):
            raise Refused(
                f"{row} has changed since this page was opened. Open it again, and repeat your changes."
            )
        return stored

    @transaction.atomic
    def _save(self, request: HttpRequest, row: Any, draft: Draft, data: MultiValueDict) -> str:
        if row:
            row.refresh_from_db(from_queryset=self.model._default_manager.select_for_update(no_key=True))
            self._unchanged(row, data)
        saved = self.store(request, row, draft.head.cleaned_data, draft.pipes)
        if str(version := self.current(saved)[0]) == data["version"]:
            messages.info(request, "Nothing was changed.")
        else:
            (self.log_change if row else self.log_addition)(request, saved, f"Saved as number {version}.")
            messages.success(request, f"{saved} was saved.")
        return self.url("change", saved.pk)


def _inputs(request: HttpRequest) -> MultiValueDict:
    """They come as one JSON list of pairs, since a value table may have more rows than a form has fields."""
    pairs = parse_document(request.POST.get("inputs", "[]"), "The form")
    data: MultiValueDict = MultiValueDict()
    for pair in pairs if isinstance(pairs, list) else [None]:
        if not (isinstance(pair, list) and [type(part) for part in pair] == [str, str]):
            raise Refused("The form cannot be read. Open the page again.")
        data.appendlist(*pair)
    return data


def _chosen_sample(request: HttpRequest, connector: Connector | None) -> Sample:
    if file := request.FILES.get("file"):
        return Sample.of_file(file, connector)
    if connector is None:
        raise Refused("Choose a file.")
    key = request.POST.get("source")
    return Sample.of_source(connector, key) if key else Sample.of_last_run(connector)
