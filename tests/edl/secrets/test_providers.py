import sys

import pytest

from edl.errors import Refused
from edl.registry import register
from edl.secrets import SecretUnavailable, reveal, scrub
from edl.secrets.providers import SecretProvider, secret_providers
from tests.servers.receiver import Answer


def test_a_reference_is_read_at_each_use_and_then_hidden(monkeypatch, tmp_path):
    for value in ("aster-1001", "aster-1002"):
        monkeypatch.setenv("SHOP_PASSWORD", value)
        (tmp_path / "password").write_bytes(f"\ufeff{value} \r\n".encode())
        assert reveal({"env": "SHOP_PASSWORD"}) == value
        assert reveal({"file": str(tmp_path / "password")}) == f"{value} "
        assert value not in scrub(value)


def test_a_reference_to_nothing_says_what_is_missing(tmp_path):
    with pytest.raises(SecretUnavailable, match="LOADBAY_NO_SUCH_NAME is not set"):
        reveal({"env": "LOADBAY_NO_SUCH_NAME"})
    with pytest.raises(SecretUnavailable, match="absent cannot be read: No such file"):
        reveal({"file": str(tmp_path / "absent")})


def test_a_registered_provider_serves_its_references():
    @register("vault")
    class Vault(SecretProvider):
        def fetch(self, name):
            if name != "shop":
                raise Refused("The vault lacks it.")
            return "poppy-3307"

    try:
        assert reveal({"vault": "shop"}) == "poppy-3307"
        with pytest.raises(SecretUnavailable, match="The vault lacks it"):
            reveal({"vault": "other"})
    finally:
        secret_providers.remove("vault")


def test_aws_gives_a_secret_or_a_member_of_it(receiver, monkeypatch):
    def secrets_manager(call):
        assert call.headers["X-Amz-Target"] == "secretsmanager.GetSecretValue"
        if call.json()["SecretId"] != "shop":
            return Answer(400, {"__type": "ResourceNotFoundException"})
        return Answer(body={"SecretString": '{"password": "daisy-6612"}'})

    receiver.default = secrets_manager
    environment = {
        "ENDPOINT_URL": receiver.url,
        "EC2_METADATA_DISABLED": "true",
        "DEFAULT_REGION": "eu-west-1",
    }
    for name, value in (environment | {"ACCESS_KEY_ID": "dummy", "SECRET_ACCESS_KEY": "dummy"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    assert reveal({"aws": "shop#password"}) == "daisy-6612"
    assert reveal({"aws": "shop"}) == '{"password": "daisy-6612"}'
    assert len(receiver.calls) == 1
    with pytest.raises(SecretUnavailable, match="ResourceNotFoundException"):
        reveal({"aws": "other"})


def test_aws_without_its_library_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "boto3", None)
    with pytest.raises(SecretUnavailable, match=r'pip install "\.\[s3\]"'):
        reveal({"aws": "uncached"})
