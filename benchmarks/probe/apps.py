from collections.abc import Callable
from typing import Any

from django.apps import AppConfig
from django.conf import settings
from django.db import connection


class Probe(AppConfig):
    name = "benchmarks.probe"

    def ready(self) -> None:
        settings.MIDDLEWARE = [f"{__name__}.count_queries", *settings.MIDDLEWARE]


def count_queries(respond: Callable) -> Callable:
    """Middleware that says, in the header `Queries`, how many an answer took."""

    def counting(request: Any) -> Any:
        queries = []

        def note(execute: Callable, query: str, *rest: Any) -> Any:
            queries.append(query)
            return execute(query, *rest)

        with connection.execute_wrapper(note):
            response = respond(request)
        response["Queries"] = len(queries)
        return response

    return counting
