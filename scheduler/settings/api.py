"""The calls for an organization's settings."""

from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.response import Response

from edl.api.base import ApiError, ApiView, Call, Scope
from edl.api.routes import route
from edl.errors import NotFound
from scheduler.models import AccountSettings
from scheduler.settings import accounts


class AllSettings(ApiView):
    @extend_schema("settings_list", responses=OpenApiTypes.OBJECT)
    def get(self, call: Call) -> Response:
        """Read the organization's settings, each under its key."""
        return Response(accounts.settings_by_key(self.caller.organization))


class OneSetting(ApiView):
    @extend_schema(responses=OpenApiTypes.ANY)
    def get(self, call: Call, key: str) -> Response:
        """Read a setting."""
        found = accounts.settings_by_key(self.caller.organization)
        if key not in found:
            raise NotFound(f'There is no setting "{key}". These have a value: {", ".join(found) or "none"}.')
        return Response(found[key])

    @extend_schema(request=OpenApiTypes.ANY, responses=OpenApiTypes.ANY)
    def put(self, call: Call, key: str) -> Response:
        """Replace a setting with the body."""
        accounts.set_by_key(self.caller.organization, key, call.data)
        return Response(accounts.settings_by_key(self.caller.organization).get(key, call.data))

    @extend_schema(responses={204: None})
    def delete(self, call: Call, key: str) -> Response:
        """Remove a setting."""
        accounts.set_by_key(self.caller.organization, key, None)
        return Response(status=204)


class MappingLookup(ApiView):
    scopes = {"POST": Scope.READ}

    @extend_schema(request=OpenApiTypes.OBJECT, responses=OpenApiTypes.OBJECT)
    def post(self, call: Call) -> Response:
        """Find the account mapping of the external account in the body."""
        external: Any = call.data
        if not isinstance(external, dict) or not external:
            raise ApiError(400, 'Send all the parts of the external id, such as {"projectKey": "shop"}.')
        mapped = AccountSettings.objects.filter(external_id=accounts.external_id(external))
        if (row := self.caller.owned(mapped).first()) is None:
            raise NotFound(accounts.NOT_MAPPED)
        return Response(accounts.account_mapping(row))


urlpatterns = [
    route("settings", AllSettings),
    route("settings/<str:key>", OneSetting),
    route("account-mappings/lookup", MappingLookup),
]
