"""What the calls take and give, for checking parameters and for the OpenAPI schema."""

from drf_spectacular.utils import inline_serializer
from rest_framework import serializers as fields
from rest_framework.serializers import Serializer

from edl.api.paging import PageQuery
from edl.models.requests import FATES
from edl.states import Status


class NoQuery(Serializer):
    pass


class StatusQuery(PageQuery):
    status = fields.ChoiceField(Status.values, required=False)


class RequestQuery(StatusQuery):
    process = fields.CharField(required=False, help_text="A Process's search key.")
    idempotency_key = fields.CharField(required=False)
    held = fields.BooleanField(required=False, help_text="Whether a guard holds it.")
    dry_run = fields.BooleanField(required=False)
    since = fields.DateTimeField(required=False, help_text="Requested at or after this time.")
    before = fields.DateTimeField(required=False, help_text="Requested before this time.")


class DryRun(Serializer):
    dry_run = fields.BooleanField(required=False, help_text="Only show what it would do.")


class Reprocess(Serializer):
    only_errors = fields.BooleanField(required=False, help_text="False runs all of the stored input again.")


class RequestSerializer(Serializer):
    id = fields.IntegerField()
    process = fields.CharField()
    status = fields.ChoiceField(Status.values)
    response = fields.CharField(help_text="A summary, or what the processor answered.")
    counts = inline_serializer(
        "Counts", {name: fields.IntegerField() for name in ("read", *FATES, "pending")}
    )
    removed = fields.IntegerField(help_text="Records that a full feed lacked.")
    dry_run = fields.BooleanField()
    held = fields.BooleanField(help_text="A guard stopped it. Release or discard it.")
    report = fields.DictField(help_text="`holds`; for a dry run also `fields`, `changes` and `applied_as`.")
    waiting_for = fields.CharField(allow_null=True)
    client = fields.CharField()
    organization = fields.CharField()
    requested_at = fields.DateTimeField()
    started_at = fields.DateTimeField(allow_null=True)
    executed_at = fields.DateTimeField(allow_null=True)
    input_name = fields.CharField()
    reading = fields.DictField(help_text="How the input was read.")
    context = fields.DictField()  # type: ignore[assignment]


class Failure(Serializer):
    code = fields.CharField(help_text="For programs. It follows from the HTTP status.")
    detail = fields.CharField(help_text="For people.")


class FailedRequest(Failure, RequestSerializer):
    pass


class LineSerializer(Serializer):
    id = fields.IntegerField()
    status = fields.ChoiceField(Status.values)
    single = fields.BooleanField(help_text="True for one rejected item, false for a batch.")
    position = fields.IntegerField(help_text="The row or index of its first item.")
    size = fields.IntegerField()
    error = fields.CharField()
    field = fields.CharField()
    value = fields.CharField()


class OutputSerializer(Serializer):
    id = fields.IntegerField()
    status = fields.ChoiceField(Status.values)
    line = fields.IntegerField(source="line_id", allow_null=True)
    type = fields.CharField(source="output.type", allow_null=True)
    error = fields.CharField()
    executed_at = fields.DateTimeField(allow_null=True)


class OutputContentSerializer(OutputSerializer):
    content = fields.CharField(help_text="What was sent.")
    reply = fields.CharField()


def page_shape(entry: type[Serializer]) -> Serializer:
    members = {"next": fields.URLField(allow_null=True), "results": entry(many=True)}
    return inline_serializer(f"{entry.__name__.removesuffix('Serializer')}Page", members)
