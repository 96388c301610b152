"""Everything below /api. An app's AppConfig names the module with its calls in `api_urls`."""

from django.apps import apps
from django.http import HttpRequest, HttpResponse
from django.urls import include, path, re_path
from django.views.decorators.csrf import csrf_exempt

from edl.api.errors import ApiError


@csrf_exempt
def unknown(request: HttpRequest) -> HttpResponse:
    return ApiError(404, "There is no such call. The calls are listed at /api/v1/docs.").response()


app_name = "api"
urlpatterns = [
    *(path("api/v1/", include(app.api_urls)) for app in apps.get_app_configs() if hasattr(app, "api_urls")),
    re_path(r"^api(?:/|$)", unknown),
]
