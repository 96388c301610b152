from decimal import Decimal

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from connectors.lifecycle import run_connector, upgrade_connector
from connectors.models import Connector, Draft
from connectors.models.drafts import KEPT
from datasources.datasets.fields import add_field
from datasources.models import Dataset, Source, Storage
from datasources.sources.importing import start_import
from edl.models import ApiKey, Organization, Process, Request
from edl.retention import purge
from edl.roles import OPERATOR
from scheduler.models import Job, Listener
from tests.loading import column, counts, finish, make_dataset, make_process, records
from tests.members import make_member, make_organization, signed_in

GERMAN = "Art.Nr;Preis zzgl. MwSt.;Notiz;Lager\n007;1.234;x;5\n008;2,50;y;16\n"


class Wizard:
    def __init__(self, user, text, name="acme-2026-01.csv"):
        self.browser = signed_in(user)
        self.url = self.browser.post("/admin/import/", {"file": SimpleUploadedFile(name, text.encode())}).url

    def page(self, **query):
        return self.browser.get(self.url, query).context

    def match(self, query=None, **changes):
        """Send the form as the page offers it, but for these changes."""
        form = self.page(**query or {})["form"]
        given = {field.name: field.value() for field in form} | {"into": getattr(form.dataset, "pk", "new")}
        given = {name: value for name, value in (given | changes).items() if value is not False}
        return self.browser.post(self.url, given | {"action": "match"})

    def apply(self):
        finish(Request.objects.latest("pk"))
        self.browser.post(f"{self.url}run/", {"action": "apply"})
        return finish(Request.objects.latest("pk"))


@pytest.fixture
def ann(db):
    return make_member()


def test_columns_go_to_an_existing_dataset_which_changes_only_with_the_import(ann):
    products = make_dataset(sku="text", price="decimal")
    wizard = Wizard(ann, GERMAN)
    assert "Choose the column for" in wizard.match({"into": products.pk}, field0="").text
    assert "go to the same field" in wizard.match({"into": products.pk}, field1="field:sku").text
    wizard.match({"into": products.pk}, field1="field:price", field2="")
    assert counts(finish(Request.objects.get())) == {"read": 2, "created": 2}
    assert (records(products), products.fields.count()) == ([], 2)
    assert wizard.apply().status == "SUCCESS"
    assert records(products)[0] == {"sku": "007", "price": 1234, "Lager": 5}

    again = Wizard(make_member(role=OPERATOR), "LAGER;Art.Nr;Notiz;Preis zzgl. MwSt.\n1;008;z;3,75\n")
    assert again.browser.post(again.url, {"action": "match"}).status_code == 403
    again.browser.post(again.url, {"action": "saved"})
    again.apply()
    assert (column(products)["008"], Connector.objects.count()) == (Decimal("3.75"), 1)


def test_going_back_makes_the_new_dataset_anew_and_leaves_nothing_behind(ann):
    wizard = Wizard(ann, GERMAN)
    wizard.match()
    finish(Request.objects.get())
    wizard.match(type3="text", key0=False, key2="on")
    finish(Request.objects.latest("pk"))
    wizard.match(name="stock", field0="sku", field1="")
    wizard.apply()
    (dataset,) = Dataset.objects.all()
    assert (dataset.key, dataset.key_fields, Connector.objects.count()) == ("stock", ["Notiz"], 1)
    assert records(dataset)[0] == {"sku": "007", "Notiz": "x", "Lager": "5"}


def test_a_file_that_is_misread_or_unreadable_can_be_read_another_way(ann):
    assert "no rows" in Wizard(ann, "sku,price\n").page()["draft"].error
    wizard = Wizard(ann, "a,1\nb,2\n")
    wizard.browser.post(wizard.url, {"action": "read", "format": "csv", "format_options-csv-header_row": "0"})
    wizard.match()
    assert counts(wizard.apply()) == {"read": 2, "created": 2}
    assert Connector.objects.get().process.format_options == {"header_row": 0}


def test_a_stranger_reaches_no_draft_and_is_offered_no_mapping(ann):
    wizard = Wizard(ann, GERMAN)
    wizard.match()
    wizard.apply()
    stranger = Wizard(make_member(make_organization("other")), GERMAN)
    assert stranger.page()["saved"] is None
    assert stranger.page(into=Dataset.objects.get().pk)["form"].dataset is None
    assert [stranger.browser.get(wizard.url + end).status_code for end in ("", "run/")] == [404, 404]


def test_one_more_click_makes_it_a_scheduled_source(ann, tmp_path):
    wizard = Wizard(ann, GERMAN)
    wizard.match()
    wizard.apply()
    organization = Draft.objects.get().organization
    storage = Storage.objects.create(
        organization=organization, key="in", type="folder", options={"root": str(tmp_path)}
    )
    form = wizard.browser.get(f"{wizard.url}run/").context["schedule"]
    given = {field.name: field.value() for field in form} | {"storage": storage.pk, "cron": "0 3 * * *"}
    wizard.browser.post(f"{wizard.url}run/", given | {"action": "schedule"})
    job = Job.objects.get(source__options__filename="acme-*.csv", due_at__isnull=False)
    Source.objects.update(options=job.source.options | {"quiet_seconds": 0})
    (tmp_path / "acme-2026-02.csv").write_text(GERMAN.replace("008", "009"))
    start_import(Source.objects.get())
    finish(Request.objects.latest("pk"))
    assert counts(finish(Request.objects.latest("pk"))) == {"read": 2, "created": 1, "unchanged": 1}


def edit_and_try(wizard):
    connector = Connector.objects.get()
    upgrade_connector(connector)
    finish(run_connector(connector, GERMAN.encode(), dry_run=True))


def name_in_a_key(**names):
    ApiKey(name="Partner", client=Organization.objects.named().client, **names).issue()


def name_in_a_listener(wizard):
    props = {"process": Connector.objects.get().key}
    Listener.objects.create(key="feed", organization=Organization.objects.named(), props=props)


MEANWHILE = {
    "abandoned": (lambda wizard: None, (0, 0)),
    "imported": (lambda wizard: wizard.apply(), (1, 1)),
    "dataset loaded": (lambda wizard: make_process("load-dataset", options={"dataset": "acme"}), (1, 0)),
    "dataset read": (lambda wizard: name_in_a_key(datasets=["acme"]), (1, 0)),
    "field added": (lambda wizard: add_field(Dataset.objects.get(), "colour", "text"), (1, 1)),
    "connector edited": (edit_and_try, (1, 1)),
    "process edited": (lambda wizard: Process.objects.update(record_size=5), (1, 1)),
    "connector called": (lambda wizard: name_in_a_key(processes=["import-acme"]), (1, 1)),
    "connector fed": (name_in_a_listener, (1, 1)),
}


@pytest.mark.parametrize(("meanwhile", "left"), MEANWHILE.values(), ids=MEANWHILE)
def test_what_a_dry_run_made_goes_with_its_file_unless_it_is_used(ann, meanwhile, left):
    (wizard := Wizard(ann, GERMAN)).match()
    finish(Request.objects.get())
    meanwhile(wizard)
    Draft.objects.update(created_at=timezone.now() - KEPT)
    assert purge().failures == []
    assert (Draft.objects.count(), Dataset.objects.count(), Connector.objects.count()) == (0, *left)
