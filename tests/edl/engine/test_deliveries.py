from django import forms

import edl
from tests.loading import finish, registered, run


def add_outputs(process, *paths):
    for sequence, path in enumerate(paths):
        process.configurations.get().outputs.create(
            sequence=sequence, type="recorded", options={"path": path}
        )


def recording(sent, answer):

    class Recorded(edl.OutputType):
        stores_content = True

        class Options(edl.OptionsForm):
            path = forms.CharField()

        def send(self, delivery):
            sent.append((self.options["path"], delivery.content, delivery.idempotency_key))
            return answer(self.options["path"])

    return registered("recorded", Recorded)


def test_outputs_go_in_sequence_with_the_accepted_items_and_hand_back_the_reply(process_with):
    sent, replies = [], []
    members = {
        "fields": {"n": "integer"},
        "process_item": lambda self, item: None,
        "handle_reply": lambda self, output, reply: replies.append(reply),
    }
    process = process_with(members, has_output=True, record_size=2)
    add_outputs(process, "a", "b")
    with recording(sent, str.upper):
        request = run(process, "n\n1\nbad\n3\n")
    assert [content for path, content, _ in sent if path == "a"] == ['[{"n":1}]', '[{"n":3}]']
    assert [path for path, content, _ in sent if content == '[{"n":1}]'] == ["a", "b"]
    assert sorted(replies) == ["A", "A", "B", "B"]
    assert request.outputs.filter(status="SUCCESS").exclude(content="").count() == 4


def test_a_failed_output_is_retried_alone_under_the_same_key(ledger, process_with):
    sent, failures = [], [edl.Refused("No."), edl.Unavailable("Down.")]

    def answer(path):
        if path == "a" and failures:
            raise failures.pop()

    process = process_with({"process_item": lambda self, item: ledger.write(1)}, has_output=True)
    add_outputs(process, "a", "b")
    with recording(sent, answer):
        request = run(process, [{"n": 1}])
        assert request.status == "ERROR"
        assert request.response.endswith("An output failed: No.")
        assert finish(edl.reprocess_request(request)).status == "SUCCESS"
    assert [path for path, *_ in sent] == ["a", "a", "b", "a"]
    assert len({key for path, _, key in sent if path == "a"}) == 1
    assert ledger.numbers() == [1]


def test_not_stored_keeps_no_copy_of_the_input_in_what_was_sent(process_with):
    members = {"process_item": lambda self, item: None}
    process = process_with(members, has_output=True, storage_location="not-stored")
    add_outputs(process, "a")
    with recording(sent := [], str):
        request = run(process, [{"card": "4111"}])
    assert "4111" in sent[0][1]
    assert list(request.outputs.values_list("status", "content")) == [("SUCCESS", "")]
