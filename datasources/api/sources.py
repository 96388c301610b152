"""Pushing to a source, and importing one."""

from typing import Any

from django.urls import reverse
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers as fields
from rest_framework.response import Response
from rest_framework.serializers import Serializer

from datasources.models import Source
from datasources.push.calls import push
from datasources.push.envelopes import OPERATIONS
from datasources.sources.documents import import_document
from datasources.sources.importing import start_import
from edl.api.base import ApiView, Call, Scope, checked
from edl.api.bodies import body_of, header
from edl.api.shapes import RequestSerializer
from edl.data import limits
from edl.errors import NotFound
from edl.states import Status


class PushEnvelope(Serializer):
    executionId = fields.CharField(required=False, help_text="Names the sender's run.")
    operation = fields.ChoiceField(OPERATIONS)
    data = fields.ListField(child=fields.DictField(), required=False)  # type: ignore[assignment]


class RefusedItem(Serializer):
    index = fields.IntegerField(help_text="Its place in the call's data, from 0.")
    field = fields.CharField(allow_null=True)
    message = fields.CharField()


class ImportArguments(Serializer):
    force = fields.BooleanField(required=False, help_text="Do as the Import button does.")
    since = fields.DateTimeField(required=False, help_text="Only what changed at or after this time.")
    until = fields.DateTimeField(required=False, help_text="Only what changed before this time.")
    context = fields.DictField(required=False)  # type: ignore[assignment]


class ImportSerializer(Serializer):
    id = fields.IntegerField()
    source = fields.CharField()  # type: ignore[assignment]
    status = fields.ChoiceField(Status.values)
    note = fields.CharField()
    requests = RequestSerializer(many=True)


class SourceView(ApiView):
    scopes = {"POST": Scope.SUBMIT}
    names = "source"

    def find(self, key: str) -> Source:
        sources = Source.objects.select_related("process", "organization").filter(key=key)
        if source := self.caller.owned(sources).first():
            return source
        raise NotFound(f'There is no source "{key}".')


class Push(SourceView):
    @extend_schema(
        parameters=[
            OpenApiParameter("Idempotency-Key", location="header", description="A repeat adds nothing.")
        ],
        request=PushEnvelope,
        responses=RefusedItem(many=True),
    )
    def post(self, call: Call, key: str) -> Response:
        """Push items to a source. The answer lists the refused ones; the others are stored."""
        source, body = self.find(key), body_of(call._request, limits.ITEM_MB.value)
        idempotency_key = header(call._request, "Idempotency-Key")
        return Response(push(source, body, idempotency_key=idempotency_key, submitted_by=self.caller.name))


class Imports(SourceView):
    @extend_schema(request=ImportArguments, responses={202: ImportSerializer})
    def post(self, call: Call, key: str) -> Response:
        """Import a source."""
        source = self.find(key)
        arguments: dict[str, Any] = checked(ImportArguments, call.data)
        run = start_import(source, submitted_by=self.caller.name, **arguments)
        location = reverse("api:import", args=[key, run.pk])
        return Response(import_document(run), status=202, headers={"Location": location})


class OneImport(SourceView):
    @extend_schema(responses=ImportSerializer)
    def get(self, call: Call, key: str, id: int) -> Response:
        """Follow an import, with all the Requests that it has led to."""
        if (run := self.find(key).imports.filter(pk=id).first()) is None:
            raise NotFound(f'The source "{key}" has no import {id}.')
        return Response(import_document(run))
