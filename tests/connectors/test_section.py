import pytest
from django.core.management import CommandError

from connectors.models import Connector
from connectors.saved_pipes import save_pipe
from edl.models import Organization, Process
from edl.secrets import KEPT
from tests.connecting import pipe

FILE = """
sources:
  - {key: next, type: operation, connector: a.feed, result: clean, process: second}
connectors:
  - {id: second, enabled: false, pipes: [{name: NRTLink}]}
  - id: a.feed
    fields: {price: decimal}
    pipes:
      - {name: Outer}
      - {name: Keep, properties: {name: clean}}
pipes:
  - {name: Outer, pipes: [{name: Inner}]}
  - {name: Inner, pipes: [{name: Filter, properties: {condition: price > 0}}]}
"""


def revision():
    return Connector.objects.get(key="a.feed").revision.number


def test_a_file_and_its_dump_change_nothing_the_second_time(apply, dump):
    apply(FILE)
    nothing, dumped = apply(FILE), dump()
    save_pipe(Organization.objects.named(), "Inner", [])
    assert apply(dump()) == nothing
    assert (revision(), Connector.objects.get(key="second").enabled) == (1, False)
    assert "enabled: false" in dumped


def test_a_pipe_that_the_file_changes_reaches_the_files_connectors(apply):
    apply(FILE)
    assert 'Updated connector "a.feed": revision 2' in apply(FILE.replace("> 0", "> 1"))


def test_a_result_is_renamed_only_together_with_its_reader(apply):
    apply(FILE)
    with pytest.raises(CommandError, match='The source "next" reads the result "clean"'):
        apply("connectors: [{id: a.feed, pipes: [{name: Keep}]}]")
    assert revision() == 1
    apply(FILE.replace("clean", "good"))
    assert revision() == 2


def test_a_fault_names_the_line_the_pipe_and_the_property(apply):
    with pytest.raises(CommandError, match=r'line 12, saved pipe "Inner": Pipe 1 \("Filter"\), condition'):
        apply(FILE.replace("> 0", ">"))


def test_a_secret_is_not_dumped_and_does_not_move_to_a_namesake(apply, dump):
    def sending(*pairs):
        pipes = [
            pipe("Send", type="wsrest", path=f"https://{to}.example/", token=token) for to, token in pairs
        ]
        return f"connectors: [{{id: a.feed, pipes: {pipes}}}]"

    apply(sending(("a", "first-secret"), ("b", "second-secret")))
    assert "-secret" not in dump()
    apply(dump())
    assert revision() == 1
    with pytest.raises(CommandError, match="Give its secrets again"):
        apply(sending(("b", KEPT), ("a", KEPT)))


def test_the_settings_and_outputs_of_a_connector_s_process_survive_a_dump(apply, dump):
    entry = "connectors: [{id: a.feed, pipes: [{name: NRTLink}], process: %s}]"
    settings = (
        'format: csv, format_options: {decimal_mark: ","}, record_size: 10000, outputs: [{type: debug}]'
    )
    apply(entry % f"{{{settings}}}")
    dumped, nothing = dump(), apply(entry % "null")
    assert apply(dumped) == nothing
    assert 'Updated process of connector "a.feed"' in apply(entry % "{}")[0]
    assert "process:" not in dump()
    apply(dumped)
    process = Process.objects.get(key="a.feed")
    assert (process.format, process.format_options["decimal_mark"]) == ("csv", ",")
    assert (process.record_size, process.commit_items, process.has_output) == (10_000, 25_000, True)
    assert [output.type for output in process.configurations.get().outputs.all()] == ["debug"]
    assert revision() == 1
    with pytest.raises(CommandError, match=r"process of connector .*, processor: There is no key"):
        apply(entry % "{processor: load-dataset}")
