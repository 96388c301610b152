import pytest

from edl.http import calls


@pytest.fixture(autouse=True)
def short_waits(settings, monkeypatch):
    settings.LOADBAY_FIRST_PAUSE_SECONDS = 0.01
    monkeypatch.setattr(calls, "FIRST_WAIT", 0.001)
