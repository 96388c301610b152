import pytest
from django import forms

import edl
from edl.models import ConfigurationOutput
from edl.outputs.types import output_types
from tests.loading import make_dataset, make_process, registered
from tests.members import make_member, make_superuser, signed_in

REST = {"path": "https://shop.example/in", "method": "PUT", "user": "shop", "password": "hunter-two"}


@pytest.fixture
def configuration(db):
    make_dataset()
    return make_process("load-dataset", options={"dataset": "products"}).configurations.get()


@pytest.fixture
def administrator(db):
    return signed_in(make_member(whole_client=True))


def address(configuration, page="change"):
    return f"/admin/edl/configuration/{configuration.pk}/{page}/"


def save(browser, configuration, type="wsrest", **options):
    stored = configuration.outputs.first()
    own = {"id": getattr(stored, "pk", ""), "sequence": 10, "type": type}
    own |= {f"options-{type}-{name}": value for name, value in options.items()}
    counts = {"outputs-TOTAL_FORMS": 1, "outputs-INITIAL_FORMS": int(bool(stored))}
    return browser.post(address(configuration), counts | {f"outputs-0-{k}": v for k, v in own.items()})


def loaded():
    output = ConfigurationOutput.objects.get()
    return output_types[output.type].Options.load(output.options)


def test_a_secret_is_stored_sealed_never_shown_and_kept_until_removed(configuration, administrator):
    assert save(administrator, configuration, **REST, headers="Accept: */*\r\nX-Shop: 7").status_code == 302
    assert loaded()["headers"] == {"Accept": "*/*", "X-Shop": "7"}
    sealed = ConfigurationOutput.objects.get().options["password"]
    page = administrator.get(address(configuration)).text
    assert "Accept: */*\nX-Shop: 7" in page
    assert "hunter-two" not in page + str(sealed)
    assert str(sealed) not in page

    unchanged = REST | {"password": "", "headers": "Accept: */*\r\nX-Shop: 7"}
    save(administrator, configuration, **unchanged, timeout="5")
    assert (loaded()["password"], loaded()["timeout"]) == ("hunter-two", 5)
    save(administrator, configuration, **unchanged, timeout="5", **{"password-remove": "on"})
    assert not loaded()["password"]


def test_only_a_superuser_moves_a_stored_secret_or_sets_a_reference(configuration, administrator):
    save(administrator, configuration, **REST)
    moved = REST | {"path": "https://elsewhere.example/", "password": ""}
    assert "Enter it again" in save(administrator, configuration, **moved).text
    assert "Only a superuser" in save(administrator, configuration, **REST | {"password": "{env: HOME}"}).text
    assert loaded()["path"] == REST["path"]
    save(signed_in(make_superuser()), configuration, **moved)
    assert (loaded()["path"], loaded()["password"]) == (moved["path"], "hunter-two")


def test_a_fault_stands_beside_its_field_and_another_type_drops_the_old_options(configuration, administrator):
    response = save(administrator, configuration, **REST | {"path": ""})
    assert list(response.context["inline_admin_formsets"][0].formset.errors[0]) == ["options-wsrest-path"]
    assert "hunter-two" not in response.text
    save(administrator, configuration, **REST)
    save(administrator, configuration, "debug")
    assert ConfigurationOutput.objects.get().options == {}


def test_a_member_of_one_organization_has_no_configuration_window(configuration):
    assert signed_in(make_member()).get("/admin/edl/configuration/").status_code == 403


def test_a_client_keeps_only_the_options_that_differ(configuration, administrator):
    given = {"options-load-dataset-dataset": "products", "options-load-dataset-mode": "update-only"}
    administrator.post(address(configuration, "options"), given)
    configuration.refresh_from_db()
    assert configuration.options["mode"] == "update-only"
    assert "dataset" not in configuration.options


def test_options_that_could_reach_other_tenants_and_shared_processes_are_for_superusers(administrator):
    class Copy(edl.Processor):
        class Options(edl.OptionsForm):
            table = forms.CharField()

    with registered("copy", Copy):
        process = make_process("copy", options={"table": "own"})
        for url in (
            address(process.configurations.get(), "options"),
            f"/admin/edl/process/{process.pk}/change/",
        ):
            assert administrator.post(url, {"options-copy-table": "other"}).status_code == 403
