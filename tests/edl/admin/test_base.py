from django.contrib import admin

from edl.admin import ConfinedAdmin, lists
from edl.models import Process, Request
from tests.members import make_member, make_organization, signed_in


def form_for(user):
    asking = signed_in(user).get("/admin/").wsgi_request
    return ConfinedAdmin(Request, admin.site).get_form(asking, fields=["organization", "process"])


def test_a_member_of_two_organizations_cannot_link_their_rows(db):
    shop, outlet = make_organization("shop", "acme"), make_organization("outlet", "acme")
    process = Process.objects.generate("prices", outlet, "load-dataset")
    form = form_for(make_member(shop, whole_client=True))
    assert form({"organization": outlet.pk, "process": process.pk}).errors == {}
    crossed = form({"organization": shop.pk, "process": process.pk})
    assert crossed.errors == {"process": ["This belongs to another organization."]}


def test_a_long_menu_becomes_a_search_box(db, monkeypatch):
    monkeypatch.setattr(lists, "MENU_ROWS", 1)
    shop = make_organization("shop", "acme")
    user = make_member(shop)
    Process.objects.generate("prices", shop, "load-dataset")
    assert "prices" in str(form_for(user)()["process"])
    Process.objects.generate("stock", shop, "load-dataset")
    assert "prices" not in str(form_for(user)()["process"])
    asked = {"app_label": "edl", "model_name": "request", "field_name": "process", "term": "sto"}
    found = signed_in(user).get("/admin/autocomplete/", asked).json()["results"]
    assert [entry["text"] for entry in found] == ["stock"]
