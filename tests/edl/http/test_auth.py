import uuid

import pytest

from edl.errors import Refused
from edl.http import CredentialsRefused, HttpOptions
from edl.secrets import scrub
from tests.servers.receiver import Answer


def client_for(**given):
    return HttpOptions.client(HttpOptions.load(HttpOptions.check(given)))


@pytest.fixture
def oauth(receiver):
    receiver.routes["/token"] = lambda call: Answer(
        body={"access_token": f"grant-{len(receiver.calls_to('/token'))}", "expires_in": 600}
    )
    return {"token_url": f"{receiver.url}/token", "client_id": uuid.uuid4().hex, "client_secret": "fern-9034"}


def tokens_sent(receiver):
    return [call.headers["Authorization"] for call in receiver.calls_to("/")]


@pytest.mark.parametrize(
    ("given", "name", "value"),
    [
        ({}, "Authorization", None),
        ({"user": "shop", "password": "pässe"}, "Authorization", "Basic c2hvcDpww6Rzc2U="),
        ({"token": "lilac-5520"}, "Authorization", "Bearer lilac-5520"),
        ({"token": "lilac-5520", "token_header": "X-Api-Key"}, "X-Api-Key", "lilac-5520"),
    ],
)
def test_the_options_that_are_filled_in_choose_the_authentication(receiver, given, name, value):
    client_for(**given).get(receiver.url)
    assert receiver.calls[0].headers[name] == value


def test_a_token_is_fetched_once_and_again_after_a_401(receiver, oauth):
    client_for(**oauth, scope="write").get(receiver.url)
    receiver.script(401)
    client_for(**oauth, scope="write").get(receiver.url)
    assert tokens_sent(receiver) == ["Bearer grant-1", "Bearer grant-1", "Bearer grant-2"]
    assert receiver.calls[0].form() == {"grant_type": "client_credentials", "scope": "write"}
    assert "grant-2" not in scrub("grant-2")


def test_a_token_is_not_lent_to_the_same_id_with_another_secret(receiver, oauth):
    client_for(**oauth).get(receiver.url)
    client_for(**oauth | {"client_secret": "moss-1188"}).get(receiver.url)
    assert tokens_sent(receiver) == ["Bearer grant-1", "Bearer grant-2"]


def test_an_expired_token_is_replaced_before_use(receiver, oauth):
    receiver.script(Answer(body={"access_token": "brief-grant", "expires_in": 1e-9}))
    for _ in range(2):
        client_for(**oauth, client_secret_in_body=True).get(receiver.url)
    assert tokens_sent(receiver) == ["Bearer brief-grant", "Bearer grant-2"]
    assert receiver.calls[0].form()["client_secret"] == "fern-9034"


@pytest.mark.parametrize(("path", "status", "calls"), [("/", 401, 4), ("/token", 400, 1), ("/token", 401, 1)])
def test_refused_credentials_are_not_tried_for_ever(receiver, oauth, path, status, calls):
    receiver.routes[path] = status
    with pytest.raises(CredentialsRefused):
        client_for(**oauth).get(receiver.url)
    assert len(receiver.calls) == calls


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"user": "u", "token": "t"}, "Set user or token, not both"),
        ({"password": "p"}, "user: A password needs a user"),
        ({"client_id": "c"}, "token_url: OAuth client credentials need this too"),
        ({"headers": {"Authorization": "x"}}, "headers: Authorization holds a secret"),
        ({"ca_certificate": "/etc/ca.pem"}, "ca_certificate: .* not in PEM form"),
    ],
)
def test_credentials_that_cannot_work_are_refused(given, message):
    with pytest.raises(Refused, match=message):
        HttpOptions.check(given)
