"""Addresses that answer with or without a slash at their end."""

from typing import Any

from django.urls import URLPattern
from django.urls.resolvers import RoutePattern
from django.views import View


class _EitherEnding(RoutePattern):
    def match(self, path: str) -> Any:
        return super().match(path.removesuffix("/"))


def route(address: str, view: type[View], name: str | None = None) -> URLPattern:
    """Like Django's `path`, for an address below /api/v1/."""
    return URLPattern(_EitherEnding(address, name=name, is_endpoint=True), view.as_view(), name=name)
