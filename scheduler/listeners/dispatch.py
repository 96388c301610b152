"""The processor that hands a listener's messages to their handlers."""

from functools import cached_property
from typing import Any

from django import forms

from edl.data.batches import Item
from edl.engine.failures import explain, is_outage
from edl.errors import NotFound, Reject, Unavailable, Waiting, is_failure
from edl.models import Organization, Process
from edl.options import OptionsForm
from edl.processor import Processor
from edl.registry import register
from edl.states import Status
from scheduler.models import FailedMessage, Listener
from scheduler.models.messages import IN_LINE
from scheduler.routes.handlers import Handler, generated_key, handler_of, handlers

HELD = "It waits for an earlier message with the same key, which has failed and will be tried again."
#: Starts the cause of a message that was set aside, and may only have met an outage.
UNSERVED = "What its handler calls was not available."
#: After so many pauses in a row, about two minutes, one more message may be set aside.
PAUSES_FOR_EACH = 10


class DispatchOptions(OptionsForm):
    listener = forms.IntegerField(widget=forms.HiddenInput)


@register("dispatch-messages")
class Dispatch(Processor):
    """All routes share one Process, so that a key keeps its order from one route to another."""

    label = "Hand messages to their handlers"
    Options = DispatchOptions
    selectable = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.handlers: dict[str, Handler] = {}
        self.unserved_in_a_row = 0

    @property
    def target(self) -> str:
        return f"listener:{self.options['listener']}:{self.request.pinned.get('lane', 0)}"

    def process_item(self, item: Item) -> Any:
        key = item.get("key")
        if key and self.failed_at.get(key, item.position) < item.position:
            raise Reject(HELD)
        try:
            result = self._handler(item.get("route") or "").handle(_payload(item))
        except BaseException as error:
            if not is_failure(error) or (is_outage(error) and not self._sets_aside(error)):
                raise
            if key:
                self.failed_at[key] = min(item.position, self.failed_at.get(key, item.position))
            # Whatever is wrong with one route, the messages for the others go on.
            raise Reject(f"{UNSERVED} {explain(error)}" if is_outage(error) else explain(error)) from error
        self.unserved_in_a_row = 0
        return result

    def _sets_aside(self, error: BaseException) -> bool:
        """One message may be what breaks the call, and it must not stop its lane for ever.

        If the next fails too, the window rolls back and pauses as in any outage, with nothing set aside.
        """
        of_a_call = isinstance(error, Unavailable | ConnectionError | TimeoutError)
        if not of_a_call or isinstance(error, Waiting) or self.line is None:
            return False
        self.unserved_in_a_row += 1
        # A retry has had its pauses, and would only stop the lane again.
        return self.line.carries or self.unserved_in_a_row <= self.line.pauses // PAUSES_FOR_EACH

    @cached_property
    def failed_at(self) -> dict[str, int]:
        """For each key with an earlier message still to be tried, its position. Zero in another Request."""
        request = self.request
        failures = FailedMessage.objects.filter(listener=self.options["listener"])
        earlier = failures.filter(
            state__in=IN_LINE, organization=request.organization_id, request__lt=request.pk
        )
        found = dict.fromkeys(earlier.values_list("key", flat=True), 0)
        dead = failures.filter(request=request).exclude(state__in=IN_LINE).values("position")
        errors = request.lines.filter(single=True, status=Status.ERROR).exclude(position__in=dead)
        for line in errors.order_by("position").iterator():
            if batch := line.batch():
                found.setdefault(batch.text("key")[0], line.position)
        return found

    def _handler(self, name: str) -> Handler:
        if name not in self.handlers:
            if name:
                self.handlers[name] = handler_of(name, self.request)
            elif listener := Listener.objects.filter(pk=self.options["listener"]).first():
                self.handlers[name] = handlers[listener.key](self.request, listener.props)
            else:
                raise NotFound("Its listener has been deleted.")
        return self.handlers[name]


def _payload(item: Item) -> Item:
    """A payload that is not an object is the item's one field, "payload"."""
    (value,) = item["payload"]
    payload = Item(value if isinstance(value, dict) else {} if value is None else {"payload": value})
    payload.position, payload.delete = item.position, False
    return payload


def dispatcher_of(listener: Listener, organization: Organization) -> Process:
    return Process.objects.generate(
        generated_key(f"listener-{listener.pk}", organization, "messages"),
        organization,
        "dispatch-messages",
        name=f"Listener {listener.key}",
        options={"listener": listener.pk},
        storage_location="database",
        commit_items=100,
    )
