"""Dealing with a whole group. A large one becomes a Request, with the progress and recovery of any other."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from edl.data.batches import Item
from edl.data.cells import from_json
from edl.data.types import Input
from edl.engine.submission import submit
from edl.errors import Refused, Reject
from edl.inbox.remedies import Remedy, apply_to_portion, portions
from edl.models import Cause, Organization, Process, Request
from edl.processor import Processor
from edl.registry import register

#: Up to so many items and Requests are dealt with while the caller waits.
ITEMS_AT_ONCE, REQUESTS_AT_ONCE = 1_000, 20


@dataclass
class Done:
    #: The items, outputs or Requests that it has reached already, and why any were left.
    size: int = 0
    refusals: list[str] = field(default_factory=list)
    #: The Requests that do it in the background, one for each organization.
    errands: list[Request] = field(default_factory=list)


def apply_to_group(causes: QuerySet[Cause], remedy: Remedy) -> Done:
    """`causes` are the rows of one group that the caller may change."""
    first = list(causes.order_by("request")[: REQUESTS_AT_ONCE + 1])
    if remedy.action == "replace" and any(c.kind != Cause.Kind.ITEM or not c.field for c in first):
        raise Refused("This cause names no field, so there is no value to replace.")
    if "\0" in remedy.old + remedy.new:
        raise Refused("A value cannot hold a NUL character.")
    if len(first) > REQUESTS_AT_ONCE or sum(cause.size for cause in first) > ITEMS_AT_ONCE:
        return Done(errands=_in_the_background(causes, remedy, first[0]))
    done = Done()
    for cause in first:
        try:
            for span in list(portions(cause)):
                done.size += apply_to_portion(remedy, cause.request_id, cause.digest, *span)
        except Refused as error:
            done.refusals.append(str(error))
    return done


@transaction.atomic
def _in_the_background(causes: QuerySet[Cause], remedy: Remedy, sample: Cause) -> list[Request]:
    requests = defaultdict(list)
    for owner, request in causes.order_by("request").values_list("organization", "request"):
        requests[owner].append({"request": request})
    return [
        submit(
            Process.objects.generate(
                f"error-inbox.{organization.key}"[:120],
                organization,
                Errand.search_key,
                name="Error inbox",
                storage_location="database",
                record_size=100,
                commit_items=1,
            ),
            requests[organization.pk],
            organization=organization,
            name=f"{remedy.action.capitalize()}: {sample.field} {sample.text}"[:200],
            submitted_by=remedy.by,
            pinned={"remedy": asdict(remedy), "digest": sample.digest},
        )
        for organization in Organization.objects.filter(pk__in=requests)
    ]


@register("error-inbox")
class Errand(Processor):
    """Each item is a portion of the group, and commits together with what is done to it."""

    label = "Deal with a group of errors"
    selectable = False

    def accept(self, data: Any) -> Any:
        self.require_pinned("remedy")
        return data

    def unwrap(self, source: Input) -> Any:
        chosen = {entry["request"] for entry in from_json(source.path.read_bytes())}
        causes = Cause.objects.filter(
            digest=self.request.pinned["digest"], organization=self.request.organization_id
        )
        return [
            {"request": cause.request_id, "first": first, "last": last}
            for cause in causes.only("request", "digest", "kind").order_by("request")
            if cause.request_id in chosen
            for first, last in portions(cause)
        ]

    def process_item(self, item: Item) -> int:
        remedy, digest = Remedy(**self.request.pinned["remedy"]), self.request.pinned["digest"]
        try:
            return apply_to_portion(remedy, item["request"], digest, item["first"], item["last"])
        except Refused as error:
            raise Reject(str(error)) from None

    def remark(self, results: Iterator[Any]) -> str:
        return f"Each item is a portion of the group. Errors dealt with: {sum(results):,}."
