"""The calls that trigger a job, and read and change its settings."""

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as fields
from rest_framework.response import Response
from rest_framework.serializers import Serializer

from edl.api.base import ApiView, Call, Scope
from edl.api.routes import route
from edl.errors import NotFound
from scheduler.jobs.documents import change_settings, settings_document
from scheduler.jobs.runs import trigger
from scheduler.models import Job


class Triggered(Serializer):
    job = fields.CharField()
    started = fields.BooleanField(help_text="False during a run, which one more run then follows.")
    request = fields.IntegerField(allow_null=True, help_text="The Request of the run that was started.")


class JobView(ApiView):
    def find(self, job: str, **owner: str) -> Job:
        if found := self.caller.owned(Job.objects.filter(key=job, **owner)).first():
            return found
        raise NotFound(f'There is no job "{job}"{" in this client and organization" if owner else ""}.')


class Trigger(JobView):
    scopes = {"PUT": Scope.SUBMIT}

    @extend_schema("jobs_trigger", request=None, responses=Triggered)
    def put(self, call: Call, client: str, organization: str, job: str) -> Response:
        """Trigger a job. The answer does not wait for the run."""
        run = trigger(self.find(job, client__key=client, organization__key=organization), self.caller.name)
        return Response({"job": job, "started": run is not None, "request": run and run.request_id})


class Settings(JobView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, call: Call, job: str) -> Response:
        """Read a job's runtime settings."""
        return Response(settings_document(self.find(job)))

    @extend_schema(request=OpenApiTypes.OBJECT, responses=OpenApiTypes.OBJECT)
    def patch(self, call: Call, job: str) -> Response:
        """Change previousEndDate, customDateRange or single props. Null removes one."""
        change_settings(found := self.find(job), call.data)
        return Response(settings_document(found))


urlpatterns = [
    route("fluent-connect/scheduler/add/<str:client>/<str:organization>/<str:job>", Trigger, "trigger"),
    route("jobs/<str:job>/settings", Settings),
]
