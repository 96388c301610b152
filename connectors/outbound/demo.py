"""The demo's stream, and a small shop on loopback that refuses a few of the products."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from django.db import transaction

from connectors.models import Stream
from connectors.outbound.steering import drain, put_in_force
from datasources.demo import DATASET
from datasources.models import Dataset
from edl.models import Organization

STREAM = "demo-shop"
_PATH = "/demo-shop/products"


class _Shop(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        results = [
            {"sku": product["sku"], "error": "An active product needs stock."}
            if product.get("stock") == 0
            else {"sku": product["sku"], "ok": True}
            for product in (sent if isinstance(sent, list) else [sent])
        ]
        reply = json.dumps({"results": results}).encode()
        self.send_response(200 if isinstance(sent, list) or "ok" in results[0] else 422)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *arguments: Any) -> None:
        pass


def populate(organization: Organization) -> None:
    shop = ThreadingHTTPServer(("127.0.0.1", 0), _Shop)
    threading.Thread(target=shop.serve_forever, name="demo-shop", daemon=True).start()
    address = {"url": f"http://127.0.0.1:{shop.server_port}{_PATH}"}
    with transaction.atomic():
        stream, new = Stream.objects.get_or_create(
            organization=organization,
            key=STREAM,
            defaults={
                "name": "Demo shop",
                "dataset": Dataset.objects.named(DATASET, organization),
                "filter": "active",
                "destination_type": "rest",
                "destination": address,
                "batch": True,
                "max_retries": 1,
            },
        )
        # The shop has another port each time. An address that the user has set stays.
        if stream.destination.get("url", "").endswith(_PATH):
            stream.destination |= address
            stream.save()
        put_in_force(stream)
    if new:
        drain(stream, timeout=10)
