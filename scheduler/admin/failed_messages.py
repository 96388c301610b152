"""The window for messages that are being retried, and for dead letters."""

from django.contrib import admin
from django.contrib.admin.utils import display_for_value
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.text import Truncator

from edl.admin import Menu, ReadOnlyAdmin, Section, badge, button, link, text_block
from scheduler.listeners import dead_letters
from scheduler.listeners.brokers.types import as_text
from scheduler.models import FailedMessage, MessageState
from scheduler.models.messages import IN_LINE

_TONES = {"DEAD": "bad", "RETRYING": "warning", "HELD": "busy"}


def _is_dead(message: FailedMessage) -> bool:
    return message.state == MessageState.DEAD


@admin.register(FailedMessage)
class FailedMessageAdmin(ReadOnlyAdmin):
    menu = Menu(Section.INBOUND, "unsubscribe", 61)
    list_display = ("message_id", "listener", "status", "reason", "tries", "failed_at")
    list_filter = ("state", "listener")
    search_fields = ("=message_id", "=key")
    ordering = ("-pk",)
    sortable_by = ()
    fields = readonly_fields = (
        *("listener", "status", "cause", "tries", "failed_at", "next_try"),
        *("dead_letter_queue", "its_request", "key", "content"),
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return super().get_queryset(request).select_related("listener").defer("body")

    @button("Send back", when=_is_dead)
    def send_back(self, request: HttpRequest, letter: FailedMessage) -> str:
        dead_letters.send_back(letter)
        return f"{letter} runs again."

    @button("Discard", when=_is_dead, danger=True, confirm="Give it up, with its Error line?")
    def discard(self, request: HttpRequest, letter: FailedMessage) -> str:
        dead_letters.discard(letter, request.user.get_username())
        return f"{letter} was discarded."

    @admin.display(description="State")
    def status(self, message: FailedMessage) -> str:
        return badge(message.get_state_display(), _TONES.get(message.state, "plain"))

    @admin.display(description="Cause")
    def reason(self, message: FailedMessage) -> str:
        return Truncator(message.cause).chars(120)

    def next_try(self, message: FailedMessage) -> str:
        if message.state not in IN_LINE:
            return "-"
        return display_for_value(message.due_at, "Now")

    @admin.display(description="In the dead-letter queue")
    def dead_letter_queue(self, message: FailedMessage) -> str:
        if message.copy:
            return f"Yes, as {message.copy}"
        return "Not yet. The listener puts it there when it runs." if _is_dead(message) else "No"

    @admin.display(description="Request")
    def its_request(self, message: FailedMessage) -> str:
        return link(message.request)

    @admin.display(description="Body")
    def content(self, message: FailedMessage) -> str:
        return text_block(as_text(bytes(message.body[:100_000])))
