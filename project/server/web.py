"""The embedded web server."""

import errno
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from waitress.server import create_server

from edl.errors import Refused
from project.server.channels import Channel

_THREADS = 16
_EVERY_ADDRESS = ("0.0.0.0", "::")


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
        listening.channel_class = Channel
    name = "localhost" if host in _EVERY_ADDRESS else f"[{host}]" if ":" in host else host
    settings.ALLOWED_HOSTS = [*settings.ALLOWED_HOSTS, name]
    return server, f"http://{name}:{getattr(server, 'effective_port', port)}/"
