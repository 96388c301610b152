from django.urls import URLPattern, URLResolver, re_path

from project.health import healthz

urlpatterns: list[URLPattern | URLResolver] = [
    re_path(r"^healthz/?$", healthz),
]
