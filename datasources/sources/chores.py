"""A source's own work on other systems. Each piece is a Request of one item, so the engine guards it."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, ClassVar

from datasources.models import Import, Source
from edl.data.batches import Batch
from edl.engine.submission import submit
from edl.errors import LoadbayError, NotFound, Unavailable
from edl.models import Process, Request
from edl.models.tenants import DEFAULT
from edl.processor import Processor

TRIES = 3


class Chore(Processor):
    """The chores of one source take turns, so no two ever look at its files at the same time."""

    selectable = False
    #: Starts the `origin` of its Requests.
    noun: ClassVar[str]

    @classmethod
    def queue(cls, source: Source, run: Import | None, **pinned: Any) -> Request:
        organization = source.organization
        key = cls.search_key if organization.key == DEFAULT else f"{cls.search_key}.{organization.pk}"
        request = submit(
            Process.objects.generate(key, organization, cls.search_key, name=cls.label, has_input=False),
            organization=organization,
            name=source.key,
            context={"source": source.key},
            submitted_by=run.submitted_by if run else "",
            origin=f"{cls.noun}:{source.pk}",
            pinned={"source": source.pk, "import": run and run.pk, **pinned},
        )
        if run:
            run.requests.add(request)
        return request

    @property
    def target(self) -> str:
        if "source" not in self.request.pinned:
            raise NotFound("This Process only serves sources. Import a source instead.")
        return f"source:{self.request.pinned['source']}"

    @cached_property
    def source(self) -> Source:
        if found := Source.objects.filter(pk=self.request.pinned["source"]).first():
            return found
        raise NotFound("The source has been deleted.")

    def call(self) -> Any:
        """Do the work that needs the network. `process_batch` gets what this returns."""
        raise NotImplementedError

    def stage(self, batch: Batch) -> Any:
        try:
            return self.call()
        except Unavailable as error:
            # Waiting for ever would hide the fault, and pile later imports up behind this one.
            if self.request.lines.filter(pauses__gte=TRIES - 1).exists():
                raise LoadbayError(f"{error} It was tried {TRIES} times.") from None
            raise

    def respond(self, results: Iterator[Any]) -> str | None:
        return (
            next(results, None)
            or self.request.lines.exclude(error="").values_list("error", flat=True).first()
        )
