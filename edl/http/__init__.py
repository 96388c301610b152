"""The one client for all outbound HTTP calls. Importing this package does not import httpx."""

from edl.http.auth import Auth, BasicAuth, BearerAuth, HeaderAuth, OAuthClientCredentials
from edl.http.client import HttpClient
from edl.http.options import AddressField, HttpOptions
from edl.http.replies import CallFailed, CallRefused, CredentialsRefused, Reply

__all__ = [
    "AddressField",
    "Auth",
    "BasicAuth",
    "BearerAuth",
    "CallFailed",
    "CallRefused",
    "CredentialsRefused",
    "HeaderAuth",
    "HttpClient",
    "HttpOptions",
    "OAuthClientCredentials",
    "Reply",
]
