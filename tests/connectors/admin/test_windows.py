import json

import pytest

from connectors import demo_connectors
from connectors.lifecycle import upgrade_connector
from connectors.models import Connector, SavedPipe
from edl.models import Organization
from edl.secrets import reveal
from tests.connecting import make_connector, pipe
from tests.members import make_member, signed_in


@pytest.fixture
def desk(sqlite):
    return signed_in(make_member())


def address(row, page="change"):
    return f"/admin/connectors/{row._meta.model_name}/{row.pk}/{page}/"


def save(desk, url, pipes, version=1, **head):
    inputs = [("version", str(version)), *head.items()]
    for uid, name, options in pipes:
        inputs += [("pipe", uid), (f"{uid}-name", name)]
        inputs += [(f"{uid}-option-{name}-{option}", value) for option, value in options]
    return desk.post(url, {"do": "save", "inputs": json.dumps(inputs)}).json()


def test_the_demo_has_counts_a_log_and_revisions_to_compare_and_restore(desk):
    for _ in range(2):
        demo_connectors.populate(Organization.objects.named())
    offers, premium = Connector.objects.all()
    assert premium.process.requests.get().created > 0
    assert "240 in, 237 out" in desk.get(address(offers)).text
    run = desk.get(f"/admin/edl/request/{offers.process.requests.get().pk}/change/").text
    assert "3 rejected" in run
    assert "Running revision 2." in run
    assert "1.16" in desk.get(address(offers, "revisions")).text
    desk.post(address(offers, "revisions/1/restore"))
    assert "They are the same." in desk.get(address(offers, "revisions"), {"old": 1, "new": 3}).text
    assert "Newest" in desk.get(address(SavedPipe.objects.get())).text
    assert "reads the result" in desk.post(address(offers, "delete"), {"post": "yes"}, follow=True).text


def test_the_buttons_steer_and_delete(desk):
    connector = make_connector(pipe("NRTLink"))
    for button, state in (
        ("disable", (False, 1)),
        ("enable", (True, 1)),
        ("upgrade", (True, 2)),
        ("cancel", (False, 2)),
    ):
        desk.post(address(connector, button))
        connector.refresh_from_db()
        assert (connector.enabled, connector.revision.number) == state
    desk.post(address(connector, "delete"), {"post": "yes"})
    assert not Connector.objects.exists()


def test_a_secret_moves_with_its_pipe_but_not_to_another_address(desk):
    connector = make_connector(
        *(pipe("Send", type="wsrest", path=f"https://{to}.example/", token=f"secret-of-{to}") for to in "ab")
    )
    url = address(connector, "edit")
    page = desk.get(url)
    assert "secret-of" not in page.text

    def send(number, **changes):
        shown = {field.name.rpartition("-")[2]: field.value() for field in page.context["pipes"][number]}
        typed = {name: "" if value in (None, []) else str(value) for name, value in shown.items()}
        return f"s{number}", "Send", (typed | {"token": ""} | changes).items()

    errors = save(desk, url, [send(0, path="https://c.example/")])["errors"]
    assert "Enter it again" in errors["s0-option-Send-token"]
    assert "url" in save(desk, url, [send(1), send(0)])
    connector.refresh_from_db()
    tokens = [reveal(pipe["options"]["token"]) for pipe in connector.revision.descriptor["pipes"]]
    assert tokens == ["secret-of-b", "secret-of-a"]


def test_a_save_does_not_undo_a_change_made_meanwhile(desk):
    connector = upgrade_connector(make_connector(pipe("NRTLink")))
    assert "has changed since" in save(desk, address(connector, "edit"), [("n1", "Keep", [])])["errors"][""]


def test_rows_become_constants_and_value_tables_in_a_saved_pipe(desk):
    cells = ["a", "007", "b", "7", "c", '"7"', "d", "true"]
    options = [("constants", cell) for cell in cells] + [
        ("values", cell) for cell in ("colour", "rot", "red")
    ]
    head = {"version": 0, "key": "Mine", "organization": str(Organization.objects.named().pk)}
    url, pipes = "/admin/connectors/savedpipe/add/", [("n1", "Map", [*options, ("unlisted", "keep")])]
    assert "url" in save(desk, url, pipes, **head)
    assert SavedPipe.objects.get().newest.pipes[0]["options"] == {
        "constants": {"a": "007", "b": 7, "c": "7", "d": True},
        "values": {"colour": {"rot": "red"}},
    }
    assert "already" in save(desk, url, pipes, **head)["errors"][""]
