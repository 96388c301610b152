"""The windows for alert channels and incidents."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from edl.access import visible
from edl.admin.actions import button
from edl.admin.base import OwnedAdmin, RequestPartAdmin
from edl.admin.display import badge, link, moment, table
from edl.admin.navigation import Menu, Section
from edl.admin.option_sets import OptionSet, OptionsMixin
from edl.alerts.channels import channel_types
from edl.alerts.sending import send_test
from edl.models import AlertChannel, Incident


@admin.register(AlertChannel)
class AlertChannelAdmin(OptionsMixin, OwnedAdmin):
    menu = Menu(Section.SETUP, "notifications", 70)
    list_display = ("key", "name", "kind", "enabled", "organization")
    option_sets = (OptionSet("options", "type", channel_types),)
    fieldsets = (
        (None, {"fields": ("organization", "key", "name", "enabled")}),
        ("Where alerts go", {"fields": ("type", "options")}),
        ("Beside failures, holds, late feeds and stalls", {"fields": ("rejects", "system")}),
    )

    def get_readonly_fields(self, request: Any, obj: Any = None) -> Any:
        return [
            *super().get_readonly_fields(request, obj),
            *([] if request.user.is_superuser else ["system"]),
        ]

    def has_change_permission(self, request: Any, obj: Any = None) -> bool:
        """Whoever could change where the server's faults go could read them."""
        closed = obj is not None and obj.system and not request.user.is_superuser
        return not closed and super().has_change_permission(request, obj)

    def has_delete_permission(self, request: Any, obj: Any = None) -> bool:
        return self.has_change_permission(request, obj) and super().has_delete_permission(request, obj)

    @admin.display(description="Type", ordering="type")
    def kind(self, channel: AlertChannel) -> str:
        return dict(channel_types.choices()).get(channel.type, channel.type)

    @button("Send a test", permission="change", in_list=False)
    def test(self, request: HttpRequest, channel: AlertChannel) -> str:
        send_test(channel)
        return "The test message was sent."


@admin.register(Incident)
class IncidentAdmin(RequestPartAdmin):
    menu = Menu(Section.OVERVIEW, "notifications_active", 70)
    list_display = ("title", "state", "organization", "opened_at", "cleared_at")
    list_filter = ("organization",)
    fields = ("title", "state", "cause", "opened_at", "cleared_at", "told")
    help_texts = {
        "title": "As it was when the first alert was made.",
        "state": "It clears by itself once the problem is gone.",
        "cause": "What the alert said.",
        "opened_at": "When it was first seen.",
        "cleared_at": "When it was gone.",
        "told": "Each channel gets one when it opens, and one when it clears.",
    }

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return super().get_queryset(request).select_related("organization")

    def get_object(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        if incident := super().get_object(request, *args, **kwargs):
            incident.own_alerts = visible(
                incident.alerts.select_related("channel").order_by("pk"), request.user
            )
        return incident

    @admin.display(description="Status")
    def state(self, incident: Incident) -> str:
        return badge("Cleared", "good") if incident.cleared_at else badge("Open", "bad")

    @admin.display(description="Detail")
    def cause(self, incident: Incident) -> str:
        return link(incident.path, incident.detail or "Open") if incident.path else incident.detail

    @admin.display(description="Alerts")
    def told(self, incident: Any) -> str:
        rows = [
            (a.channel, "Cleared" if a.cleared else "Opened", moment(a.sent_at) if a.sent_at else "Not yet")
            for a in incident.own_alerts
        ]
        return table(["Channel", "Message", "Sent"], rows) if rows else "No channel was told."
