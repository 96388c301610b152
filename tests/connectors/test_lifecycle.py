import json

import pytest

from connectors import lifecycle
from connectors.descriptors import descriptor_document
from connectors.models import Connector, Revision
from connectors.operations.results import Result
from connectors.pipes.base import Pipe
from connectors.runs import run_document, runs_of
from connectors.saved_pipes import delete_pipe, save_pipe
from edl.engine.inline import work_on
from edl.engine.steering import reprocess_request
from edl.engine.submission import submit
from edl.errors import Refused
from edl.models import Organization
from edl.secrets import KEPT
from tests.connecting import make_connector, pipe
from tests.loading import counts, make_dataset, registered, run

pytestmark = pytest.mark.usefixtures("sqlite")


def booked(name):
    scope = {"name": name, "type": "PROCESS_GROUP"}
    values = {"connector.name": "auth.price", "pipe.name": name}
    return {
        "name": name,
        "properties": [{"name": key, "value": value, "scope": scope} for key, value in values.items()],
    }


def kept(request):
    return [item for batch in Result(work_on(request), "result").batches() for item in batch.items()]


def test_a_saved_pipe_may_stand_three_times_and_bookkeeping_comes_back_as_given():
    saved = save_pipe(
        Organization.objects.named(), "UploadPriceStage1", [pipe("Map", expressions={"n": "n + 1"})]
    )
    connector = make_connector(
        *map(booked, ["NRTLink", saved.key, "Terminal"]), key="auth.price", created="2020-11-17T12:55:36.949"
    )
    pipes = list(map(booked, ["NRTLink", *[saved.key] * 3, "Terminal"]))
    lifecycle.upgrade_connector(connector, {"id": "auth.price", "name": "auth.price", "pipes": pipes})
    assert descriptor_document(connector)["pipes"] == pipes
    document = run_document(run(connector.process, "n\n1\nx\n"))
    assert [(p["label"], p["in"], p["out"], p["rejected"]) for p in document["pipes"][1:3]] == [
        ("UploadPriceStage1", 2, 1, 1),
        ("UploadPriceStage1 2", 1, 1, 0),
    ]
    assert 'Row 3, n: "x" is not a number. (pipe "UploadPriceStage1 / Map")' in [
        entry["message"] for entry in document["log"]
    ]
    with pytest.raises(Refused, match="is used by"):
        delete_pipe(saved)
    with pytest.raises(Refused, match="cannot hold itself"):
        save_pipe(saved.organization, saved.key, [pipe(saved.key)])


def test_a_request_keeps_its_revision_and_an_upgrade_takes_the_newest_pipes():
    organization = Organization.objects.named()
    save_pipe(organization, "Mark", [pipe("Map", constants={"v": 1})])
    connector = make_connector(pipe("Mark"), pipe("Keep"))
    save_pipe(organization, "Mark", [pipe("Map", constants={"v": 2})])
    before = lifecycle.run_connector(connector, [{}])
    [connector] = lifecycle.upgrade_connectors(Connector.objects.all())
    after = lifecycle.run_connector(connector, [{}])
    restored = lifecycle.run_connector(lifecycle.restore_revision(connector, 1), [{}])
    assert [kept(request) for request in (before, after, restored)] == [[{"v": 1}], [{"v": 2}], [{"v": 1}]]
    assert '"v": 2' in lifecycle.compare_revisions(connector, 1, 2)
    assert lifecycle.compare_revisions(connector, 1, 3) == ""
    assert kept(reprocess_request(after, only_errors=False)) == [{"v": 1}]


def test_a_python_pipe_s_earlier_version_runs_until_the_upgrade():
    class First(Pipe):
        def process_item(self, item):
            return {"v": self.version}

    class Second(First):
        version = 2

    with registered("Stamp", First):
        connector = make_connector(pipe("Stamp"), pipe("Keep"))
    with registered("Stamp@1", First), registered("Stamp", Second):
        assert kept(lifecycle.run_connector(connector, [{}])) == [{"v": 1}]
        assert kept(lifecycle.run_connector(lifecycle.upgrade_connector(connector), [{}])) == [{"v": 2}]


@pytest.mark.parametrize(
    ("pipes", "message"),
    [
        ([pipe("Nope")], 'Pipe 1 ("Nope"), name: There is no such pipe.'),
        ([pipe("NRTLink"), pipe("Filter")], 'Pipe 2 ("Filter"), condition: This field is required.'),
        ([pipe("Filter", condition="a + 1")], "condition: It has a number where true or false is needed."),
        ([pipe("Map", colour="red")], 'Pipe 1 ("Map"), There is no option "colour".'),
        ([pipe("Map", rename='{"a": "c", "b": "C"}')], "is set twice"),
        (
            [pipe("LoadDataset", dataset="nope")],
            'Pipe 1 ("LoadDataset"), dataset: There is no dataset "nope".',
        ),
        ([pipe("LoadTable", database="default", table="auth_user")], "is not open to this organization"),
        ([pipe("Validate", pattern={"a": "("})], "pattern: a: Give a regular expression"),
        ([pipe("Keep", branch="left")], 'branch: No Split before it has a branch "left".'),
        ([pipe("Keep"), pipe("Keep")], "Another pipe keeps a result"),
        ([pipe("Terminal"), pipe("Keep")], "after the Terminal"),
        ([pipe("Map", constants={"k": 1}), pipe("Group", by=["k"])], "by: Group by fields of the input"),
        ([pipe("Send", type="pigeon")], 'Pipe 1 ("Send"), type:'),
        ([pipe("Map", constants={"a": "\0"})], "NUL"),
        ([pipe("Map")] * 201, "more than 200"),
        (["Map"], "Pipe 1 must be an object"),
        (None, "Give a list of pipes"),
    ],
)
def test_an_invalid_descriptor_is_refused_by_pipe_and_property_and_changes_nothing(pipes, message):
    connector = make_connector(pipe("NRTLink"))
    with pytest.raises(Refused) as refusal:
        lifecycle.upgrade_connector(connector, {"pipes": pipes})
    assert message in str(refusal.value)
    assert Revision.objects.count() == 1


def test_a_secret_never_comes_back_and_does_not_follow_a_new_address(receiver):
    send = {"type": "wsrest", "path": receiver.url}
    connector = make_connector(pipe("Send", **send, token="s3cret"))
    document = descriptor_document(connector)
    assert document["pipes"] == [pipe("Send", **send, token=KEPT)]
    lifecycle.upgrade_connector(connector, document)
    assert "s3cret" not in json.dumps(connector.revision.descriptor)
    run(connector.process, "a\n1\n")
    assert receiver.calls[0].headers["Authorization"] == "Bearer s3cret"
    with pytest.raises(Refused, match="does not follow"):
        lifecycle.upgrade_connector(
            connector, {"pipes": [pipe("Send", type="wsrest", path=f"{receiver.url}/other", token=KEPT)]}
        )


def test_a_disabled_connector_keeps_queued_work_and_retries_too():
    connector = make_connector(pipe("Validate", required=["a"]))
    failed, queued = run(connector.process, [{}]), lifecycle.run_connector(connector, [{"a": 1}])
    lifecycle.disable_connector(connector)
    assert work_on(queued).parked and work_on(reprocess_request(failed), timeout=10).parked
    lifecycle.enable_connector(connector)
    assert counts(work_on(queued, timeout=10)) == {"read": 1, "processed": 1}


def test_cancelling_voids_and_stops_and_deleting_keeps_the_history():
    make_dataset()
    connector = make_connector(pipe("LoadDataset", dataset="products"))
    done, queued = run(connector.process, "sku\na\n"), lifecycle.run_connector(connector, [{"sku": "b"}])
    assert [(request.pk, request.status) for request in lifecycle.cancel_connector(connector)] == [
        (queued.pk, "VOIDED")
    ]
    assert not Connector.objects.get().enabled
    with pytest.raises(lifecycle.AlreadyExists):
        make_connector(pipe("NRTLink"))
    lifecycle.delete_connector(connector)
    assert run_document(done)["pipes"][0]["out"] == 1
    with pytest.raises(Refused, match='no connector "feed"'):
        submit("feed", [{"sku": "c"}])
    assert list(runs_of(make_connector(pipe("NRTLink")))) == [queued, done]


def test_the_log_warns_of_a_rule_whose_field_the_input_lacks(sqlite):
    connector = make_connector(pipe("Validate", gtin=["eam"], pattern={"sku": "[A-Z]"}))
    log = run_document(work_on(lifecycle.run_connector(connector, [{"sku": "A", "ean": "1"}])))["log"]
    warnings = [entry["message"] for entry in log if entry["level"] == "WARNING"]
    assert warnings == ['The input has no field "eam", which the pipe "Validate" names.']
