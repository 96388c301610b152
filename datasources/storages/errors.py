"""How storages fail, in the same words whatever the protocol."""

import socket
import ssl
from collections.abc import Iterator

from edl.data.limits import MB
from edl.errors import LoadbayError, NotFound, Refused, Unavailable, lacks_room
from edl.secrets import scrub


class MissingFile(NotFound):
    def __init__(self, path: str) -> None:
        super().__init__(f'The storage has no "{path}". Check the path and the storage\'s root.')


class AlreadyExists(Refused):
    def __init__(self, path: str) -> None:
        super().__init__(f'The storage already has a file "{path}". Choose another name.')


class TooLarge(Refused):
    def __init__(self, path: str, most: int) -> None:
        super().__init__(f'"{path}" is over {most / MB:,.0f} MB, which is too large to fetch here.')


class OutsideRoot(Refused):
    def __init__(self, path: str) -> None:
        super().__init__(f'"{path}" leads out of the storage\'s root through a link, which is not followed.')


class FileChanged(Unavailable):
    def __init__(self, path: str) -> None:
        super().__init__(
            f'"{path}" changed after it was listed. It may still be being written; try again later.'
        )


class UnconfirmedHostKey(Refused):
    """The SSH server's key is not a pinned one. No credential has been sent."""

    def __init__(self, place: str, fingerprint: str, kind: str, *, changed: bool) -> None:
        problem = (
            f"{place} shows another host key than the pinned one, so it may be another server."
            if changed
            else f"The host key of {place} is not confirmed yet."
        )
        super().__init__(
            f"{problem} Its {kind} fingerprint is {fingerprint}. "
            "If the server's operator confirms that, enter it as host_key."
        )
        self.problem = problem
        self.fingerprint = fingerprint
        self.changed = changed


def detail(cause: object) -> str:
    """Return a server's or a library's own words: one short line, without secrets."""
    text = scrub(getattr(cause, "strerror", None) or str(cause))
    return " ".join(text.replace("\0", " ").split())[:200].rstrip(".") or type(cause).__name__


def denied(place: str, path: str, cause: object) -> Refused:
    return Refused(
        f'{place} refused the work on "{path}": {detail(cause)}. Check the account and its rights.'
    )


def http_failure(place: str, path: str, status: int, code: str) -> LoadbayError:
    """Explain an object store's answer. Only its error code is shown, as the text may quote a signature."""
    if code in ("NoSuchBucket", "ContainerNotFound"):
        return Refused(f"{place} does not exist. Check its name and the endpoint.")
    if status == 404:
        return MissingFile(path)
    if status == 412:
        return FileChanged(path)
    if status >= 500 or status in (408, 429) or code == "RequestTimeout":
        return Unavailable(f"{place} is out of service for now ({status} {detail(code)}).")
    return denied(place, path, f"{status} {code}")


def network_failure(place: str, error: BaseException) -> LoadbayError:
    causes = list(_causes(error))
    for cause in causes:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return Refused(
                f"The certificate of {place} is not trusted: {detail(cause.verify_message)}. "
                "If a private authority issued it, set ca_certificate."
            )
    for cause in causes:
        if isinstance(cause, TimeoutError):
            return Unavailable(f"{place} did not answer in time.")
        if isinstance(cause, socket.gaierror):
            return Unavailable(f"The address of {place} was not found. Check the host's name.")
        if lacks_room(cause):
            return Unavailable(f"Loadbay's own disk has no room for the file from {place}.")
        if isinstance(cause, OSError) and cause.errno:
            return Unavailable(f"The connection to {place} failed: {detail(cause)}.")
    return Unavailable(f"The connection to {place} broke off.")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        # Azure's client keeps the cause in an attribute of its own.
        error = getattr(error, "inner_exception", None) or error.__cause__ or error.__context__
