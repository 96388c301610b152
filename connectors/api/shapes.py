"""What the connector calls take and give, for the OpenAPI schema. `descriptors.check` does the checking."""

from rest_framework import serializers as fields
from rest_framework.serializers import Serializer

from edl.api.shapes import RequestSerializer


class PipeProperty(Serializer):
    name = fields.CharField()
    value = fields.JSONField(required=False, allow_null=True)
    scope = fields.JSONField(
        required=False, allow_null=True, help_text="Stored and given back. It changes nothing."
    )


class DescriptorPipe(Serializer):
    name = fields.CharField(help_text="A registered or saved pipe.")
    label = fields.CharField(required=False)  # type: ignore[assignment]
    branch = fields.CharField(required=False, help_text="A branch of an earlier Split.")
    properties = PipeProperty(many=True, required=False)


class Descriptor(Serializer):
    id = fields.CharField()
    name = fields.CharField(required=False)
    description = fields.CharField(required=False)
    created = fields.CharField(read_only=True, help_text="In UTC.")
    modified = fields.CharField(read_only=True, help_text="In UTC.")
    enabled = fields.BooleanField(read_only=True)
    revision = fields.IntegerField(read_only=True)
    pipes = DescriptorPipe(many=True)

    def get_fields(self) -> dict[str, fields.Field]:
        types = fields.DictField(child=fields.CharField(), required=False, help_text="The input's types.")
        return super().get_fields() | {"fields": types}


class Cancelled(Descriptor):
    cancelled = fields.ListField(child=fields.IntegerField(), help_text="The runs that were voided.")


class RevisionSerializer(Serializer):
    revision = fields.IntegerField(source="number")
    note = fields.CharField()
    created_at = fields.DateTimeField()
    created_by = fields.CharField()


class CompareQuery(Serializer):
    to = fields.IntegerField(required=False, min_value=1, help_text="Unless set, the current revision.")


class Comparison(Serializer):
    diff = fields.CharField(help_text="A unified diff. It is empty if the two are the same.")


class SourceQuery(Serializer):
    source = fields.CharField(required=False, help_text="With no body: which source, if there are several.")  # type: ignore[assignment]


class Started(Serializer):
    runId = fields.IntegerField()


class RunSummary(Started, RequestSerializer):
    pass


class PipeCounts(Serializer):
    name = fields.CharField()
    label = fields.CharField()  # type: ignore[assignment]
    version = fields.IntegerField()
    branch = fields.CharField()
    out = fields.IntegerField()
    rejected = fields.IntegerField()
    seconds = fields.FloatField()
    pipes = fields.ListField(child=fields.DictField(), required=False, help_text="Those of a saved pipe.")

    def get_fields(self) -> dict[str, fields.Field]:
        return super().get_fields() | {"in": fields.IntegerField()}


class LogEntry(Serializer):
    time = fields.DateTimeField()
    level = fields.CharField(help_text="INFO, WARNING or ERROR.")
    message = fields.CharField()


class Run(RunSummary):
    revision = fields.IntegerField(allow_null=True, help_text="Null while its source is being fetched.")
    pipes = PipeCounts(many=True)
    log = LogEntry(many=True)
