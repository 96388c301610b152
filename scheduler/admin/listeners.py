"""The Listeners window."""

from datetime import timedelta
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet, Sum
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.text import Truncator
from django.utils.timesince import timesince

from edl.admin import ConfinedAdmin, Menu, OptionSet, OptionsMixin, Section, badge, button, facts, link
from scheduler.listeners.addressing import process_named_by
from scheduler.listeners.brokers.types import listener_types
from scheduler.listeners.pool import unfinished
from scheduler.listeners.readiness import state_of
from scheduler.models import Listener, ListenerState, MessageState
from scheduler.models.messages import IN_LINE

_TONES = {"LISTENING": "good", "FAILED": "bad", "RECONNECTING": "warning", "WAITING": "busy"}
_RATE_SECONDS = 60


@admin.register(Listener)
class ListenerAdmin(OptionsMixin, ConfinedAdmin):
    """Only a superuser sets a listener up, since it reads the server's environment."""

    menu = Menu(Section.INBOUND, "sensors", 60)
    list_display = ("key", "type", "account", "condition", "rate", "retrying", "dead_letters")
    list_filter = ("organization", "enabled")
    search_fields = ("key", "name")
    option_sets = (OptionSet("connection", "type", listener_types),)
    readonly_fields = ("activity",)
    add_fieldsets: Any = (
        (None, {"fields": ("key", "organization", "enabled", "props")}),
        ("Queue", {"fields": ("name", "type", "connection")}),
        ("Failures", {"fields": ("retry", "visibility_timeout", "dlq_suffix")}),
        (
            "Pace",
            {"fields": ("pool_size", "max_allowed_pull_size", "poll_wait", "shutdown_timeout", "prefix")},
        ),
    )
    fieldsets = ((None, {"fields": ("activity",)}), *add_fieldsets)

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return super().get_queryset(request).select_related("organization__client", "lease")

    def has_add_permission(self, request: Any) -> bool:
        return request.user.is_superuser

    def has_change_permission(self, request: Any, obj: Any = None) -> bool:
        return request.user.is_superuser

    has_delete_permission = has_change_permission

    def save_model(self, request: HttpRequest, obj: Listener, form: Any, change: bool) -> None:
        process_named_by(obj)
        super().save_model(request, obj, form, change)

    @button("Stop", when=lambda listener: listener.enabled)
    def stop(self, request: HttpRequest, listener: Listener) -> str:
        Listener.objects.filter(pk=listener.pk).update(enabled=False)
        return f"{listener} finishes what it has taken, and stops. New messages wait in the queue."

    @button("Start", when=lambda listener: not listener.enabled)
    def start(self, request: HttpRequest, listener: Listener) -> str:
        Listener.objects.filter(pk=listener.pk).update(enabled=True)
        return f"{listener} starts in a moment."

    def account(self, listener: Listener) -> str:
        return listener.organization.client.key

    def state(self, listener: Listener) -> str:
        state, detail, _ = state_of(listener)
        troubled = state == ListenerState.LISTENING and detail
        return badge(state.label, "warning" if troubled else _TONES.get(state, "plain"))

    @admin.display(description="State")
    def condition(self, listener: Listener) -> str:
        reason = Truncator(state_of(listener)[1]).chars(100)
        return format_html("{} {}", self.state(listener), reason)

    @admin.display(description="Last minute")
    def rate(self, listener: Listener) -> str:
        recent = listener.bursts.filter(received_at__gte=timezone.now() - timedelta(seconds=_RATE_SECONDS))
        count = recent.aggregate(count=Sum("size", default=0))["count"]
        return f"{count:,} ({count / _RATE_SECONDS:,.1f} a second)" if count else "0"

    @admin.display(description="To be tried again")
    def retrying(self, listener: Listener) -> str:
        return self._failures(listener, IN_LINE)

    def dead_letters(self, listener: Listener) -> str:
        return self._failures(listener, (MessageState.DEAD,))

    def _failures(self, listener: Listener, states: tuple[str, ...]) -> str:
        count = listener.failures.filter(state__in=states).count()
        query = f"?listener__id__exact={listener.pk}&state__in={','.join(states)}"
        return (
            link(reverse("admin:scheduler_failedmessage_changelist") + query, f"{count:,}") if count else "0"
        )

    def activity(self, listener: Listener) -> str:
        _, detail, holder = state_of(listener)
        last = listener.bursts.order_by("-received_at").values_list("received_at", flat=True).first()
        shown = {
            "State": self.state(listener),
            "Reason": detail,
            "Read by": holder,
            "Messages in the last minute": self.rate(listener),
            "Last message": last and f"{timesince(last)} ago",
            "Unfinished Requests": f"{unfinished(listener).count():,}",
            "To be tried again": self.retrying(listener),
            "Dead letters": self.dead_letters(listener),
        }
        return facts({name: value for name, value in shown.items() if value})
