"""The page of one error, on which its values are fixed."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpResponseBase, HttpResponseRedirect
from django.shortcuts import get_object_or_404

from edl.access import STEER, visible
from edl.admin.actions import page
from edl.admin.display import badge
from edl.admin.inbox import VIEW, address, history, is_mendable, show
from edl.admin.lines import LineAdmin
from edl.admin.navigation import site_page
from edl.admin.widgets import StyledForm, style
from edl.data.batches import Batch
from edl.data.edits import shown_text
from edl.errors import LoadbayError
from edl.inbox.groups import lines_of
from edl.inbox.remedies import discard_line, retry_line
from edl.models import Cause, Line
from edl.processor import processor_for
from edl.states import Status

#: The field at fault is always among those shown.
MOST_FIELDS, LONGEST_EDITED = 300, 20_000


class ItemForm(StyledForm):
    """Inputs are named by number, since a field's name may be any text."""

    def __init__(self, line: Line, item: Batch, editable: bool, data: Any = None) -> None:
        super().__init__(data)
        self.original = Batch.from_documents([line.original]) if line.original else item
        self.fault, self.stale = None, set()
        if editable:
            processor = processor_for(line.request)
            self.fault = processor.input_field(line.field)
            self.stale = set(map(processor.input_field, line.superseded or ()))
            self.stale -= set(map(processor.shape.spellings.get, processor.shape.key))
        shown = [name for name in item.fields if item.has(name)[0]][:MOST_FIELDS]
        for number, name in enumerate(dict.fromkeys([*shown, self.fault] if self.fault else shown)):
            text = shown_text(item.text(name)[0])
            field = self.fields[f"v{number}"] = forms.CharField(
                label=name,
                initial=text[:LONGEST_EDITED].replace("\0", "␀"),
                required=False,
                strip=False,
                disabled=not editable or name in self.stale or len(text) > LONGEST_EDITED,
                widget=forms.Textarea if len(text) > 120 or "\n" in text or "\r" in text else forms.TextInput,
            )
            field.widget.attrs |= {"autofocus": True, "aria-invalid": "true"} if name == self.fault else {}
            style(field)

    def rows(self) -> list[dict[str, Any]]:
        return [
            {
                "input": field,
                "original": shown_text(self.original.text(name)[0])[:500],
                "changed": shown_text(self.original.text(name)[0])[:LONGEST_EDITED] != field.initial,
                "fault": name == self.fault,
                "stale": name in self.stale,
            }
            for field in self
            for name in [str(field.label)]
        ]

    def values(self) -> dict[str, str]:
        """Only what was edited. A browser sends every line ending in its own way."""
        return {
            str(field.label): typed
            for field in self
            if not field.field.disabled and field.name in self.data
            if (typed := _plain_lines(self.cleaned_data[field.name])) != _plain_lines(field.initial)
        }


def _plain_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


@site_page("inbox/lines/<int:pk>/", "inbox_line", permission=VIEW)
def one_error(request: Any, pk: int) -> HttpResponseBase:
    lines = Line.objects.select_related("request__process", "request__organization")
    line = get_object_or_404(visible(lines, request.user), pk=pk)
    is_open, posted = line.status == Status.ERROR, request.method == "POST"
    if posted and not request.user.has_perm(STEER):
        raise PermissionDenied
    # An item that Loadbay made, such as a stream's, holds only its own bookkeeping.
    item = line.batch() if line.single and is_mendable(line.request) else None
    editable = is_open and item is not None and request.user.has_perm(STEER)
    form = ItemForm(line, item or Batch.of_items([{}]), editable, request.POST if posted else None)
    if form.is_valid():
        try:
            return _act(request, line, form)
        except LoadbayError as error:
            form.add_error(None, str(error))
    near = line.request.interventions.filter(first_line__lte=pk, last_line__gte=pk).order_by("-pk")[:50]
    context = {
        "line": line,
        "state": badge(line.get_status_display()),
        "is_open": is_open,
        "editable": editable,
        "form": form,
        "history": history([done for done in near if pk in done.lines]),
    }
    return show(request, "line", title="Error inbox", **context)


def _act(request: Any, line: Line, form: ItemForm) -> HttpResponseRedirect:
    """Then go on to the next error with the same cause."""
    by, name = request.user.get_username(), f"{line.request.reading.get('noun', 'Item')} {line.position}"
    if request.POST.get("action") == "discard":
        discard_line(line, by)
        messages.success(request, f"{name} of {line.request} was discarded.")
    else:
        retry_line(line, by, form.values())
        messages.success(
            request, f"{name} of {line.request} will run again. If it fails, it comes back here."
        )
    same = visible(Cause.objects.filter(digest=line.digest or 0), request.user)
    following = lines_of(same, 1, (line.request_id, line.pk)).values_list("pk", flat=True)
    return HttpResponseRedirect(address("inbox_line", following[0]) if following else address("inbox"))


@LineAdmin.extend
@page("Open in the inbox", when=lambda line: line.single or line.status == Status.ERROR)
def in_the_inbox(self: LineAdmin, request: Any, line: Line) -> HttpResponseRedirect:
    return HttpResponseRedirect(address("inbox_line", line.pk))
