import pytest

from edl.models import Organization
from edl.roles import OPERATOR, VIEWER
from scheduler.listeners.brokers.types import Message
from scheduler.listeners.intake import submit_messages
from scheduler.models import AccountSettings, FailedMessage, Listener, Route, Setup
from tests.members import make_member, make_organization, make_superuser, signed_in

ADMIN = "/admin/scheduler"
LISTENER = {
    **{"key": "orders", "enabled": "on", "props": "", "name": "ORDERS", "type": "redis", "retry": 2},
    **{"visibility_timeout": 5, "dlq_suffix": "-dlq", "pool_size": 1, "max_allowed_pull_size": 1},
    **{
        "poll_wait": 1,
        "shutdown_timeout": 1,
        "prefix": "p",
        "connection-redis-url": "redis://:hush@127.0.0.1:1",
    },
}


@pytest.fixture
def letter(db):
    listener = Listener.objects.create(
        key="a", name="A", type="redis", organization=Organization.objects.named()
    )
    body = b'{"name": "sale", "accountId": "default", "payload": {"number": "<script>x</script>"}}'
    (dead,) = submit_messages(listener, [Message("1-0", body)], 1)
    dead.save()
    return dead


def test_only_a_superuser_sets_a_listener_up_and_its_secret_is_not_shown(db):
    fields = LISTENER | {"organization": Organization.objects.named().pk}
    assert signed_in(make_member()).post(f"{ADMIN}/listener/add/", fields).status_code == 403
    root = signed_in(make_superuser())
    assert (
        "There is no Process"
        in root.post(f"{ADMIN}/listener/add/", fields | {"props": '{"process": "x"}'}).text
    )
    assert root.post(f"{ADMIN}/listener/add/", fields).status_code == 302
    for browser in (root, signed_in(make_member(role=VIEWER))):
        page = browser.get(f"{ADMIN}/listener/{Listener.objects.get().pk}/change/").text
        assert "No process reads it" in page
        assert "hush" not in page


def test_an_operator_sends_a_dead_letter_back_and_a_stranger_does_not_see_it(letter):
    page, operator = f"{ADMIN}/failedmessage/{letter.pk}", signed_in(make_member(role=OPERATOR))
    assert "&lt;script&gt;x" in operator.get(f"{page}/change/").text
    assert "1-0" in operator.get(f"{ADMIN}/failedmessage/?listener__id__exact=1&state__in=DEAD").text
    Route.objects.create(key="sale", handler="till")
    assert signed_in(make_member(make_organization("other"))).post(f"{page}/send-back/").status_code == 404
    assert signed_in(make_member(role=VIEWER)).post(f"{page}/send-back/").status_code == 403
    assert "runs again" in operator.post(f"{page}/send-back/", follow=True).text
    assert FailedMessage.objects.get().state == "SETTLED"


def test_account_settings_are_edited_by_the_organization_s_administrator(db):
    for key, saved in (("north", True), ("south", False)):
        organization = make_organization(key)
        fields = {"organization": organization.pk, "external_account": '{"uid": "1"}', "log_level": "WARN"}
        reply = signed_in(make_member(organization)).post(f"{ADMIN}/accountsettings/add/", fields)
        assert reply.status_code == 302 if saved else "already mapped" in reply.text
    assert AccountSettings.objects.get().general == {}


def test_the_connector_setup_is_for_superusers(db):
    assert signed_in(make_member()).get(f"{ADMIN}/setup/1/change/").status_code == 403
    root = signed_in(make_superuser())
    form = root.get(f"{ADMIN}/setup/", follow=True).context["adminform"].form
    fields = {name: form[name].value() or "" for name in form.fields}
    fields |= {"connector_name": "shop", "available_listeners": "sqs, kafka", "batch_listener_mode": "sqs"}
    assert "batch-listener-mode is" in root.post(f"{ADMIN}/setup/1/change/", fields, follow=True).text
    assert (Setup.current().connector_name, Setup.current().available_listeners) == ("shop", ["sqs", "kafka"])
