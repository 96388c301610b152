"""The demo's API key, and its alert channel with a receiver on loopback that logs each alert."""

import json
import logging
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from django.utils import timezone

from edl.alerts.channels import Webhook
from edl.models import AlertChannel, ApiKey, Organization

logger = logging.getLogger("loadbay.demo")

_PATH = "/demo-alerts"


class _Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        alert = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        logger.info("An alert came (%s): %s", alert["event"], alert["title"])
        self.send_response(204)
        self.end_headers()

    def log_message(self, *arguments: Any) -> None:
        pass


def populate(organization: Organization) -> None:
    name = "Demo key, already revoked"
    if not ApiKey.objects.filter(organization=organization, name=name).exists():
        ApiKey(
            client=organization.client,
            organization=organization,
            name=name,
            scopes=["read"],
            revoked_at=timezone.now(),
        ).issue()
    receiver = HTTPServer(("127.0.0.1", 0), _Receiver)
    threading.Thread(target=receiver.serve_forever, name="demo-alerts", daemon=True).start()
    options = Webhook.Options.check({"url": f"http://127.0.0.1:{receiver.server_port}{_PATH}"})
    channel, _ = AlertChannel.objects.get_or_create(
        organization=organization,
        key="demo-alerts",
        defaults={"name": "The demo's log", "type": "webhook", "options": options},
    )
    # The receiver has another port each time. An address that the user has set stays.
    if channel.type == "webhook" and Webhook(channel.options).options["url"].endswith(_PATH):
        AlertChannel.objects.filter(pk=channel.pk).update(options=options)
