"""Run by `.ci/wheel`, beside the example's tests: the installed wheel has all that is not Python."""

import os
import sys
from pathlib import Path

from django.contrib.staticfiles import finders
from django.template.loader import get_template

import edl

CHECKOUT = Path(os.environ["CHECKOUT"])


def names_in(*patterns):
    folders = [folder for pattern in patterns for folder in CHECKOUT.glob(pattern)]
    names = [str(file.relative_to(folder)) for folder in folders for file in folder.rglob("[!.]*.*")]
    assert names
    return names


def installed(path):
    return bool(path) and Path(path).is_relative_to(sys.prefix)


def test_the_package_is_the_installed_one_and_has_its_types():
    assert installed(edl.__file__)
    assert Path(edl.__file__).with_name("py.typed").exists()
    assert edl.Processor.__name__ == "Processor"


def test_every_template_is_there():
    assert [
        name for name in names_in("templates", "*/templates") if not installed(get_template(name).origin.name)
    ] == []


def test_every_static_file_is_there():
    assert [name for name in names_in("*/static") if not installed(finders.find(name))] == []


def test_pages_are_served(db, client):
    for address in ("/admin/login/", "/api/v1/docs", "/static/edl/api-docs.js"):
        assert client.get(address).status_code == 200
