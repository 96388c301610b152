"""Who is calling, and what that key reaches."""

from datetime import timedelta
from functools import cached_property
from typing import TypeVar

from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone

from edl.api.errors import ApiError
from edl.api.rates import rates
from edl.errors import NotFound
from edl.models import ApiKey, Organization, Request
from edl.models.api_keys import digest_of

Rows = TypeVar("Rows", bound=QuerySet)

_NOTE_USE_EVERY = timedelta(minutes=10)


class Caller:
    def __init__(self, key: ApiKey, organization: str = "") -> None:
        self.key, self.client = key, key.client
        #: The one organization that the call is about. None for a client's key that names none.
        self.within = self.organization_named(organization) if organization else key.organization
        if self.within:
            self.within.client = key.client
        self._signature = f"API key {key.pk}: "
        #: For a Request's `submitted_by`.
        self.name = self._signature + key.name

    def require(self, scope: str) -> None:
        if scope not in self.key.scopes:
            raise ApiError(403, f'This key lacks the scope "{scope}".')

    def reach(self, kind: str, key: str) -> None:
        """Refuse a "Process", "dataset", "source" or the like that a limited key does not name."""
        if self.key.limits and key not in self.key.limits.get(kind, ()):
            raise ApiError(403, f'This key is not for the {kind} "{key}".')

    def organization_named(self, key: str) -> Organization:
        found = self.key.organization or self.client.organizations.filter(key=key).first()
        if found is None or found.key != key:
            raise NotFound(f'There is no organization "{key}" for this key.')
        return found

    @cached_property
    def organization(self) -> Organization:
        """The organization for which the call makes something."""
        found = [self.within] if self.within else list(self.client.organizations.all()[:2])
        if len(found) != 1:
            raise ApiError(400, "This key serves a whole client. Name the organization: ?organization=KEY.")
        return found[0]

    def owned(self, rows: Rows, organization: str = "organization") -> Rows:
        """The rows of the caller's organizations. `organization` is the path from a row to its owner."""
        if self.within:
            return rows.filter(**{organization: self.within})
        return rows.filter(**{f"{organization}__client": self.client})

    def requests(self) -> QuerySet[Request]:
        """A limited key sees the Requests of the Processes that it names, and those that it submitted."""
        requests = self.owned(Request.objects.select_related("process", "organization__client"))
        if not self.key.limits:
            return requests
        own = Q(submitted_by__startswith=self._signature)
        return requests.filter(own | Q(process__key__in=self.key.processes))


def authenticate(request: HttpRequest) -> Caller:
    """One query, and a write every few minutes."""
    scheme, _, token = request.META.get("HTTP_AUTHORIZATION", "").strip().partition(" ")
    if scheme.lower() not in ("token", "bearer") or not token:
        raise ApiError(401, "Send an API key in the header `Authorization: Token <key>`.")
    try:
        key = ApiKey.objects.select_related("client", "organization").get(digest=digest_of(token.strip()))
    except ApiKey.DoesNotExist:
        raise ApiError(401, "This is not a valid API key.") from None
    if key.state != "active":
        raise ApiError(401, f"This API key is {key.state}. Ask for a new one.")
    rates.count(key.digest)
    now = timezone.now()
    if key.last_used_at is None or now - key.last_used_at > _NOTE_USE_EVERY:
        ApiKey.objects.filter(pk=key.pk).update(last_used_at=now)
    named = request.GET.get("organization") or request.META.get("HTTP_LOADBAY_ORGANIZATION", "")
    return Caller(key, named.replace("\0", "␀"))
