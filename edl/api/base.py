"""The view that every call is built on: key, scope, limits, body and errors."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase
from rest_framework import parsers, request, serializers, views
from rest_framework.response import Response

from edl.api.bodies import document_of
from edl.api.callers import Caller, authenticate
from edl.api.errors import ApiError, as_api_error
from edl.api.rendering import FirstChoice, Renderer
from edl.errors import is_panic
from edl.models.api_keys import Scope

__all__ = ["ApiError", "ApiView", "Call", "Scope"]

#: In one list or mapping of a call's parameters. Each entry that is wrong costs a kilobyte of memory.
MOST_ENTRIES = 10_000


class Call(request.Request):
    @cached_property
    def data(self) -> Any:
        """The JSON body, within the limits of a document. For data, use `submitting.submit_body`."""
        return document_of(self._request)


class ApiView(views.APIView):
    """Find every row through `self.caller`, which confines it to the key's organizations."""

    #: The scope that each method needs. Unless listed, GET needs `read` and any other `configure`.
    scopes: ClassVar[Mapping[str, str]] = {}
    #: What the address's `<key>` names, such as "dataset". A limited key must name it too.
    names: ClassVar[str] = ""
    #: For a view without `names`: whether it confines a limited key by itself. If not, that key is refused.
    takes_limited_keys: ClassVar[bool] = False
    #: The status for a `Refused`.
    refusal_status: ClassVar[int] = 400

    http_method_names = ["get", "head", "post", "put", "patch", "delete"]
    authentication_classes = ()
    permission_classes = ()
    renderer_classes = (Renderer,)
    parser_classes = (parsers.JSONParser,)
    content_negotiation_class = FirstChoice

    caller: Caller

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        try:
            return super().dispatch(request, *args, **kwargs)
        except BaseException as error:
            if not is_panic(error):
                raise
            return as_api_error(error).response()

    def initialize_request(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Call:
        return Call(request, negotiator=self.get_content_negotiator())

    def initial(self, request: request.Request, *args: Any, **kwargs: Any) -> None:
        self.format_kwarg = None
        self.caller = authenticate(request._request)
        method = "GET" if request.method == "HEAD" else str(request.method)
        if method not in self.allowed_methods:
            raise ApiError(405, f"This address takes {', '.join(self.allowed_methods)}, not {method}.")
        if "\0" in request.path:
            raise Http404
        if scope := self.scopes.get(method, Scope.READ if method == "GET" else Scope.CONFIGURE):
            self.caller.require(scope)
        if self.names:
            self.caller.reach(self.names, kwargs["key"])
        elif self.caller.key.limits and not self.takes_limited_keys:
            raise ApiError(403, "This key is limited to named Processes, datasets or sources.")

    def parameters(self, form: type[serializers.Serializer]) -> dict[str, Any]:
        """The query's parameters, checked. A misspelt one is refused, since ignoring it would mislead."""
        given = self.request.query_params
        if repeated := [name for name, values in given.lists() if len(values) > 1]:
            raise ApiError(400, f'The parameter "{repeated[0]}" is given twice.')
        return checked(form, {name: given[name] for name in given if name != "organization"})

    def handle_exception(self, exc: Exception) -> Any:
        return as_api_error(exc, self.refusal_status).response()

    def finalize_response(self, request: Any, response: HttpResponseBase, *args: Any, **kwargs: Any) -> Any:
        self.headers["Cache-Control"] = "no-store"
        try:
            response = super().finalize_response(request, response, *args, **kwargs)  # type: ignore[arg-type]
            return response.render() if isinstance(response, Response) else response
        except Exception as error:
            return self.handle_exception(error)


def checked(form: type[serializers.Serializer], given: Any) -> dict[str, Any]:
    serializer = form(data=given)
    if isinstance(given, dict) and (unknown := [name for name in given if name not in serializer.fields]):
        known = ", ".join(serializer.fields) or "none"
        raise ApiError(400, f'There is no parameter "{unknown[0]}". This call has: {known}.')
    for name, value in given.items() if isinstance(given, dict) else ():
        if isinstance(value, list | dict) and len(value) > MOST_ENTRIES:
            raise ApiError(400, f"{name}: It has more than {MOST_ENTRIES:,} entries, the most that it takes.")
    serializer.is_valid(raise_exception=True)
    return serializer.validated_data
