"""The `index` destination: Elasticsearch or OpenSearch. A record's key is its document's id."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from connectors.bulk import MAX_ACTIONS, Action, BulkOptions, send_bulk
from connectors.outbound.destinations.types import Call, Destination, LimitOptions, Receipt
from edl.registry import register

if TYPE_CHECKING:
    from connectors.outbound.messages import Message


@register("index")
class Index(Destination):
    label = "Search index"
    most_items = MAX_ACTIONS
    goes_by_key = True

    class Options(LimitOptions, BulkOptions):
        harmless = ("index",)

    def encode(self, messages: Sequence["Message"]) -> str:
        return b"".join(_action(message).lines(self.options["index"]) for message in messages).decode()

    def send(self, call: Call) -> Receipt:
        causes = send_bulk(self.options, list(map(_action, call.messages)), call.idempotency_key)
        refused = {index: cause for index, cause in enumerate(causes) if cause}
        return Receipt(f"The index took {len(causes) - len(refused):,} of {len(causes):,} actions.", refused)


def _action(message: "Message") -> Action:
    return Action(message.key, None if message.deleted else message.body)
