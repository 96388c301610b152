"""An SMTP server on loopback that asks for STARTTLS and a password, and keeps what it takes."""

import email
import email.policy
import ssl

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.servers.certificates import self_signed
from tests.servers.process import HOST, free_port

USER, PASSWORD = "loadbay", "p@ss/w0rd"


class MailServer:
    """It refuses every address that starts with "nobody", and answers the rest with `replies` first."""

    def __init__(self, folder):
        self.mails, self.replies, self.port = [], [], free_port()
        self.authority = folder / "authority.pem"
        self.authority.write_text(self_signed(folder / "mail.pem"))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(folder / "mail.pem")
        rules = {"tls_context": context, "require_starttls": True, "auth_required": True}
        self._controller = Controller(self, HOST, self.port, ready_timeout=30, authenticator=_check, **rules)

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.mails.append((envelope.rcpt_tos, mail))
        return self.replies.pop(0) if self.replies else "250 OK"


def _check(server, session, envelope, mechanism, given):
    return AuthResult(success=given == (USER.encode(), PASSWORD.encode()), handled=False)
