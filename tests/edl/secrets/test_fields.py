import json

import pytest
from django import forms
from django.http import QueryDict
from hypothesis import given
from hypothesis import strategies as st

from edl.errors import Refused
from edl.options import OptionsForm
from edl.secrets import KEPT, SecretField, SecretUnavailable

HOME = {"host": "shop.example"}
REFERENCE = {"env": "SHOP_PASSWORD"}


class Options(OptionsForm):
    harmless = ("timeout",)
    host = forms.CharField()
    port = forms.IntegerField(initial=22)
    timeout = forms.IntegerField(initial=5)
    password = SecretField(required=False)
    hook = SecretField(required=False, address=True)


@given(st.text(min_size=1).map("pw-¤".__add__))
def test_a_secret_is_stored_encrypted_and_checking_it_again_changes_nothing(password):
    stored = Options.check(HOME | {"password": password})
    assert "pw-¤" not in json.dumps(stored, ensure_ascii=False)
    assert Options.load(stored)["password"] == password
    assert Options.dump(stored) == HOME | {"password": KEPT}
    for again in (password, KEPT, ""):
        assert Options.check(HOME | {"password": again}, stored) == stored


def test_a_secret_that_is_left_out_is_removed():
    assert Options.check(HOME, Options.check(HOME | {"password": "tulip-7431"})) == HOME


def test_only_a_trusted_caller_sets_a_reference():
    with pytest.raises(Refused, match="password: Only a superuser"):
        Options.check(HOME | {"password": REFERENCE})
    stored = Options.check(HOME | {"password": REFERENCE}, trusted=True)
    assert Options.dump(stored) == HOME | {"password": REFERENCE}
    assert Options.check(Options.dump(stored), stored) == stored
    with pytest.raises(Refused, match="Only a superuser"):
        Options.check(HOME | {"password": {"env": "OTHER"}}, stored)


@pytest.mark.parametrize("secret", ["tulip-7431", REFERENCE])
@pytest.mark.parametrize(
    "change", [{"host": "other.example"}, {"port": 23}, {"hook": "https://other.example"}]
)
def test_a_kept_secret_follows_a_new_address_only_for_a_trusted_caller(secret, change):
    stored = Options.check(HOME | {"password": secret}, trusted=True)
    with pytest.raises(Refused, match=f'password: .* change of "{next(iter(change))}"'):
        Options.check(Options.dump(stored) | change, stored)
    assert (
        Options.check(Options.dump(stored) | change, stored, trusted=True)["password"] == stored["password"]
    )
    assert Options.load(Options.check(HOME | change | {"password": "mine"}, stored))["password"] == "mine"


def test_a_harmless_change_keeps_the_secret_and_an_outside_address_does_not():
    stored = Options.check(HOME | {"password": "tulip-7431"})
    assert (
        Options.check(Options.dump(stored) | {"timeout": 9, "port": 22}, stored)["password"]
        == stored["password"]
    )
    with pytest.raises(Refused, match="change of the storage"):
        Options.check(Options.dump(stored), stored, redirected_by="the storage")


def test_encrypted_text_cannot_be_pasted_in_from_elsewhere():
    with pytest.raises(Refused, match="password: Give the secret as text"):
        Options.check(Options.check(HOME | {"password": "tulip-7431"}))


def test_a_placeholder_with_nothing_stored_is_never_used_as_a_password():
    with pytest.raises(Refused, match="No secret is stored"):
        Options.check(HOME | {"password": KEPT})
    stored = Options.check(HOME | {"password": KEPT}, trusted=True)
    assert Options.missing_secrets(stored) == ["password"]
    with pytest.raises(SecretUnavailable, match="password: The secret has not been entered"):
        Options.load(stored)


def test_a_page_never_holds_the_secret():
    assert "tulip" not in Options(QueryDict("password=tulip-7431")).as_div()
    stored = Options.check(HOME | {"password": "tulip-7431"})
    assert stored["password"]["$encrypted"] not in Options(initial=stored).as_div()
    assert "password-remove" in Options(initial=Options.dump(stored)).as_div()


@pytest.mark.parametrize(
    ("posted", "value"),
    [("password=", ""), ("password=&password-remove=on", None), ("password={env: SHOP_PASSWORD}", REFERENCE)],
)
def test_a_page_can_keep_remove_or_refer(posted, value):
    form = Options(QueryDict(f"host=h&port=1&timeout=1&{posted}"))
    assert form.is_valid()
    assert form.cleaned_data["password"] == value
