"""Types of source: the ways in which data arrives."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, ClassVar

from django.core.exceptions import ValidationError

from datasources.models import Import, Source
from datasources.safety.feeds import feeds_of
from edl.data.formats import options_form
from edl.data.types import Input
from edl.errors import LoadbayError, Refused
from edl.inputs.locations import StoredInput
from edl.models import Request
from edl.processor import processor_for
from edl.registry import Extension, Registry


@dataclass
class Fetched:
    """What one fetch brought, stored and ready to be handed over."""

    #: Each input, with whatever the type wants to know again in `hand_over`.
    inputs: list[tuple[StoredInput, Any]] = field(default_factory=list)
    #: What the type has looked at and will not import, for `pass_over`.
    passed: list[Any] = field(default_factory=list)
    note: str = ""
    #: Whether another fetch must follow at once.
    more: bool = False


class SourceType(Extension):
    """One that calls a server writes `fetch` and `hand_over`. One with data at hand writes `start`."""

    needs_storage: ClassVar[bool] = False
    #: The types of data that it can deliver, the usual one first. Empty means any.
    formats: ClassVar[tuple[str, ...]] = ()

    def __init__(self, source: Source) -> None:
        super().__init__(source.options)
        self.source = source

    @classmethod
    def check(cls, source: Source) -> None:
        """Raise ValidationError for a source that cannot work."""
        name = cls.search_key
        if cls.needs_storage and source.storage is None:
            raise ValidationError({"storage": f'A source of the type "{name}" needs a storage.'})
        if source.storage and not cls.needs_storage:
            raise ValidationError({"storage": f'A source of the type "{name}" takes no storage.'})
        if cls.formats and source.format not in ("", *cls.formats):
            choice = " or ".join(cls.formats)
            raise ValidationError({"format": f'A source of the type "{name}" delivers {choice}.'})

    def start(self, run: Import) -> None:
        """Save the import and queue its first Requests, in one transaction. Make no network call."""
        from datasources.sources.fetching import queue_fetch

        queue_fetch(run)

    def fetch(self, run: Import) -> Fetched:
        """Called in a worker, outside any transaction, while no other fetch of this source runs."""
        raise NotImplementedError

    def hand_over(self, run: Import, stored: StoredInput, detail: Any) -> Request:
        """Queue the Request for one fetched input. It is called in the transaction that ends the fetch."""
        raise NotImplementedError

    def pass_over(self, detail: Any) -> None:
        """Note, in that same transaction, that something needs no import."""

    def has_replaced(self, load: Request) -> bool:
        """Whether newer data has taken the place of this Request's, so that a job need not retry it."""
        return False

    def sends_full_feeds(self) -> bool:
        """Whether every dataset that the source's Process loads takes each input as a full feed."""
        request = Request(organization=self.source.organization, process=self.source.process)
        try:
            feeds = feeds_of(processor_for(request))
        except LoadbayError:  # The Process cannot run, and submitting to it says why.
            return False
        return bool(feeds) and all(feed.options["full_feed"] for feed in feeds)

    def has_newer(self, load: Request) -> bool:
        return Request.objects.filter(origin=self.source.origin, pk__gt=load.pk).exists()

    @contextmanager
    def sample(self) -> Iterator[Input]:
        """The start of what an import would read now, for a preview."""
        raise Refused("This type of source has no preview.")
        yield

    def reading(self) -> tuple[str, dict[str, Any]]:
        """The format, and the options with which the source overrides those of its Process."""
        format = self.source.format or self.source.process.format
        if self.formats and format not in self.formats:
            format = self.formats[0]
        known = options_form(format).base_fields
        given = self.source.format_options.items()
        return format, {name: value for name, value in given if name in known and value not in ("", None)}


source_types = Registry(SourceType, "type of source")
