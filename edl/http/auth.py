"""The ways in which a call proves who makes it."""

import base64
import time
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import quote_plus

from edl.http.replies import CallFailed, CallRefused, CredentialsRefused, Reply
from edl.secrets import remember

#: Posts a form with the given headers, within the deadline of the call that needs a token.
PostForm = Callable[[str, dict[str, str], dict[str, str]], Reply]


class Auth:
    """No credentials. Subclasses add theirs as headers."""

    def headers(self, post: PostForm) -> dict[str, str]:
        return {}

    def renew(self) -> bool:
        """Drop credentials that were answered with 401, and say whether new ones can be had."""
        return False


@dataclass(frozen=True, repr=False)
class BasicAuth(Auth):
    user: str
    password: str

    def headers(self, post: PostForm) -> dict[str, str]:
        pair = base64.b64encode(f"{self.user}:{remember(self.password)}".encode()).decode()
        return {"Authorization": f"Basic {remember(pair)}"}


@dataclass(frozen=True, repr=False)
class BearerAuth(Auth):
    token: str

    def headers(self, post: PostForm) -> dict[str, str]:
        return {"Authorization": f"Bearer {remember(self.token.strip())}"}


@dataclass(frozen=True, repr=False)
class HeaderAuth(Auth):
    """A key in a header of the receiver's choice, such as X-Api-Key."""

    name: str
    value: str

    def headers(self, post: PostForm) -> dict[str, str]:
        return {self.name: remember(self.value.strip())}


@dataclass(frozen=True, repr=False)
class OAuthClientCredentials(Auth):
    """Fetches a token, which all equal credentials in this process share until it is about to expire."""

    token_url: str
    client_id: str
    client_secret: str
    scope: str = ""
    #: Send the id and secret in the form, for a server that does not take them as basic authentication.
    in_body: bool = False

    def headers(self, post: PostForm) -> dict[str, str]:
        token, expiry = _tokens.get(self, ("", 0.0))
        if time.monotonic() >= expiry:
            token, expiry = _tokens[self] = self._fetch(post)
        return BearerAuth(token).headers(post)

    def renew(self) -> bool:
        _tokens.pop(self, None)
        return True

    def _fetch(self, post: PostForm) -> tuple[str, float]:
        form = {"grant_type": "client_credentials"} | ({"scope": self.scope} if self.scope else {})
        headers = {"Accept": "application/json"}
        secret = remember(self.client_secret)
        if self.in_body:
            form |= {"client_id": self.client_id, "client_secret": secret}
        else:
            headers |= BasicAuth(quote_plus(self.client_id), quote_plus(secret)).headers(post)
        try:
            reply = post(self.token_url, form, headers)
        except CallRefused as error:
            raise CredentialsRefused(error.reply) from None
        try:
            grant = reply.json()
            token, lifetime = grant["access_token"].strip(), float(grant.get("expires_in") or 3600)
        except (CallFailed, KeyError, TypeError, ValueError, AttributeError):
            # The reply stays out of the message: it may hold a token in a shape that is not known here.
            raise CallFailed(f"{reply.url} gave no access_token in JSON. Check the token URL.") from None
        return token, time.monotonic() + lifetime - min(60, lifetime / 10)


_tokens: dict[OAuthClientCredentials, tuple[str, float]] = {}
