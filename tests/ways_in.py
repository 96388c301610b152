"""Loading a file into the dataset `products` in each of four ways. Each returns what the user is told."""

import html

from django.core.files.uploadedfile import SimpleUploadedFile

from datasources.datasets.loading import process_of
from edl.models import Request
from tests.api import Api
from tests.commands import command
from tests.loading import finish
from tests.members import make_member, signed_in
from tests.sources import make_source, make_storage, run_import


def by_command(dataset, path, format, options):
    flags = [part for option, value in options.items() for part in (f"--{option}", value)]
    command("load", path, "--into", dataset.key, *flags)
    return Request.objects.latest("pk").response


def by_api(dataset, path, format, options):
    address = f"processes/{process_of(dataset).key}/requests"
    return finish(
        Api().post(address, path.read_bytes(), "application/octet-stream", query_params=options).json()["id"]
    ).response


def by_wizard(dataset, path, format, options):
    browser = signed_in(make_member())
    url = browser.post("/admin/import/", {"file": SimpleUploadedFile(path.name, path.read_bytes())}).url
    if options:
        given = {f"format_options-{format}-{option}": value for option, value in options.items()}
        browser.post(url, {"action": "read", "format": format, **given})
    page = browser.get(url, {"into": dataset.pk})
    if not (form := page.context.get("form")):
        return html.unescape(page.text)  # The file is refused, and the page says why.
    browser.post(url, {field.name: field.value() for field in form} | {"into": dataset.pk, "action": "match"})
    finish(Request.objects.latest("pk"))
    browser.post(f"{url}run/", {"action": "apply"})
    return finish(Request.objects.latest("pk")).response


def by_source(dataset, path, format, options):
    storage = make_storage("folder", {"root": str(path.parent)})
    run_import(make_source("remote", storage=storage, filename=path.name, format_options=options))
    return Request.objects.latest("pk").response


WAYS_IN = [by_command, by_api, by_wizard, by_source]
