import io
import os
import runpy
from unittest import mock

import pytest
from django.core.management import CommandError, call_command

import project.settings
from edl.errors import Refused
from edl.models import Process
from edl.secrets import SecretUnavailable, reveal
from edl.secrets.stored import seal

OLD, NEW, LOST = "o" * 32, "n" * 32, "l" * 32


def rotate():
    call_command("rotate-secrets", stdout=(printed := io.StringIO()))
    return printed.getvalue()


def test_rotation_finds_secrets_at_any_depth_so_that_the_old_key_can_go(database, settings):
    settings.LOADBAY_ENCRYPTION_KEYS = [OLD]
    nested = {"steps": [{"token": seal("moss-1188")}, {"env": "NAME"}]}
    process = Process.objects.create(key="p", options={"password": seal("fern-9034")}, format_options=nested)
    settings.LOADBAY_ENCRYPTION_KEYS = [NEW]
    with pytest.raises(SecretUnavailable, match="Give every process the same LOADBAY_ENCRYPTION_KEYS"):
        reveal(process.options["password"])
    settings.LOADBAY_ENCRYPTION_KEYS = [NEW, OLD]
    assert rotate().startswith("2 re-encrypted, 0 already")
    assert rotate().startswith("0 re-encrypted, 2 already")
    settings.LOADBAY_ENCRYPTION_KEYS = [NEW]
    process.refresh_from_db()
    assert reveal(process.options["password"]) == "fern-9034"
    assert reveal(process.format_options["steps"][0]["token"]) == "moss-1188"
    assert process.format_options["steps"][1] == {"env": "NAME"}


def test_a_secret_under_a_lost_key_is_named_and_left_as_it_is(sqlite, settings):
    settings.LOADBAY_ENCRYPTION_KEYS = [LOST]
    process = Process.objects.create(key="p", options={"password": seal("fern-9034")})
    settings.LOADBAY_ENCRYPTION_KEYS = [NEW]
    with pytest.raises(CommandError, match=rf"EDL Process {process.pk}, options\.password"):
        rotate()
    assert Process.objects.get().options == process.options


@pytest.mark.parametrize(
    ("keys", "message"), [([], "the same on every machine"), (["short"], "32 characters")]
)
def test_nothing_is_encrypted_without_a_proper_key(settings, keys, message):
    settings.LOADBAY_ENCRYPTION_KEYS = keys
    with pytest.raises(Refused, match=message):
        seal("fern-9034")


def test_only_an_embedded_installation_makes_its_own_key(tmp_path):
    def keys(**env):
        with mock.patch.dict(
            os.environ, {"LOADBAY_HOME": str(tmp_path), "LOADBAY_ENCRYPTION_KEYS": ""} | env
        ):
            return runpy.run_path(project.settings.__file__)["LOADBAY_ENCRYPTION_KEYS"]

    [own] = keys()
    assert keys() == [own]
    assert keys(DATABASE_URL="postgresql://127.0.0.1/loadbay") == []
    assert keys(LOADBAY_ENCRYPTION_KEYS=NEW) == [NEW, own]
