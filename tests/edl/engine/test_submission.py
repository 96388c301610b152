import pytest
from django.db import IntegrityError, transaction

import edl
from edl.data.cells import from_json
from edl.models import Configuration, InputChunk, Process, Request
from tests.loading import counts, finish, registered, run

ECHO = {"process_item": lambda self, item: dict(item), "respond": lambda self, results: list(results)}


def test_a_process_that_is_not_configured_for_the_client_is_refused(process_with):
    process = process_with(ECHO)
    Configuration.objects.all().delete()
    with pytest.raises(edl.Refused, match="not configured"):
        edl.add_request(process, [{}])


@pytest.mark.parametrize("fields", [{"key": "under-test"}, {"record_size": None}, {"commit_items": 0}])
def test_the_database_holds_the_constraints_of_a_process(process_with, fields):
    process_with(ECHO)
    with pytest.raises(IntegrityError), transaction.atomic():
        Process.objects.create(**{"key": "other", "processor": "under-test", **fields})


def test_an_idempotency_key_gives_the_same_request_for_the_same_input_only(process_with):
    process = process_with(ECHO)
    first = edl.add_request(process, [{"n": 1}], idempotency_key="k")
    assert edl.add_request(process, [{"n": 1}], idempotency_key="k") == first
    with pytest.raises(edl.Refused, match="another input"):
        edl.add_request(process, [{"n": 2}], idempotency_key="k")


def test_a_process_without_input_runs_once_and_takes_none(process_with):
    process = process_with(ECHO, has_input=False)
    assert run(process, None).response == "[{}]"
    with pytest.raises(edl.Refused, match="takes no input"):
        edl.add_request(process, [{}])


def test_hooks_unwrap_the_raw_data_and_load_the_context(process_with):
    members = ECHO | {
        "load_context": lambda self, source: {"shop": from_json(source.path.read_bytes())["shop"]},
        "unwrap": lambda self, source: from_json(source.path.read_bytes())["deep"]["lines"],
    }
    request = run(process_with(members), {"shop": "north", "deep": {"lines": [{"n": 1}, {"n": 2}]}})
    assert (request.context, request.response) == ({"shop": "north"}, '[{"n":1},{"n":2}]')


def test_one_validation_creates_no_request_and_the_other_ends_it_in_error(process_with):
    class Strict(edl.Validation):
        def on_submit(self, request):
            if request.input_name == "secret.json":
                raise edl.Refused("Not that file.")

        def on_start(self, request):
            raise edl.Refused(f"{request.read} is too many.")

    process = process_with(ECHO)
    with registered("strict", Strict):
        with pytest.raises(edl.Refused, match="Not that file"):
            edl.add_request(process, [{}], name="secret.json")
        assert not Request.objects.exists()
        request = run(process, [{"n": 1}, {"n": 2}])
    assert (request.status, request.response) == ("ERROR", "2 is too many.")
    assert counts(request) == {"read": 2, "pending": 2}
    assert finish(edl.reprocess_request(request)).status == "SUCCESS"


@pytest.mark.parametrize("location", ["database", "attachment"])
def test_a_stored_input_can_be_processed_again(process_with, location):
    request = run(process_with(ECHO, storage_location=location), "n\n1\n")
    assert finish(edl.reprocess_request(request, only_errors=False)).response == '[{"n":"1"}]'
    assert counts(request) == {"read": 1, "processed": 1}


def test_nothing_remains_of_an_input_that_is_not_stored(process_with):
    request = run(process_with(ECHO, storage_location="not-stored"), "n\n1\n")
    assert (request.status, InputChunk.objects.count(), request.lines.get().batch()) == ("SUCCESS", 0, None)
    with pytest.raises(edl.Refused, match="not stored"):
        edl.reprocess_request(request, only_errors=False)
