"""Handlers: the code that jobs and queue messages reach by a route's name."""

import logging
from collections.abc import Mapping
from functools import cached_property
from hashlib import sha256
from typing import Any

from django import forms

from edl.data.batches import Item
from edl.data.types import Input
from edl.engine.submission import submit
from edl.models import Organization, Process, Request
from edl.options import OptionsForm
from edl.processor import Processor
from edl.registry import Extension, Registry, register
from scheduler.jobs.date_ranges import DateRange, read_moment
from scheduler.models import AccountSettings, JobRun, Route
from scheduler.settings.accounts import settings_of

#: In `pinned`: the Request is a job's call, and the handler fetches its items.
FOR_JOB = "for_job"


class Handler(Extension):
    """Write `handle`. What it writes to the database commits together with its item, exactly once."""

    #: It follows the organization's log level.
    logger = logging.getLogger("loadbay.handlers")

    def __init__(self, request: Request, props: Mapping[str, Any]) -> None:
        super().__init__()
        self.request = request
        self.organization = request.organization
        #: The Request's Context Data, which holds a job's date range.
        self.context = request.context
        #: The route's props, under those in the context.
        self.props = {**props, **(request.context.get("props") or {})}

    @cached_property
    def settings(self) -> AccountSettings:
        """The organization's `external_account`, `general` and `custom` settings."""
        return settings_of(self.organization)

    @cached_property
    def date_range(self) -> DateRange | None:
        """A job's range, in UTC. It includes `start` and excludes `end`."""
        start, end = (read_moment(self.context.get(name)) for name in ("start", "end"))
        return DateRange(start, end) if start and end else None

    def submit(self, process: Process | str, data: Any = None, **options: Any) -> Request:
        """Queue a Request when this item commits. A job that called the handler waits for it too."""
        given: dict[str, Any] = {"organization": self.organization, "submitted_by": self.request.submitted_by}
        request = submit(process, data, **given | {"context": self.context} | options)
        for run in JobRun.objects.open().filter(children=self.request):
            run.children.add(request)
        return request

    def fetch(self) -> Any:
        """For a job: return the items to handle. It runs outside any transaction, so slow calls go here."""
        return [{}]

    def handle(self, item: Item) -> Any:
        """Handle a message's payload, or an item that a job fetched, as `Processor.process_item` would."""
        raise NotImplementedError(f"{type(self).__name__} needs a handle method.")


handlers = Registry(Handler, "handler")


def handler_of(route: str, request: Request) -> Handler:
    found = Route.objects.named(route, request.organization)
    return handlers[found.handler](request, found.props)


@register("log-only")
class LogOnly(Handler):
    """For trying out a route or a trigger. It leaves out the values, which may be private."""

    label = "Only write a line to the log"

    def handle(self, item: Item) -> None:
        self.logger.info("%s, item %s, has the fields %s.", self.request, item.position, list(item))


class RunHandlerOptions(OptionsForm):
    route = forms.CharField(required=False, help_text="The route that gives the handler and its props.")
    handler = forms.CharField(required=False, help_text="The handler to run, where there is no route.")


@register("run-handler")
class RunHandler(Processor):
    """The route is read when the work runs, so a retry gets the props as they are by then."""

    label = "Run a handler"
    Options = RunHandlerOptions
    selectable = False

    @cached_property
    def handler(self) -> Handler:
        if not self.options["route"]:
            return handlers[self.options["handler"]](self.request, {})
        return handler_of(self.options["route"], self.request)

    def unwrap(self, source: Input) -> Any:
        return self.handler.fetch() if FOR_JOB in self.request.pinned else source

    def prepare(self) -> None:
        self.handler  # noqa: B018 A route that is gone fails the Request once, and not each item.

    def process_item(self, item: Item) -> Any:
        return self.handler.handle(item)


def process_of(organization: Organization, *, route: str = "", handler: str = "") -> Process:
    """The Process that runs a route, or a handler without one, for this organization. Made on first use.

    It takes items. A job, which has none, submits `[{}]`.
    """
    kind, name = ("route", route) if route else ("handler", handler)
    key = generated_key(kind, organization, name)
    return Process.objects.generate(
        key, organization, "run-handler", name=f"{kind.title()} {name}", options={kind: name}
    )


def generated_key(kind: str, organization: Organization, name: str) -> str:
    """A Process key that no other organization of the client gets."""
    key = f"{kind}.{organization.key}.{name}"
    if len(key) > 120 or "." in organization.key:
        key = f"{key[:100]}.{sha256(f'{organization.pk} {name}'.encode()).hexdigest()[:16]}"
    return key
