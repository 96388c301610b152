"""The ways in which an alert travels."""

import logging
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.conf import settings
from django.core.validators import validate_email

from edl.errors import Refused, Unavailable
from edl.http import AddressField, CallFailed, HttpOptions
from edl.options import NamesField, OptionsForm, SecretField
from edl.registry import Extension, Registry, register
from edl.secrets import KEPT

logger = logging.getLogger("loadbay.alerts")

#: The longest that one try takes.
SEND_SECONDS = 60
#: Chat services would take what stands in angle brackets for a link or a mention.
_NO_MARKUP = str.maketrans("<>", "\u2039\u203a")


@dataclass(frozen=True)
class Message:
    #: The same in every try.
    id: str
    #: "opened", "cleared" or "test".
    event: str
    title: str
    detail: str = ""
    incident: int | None = None
    kind: str = ""
    client: str | None = None
    organization: str | None = None
    url: str | None = None
    opened_at: datetime | None = None
    cleared_at: datetime | None = None

    @property
    def subject(self) -> str:
        title = " ".join(self.title.split())[:300]
        return f"Cleared: {title}" if self.event == "cleared" else title

    @property
    def text(self) -> str:
        owner = self.organization and f"Organization: {self.organization}, of the client {self.client}"
        detail = "This is over." if self.event == "cleared" else self.detail
        return "\n\n".join(filter(None, [self.subject, detail, owner, self.url]))


class ChannelType(Extension):
    def send(self, message: Message) -> None:
        """Return only once the other side has the message, and within `SEND_SECONDS`."""
        raise NotImplementedError


channel_types = Registry(ChannelType, "type of alert channel")


@register("email")
class Email(ChannelType):
    label = "Email"

    class Options(OptionsForm):
        to = NamesField(help_text="Addresses, separated by commas. EMAIL_URL names the mail server.")

        def clean_to(self) -> list[str]:
            for address in self.cleaned_data["to"]:
                try:
                    validate_email(address)
                except forms.ValidationError:
                    raise forms.ValidationError(f'"{address}" is not an email address.') from None
            return self.cleaned_data["to"]

    def send(self, message: Message) -> None:
        from django.core.mail import EmailMessage

        from edl.alerts.mail import send_mail

        if not settings.LOADBAY_HAS_EMAIL:
            raise Refused("No mail server is set. Set EMAIL_URL, and start Loadbay again.")
        domain = settings.DEFAULT_FROM_EMAIL.rpartition("@")[2].strip("> ")
        headers = {"Message-ID": f"<{message.id}@{domain}>", "Auto-Submitted": "auto-generated"}
        subject = f"[Loadbay] {message.subject}"
        if refused := send_mail(EmailMessage(subject, message.text, to=self.options["to"], headers=headers)):
            told = f"The message went to the others, but the mail server refused {refused}."
            if message.event == "test":
                raise Refused(told)
            logger.warning(told)  # Another try would send it to the others again.


@register("webhook")
class Webhook(ChannelType):
    label = "Webhook"

    class Options(HttpOptions):
        field_order = ["url"]

        url = SecretField(label="URL", address=True, help_text="Gets a POST of JSON. It is kept as a secret.")

        def clean_url(self) -> Any:
            url = self.cleaned_data["url"]
            return AddressField().clean(url) if isinstance(url, str) and url != KEPT else url

    def send(self, message: Message) -> None:
        client = replace(HttpOptions.client(self.options), attempts=1, deadline=SEND_SECONDS)
        body = vars(message) | {"text": message.text.translate(_NO_MARKUP)}
        try:
            client.post(self.options["url"], json=body, idempotency_key=message.id)
        except (Unavailable, CallFailed) as error:
            path = urlsplit(self.options["url"]).path  # It often holds a token.
            raise Unavailable(str(error).replace(path, "/…") if len(path) > 1 else str(error)) from None
