"""`GET /metrics`."""

from typing import Any

from django.http import HttpResponse
from drf_spectacular.utils import extend_schema

from edl.api.base import ApiView
from edl.models import Organization
from edl.monitoring import Scope
from edl.monitoring.gauges import exposition


@extend_schema(exclude=True)
class Metrics(ApiView):
    def get(self, request: Any) -> HttpResponse:
        within = self.caller.within
        own = [within] if within else Organization.objects.filter(client=self.caller.client)
        text = exposition(Scope([organization.pk for organization in own]))
        return HttpResponse(text, content_type="text/plain; version=0.0.4; charset=utf-8")
