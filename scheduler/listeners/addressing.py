"""Reading a message's body, and finding where it goes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec

from edl.data import limits
from edl.data.json_items import check_depth
from edl.errors import BadInput, NotFound, Refused
from edl.models import Organization, Process
from scheduler.listeners.brokers.types import Message
from scheduler.models import Listener, Route
from scheduler.routes.handlers import handlers

_OBJECT = msgspec.json.Decoder(dict[str, msgspec.Raw])
_ENVELOPE = {"name", "accountId", "payload"}


@dataclass(slots=True)
class Addressed:
    message: Message
    organization: Organization
    #: The item, as JSON on one line.
    item: bytes
    #: Whether it is for a handler, and not for the Process that the props name.
    handled: bool


def process_named_by(listener: Listener) -> Process | None:
    """The Process in the listener's props, if they name one. Raises if it cannot take messages."""
    if (key := listener.props.get("process")) is None:
        return None
    process, client = Process.objects.named(str(key), listener.organization), listener.organization.client
    if not process.configurations.filter(client=client).exists():
        raise Refused(f'The Process "{key}" is not configured for the client "{client.key}".')
    if not process.has_input:
        raise Refused(f'The Process "{key}" takes no input.')
    return process


class Addresser:
    """Remembers what it has looked up, so make one for each burst."""

    def __init__(self, listener: Listener) -> None:
        self.listener, self.process = listener, process_named_by(listener)
        self.account = listener.organization.client.key
        self._organizations = {"": listener.organization}
        self._routes: set[str] = set()
        self._most_bytes, self._most_fields = limits.ITEM_MB.value * limits.MB, limits.FIELDS.value

    def address(self, message: Message) -> Addressed:
        """Raises BadInput or Refused, with the reason why the message goes nowhere."""
        body = message.body.removeprefix(b"\xef\xbb\xbf")
        fields = self._fields(body)
        if fields.keys() >= _ENVELOPE:
            return self._by_envelope(message, fields)
        if self.process:
            return Addressed(message, self.listener.organization, _on_one_line(body), False)
        if not self._has_handler:
            raise NotFound(
                'The body lacks "name", "accountId" or "payload", so it goes to no route, and the listener '
                f'"{self.listener.key}" has neither a handler of that id nor a "process" in its props.'
            )
        return Addressed(message, self.listener.organization, _for_handler("", message, body), True)

    def _fields(self, body: bytes) -> dict[str, msgspec.Raw]:
        if len(body) > self._most_bytes:
            raise limits.ITEM_MB.error("The body")
        # Two more levels, for the list and the item that a handler's message is put in.
        check_depth(b"[[" + body, "The body")
        try:
            body.decode()
            fields = _OBJECT.decode(body)
        except UnicodeError:
            raise BadInput("The body is not valid JSON: it is not UTF-8.") from None
        except msgspec.ValidationError:
            raise BadInput('The body is not valid JSON of the form {"field": value}.') from None
        except msgspec.DecodeError as error:
            reason = str(error).removeprefix("JSON is malformed: ") if body.strip() else "it is empty"
            raise BadInput(f"The body is not valid JSON: {reason}.") from None
        if len(fields) > self._most_fields:
            raise limits.FIELDS.error("The body")
        return fields

    @cached_property
    def _has_handler(self) -> bool:
        return any(handler.search_key == self.listener.key for handler in handlers)

    def _by_envelope(self, message: Message, fields: dict[str, msgspec.Raw]) -> Addressed:
        account, retailer, name = (_text(fields.get(key)) for key in ("accountId", "retailerId", "name"))
        if account != self.account:
            raise Refused(f'The message is for the account "{account}", and this is "{self.account}".')
        if retailer not in self._organizations:
            self._organizations[retailer] = Organization.objects.named(account, retailer)
        organization = self._organizations[retailer]
        if name not in self._routes:
            self._routes.add(Route.objects.named(name, organization).key)
        return Addressed(message, organization, _for_handler(name, message, bytes(fields["payload"])), True)


def _text(value: Any) -> str:
    """An id may be written as a string or as a number."""
    written = b"null" if value is None else bytes(value)
    text = msgspec.json.decode(written) if written.startswith(b'"') else written.decode()
    return "" if written == b"null" else text[:200].replace("\0", "␀")


def _for_handler(route: str, message: Message, payload: bytes) -> bytes:
    # In a list, since an item's own empty text would be read as null.
    wrapped = msgspec.Raw(b"[" + _on_one_line(payload) + b"]")
    return msgspec.json.encode({"route": route, "key": message.key, "payload": wrapped})


def _on_one_line(document: bytes) -> bytes:
    """Valid JSON has line breaks only between its tokens."""
    return document.translate(None, b"\r\n")
