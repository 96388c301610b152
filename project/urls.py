from django.contrib import admin
from django.urls import URLPattern, URLResolver, include, path, re_path
from django.views.generic import RedirectView

from edl.api.metrics import Metrics
from project.health import healthz

admin.autodiscover()

urlpatterns: list[URLPattern | URLResolver] = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("admin/", admin.site.urls),
    path("", include("edl.api.root")),
    re_path(r"^healthz/?$", healthz),
    re_path(r"^metrics/?$", Metrics.as_view()),
]
