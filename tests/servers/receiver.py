"""A scriptable HTTP server on loopback that records what it is sent."""

import json
import socket
import ssl
import threading
from collections import deque
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.servers.certificates import self_signed
from tests.servers.process import HOST


@dataclass
class Answer:
    """`body` is bytes, text, or a list or dict to send as JSON."""

    status: int = 200
    body: object = b""
    headers: dict = field(default_factory=dict)
    delay: float = 0  # Seconds before the answer.
    trickle: float = 0  # Seconds between its body's bytes.
    hang_up: bool = False  # Close the connection with no answer.


@dataclass
class Received:
    method: str
    path: str
    query: dict
    headers: Message
    body: bytes
    peer_port: int  # The same for calls that shared a connection.

    def json(self):
        return json.loads(self.body)

    def form(self):
        return dict(parse_qsl(self.body.decode()))


class Receiver:
    """Answers with what `script` queued, else by `routes[path]`, else by `default`.

    Each of those is an Answer, a status, or a function from the Received call to either.
    """

    def __init__(self, tls_folder=None):
        self.calls, self.routes, self.default = [], {}, 200
        self._script, self._connections, self._stopped = deque(), [], threading.Event()
        self._server = ThreadingHTTPServer((HOST, 0), _Handler)
        self._server.receiver = self
        if tls_folder:
            self.certificate = self_signed(key_file := tls_folder / "receiver.pem")
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(key_file)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls_folder else 'http'}://{HOST}:{self._server.server_port}"

    def script(self, *answers):
        self._script.extend(answers)

    def calls_to(self, path):
        return [call for call in self.calls if call.path == path]

    def answer(self, call):
        self.calls.append(call)
        try:
            answer = self._script.popleft()
        except IndexError:
            answer = self.routes.get(call.path, self.default)
        answer = answer(call) if callable(answer) else answer
        return Answer(answer) if isinstance(answer, int) else answer

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self._stopped.set()
        self._server.shutdown()
        self._server.server_close()
        for connection in self._connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.receiver._connections.append(self.connection)
        with suppress(OSError):
            super().handle()

    def respond(self):
        receiver, url = self.server.receiver, urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        query = dict(parse_qsl(url.query))
        answer = receiver.answer(
            Received(self.command, url.path, query, self.headers, sent, self.client_address[1])
        )
        if receiver._stopped.wait(answer.delay) or answer.hang_up:
            self.close_connection = True
            return
        body, headers = answer.body, {}
        if isinstance(body, list | dict):
            body, headers = json.dumps(body), {"Content-Type": "application/json"}
        body = body.encode() if isinstance(body, str) else body
        self.send_response(answer.status)
        for name, value in ({"Content-Length": len(body)} | headers | answer.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            for piece in [bytes([byte]) for byte in body] if answer.trickle else [body]:
                self.wfile.write(piece)
                receiver._stopped.wait(answer.trickle)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = respond

    def log_message(self, *args):
        pass


@pytest.fixture
def new_receiver(tmp_path_factory):
    """Starts a Receiver, with an origin of its own. With `tls=True`, trust its `certificate`."""
    with ExitStack() as stack:
        yield lambda tls=False: stack.enter_context(Receiver(tmp_path_factory.mktemp("tls") if tls else None))


@pytest.fixture
def receiver(new_receiver):
    return new_receiver()
