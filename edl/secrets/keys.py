"""Encryption under the installation's keys. The first key encrypts, and any of them decrypts."""

import base64
import hashlib
from typing import TYPE_CHECKING

from django.conf import settings

from edl.errors import Refused

if TYPE_CHECKING:
    from cryptography.fernet import MultiFernet

SHORTEST_KEY = 32
HOW_TO_MAKE_ONE = 'Make one with: python -c "import secrets; print(secrets.token_urlsafe(48))"'


def encrypt(text: str) -> str:
    """Return the key's fingerprint and the token, with a colon between them."""
    token = _cipher().encrypt(text.encode()).decode()
    return f"{_fingerprint(_keys()[0])}:{token}"


def decrypt(sealed: str) -> str:
    from cryptography.fernet import InvalidToken

    fingerprint, _, token = sealed.partition(":")
    try:
        return _cipher().decrypt(token.encode()).decode()
    except InvalidToken:
        held = ", ".join(map(_fingerprint, _keys()))
        raise Refused(
            f"The secret was encrypted under the key {fingerprint}, and this process has only {held}. "
            "Give every process the same LOADBAY_ENCRYPTION_KEYS, or enter the secret again."
        ) from None


def fingerprint_of(sealed: str) -> str:
    """Of the key that encrypted it."""
    return sealed.partition(":")[0]


def is_current(sealed: str) -> bool:
    return fingerprint_of(sealed) == _fingerprint(_keys()[0])


def _keys() -> list[str]:
    keys = [key.strip() for key in settings.LOADBAY_ENCRYPTION_KEYS]
    if not keys:
        raise Refused(
            "Secrets in a shared database need LOADBAY_ENCRYPTION_KEYS, the same on every machine. "
            + HOW_TO_MAKE_ONE
        )
    if min(map(len, keys)) < SHORTEST_KEY:
        raise Refused(
            f"Each of LOADBAY_ENCRYPTION_KEYS needs {SHORTEST_KEY} characters or more. {HOW_TO_MAKE_ONE}"
        )
    return keys


def _fingerprint(key: str) -> str:
    return hashlib.sha256(f"fingerprint:{key}".encode()).hexdigest()[:8]


def _cipher() -> "MultiFernet":
    from cryptography.fernet import Fernet, MultiFernet

    digests = (hashlib.sha256(f"encryption:{key}".encode()).digest() for key in _keys())
    return MultiFernet([Fernet(base64.urlsafe_b64encode(digest)) for digest in digests])
