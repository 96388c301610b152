"""What a destination is: it turns messages into a call's content, sends it, and reads the reply."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar

from django import forms

from edl.errors import NotFound
from edl.options import OptionsForm
from edl.outputs.types import Delivery, OutputType, output_types
from edl.registry import Extension, Registry
from edl.secrets import SecretField

if TYPE_CHECKING:
    from connectors.models import Stream
    from connectors.outbound.messages import Message
    from edl.models import Request

#: Options that say how calls are made, and not where the records end up.
_CALL_OPTIONS = (
    *("rate_limit", "concurrency", "timeout", "ca_certificate", "method", "delete_url"),
    *("token_header", "token_url", "scope", "client_secret_in_body", "container"),
)


class LimitOptions(OptionsForm):
    harmless: ClassVar[tuple[str, ...]] = ("rate_limit", "concurrency")

    rate_limit = forms.FloatField(
        required=False, min_value=0.01, help_text="The most calls in a second. Leave empty for no limit."
    )
    concurrency = forms.IntegerField(
        required=False, initial=4, min_value=1, max_value=32, help_text="The most calls at the same time."
    )


@dataclass(frozen=True)
class Limits:
    #: In one call.
    items: int
    rate: float
    concurrency: int


@dataclass(frozen=True)
class Call:
    messages: Sequence["Message"]
    content: str
    #: The same whenever these changes are sent together, and for no others.
    idempotency_key: str
    request: "Request"
    line: int

    def delivery(self) -> Delivery:
        """The call as an output type takes it."""
        request, organization = self.request, self.request.organization
        return Delivery(
            content=self.content,
            content_type="application/json",
            idempotency_key=self.idempotency_key,
            client=organization.client.key,
            organization=organization.key,
            process=request.process.key,
            request=request.pk,
            line=self.line,
            requested_at=request.requested_at,
        )


@dataclass(frozen=True)
class Receipt:
    """A call's reply. Messages are named by their index in the call, and the others were delivered."""

    reply: str = ""
    refused: Mapping[int, str] = field(default_factory=dict)
    #: For those whose verdict comes later: what `follow` needs to ask for it.
    tickets: Mapping[int, str] = field(default_factory=dict)


class Destination(Extension, ABC):
    Options: ClassVar[type[OptionsForm]] = LimitOptions
    #: The most items that it takes in one call, whatever the stream's batch limit.
    most_items: ClassVar[int | None] = None
    #: Whether it can be told of a deletion.
    deletes: ClassVar[bool] = True
    #: Whether it knows a record by its key, whatever the stream's info expression gives.
    goes_by_key: ClassVar[bool] = False

    def __init__(self, stream: "Stream") -> None:
        super().__init__(stream.destination)
        self.stream, self.batched = stream, bool(stream.setting("batch"))

    @classmethod
    def check(cls, stream: "Stream") -> None:
        """Raise Refused if the stream's options name what its organization does not have."""

    @classmethod
    def address(cls, stream: "Stream") -> Any:
        """What says where the records end up, as JSON. When it changes, the stream sends everything."""
        return address_in(cls.Options, stream.destination)

    @property
    def patience(self) -> float:
        """The seconds after which a call is given up. It is taken to be able to arrive for as long again."""
        return self.options.get("timeout") or 0

    @property
    def deletes_alone(self) -> bool:
        """Whether each deletion needs a call of its own."""
        return False

    def encode(self, messages: Sequence["Message"]) -> str:
        """The record, or with `batch` an array of records. A deletion has `"_delete": true`."""
        documents = [as_document(message) for message in messages]
        return f"[{','.join(documents)}]" if self.batched else documents[0]

    @abstractmethod
    def send(self, call: Call) -> Receipt:
        """Make the call, in a thread of its own and outside any transaction.

        Raise `CallRefused` or `Reject` if its content is refused. On any other exception the stream waits.
        """

    def follow(self, ticket: str) -> Receipt:
        """Ask what became of one accepted message."""
        return Receipt(refused={0: "It was handed to a destination that the stream no longer has."})


def address_in(form: type[OptionsForm], stored: Mapping[str, Any]) -> dict[str, Any]:
    """The options that are set, but for secrets and those that only say how calls are made."""
    return {
        name: stored[name]
        for name, option in form.base_fields.items()
        if stored.get(name) and stored[name] != option.initial
        if name not in _CALL_OPTIONS and not isinstance(option, SecretField)
    }


def as_document(message: "Message") -> str:
    return f'{message.body[:-1]},"_delete":true}}' if message.deleted else message.body


class _OnOutputType(Destination):
    output_type: ClassVar[type[OutputType]]

    def __init__(self, stream: "Stream") -> None:
        super().__init__(stream)
        self.output = self.output_type(stream.destination)

    def send(self, call: Call) -> Receipt:
        return Receipt(self.output.send(call.delivery()) or "")


@cache
def _on(output_type: type[OutputType]) -> type[Destination]:
    members: dict[str, Any] = {
        "output_type": output_type,
        "search_key": output_type.search_key,
        "label": output_type.label,
        "Options": type("Options", (LimitOptions, output_type.Options), {}),
    }
    return type(output_type.__name__, (_OnOutputType,), members)


class _Destinations(Registry[Destination]):
    """Every output type is a destination too, unless one of the same key is registered here."""

    def __iter__(self) -> Iterator[type[Destination]]:
        own = {destination.search_key: destination for destination in super().__iter__()}
        return iter([*own.values(), *(_on(type) for type in output_types if type.search_key not in own)])

    def __getitem__(self, key: str) -> type[Destination]:
        found = {destination.search_key: destination for destination in self}
        if key not in found:
            raise NotFound(f'There is no destination "{key}". Choose from: {", ".join(sorted(found))}.')
        return found[key]


destinations = _Destinations(Destination, "destination")  # type: ignore[type-abstract]


def destination_of(stream: "Stream") -> Destination:
    return destinations[stream.destination_type](stream)


def limits_of(stream: "Stream") -> Limits:
    limit = stream.setting("batch_limit") if stream.setting("batch") else 1
    options = LimitOptions.load(stream.destination)
    most = destinations[stream.destination_type].most_items or limit
    return Limits(min(limit, most), options["rate_limit"] or 0, options["concurrency"])
