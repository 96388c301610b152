"""The options that everything which calls out shares."""

from collections.abc import Mapping
from typing import Any, ClassVar

from django import forms

from edl.http.addresses import origin_of
from edl.http.auth import Auth, BasicAuth, BearerAuth, HeaderAuth, OAuthClientCredentials
from edl.http.client import HttpClient
from edl.http.replies import CallFailed
from edl.options import Flag, MappingField, OptionsForm, SecretField

OAUTH_OPTIONS = ("token_url", "client_id", "client_secret")
CREDENTIAL_HEADERS = (
    "authorization",
    "proxy-authorization",
    "cookie",
    "x-api-key",
    "api-key",
    "x-auth-token",
)


class AddressField(forms.CharField):
    """An http or https URL. Unlike Django's URLField it takes a host without a dot, and guesses no scheme."""

    def validate(self, value: str) -> None:
        super().validate(value)
        try:
            if value:
                origin_of(value)
        except CallFailed as error:
            raise forms.ValidationError(str(error)) from None


class HttpOptions(OptionsForm):
    """Subclass it to add an address. The credentials that are filled in decide the kind of authentication."""

    harmless: ClassVar[tuple[str, ...]] = ("timeout",)

    user = forms.CharField(required=False, help_text="For basic authentication.")
    password = SecretField(required=False, help_text="For basic authentication.")
    token = SecretField(required=False, help_text="A bearer token or an API key.")
    token_header = forms.CharField(
        required=False, help_text="Sends the token as it is in this header, and not as a bearer token."
    )
    token_url = AddressField(label="Token URL", required=False, help_text="For OAuth client credentials.")
    client_id = forms.CharField(label="Client ID", required=False, help_text="For OAuth.")
    client_secret = SecretField(required=False, help_text="For OAuth.")
    scope = forms.CharField(required=False, help_text="The OAuth scopes to ask for, separated by spaces.")
    client_secret_in_body = Flag(help_text="For a token URL that does not take basic authentication.")
    headers = MappingField(values=forms.CharField(), required=False, help_text="Stored and shown openly.")
    ca_certificate = forms.CharField(
        label="CA certificate",
        required=False,
        widget=forms.Textarea,
        help_text="A private authority, as PEM.",
    )
    timeout = forms.FloatField(
        initial=30, min_value=0.1, max_value=600, required=False, help_text="Seconds to wait for an answer."
    )

    @staticmethod
    def client(options: Mapping[str, Any]) -> HttpClient:
        """Return the client for options that `load` gave."""
        return HttpClient(
            auth=_auth_of(options),
            headers=options["headers"] or {},
            ca_certificate=options["ca_certificate"] or "",
            timeout=options["timeout"],
            deadline=max(HttpClient.deadline, 2 * options["timeout"]),
        )

    def clean_headers(self) -> dict[str, str]:
        for name in self.cleaned_data["headers"]:
            if name.lower() in CREDENTIAL_HEADERS:
                raise forms.ValidationError(f"{name} holds a secret. Set it with token and token_header.")
        return self.cleaned_data["headers"]

    def clean_ca_certificate(self) -> str:
        if text := self.cleaned_data["ca_certificate"]:
            from edl.http.transport import tls_context

            try:
                tls_context(text)
            except CallFailed as error:
                raise forms.ValidationError(str(error)) from None
        return text

    def clean(self) -> None:
        given = {name for name, value in self.cleaned_data.items() if value} | set(self.errors)
        kinds = [kind for kind in (("user", "password"), ("token",), OAUTH_OPTIONS) if given & set(kind)]
        if len(kinds) > 1:
            raise forms.ValidationError(f"Set {kinds[0][0]} or {kinds[1][0]}, not both.")
        if kinds == [OAUTH_OPTIONS]:
            for name in OAUTH_OPTIONS:
                if name not in given:
                    self.add_error(name, "OAuth client credentials need this too.")
        if "password" in given and "user" not in given:
            self.add_error("user", "A password needs a user.")


def _auth_of(options: Mapping[str, Any]) -> Auth:
    if options["token_url"]:
        return OAuthClientCredentials(
            options["token_url"],
            options["client_id"],
            options["client_secret"],
            options["scope"] or "",
            options["client_secret_in_body"],
        )
    if token := options["token"]:
        return HeaderAuth(options["token_header"], token) if options["token_header"] else BearerAuth(token)
    return BasicAuth(options["user"], options["password"]) if options["user"] else Auth()
