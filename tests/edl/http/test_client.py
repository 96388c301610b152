import gzip
import os
import time
import tracemalloc
from email.utils import formatdate

import pytest

from edl.errors import Unavailable
from edl.http import BearerAuth, CallFailed, CallRefused, CredentialsRefused, HttpClient, calls
from tests.servers.receiver import Answer

client = HttpClient()
GZIP = {"Content-Encoding": "gzip"}


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(calls, "FIRST_WAIT", 0.001)


def moved(status, location):
    return Answer(status, headers={"Location": location})


def test_a_call_carries_its_body_and_query_and_returns_the_reply(receiver):
    receiver.script(Answer(201, {"id": 7}))
    reply = client.post(f"{receiver.url}/items?a=1", params={"b": "x&y"}, json={"name": "Größe"})
    assert (reply.status, reply.json()) == (201, {"id": 7})
    assert (receiver.calls[0].query, receiver.calls[0].json()) == ({"a": "1", "b": "x&y"}, {"name": "Größe"})


def test_connections_are_kept_but_not_cookies(receiver):
    receiver.default = Answer(headers={"Set-Cookie": "session=1"})
    HttpClient().get(receiver.url)
    HttpClient().get(receiver.url)
    first, second = receiver.calls
    assert first.peer_port == second.peer_port
    assert "Cookie" not in second.headers


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_opens_its_own_connection(receiver):
    client.get(receiver.url)
    if (child := os.fork()) == 0:
        try:
            client.get(receiver.url)
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    client.get(receiver.url)
    before, forked, after = (call.peer_port for call in receiver.calls)
    assert before == after != forked


@pytest.mark.parametrize("failure", [429, 503, Answer(hang_up=True)])
def test_a_passing_failure_is_retried_under_the_same_idempotency_key(receiver, failure):
    receiver.script(failure, failure)
    assert client.post(receiver.url, content="x", idempotency_key="line-7").status == 200
    assert [(call.headers["Idempotency-Key"], call.body) for call in receiver.calls] == [("line-7", b"x")] * 3


def test_a_lasting_failure_is_left_to_the_engine(receiver):
    receiver.default = Answer(500, "disk full")
    with pytest.raises(Unavailable, match=r"/path answered 500: disk full"):
        client.get(f"{receiver.url}/path?key=private")
    assert len(receiver.calls) == 3


@pytest.mark.parametrize("as_date", [False, True])
def test_a_long_retry_after_is_handed_on_and_not_waited_out(receiver, as_date):
    receiver.default = Answer(429, headers={"Retry-After": formatdate(time.time() + 90) if as_date else 90})
    with pytest.raises(Unavailable) as raised:
        client.get(receiver.url)
    assert (raised.value.retry_after, len(receiver.calls)) == (pytest.approx(90, abs=10), 1)


@pytest.mark.parametrize(
    ("status", "kind"), [(401, CredentialsRefused), (403, CredentialsRefused), (422, CallRefused)]
)
def test_a_refusal_has_its_kind_and_the_reply_and_hides_an_echoed_token(receiver, status, kind):
    receiver.default = lambda call: Answer(status, f"No: {call.headers['Authorization']}")
    with pytest.raises(kind, match=r"No: Bearer \*+$") as raised:
        HttpClient(BearerAuth("lilac-5520")).get(receiver.url)
    assert (raised.value.reply.status, len(receiver.calls)) == (status, 1)


@pytest.mark.parametrize(
    ("limit", "answer"), [("timeout", Answer(delay=60)), ("deadline", Answer(body="x" * 3000, trickle=0.02))]
)
def test_a_silent_or_trickling_server_is_given_up_on(receiver, limit, answer):
    receiver.default = answer
    with pytest.raises(Unavailable, match=r"did not answer in time: .* 0\.2 seconds"):
        HttpClient(**{limit: 0.2}).get(receiver.url)


def test_a_reply_that_is_announced_as_too_large_is_not_waited_for(receiver, tmp_path):
    receiver.default = Answer(headers={"Content-Length": 11 << 30})
    with pytest.raises(CallFailed, match="more than the limit of 10,737,418,240 bytes"):
        HttpClient().download(receiver.url, tmp_path / "feed")
    assert HttpClient().request("HEAD", receiver.url).status == 200


def test_the_size_limit_counts_decompressed_bytes_and_holds_no_more(receiver):
    receiver.script(200, Answer(body=gzip.compress(bytes(30_000_000)), headers=GZIP))
    client.get(receiver.url)
    tracemalloc.start()
    with pytest.raises(CallFailed, match="more than the limit of 100,000 bytes"):
        HttpClient(max_reply_size=100_000).get(receiver.url)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3_000_000


@pytest.mark.parametrize("status", [301, 302, 303])
def test_a_post_is_never_turned_into_a_get(receiver, status):
    receiver.script(moved(status, "/new"))
    with pytest.raises(CallFailed, match="/new, which was not followed"):
        client.post(receiver.url, content="x")
    assert len(receiver.calls) == 1


def test_a_post_follows_307_only_within_its_origin(receiver, new_receiver):
    other = new_receiver()
    receiver.script(moved(307, "/new"), moved(307, other.url))
    with pytest.raises(CallFailed, match="not followed"):
        HttpClient(BearerAuth("lilac-5520")).post(receiver.url, content="x")
    [again] = receiver.calls_to("/new")
    assert (again.method, again.body, again.headers["Authorization"]) == ("POST", b"x", "Bearer lilac-5520")
    assert other.calls == []


def test_a_get_leaves_every_credential_behind_at_another_origin(receiver, new_receiver):
    other = new_receiver()
    receiver.script(moved(302, f"{other.url}/file"))
    HttpClient(BearerAuth("lilac-5520"), {"X-Shop": "s"}).get(
        f"{receiver.url}?key=k", headers={"Cookie": "c"}
    )
    [call] = other.calls
    assert (set(call.headers), call.query) == ({"Host", "User-Agent", "Accept", "Accept-Encoding"}, {})


def test_a_redirect_loop_ends(receiver):
    receiver.default = moved(302, "/")
    with pytest.raises(CallFailed, match="redirects more than 5 times"):
        client.get(receiver.url)


def test_tls_is_verified_and_never_dropped(receiver, new_receiver):
    secure = new_receiver(tls=True)
    with pytest.raises(CallFailed, match="is not trusted"):
        client.get(secure.url)
    trusting = HttpClient(ca_certificate=secure.certificate)
    assert trusting.get(secure.url).status == 200
    secure.script(moved(302, receiver.url))
    with pytest.raises(CallFailed, match="not encrypted"):
        trusting.get(secure.url)
    assert receiver.calls == []


def test_a_header_with_a_line_break_is_refused_without_showing_it(receiver):
    with pytest.raises(CallFailed, match=r"^The header 'X-Note' may hold only printable ASCII characters"):
        client.get(receiver.url, headers={"X-Note": "a\r\nb: c"})
    assert receiver.calls == []


def test_a_download_starts_again_after_a_cut_and_appears_only_when_whole(receiver, tmp_path):
    data = os.urandom(150_000) + bytes(300_000)
    packed = gzip.compress(data[:1000]) + gzip.compress(data[1000:])
    receiver.default = Answer(body=packed[:-500], headers=GZIP)
    with pytest.raises(Unavailable, match="cut off"):
        client.download(receiver.url, tmp_path / "feed")
    assert list(tmp_path.iterdir()) == []
    receiver.script(receiver.default, Answer(body=packed, headers=GZIP))
    client.download(receiver.url, tmp_path / "feed")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [data]


@pytest.mark.parametrize("status", [300, 301, 302, 303, 304, 305])
@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE", "GET"])
def test_a_3xx_to_a_call_with_content_is_a_failure(receiver, method, status):
    receiver.script(moved(status, "/elsewhere"))
    with pytest.raises(CallFailed, match=str(status)):
        client.request(method, receiver.url, content="[]", headers={"If-None-Match": "*"})
    assert len(receiver.calls) == 1


def test_a_304_answers_only_a_conditional_get(receiver):
    receiver.script(Answer(304), Answer(304))
    assert client.request("GET", receiver.url, headers={"If-None-Match": '"1"'}).status == 304
    with pytest.raises(CallFailed, match="304"):
        client.request("GET", receiver.url)
