import pytest

from connectors.outbound import clock
from edl.http import calls
from tests.streams import Shop


@pytest.fixture(autouse=True)
def short_waits(settings, monkeypatch):
    settings.LOADBAY_FIRST_PAUSE_SECONDS = 0.01
    monkeypatch.setattr(calls, "FIRST_WAIT", 0.001)


@pytest.fixture
def shop(receiver):
    receiver.default = shop = Shop()
    return shop


@pytest.fixture
def later(monkeypatch):
    """Lets time pass for the streams."""

    def advance(milliseconds):
        now = clock.now_sql()
        monkeypatch.setattr(clock, "now_sql", lambda: f"({now} + {milliseconds})")

    return advance
