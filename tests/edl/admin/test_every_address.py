"""These walk whatever is registered, so a new window or page is covered without a line here."""

import pytest
from django.forms import HiddenInput

from edl.admin import ConfinedAdmin
from edl.models import Client
from edl.roles import VIEWER
from tests.admin_walk import MARK, MARKUP, Rows, body_of, no_writes, windows
from tests.members import make_member, make_organization, make_superuser, signed_in


@pytest.fixture
def rows(db, monkeypatch):
    def refuse(*args, **kwargs):
        raise OSError("The walk opens pages that nobody chose, so it has no network.")

    monkeypatch.setattr("socket.getaddrinfo", refuse)
    monkeypatch.setattr("socket.socket.connect", refuse)
    return Rows(Client.objects.create(key="acme"))


def list_of(row):
    return f"/admin/{row._meta.app_label}/{row._meta.model_name}/"


def test_every_window_is_confined():
    assert [window for window in windows().values() if not isinstance(window, ConfinedAdmin)] == []


@pytest.mark.parametrize("client", ["acme", "rival"])
def test_an_administrator_of_another_organization_sees_and_changes_nothing(rows, client):
    stranger = signed_in(make_member(make_organization("other", client), whole_client=client == "rival"))
    for url, row in rows.addresses():
        if client == "acme" and isinstance(row, Client):
            continue
        with no_writes(url):
            responses = [stranger.get(url, query) for query in rows.queries(url)]
            responses += [stranger.post(url, {"post": "yes", "key": MARK})] if row else []
        for response in responses:
            assert MARK not in body_of(response), response.request
            assert not row or response.status_code in (302, 403, 404), url
    for model, window in windows().items():
        row = rows.of(model)
        for action in getattr(window, "declared_actions", ()):
            if window.declared_actions[action].in_list:
                with no_writes(f"{model} {action}"):
                    stranger.post(list_of(row), {"action": action, "_selected_action": row.pk, "index": 0})


def test_the_owner_sees_every_page_with_text_as_text_and_no_get_writes(rows):
    owner = signed_in(make_member(rows.of(Client).organizations.get(), whole_client=True))
    asking = owner.get("/admin/").wsgi_request
    # A window for superusers alone has no owner to look, and one of them does so.
    closed = {model for model, window in windows().items() if not window.has_view_permission(asking)}
    root, marked = signed_in(make_superuser()), set()
    for url, row in rows.addresses():
        for query in rows.queries(url):
            with no_writes(url):
                response = (root if type(row) in closed else owner).get(url, query)
                body = body_of(response)
            assert response.status_code in (200, 302, 403, 404, 405), url
            if url.endswith("/change/"):
                assert response.status_code == 200, url
            if "html" in response["Content-Type"]:
                assert MARKUP not in body, url
            if row and MARK in body:
                marked.add(type(row))
    # Otherwise the stranger's walk would pass for want of anything to find.
    assert marked >= set(windows()) - closed - {Client}


def test_a_viewer_can_look_but_post_nothing(rows):
    viewer = signed_in(make_member(rows.of(Client).organizations.get(), VIEWER, whole_client=True))
    for url, _ in rows.addresses():
        if url.endswith("/change/"):
            assert 'name="_save"' not in viewer.get(url).text, url
        with no_writes(url):
            response = viewer.post(url, {"post": "yes", "key": MARK})
        if url.endswith(("/add/", "/change/", "/delete/", "/submit/")):
            assert response.status_code == 403, url


def test_every_field_of_every_form_has_help_text(rows):
    root, lacking = signed_in(make_superuser()), set()
    for url, _ in rows.addresses():
        if url.endswith(("/add/", "/submit/", "/field/", "/options/")):
            context = root.get(url).context or {}
            forms = [
                context[name] for name in ("form",) if name in context and hasattr(context[name], "fields")
            ]
            if "adminform" in context:
                inlines = [inline.formset.empty_form for inline in context["inline_admin_formsets"]]
                forms = [context["adminform"].form, *inlines]
            lacking |= {
                f"{url} {name}"
                for form in forms
                for name, field in form.fields.items()
                if not field.help_text and name != "DELETE" and not isinstance(field.widget, HiddenInput)
            }
    assert lacking == set()
