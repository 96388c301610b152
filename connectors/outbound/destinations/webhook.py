"""The `webhook` destination, signed as the Standard Webhooks specification has it."""

import base64
import hmac
import re
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from django import forms

from connectors.outbound.destinations.rest import HttpDestination
from connectors.outbound.destinations.types import Call, LimitOptions, Receipt
from edl.errors import Refused
from edl.http import AddressField, HttpOptions
from edl.registry import register
from edl.secrets import KEPT, SecretField

if TYPE_CHECKING:
    from connectors.outbound.messages import Message

_SECRETS = ("secret", "previous_secret")


def signing_key(secret: str) -> bytes:
    try:
        key = base64.b64decode(secret.strip().removeprefix("whsec_"), validate=True)
    except ValueError:
        key = b""
    if not 24 <= len(key) <= 64:
        raise Refused("A signing secret is whsec_ and then 24 to 64 random bytes in base64.")
    return key


def signature(secret: str, id: str, timestamp: int, content: str) -> str:
    digest = hmac.digest(signing_key(secret), f"{id}.{timestamp}.{content}".encode(), "sha256")
    return f"v1,{base64.b64encode(digest).decode()}"


@register("webhook")
class Webhook(HttpDestination):
    label = "Signed webhook"

    class Options(LimitOptions, HttpOptions):
        field_order = ["url", *_SECRETS, "event"]
        harmless = ("event",)

        url = AddressField(label="URL", help_text="Gets each event.")
        secret = SecretField(help_text="whsec_ and then 24 to 64 random bytes in base64.")
        previous_secret = SecretField(required=False, help_text="Signs too, while the receiver changes over.")
        event = forms.RegexField(
            r"\A\w+(\.\w+)*\Z",
            required=False,
            help_text="Starts each event's type, as in product.updated. Unless set, what the stream watches.",
        )

        def clean(self) -> None:
            super().clean()
            for name in _SECRETS:
                if isinstance(given := self.cleaned_data.get(name), str) and given not in ("", KEPT):
                    try:
                        signing_key(given)
                    except Refused as error:
                        self.add_error(name, str(error))

    def encode(self, messages: Sequence["Message"]) -> str:
        if not self.batched:
            return self._event(messages[0])
        events = f"[{','.join(map(self._event, messages))}]"
        return self._payload("batch", max(message.changed for message in messages), events)

    def send(self, call: Call) -> Receipt:
        id, now = f"msg_{call.idempotency_key.replace('-', '')}", int(time.time())
        signatures = (
            signature(self.options[name], id, now, call.content) for name in _SECRETS if self.options[name]
        )
        headers = {"webhook-id": id, "webhook-timestamp": str(now), "webhook-signature": " ".join(signatures)}
        return Receipt(self.post(self.options["url"], call, headers).text)

    def _event(self, message: "Message") -> str:
        return self._payload("deleted" if message.deleted else "updated", message.changed, message.body)

    def _payload(self, what: str, changed: int, data: str) -> str:
        watched = self.stream.dataset.key if self.stream.dataset else self.stream.model.lower()
        event = self.options["event"] or re.sub(r"[^A-Za-z0-9_.]", "_", watched)
        moment = datetime.fromtimestamp(changed / 1000, UTC).isoformat(timespec="milliseconds")
        return f'{{"type":"{event}.{what}","timestamp":"{moment.replace("+00:00", "Z")}","data":{data}}}'
