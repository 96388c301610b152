import http.client
import socket
from contextlib import closing, contextmanager

import httpx
import pytest

from edl.models import Request
from tests.installation import LOADBAY
from tests.loading import make_process
from tests.members import make_superuser, signed_in
from tests.servers.process import HOST, free_port

SUBMIT, UPLOAD = "/api/v1/processes/receipts/requests", "/admin/edl/request/"
LARGE, TOO_LARGE = {"Content-Length": 10**9}, {"Content-Length": 10**10}
FORM = {"Content-Type": "multipart/form-data; boundary=x"}
CSRF = f"csrftoken={'a' * 32}"


def start_gunicorn(installation):
    address = f"{HOST}:{free_port()}"
    arguments = ["project.wsgi", f"--bind={address}", "--threads=4", "--no-control-socket"]
    server = installation.start(*arguments, program=LOADBAY.with_name("gunicorn"))
    installation.wait_for(server, f"http://{address}")
    return f"http://{address}"


@contextmanager
def headers_sent(url, path, headers):
    """A POST of which no byte of the body has been sent."""
    with socket.create_connection((HOST, httpx.URL(url).port), timeout=20) as call:
        lines = [f"POST {path} HTTP/1.1", f"Host: {HOST}", *(f"{n}: {v}" for n, v in headers.items())]
        call.sendall("\r\n".join([*lines, "", ""]).encode())
        yield call


def status_of(url, path, headers):
    with headers_sent(url, path, headers) as call, closing(http.client.HTTPResponse(call)) as reply:
        reply.begin()
        return reply.status


def key_header(installation, *options):
    return {"Authorization": f"Token {installation.run('api-key', 'shop', *options).stdout.strip()}"}


@pytest.mark.parametrize("server", ["serve", "gunicorn"])
def test_a_call_is_refused_before_its_body_is_sent(installation, server):
    make_process("receipts")
    key, reader = key_header(installation), key_header(installation, "--scope", "read")
    session = f"{CSRF}; sessionid={signed_in(make_superuser()).cookies['sessionid'].value}"
    url = installation.serve() if server == "serve" else start_gunicorn(installation)
    calls = [
        (SUBMIT, LARGE, 401),
        (SUBMIT, {"Transfer-Encoding": "chunked"}, 401),
        (SUBMIT, LARGE | {"Authorization": "Token wrong"}, 401),
        (SUBMIT, LARGE | reader, 403),
        (SUBMIT, TOO_LARGE | key, 413),
        ("/api/v1/nothing", LARGE, 404),
        ("/admin/login/", LARGE | FORM | {"Cookie": CSRF}, 302),
        (UPLOAD, LARGE | FORM | {"Cookie": f"{CSRF}; sessionid={'b' * 32}"}, 302),
        (UPLOAD, TOO_LARGE | FORM | {"Cookie": session}, 413),
    ]
    assert [status_of(url, path, headers) for path, headers, _ in calls] == [status for *_, status in calls]


def test_serve_asks_for_a_large_body_only_with_a_key_and_stores_it_once(installation):
    make_process("receipts", key="receipts")
    key, url = key_header(installation), installation.serve()
    body = b'[{"number": 1}' + b" " * 2_000_000 + b"]"
    expecting = {"Content-Length": len(body), "Content-Type": "application/json", "Expect": "100-continue"}
    with headers_sent(url, SUBMIT, expecting) as call:
        assert call.recv(12) == b"HTTP/1.1 401"
    with headers_sent(url, SUBMIT, expecting | key) as call:
        assert call.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        call.sendall(body)
        assert call.recv(12) == b"HTTP/1.1 202"
    with httpx.Client(base_url=url, headers={"Content-Type": "application/json"}, trust_env=False) as web:
        assert web.post(SUBMIT, content=body).json()["code"] == "not_authenticated"
        for content in (body, iter([body[:5], body[5:]])):
            assert web.post(SUBMIT, content=content, headers=key).status_code == 202
    assert list(Request.objects.values_list("input_size", flat=True)) == [len(body)] * 3
