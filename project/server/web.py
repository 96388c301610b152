"""The embedded web server."""

import errno
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from waitress.channel import HTTPChannel
from waitress.server import create_server
from waitress.task import ErrorTask

from edl.errors import Refused

_THREADS = 16
_EVERY_ADDRESS = ("0.0.0.0", "::")


class _Refusal(ErrorTask):
    """What the server refuses by itself gets the shape of the API's other errors."""

    def execute(self) -> None:
        from edl.api.errors import ApiError

        if not getattr(self.request, "path", "").startswith("/api/"):
            return super().execute()
        error = self.request.error  # type: ignore[attr-defined]
        detail = f"{error.reason}: {error.body}"
        if error.code == 413:
            detail = (
                f"The body is larger than {settings.LOADBAY_MAX_BODY_MB:,} MB, the most that a call takes."
            )
        body = ApiError(error.code, detail).response().content
        self.status, self.content_length = f"{error.code} {error.reason}", len(body)
        self.response_headers = [*self.response_headers, ("Content-Type", "application/json")]
        self.set_close_on_finish()
        return self.write(body)


class _Channel(HTTPChannel):
    error_task_class = _Refusal


def listen(host: str, port: int) -> tuple[Any, str]:
    """Take the port, and return the server with its URL. It answers once it is `run`."""
    if not 0 <= port <= 65535:
        raise Refused("A port is a number from 0 to 65535.")
    application = get_wsgi_application()
    try:
        server = create_server(
            application,
            host=host,
            port=port,
            threads=_THREADS,
            ident="Loadbay",
            asyncore_use_poll=True,
            connection_limit=500,
            # A body past half a megabyte goes to a temporary file, before anyone is authenticated.
            max_request_body_size=settings.LOADBAY_MAX_BODY_MB << 20,
            # Django decides whether to believe X-Forwarded-Proto.
            clear_untrusted_proxy_headers=False,
        )
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise Refused(f"Port {port} is in use. Stop what uses it, or choose another: --port N") from error
        raise Refused(f"Cannot listen on {host}, port {port}: {error.strerror}.") from error
    except ValueError as error:
        raise Refused(f'"{host}" is not an address of this machine.') from error
    # A host name with several addresses gets a server for each.
    for listening in getattr(server, "map", {None: server}).values():
        listening.channel_class = _Channel
    name = "localhost" if host in _EVERY_ADDRESS else f"[{host}]" if ":" in host else host
    settings.ALLOWED_HOSTS = [*settings.ALLOWED_HOSTS, name]
    return server, f"http://{name}:{getattr(server, 'effective_port', port)}/"
