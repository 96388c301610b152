from datetime import timedelta

from django.db.models import F
from django.test import Client

from edl.admin import logins
from edl.models import LoginAttempt
from tests.members import PASSWORD, make_member


def signs_in(password, name="maria", address="127.0.0.1", **headers):
    given = {"username": name, "password": password}
    return Client().post("/admin/login/", given, REMOTE_ADDR=address, headers=headers).status_code == 302


def test_five_failures_stop_that_address_for_a_while(db):
    make_member(name="maria")
    assert not any(signs_in("wrong", x_forwarded_for=f"127.0.1.{number}") for number in range(5))
    assert not signs_in(PASSWORD)
    assert signs_in(PASSWORD, address="127.0.0.2")
    LoginAttempt.objects.update(at=F("at") - timedelta(minutes=16))
    assert signs_in(PASSWORD)
    assert not LoginAttempt.objects.exists()


def test_changing_the_address_or_the_name_does_not_help_for_long(db, monkeypatch):
    monkeypatch.setattr(logins, "FOR_NAME", 2)
    monkeypatch.setattr(logins, "FOR_ADDRESS", 2)
    for name in ("maria", "omar"):
        make_member(name=name)
    for number in (2, 3):
        signs_in("wrong", address=f"127.0.0.{number}")
        signs_in("wrong", name=f"nobody{number}")
    assert not signs_in(PASSWORD, address="127.0.0.9")
    assert not signs_in(PASSWORD, name="omar")
    assert signs_in(PASSWORD, name="omar", address="127.0.0.9")
