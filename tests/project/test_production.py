import runpy
import secrets
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

import project.settings
from edl.engine.inline import work_on
from edl.engine.submission import submit
from edl.engine.summaries import waiting_for
from edl.errors import Unavailable
from edl.inputs.locations import Attachment
from project.attachments import attachment_storage
from tests.installation import LOADBAY
from tests.loading import finish, make_dataset, process_of
from tests.waiting import until


def python(installation, code):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=installation.env, capture_output=True, text=True, check=False)


@pytest.fixture
def production(postgresql, installation):
    installation.env |= {"SECRET_KEY": secrets.token_urlsafe(48), "LOADBAY_URL": "https://data.example"}
    return installation


def test_the_deployment_check_is_clean(production):
    checked = production.run("check", "--deploy", "--fail-level", "WARNING")
    assert (checked.stdout, checked.stderr) == ("System check identified no issues (0 silenced).\n", "")


def test_behind_a_tls_proxy_cookies_are_secure_and_plain_http_is_sent_on(production):
    url = production.serve()
    with httpx.Client(base_url=url, headers={"Host": "data.example"}, trust_env=False) as web:
        assert web.get("/admin/login/").headers["Location"] == "https://data.example/admin/login/"
        secure = web.get("/admin/login/", headers={"X-Forwarded-Proto": "https"})
        assert "Secure" in secure.headers["Set-Cookie"]
        assert "Strict-Transport-Security" in secure.headers
        assert web.get("/healthz", headers={"Host": "a-load-balancer"}).status_code == 200


def test_a_wsgi_server_on_a_shared_database_needs_a_secret_key(production):
    del production.env["SECRET_KEY"]
    refused = python(production, "import project.wsgi")
    assert refused.returncode == 1
    assert "SECRET_KEY is not set" in refused.stderr


@pytest.mark.parametrize("role", ["worker", "beat"])
def test_celery_does_not_start_without_a_broker(installation, role):
    celery = installation.start("--app=project.celery", role, program=LOADBAY.with_name("celery"))
    assert celery.wait(60) == 1
    assert "Set CELERY_BROKER_URL" in installation.output(celery)


@pytest.mark.skipif(sys.platform != "linux", reason="Threads are listed through /proc.")
def test_a_prefork_parent_starts_no_polars_pool_which_would_hang_its_children(production):
    code = """
import os, polars
def threads(): print(len([name for name in os.listdir("/proc/self/task") if "jemalloc" not in open(f"/proc/self/task/{name}/comm").read()]))
threads()
from project.celery import app
app.loader.import_default_modules()
from edl.processor import processors
list(processors)
threads()
polars.DataFrame({"a": [2, 1]}).sort("a")
threads()
"""
    imported, set_up, used = map(int, python(production, code).stdout.split())
    assert imported == set_up < used


def test_email_is_set_by_one_url(monkeypatch):
    monkeypatch.setenv("EMAIL_URL", "smtp+tls://alerts:p%40ss@mail.example:587")
    derived = runpy.run_path(project.settings.__file__)
    names = ("HOST", "PORT", "HOST_PASSWORD", "USE_TLS")
    assert [derived[f"EMAIL_{name}"] for name in names] == ["mail.example", 587, "p@ss", True]


def test_a_key_that_starts_with_a_dollar_sign_is_taken_as_it_stands(monkeypatch):
    monkeypatch.setenv("SECRET_KEY", "$ecret")
    assert runpy.run_path(project.settings.__file__)["SECRET_KEY"] == "$ecret"


def test_attachments_can_live_in_s3(installation, moto):
    s3 = moto.client("s3")
    s3.create_bucket(Bucket="attachments")
    installation.env |= {
        "LOADBAY_ATTACHMENTS": "s3://attachments/loadbay",
        "AWS_ENDPOINT_URL": moto.url,
        "AWS_ACCESS_KEY_ID": moto.access_key_id,
        "AWS_SECRET_ACCESS_KEY": moto.secret_access_key,
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    loaded = installation.run("load", "-", "--into", "products", "--key", "sku", input="sku,name\nA,Pan\n")
    assert loaded.stdout == "1 item was read: 1 created.\n"
    (stored,) = s3.list_objects_v2(Bucket="attachments", Prefix="loadbay/inputs/")["Contents"]
    assert s3.get_object(Bucket="attachments", Key=stored["Key"])["Body"].read() == b"sku,name\nA,Pan\n"
    assert not (installation.home / "attachments").exists()


def test_attachments_can_live_in_azure_and_its_outage_only_pauses_the_work(db, azurite, settings):
    def use(key):
        account = f"AccountName={azurite.account};AccountKey={key};BlobEndpoint={azurite.url}"
        settings.STORAGES = settings.STORAGES | {"default": attachment_storage("azure://inputs/a", account)}

    azurite.container("inputs").create_container()
    use(azurite.key)
    request = submit(process_of(make_dataset()), [{"sku": "A"}])
    use("d3Jvbmc=")
    assert "The attachment storage failed" in until(lambda: waiting_for(work_on(request, timeout=0.2)))
    with pytest.raises(Unavailable):
        Attachment().save(Path(__file__))
    use(azurite.key)
    assert finish(request).created == 1
