import pytest
from django.contrib.auth.models import Group, Permission, User

from edl.access import clients_of, organizations_of
from edl.models import Organization
from edl.roles import ADMINISTRATOR, OPERATOR, VIEWER
from tests.members import PASSWORD, make_member, make_organization, make_superuser, signed_in

NEW_PASSWORD = {"password1": "another-long-one-8", "password2": "another-long-one-8"}


@pytest.fixture
def shop(db):
    return make_organization("shop", "acme")


def form(*memberships, **fields):
    rows = {
        f"memberships-{number}-{name}": value
        for number, (client, organization) in enumerate(memberships)
        for name, value in (("client", client.pk), ("organization", getattr(organization, "pk", "")))
    }
    counts = {"memberships-TOTAL_FORMS": len(memberships), "memberships-INITIAL_FORMS": 0}
    return {"username": "new", "role": OPERATOR, "is_active": "on"} | NEW_PASSWORD | counts | rows | fields


def test_membership_decides_what_a_user_sees(shop):
    outlet, foreign = make_organization("outlet", "acme"), make_organization("rival")
    member, whole, root = make_member(shop), make_member(shop, whole_client=True), make_superuser()
    assert (set(organizations_of(member)), list(clients_of(member))) == ({shop}, [])
    assert (set(organizations_of(whole)), list(clients_of(whole))) == ({shop, outlet}, [shop.client])
    assert set(organizations_of(root)) == {shop, outlet, foreign}
    whole.is_active = False
    assert not organizations_of(whole)


def test_each_role_adds_to_the_one_before(db):
    viewer, operator, administrator = (
        set(Group.objects.get(name=role).permissions.values_list("codename", flat=True))
        for role in (VIEWER, OPERATOR, ADMINISTRATOR)
    )
    assert viewer < operator < administrator
    assert all(name.startswith("view_") for name in viewer)
    assert {"view_request", "view_dataset"} <= viewer
    assert {"add_request", "change_request"} <= operator
    assert {"view_user", "view_membership", "add_dataset", "change_process"} <= administrator - operator
    assert not {"change_group", "change_permission", "view_session"} & administrator


def test_an_administrator_adds_a_colleague_but_no_superuser(shop):
    given = form((shop.client, shop), is_superuser="on")
    assert signed_in(make_member(shop)).post("/admin/auth/user/add/", given).status_code == 302
    new = User.objects.get(username="new")
    assert (new.is_staff, new.is_superuser, new.groups.get().name) == (True, False, OPERATOR)
    assert list(organizations_of(new)) == [shop]


def test_a_member_of_the_whole_client_adds_another(shop):
    signed_in(make_member(shop, whole_client=True)).post("/admin/auth/user/add/", form((shop.client, None)))
    assert list(clients_of(User.objects.get(username="new"))) == [shop.client]


def test_an_administrator_grants_nothing_beyond_their_own_organizations(shop):
    me = make_member(shop)
    browser, outlet, foreign = signed_in(me), make_organization("outlet", "acme"), make_organization("rival")
    for beyond in (
        (shop.client, None),
        (shop.client, outlet),
        (foreign.client, None),
        (foreign.client, shop),
    ):
        assert browser.post("/admin/auth/user/add/", form(beyond)).status_code == 200
        own = form(beyond, username=me.username, role=ADMINISTRATOR)
        assert browser.post(f"/admin/auth/user/{me.pk}/change/", own).status_code == 200
    assert "needs a membership" in browser.post("/admin/auth/user/add/", form()).text
    assert (User.objects.count(), list(organizations_of(me))) == (1, [shop])
    assert (
        browser.post("/admin/edl/organization/add/", {"client": shop.client_id, "key": "x"}).status_code
        == 403
    )
    assert Organization.objects.count() == 3


def test_an_administrator_cannot_take_over_a_user_who_has_more(shop):
    browser, peer = signed_in(make_member(shop)), make_member(shop)
    wider, root, special = (make_member(shop, VIEWER) for _ in range(3))
    wider.memberships.create(client=make_organization("rival").client)
    User.objects.filter(pk=root.pk).update(is_superuser=True)
    special.user_permissions.add(Permission.objects.get(codename="change_group"))
    for user in (wider, root, special):
        for page in ("password", "change", "delete"):
            assert browser.post(f"/admin/auth/user/{user.pk}/{page}/", form()).status_code == 403
        assert User.objects.get(pk=user.pk).check_password(PASSWORD)
    assert "rival" not in browser.get(f"/admin/auth/user/{wider.pk}/change/").text
    browser.post(f"/admin/auth/user/{peer.pk}/password/", NEW_PASSWORD)
    assert User.objects.get(pk=peer.pk).check_password(NEW_PASSWORD["password1"])


def test_nobody_locks_themselves_out(db):
    root = make_superuser()
    response = signed_in(root).post(f"/admin/auth/user/{root.pk}/change/", form(username="root"))
    assert "lock yourself out" in response.text
    assert User.objects.get().is_superuser
