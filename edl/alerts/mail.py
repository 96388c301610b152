"""Handing a message to the mail server."""

import smtplib
from typing import Any

from django.core.mail import EmailMessage, get_connection

from edl.errors import Unavailable
from edl.secrets import remember


def send_mail(mail: EmailMessage) -> str:
    """Raise unless some recipient was accepted, and name those that were not. Django drops them unsaid."""
    backend: Any = get_connection()
    if not hasattr(backend, "connection_class"):  # No mail server, such as the console.
        backend.send_messages([mail])
        return ""
    remember(backend.password or "")
    try:
        with backend:
            return _spelt(backend.connection.send_message(mail.message()))
    except smtplib.SMTPRecipientsRefused as error:
        cause = _spelt(error.recipients)
    except smtplib.SMTPResponseException as error:
        cause = _reply(error.smtp_code, error.smtp_error)
    except OSError as error:
        cause = str(error)
    raise Unavailable(f"The mail server {backend.host} did not take the message: {cause}")


def _spelt(refused: dict[str, tuple[int, bytes]]) -> str:
    return ", ".join(f"{address} ({_reply(*reply)})" for address, reply in refused.items())


def _reply(code: int, text: bytes | str) -> str:
    return f"{code} {text.decode(errors='replace') if isinstance(text, bytes) else text}"
