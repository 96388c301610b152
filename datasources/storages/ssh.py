"""Opens an SFTP session with a server whose host key is pinned. Importing this needs the sftp extra."""

import io
import logging
import re
import socket
import threading
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from typing import Any

import paramiko  # type: ignore[import-untyped, unused-ignore]
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from datasources.storages.errors import UnconfirmedHostKey, detail
from edl.errors import Refused, Unavailable

KEY_KINDS: dict[type, Any] = {
    ed25519.Ed25519PrivateKey: paramiko.Ed25519Key,
    ec.EllipticCurvePrivateKey: paramiko.ECDSAKey,
    rsa.RSAPrivateKey: paramiko.RSAKey,
}

# paramiko logs a traceback for each failure that it also raises.
_silent = logging.getLogger(f"{__name__}.transport")
_silent.setLevel(logging.CRITICAL)


def open_sftp(place: str, options: Mapping[str, Any], resources: ExitStack) -> paramiko.SFTPClient:
    timeout = options["timeout"]
    key = read_private_key(options["private_key"], options["passphrase"]) if options["private_key"] else None
    connection = resources.enter_context(
        socket.create_connection((options["host"], options["port"]), timeout)
    )
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    transport = resources.enter_context(paramiko.Transport(connection))
    transport.set_log_channel(_silent.name)
    transport.banner_timeout = transport.handshake_timeout = transport.auth_timeout = 2 * timeout
    # Some steps of the opening have no time limit of their own.
    late = threading.Event()

    def give_up() -> None:
        late.set()
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)

    watchdog = threading.Timer(timeout, give_up)
    watchdog.start()
    try:
        transport.start_client()
        _check_host_key(place, transport.get_remote_server_key(), options["host_key"] or "")
        _log_in(place, transport, options["user"], options["password"], key)
        sftp = paramiko.SFTPClient.from_transport(transport)
    except paramiko.IncompatiblePeer as error:
        raise Refused(f"{place} offers no encryption that is still safe: {detail(error)}.") from None
    except (paramiko.SSHException, EOFError, OSError):
        if late.is_set():
            raise Unavailable(f"{place} did not answer in time.") from None
        raise
    finally:
        watchdog.cancel()
    sftp.get_channel().settimeout(timeout)
    return sftp


def _check_host_key(place: str, key: paramiko.PKey, pinned: str) -> None:
    if key.fingerprint not in pinned.split():
        raise UnconfirmedHostKey(place, key.fingerprint, key.algorithm_name, changed=bool(pinned))


def _log_in(
    place: str, transport: paramiko.Transport, user: str, password: str | None, key: paramiko.PKey | None
) -> None:
    """Try the key and then the password, since a server may take either or demand both."""
    if key:
        with suppress(paramiko.AuthenticationException):
            transport.auth_publickey(user, key)
    if password and not transport.is_authenticated():
        with suppress(paramiko.AuthenticationException):
            transport.auth_password(user, password)
    if not transport.is_active():
        raise EOFError
    if not transport.is_authenticated():
        raise Refused(f"{place} refused the login. Check the user, and the password or the private key.")


def read_private_key(text: str, passphrase: str | None) -> paramiko.PKey:
    """Read a key in OpenSSH or PEM form, also one that lost its line breaks in a password box."""
    if parts := re.fullmatch(r"(-----[A-Z ]+-----)([\w\s+/=]+)(-----[A-Z ]+-----)", text.strip()):
        text = "\n".join([parts[1], *re.findall(".{1,64}", "".join(parts[2].split())), parts[3], ""])
    load = serialization.load_ssh_private_key if "OPENSSH" in text else serialization.load_pem_private_key
    with suppress(ValueError, TypeError, UnsupportedAlgorithm):
        key = load(text.encode(), passphrase.encode() if passphrase else None)
        plain = key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
        )
        for kind, paramiko_kind in KEY_KINDS.items():
            if isinstance(key, kind):
                return paramiko_kind.from_private_key(io.StringIO(plain.decode()))
    raise Refused(
        "The private key cannot be read. Give an Ed25519, ECDSA or RSA key in OpenSSH or PEM form, "
        "with its passphrase if it has one."
    )
