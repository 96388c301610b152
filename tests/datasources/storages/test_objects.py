"""What S3 and Azure send, and how they take a server's failures."""

import gzip
import io
from datetime import UTC, datetime, timedelta

import pytest
from azure.storage.blob import ContentSettings, generate_container_sas

from datasources.storages import RemoteFile
from edl.errors import LoadbayError, Refused, Unavailable
from tests.remotes import Remote
from tests.servers.receiver import Answer

KINDS = ["s3", "azure"]


def served_by(receiver, kind):
    names = {"bucket": "shop"} if kind == "s3" else {"account": "shop", "container": "files"}
    return Remote(kind, receiver, endpoint=receiver.url, **names)


@pytest.mark.parametrize("kind", KINDS)
def test_the_machines_own_credentials_are_not_used(kind, receiver, new_receiver, monkeypatch, tmp_path):
    elsewhere = new_receiver()
    (tmp_path / "netrc").write_text("default login machine password own")
    ambient = {
        "AWS_ACCESS_KEY_ID": "machine",
        "AWS_SECRET_ACCESS_KEY": "own",
        "AWS_PROFILE": "absent",
        "AWS_DEFAULTS_MODE": "auto",
        "AWS_EC2_METADATA_SERVICE_ENDPOINT": elsewhere.url,
        "AWS_ENDPOINT_URL": elsewhere.url,
        "NETRC": str(tmp_path / "netrc"),
    }
    for name, value in ambient.items():
        monkeypatch.setenv(name, value)
    receiver.default = 403

    with pytest.raises(Refused, match="403"), served_by(receiver, kind).storage() as storage:
        storage.test()

    assert {call.headers["Authorization"] for call in receiver.calls} == {None}
    assert elsewhere.calls == []


@pytest.mark.parametrize("kind", KINDS)
def test_a_private_authority_is_trusted_only_when_set(kind, new_receiver):
    remote = served_by(receiver := new_receiver(tls=True), kind)
    receiver.default = 503

    with pytest.raises(Refused, match="is not trusted"), remote.storage() as storage:
        storage.test()
    trusting = remote.storage(ca_certificate=receiver.certificate)
    with pytest.raises(Unavailable, match="503"), trusting:
        trusting.test()


@pytest.mark.parametrize("kind", KINDS)
def test_a_blocked_endpoint_is_not_called(kind, receiver, settings):
    settings.LOADBAY_HTTP_BLOCKED_NETWORKS = ["127.0.0.0/8"]

    with pytest.raises(LoadbayError, match="blocked address"), served_by(receiver, kind).storage() as storage:
        storage.test()

    assert receiver.calls == []


@pytest.mark.parametrize("kind", KINDS)
def test_a_download_that_breaks_off_is_a_passing_failure(kind, receiver, tmp_path):
    headers = {"Content-Length": 9, "Content-Range": "bytes 0-8/9", "Connection": "close"}
    receiver.default = Answer(206, b"half", headers)

    with pytest.raises(Unavailable), served_by(receiver, kind).storage() as storage:
        storage.download(RemoteFile.at("/a.csv", 9, 0), tmp_path / "a.csv")

    assert not (tmp_path / "a.csv").exists()


@pytest.mark.parametrize("kind", KINDS)
def test_an_endpoint_that_is_only_a_website_is_explained(kind, receiver):
    receiver.default = Answer(body="<html><body>Welcome</body></html>", headers={"Content-Type": "text/html"})

    with served_by(receiver, kind).storage() as storage:
        for call in (storage.test, lambda: storage.stat("/a.csv")):
            with pytest.raises(Refused, match="Check"):
                call()


def test_s3_signs_with_the_key_that_was_given(receiver):
    receiver.default = Answer(403, "<Error><Code>SignatureDoesNotMatch</Code><Message>sig</Message></Error>")
    storage = served_by(receiver, "s3").storage(access_key_id="GIVEN", secret_access_key="s3-4711")

    with pytest.raises(Refused, match="403 SignatureDoesNotMatch"), storage:
        storage.test()

    assert "Credential=GIVEN/" in receiver.calls[0].headers["Authorization"]


def test_azure_works_with_a_sas_token(new_remote):
    remote = new_remote("azure")
    token = generate_container_sas(
        remote.server.account,
        remote.options["container"],
        remote.server.key,
        permission="rwdl",
        expiry=datetime.now(UTC) + timedelta(hours=1),
    )

    with remote.storage(account_key="", sas_token=f"?{token}") as storage:
        storage.upload("/a.csv", io.BytesIO(b"a"))
        storage.move("/a.csv", "/b.csv")

    assert remote.files() == {"/b.csv": b"a"}


def test_a_blob_marked_as_compressed_arrives_as_it_is_stored(new_remote, tmp_path):
    remote, packed = new_remote("azure"), gzip.compress(b"a" * 100)
    remote.client.upload_blob(
        "root/a.csv.gz", packed, content_settings=ContentSettings(content_encoding="gzip")
    )

    with remote.storage() as storage:
        storage.download(storage.stat("/a.csv.gz"), tmp_path / "a")

    assert (tmp_path / "a").read_bytes() == packed
