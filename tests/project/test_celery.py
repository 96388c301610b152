import runpy

import pytest
from celery import current_app
from kombu.exceptions import OperationalError

import project
from tests.servers.receiver import Receiver


@pytest.mark.parametrize("scheme", ["rediss", "amqps"])
def test_a_broker_with_another_hosts_certificate_is_refused(settings, scheme, monkeypatch, tmp_path):
    monkeypatch.delenv("CELERY_BROKER_URL", raising=False)
    usual = current_app._get_current_object()
    with Receiver(tmp_path) as impostor:
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "receiver.pem"))
        # Loopback, in a spelling that the certificate lacks. Kombu would rewrite "localhost".
        settings.CELERY_BROKER_URL = f"{scheme}://127.1:{impostor.url.rpartition(':')[2]}/0"
        app = runpy.run_path(f"{project.__path__[0]}/celery.py")["app"]
        usual.set_current()
        with app.connection_for_write() as broker, pytest.raises(OperationalError, match="Hostname mismatch"):
            broker.ensure_connection(max_retries=0)
