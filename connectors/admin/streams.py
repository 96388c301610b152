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

from connectors.models import Stream, StreamChild, Undelivered
from connectors.outbound import steering
from connectors.outbound.destinations.types import destinations
from connectors.outbound.status import Condition, Standing, error_lines, standing_of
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
#: Any other condition is a warning.
_TONES = {
    Condition.WAITING: "bad",
    Condition.SENDING: "busy",
    Condition.WAITS_FOR_RUN: "plain",
    Condition.IN_STEP: "good",
}


def _standing(stream: Stream) -> Standing:
    if "standing" not in stream.__dict__:
        stream.__dict__["standing"] = standing_of(stream)
    return stream.__dict__["standing"]


def _can_retry(stream: Stream) -> bool:
    standing = _standing(stream)
    return bool(standing.failures or standing.undelivered or standing.retrying or standing.waiting_for)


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
        (
            "What is sent",
            {"fields": ("filter", "connector", "send_existing", "send_deletions", "info_expression")},
        ),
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
        state = badge(standing.condition.label, _TONES.get(standing.condition, "warning"))
        return format_html('<span title="{}">{}</span>', standing.explanation, state)

    def backlog(self, stream: Stream) -> str:
        standing = _standing(stream)
        if standing.copying:
            return f"{standing.backlog:,} and more" if standing.backlog else "Being worked out"
        return f"{standing.backlog:,}"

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
        failures = max(standing.failures, standing.undelivered)
        count = link(self.url("failures", stream.pk), f"{failures:,}") if failures else 0
        return format_html(
            "{}{}", count, f" ({standing.retrying:,} being retried)" if standing.retrying else ""
        )

    @admin.display(description="Standing")
    def overview(self, stream: Stream) -> str:
        standing = _standing(stream)
        requests = f"{reverse('admin:edl_request_changelist')}?{urlencode({'origin': stream.origin})}"
        why = {} if standing.condition == Condition.IN_STEP else {"Why": standing.explanation}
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

    @button("Retry", when=_can_retry)
    def retry(self, request: HttpRequest, stream: Stream) -> str:
        return f"{stream} tries again now. Records that are sent again: {steering.retry(stream):,}."

    @button("Send everything", confirm="Send every record, also those that the destination already has?")
    def send_everything(self, request: HttpRequest, stream: Stream) -> str:
        steering.send_everything(stream)
        return f"{stream} sends every record{'' if stream.continuous else ' when its job next runs'}."

    @button(
        "Confirm the destination",
        when=lambda stream: _standing(stream).restored,
        confirm="Have the records that were created after the backup been loaded again, or deleted there?",
    )
    def confirm_destination(self, request: HttpRequest, stream: Stream) -> str:
        steering.confirm_destination(stream)
        return f"{stream} no longer warns of the restore."

    @page()
    def failures(self, request: HttpRequest, stream: Stream) -> Any:
        lines = error_lines(stream).only("key", "cause", "error").order_by("-pk")[:_FAILURES_SHOWN]
        rows = [(line.key, line.cause or line.error, link(line)) for line in lines]
        keys = Undelivered.objects.filter(stream=stream).exclude(key__in=[key for key, *_ in rows if key])
        given_up = keys.order_by("key").values_list("key", flat=True)[: _FAILURES_SHOWN - len(rows)]
        rows += [
            (key, "It was not delivered, and has no open Error line of its own.", "") for key in given_up
        ]
        body = table(["Key", "Cause", "Error line"], rows)
        return self.render(request, "edl/page.html", stream, title=f"Newest failures of {stream}", body=body)
