"""The Streams window."""

from datetime import timedelta
from typing import Any, ClassVar
from urllib.parse import urlencode

from django import forms
from django.conf import settings
from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.timesince import timesince
from unfold.widgets import UnfoldAdminSelectWidget, UnfoldAdminTextInputWidget

from connectors.models import Stream, StreamChild
from connectors.outbound import steering
from connectors.outbound.destinations.types import destinations
from connectors.outbound.status import Standing, error_lines, standing_of
from edl.admin import (
    ConfinedInline,
    Menu,
    OptionSet,
    OptionsMixin,
    OwnedAdmin,
    Section,
    badge,
    button,
    facts,
    link,
    page,
    table,
)
from edl.option_fields import NamesField

_FAILURES_SHOWN = 200


def _standing(stream: Stream) -> Standing:
    if "standing" not in stream.__dict__:
        stream.__dict__["standing"] = standing_of(stream)
    return stream.__dict__["standing"]


class ChildForm(forms.ModelForm):
    by = NamesField(
        required=False,
        widget=UnfoldAdminTextInputWidget,
        help_text="Its fields that hold the root's key. Leave empty if they are named the same.",
    )


class ChildInline(ConfinedInline):
    model = StreamChild
    form = ChildForm
    fields = ("name", "dataset", "by")


@admin.register(Stream)
class StreamAdmin(OptionsMixin, OwnedAdmin):
    menu = Menu(Section.OUTBOUND, "send", 10)
    list_display = ("key", "watches", "goes_to", "condition", "backlog", "oldest", "rate", "failed")
    option_sets = (OptionSet("destination", "destination_type", destinations),)
    inlines = (ChildInline,)
    add_fieldsets = (
        (None, {"fields": ("organization", "key", "name", "dataset", "model", "continuous")}),
        ("Destination", {"fields": ("destination_type", "destination")}),
        ("What is sent", {"fields": ("filter", "connector", "send_deletions", "info_expression")}),
        ("Grouping, batches and retries", {"fields": tuple(settings.LOADBAY_STREAM_DEFAULTS)}),
    )
    fieldsets: ClassVar[Any] = (("Now", {"fields": ("overview",)}), *add_fieldsets)

    def get_readonly_fields(self, request: Any, obj: Any = None) -> Any:
        fixed = ("overview", "dataset", "model") if obj else () if request.user.is_superuser else ("model",)
        return [*super().get_readonly_fields(request, obj), *fixed]

    def get_fieldsets(self, request: Any, obj: Any = None) -> Any:
        offers_models = request.user.is_superuser and settings.LOADBAY_STREAM_MODELS
        unused = ("dataset" if obj.model else "model") if obj else "" if offers_models else "model"
        return [
            (title, {**more, "fields": [name for name in more["fields"] if name != unused]})
            for title, more in super().get_fieldsets(request, obj)
        ]

    def has_change_permission(self, request: Any, obj: Stream | None = None) -> bool:
        """A model's rows know no organization, so only a superuser says where they go."""
        return request.user.is_superuser if obj and obj.model else super().has_change_permission(request, obj)

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        default = settings.LOADBAY_STREAM_DEFAULTS.get(db_field.name)
        if db_field.name == "model":
            choices = [("", "None"), *((label, label) for label in settings.LOADBAY_STREAM_MODELS)]
            kwargs["widget"] = UnfoldAdminSelectWidget(choices=choices)
        field: Any = super().formfield_for_dbfield(db_field, request, **kwargs)
        if db_field.name == "batch":
            field.widget.choices = [
                ("unknown", f"Default ({'yes' if default else 'no'})"),
                *field.widget.choices[1:],
            ]
        elif default is not None:
            field.widget.attrs["placeholder"] = default
        elif db_field.name in ("filter", "info_expression"):
            field.widget.attrs["rows"] = 2
        return field

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        steering.put_in_force(form.instance)

    def watches(self, stream: Stream) -> str:
        return link(stream.dataset) if stream.dataset else stream.model

    @admin.display(description="Destination", ordering="destination_type")
    def goes_to(self, stream: Stream) -> str:
        return dict(destinations.choices()).get(stream.destination_type, stream.destination_type)

    @admin.display(description="State")
    def condition(self, stream: Stream) -> str:
        standing = _standing(stream)
        if standing.paused:
            return badge("Paused", "warning")
        if standing.waiting_for:
            return format_html('<span title="{}">{}</span>', standing.waiting_for, badge("Waiting", "bad"))
        if standing.backlog or standing.copying:
            return badge("Sending", "busy") if stream.continuous else badge("Waits for its job")
        return badge("Needs a look", "warning") if standing.failures else badge("In step", "good")

    def backlog(self, stream: Stream) -> str:
        standing = _standing(stream)
        return f"{standing.backlog:,}{' and more' if standing.copying else ''}"

    @admin.display(description="Oldest change")
    def oldest(self, stream: Stream) -> str:
        if (seconds := _standing(stream).oldest_seconds) is None:
            return "-"
        return f"{seconds:.0f} s" if seconds < 120 else timesince(timezone.now() - timedelta(seconds=seconds))

    def rate(self, stream: Stream) -> str:
        return f"{_standing(stream).sent_last_minute:,} a minute"

    @admin.display(description="Failures")
    def failed(self, stream: Stream) -> str:
        standing = _standing(stream)
        count = link(self.url("failures", stream.pk), f"{standing.failures:,}") if standing.failures else 0
        return format_html(
            "{}{}", count, f" ({standing.retrying:,} being retried)" if standing.retrying else ""
        )

    @admin.display(description="Standing")
    def overview(self, stream: Stream) -> str:
        standing = _standing(stream)
        requests = f"{reverse('admin:edl_request_changelist')}?{urlencode({'origin': stream.origin})}"
        why = {"Why it waits": standing.waiting_for} if standing.waiting_for and not standing.paused else {}
        return facts(
            {
                "State": self.condition(stream),
                **why,
                "Backlog": self.backlog(stream),
                "Oldest change": self.oldest(stream),
                "Rate": self.rate(stream),
                "Failures": self.failed(stream),
                "History": link(requests, "Its Requests"),
            }
        )

    @button("Pause", when=lambda stream: not _standing(stream).paused)
    def pause(self, request: HttpRequest, stream: Stream) -> str:
        steering.pause(stream)
        return f"{stream} is paused. Changes are kept until it is resumed."

    @button("Resume", when=lambda stream: _standing(stream).paused)
    def resume(self, request: HttpRequest, stream: Stream) -> str:
        steering.resume(stream)
        return f"{stream} goes on."

    @button(
        "Retry", when=lambda s: _standing(s).failures or _standing(s).retrying or _standing(s).waiting_for
    )
    def retry(self, request: HttpRequest, stream: Stream) -> str:
        return f"{stream} tries again now. Error lines that are sent again: {steering.retry(stream):,}."

    @button("Send everything", confirm="Send every record, also those that the destination already has?")
    def send_everything(self, request: HttpRequest, stream: Stream) -> str:
        steering.send_everything(stream)
        return f"{stream} sends every record{'' if stream.continuous else ' when its job next runs'}."

    @page()
    def failures(self, request: HttpRequest, stream: Stream) -> Any:
        lines = error_lines(stream).only("key", "cause", "error").order_by("-pk")[:_FAILURES_SHOWN]
        body = table(
            ["Key", "Cause", "Error line"],
            [(line.key, line.cause or line.error, link(line)) for line in lines],
        )
        return self.render(request, "edl/page.html", stream, title=f"Newest failures of {stream}", body=body)
