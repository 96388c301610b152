"""Running a stream, and reading how it stands."""

from typing import Any

from django.urls import reverse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.response import Response

from connectors.models import Stream
from connectors.outbound.status import Condition, standing_of
from edl.api.base import Call
from edl.api.runs import RunnableView, RunOptions


class StreamStanding(serializers.Serializer):
    stream = serializers.CharField()
    state = serializers.ChoiceField([condition.name.lower() for condition in Condition])
    message = serializers.CharField(help_text="What the state means, and what to do about it.")
    backlog = serializers.IntegerField(help_text="Changes that are not yet sent.")
    undelivered = serializers.IntegerField(help_text="Records that failed, and are not being retried.")


class OneStream(RunnableView):
    kind = "stream"

    @extend_schema("streams_retrieve", responses=StreamStanding)
    def get(self, call: Call, key: str) -> Response:
        """Read whether a stream's destination is in step."""
        return Response(_document(self.find(key)))


class StreamRuns(RunnableView):
    kind = "stream"

    @extend_schema("streams_run", request=RunOptions, responses={202: StreamStanding})
    def post(self, call: Call, key: str) -> Response:
        """Bring a stream up to date. The answer does not wait for that."""
        stream = self.start(call, key)
        return Response(_document(stream), 202, headers={"Location": reverse("api:stream", args=[key])})


def _document(stream: Stream) -> dict[str, Any]:
    standing = standing_of(stream)
    return {
        "stream": stream.key,
        "state": standing.condition.name.lower(),
        "message": standing.explanation,
        "backlog": standing.backlog,
        "undelivered": standing.undelivered,
    }
