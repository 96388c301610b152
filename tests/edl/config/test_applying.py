import pytest
from django import forms
from django.core.management import CommandError

from edl.models import (
    Client,
    Configuration,
    ConfigurationOutput,
    Organization,
    OutputContent,
    Process,
    Request,
)
from edl.options import Flag, OptionsForm, SecretField
from edl.processor import Processor, processors
from edl.registry import register
from edl.secrets import reveal

FULL = """
    clients: [{key: acme, name: Acme}]
    organizations: [{key: north, client: acme}]
    processes:
      - key: prices
        client: acme
        processor: quote
        options: {currency: NO, token: {env: QUOTE_TOKEN}}
        format: csv
        format_options: {separator: ";"}
        record_size: 010
        outputs:
          - {type: wsrest, options: {path: "https://shop.example/in", user: shop, password: tulip-7431}}
          - {type: debug}
      - key: shared
        processor: quote
        options: {currency: EUR}
        synchronous: true
        record_size: null
        storage_location: database
        has_output: false
        configurations:
          - {client: acme, options: {net: true, token: lilac-5520}}
          - {outputs: [{type: file, sequence: 5}]}
"""
PLAIN = "processes: [{key: p, processor: quote, options: {currency: EUR}, %s}]"
WITH_PASSWORD = PLAIN % "outputs: [{type: wsrest, options: {path: 'https://shop.example', user: u, %s}}]"


@pytest.fixture(autouse=True)
def quote():
    @register("quote")
    class Quote(Processor):
        class Options(OptionsForm):
            currency = forms.CharField()
            net = Flag()
            token = SecretField(required=False)

    yield
    processors.remove("quote")


def test_a_file_is_applied_once_and_then_changes_nothing(database, apply):
    printed = apply(FULL)
    assert printed[2:5] == [
        'Created process "prices" of acme',
        'Created configuration of process "prices" for acme',
        'Created output 10 of process "prices" for acme',
    ]
    prices = Process.objects.get(key="prices")
    assert (prices.options["currency"], prices.record_size, prices.has_output) == ("NO", 10, True)
    rest, debug = prices.configurations.get(client__key="acme").outputs.all()
    assert (reveal(rest.options["password"]), debug.type) == ("tulip-7431", "debug")
    assert set(Configuration.objects.get(process__key="shared", client__key="acme").options) == {
        "net",
        "token",
    }
    assert apply(FULL) == ["Nothing changed."]
    assert apply(FULL.replace("record_size: 010", "name: Prices")) == [
        'Updated process "prices" of acme: name, record_size'
    ]


def test_a_dump_holds_no_secret_and_restores_the_rest(database, apply, dump):
    apply(FULL)
    Process.objects.generate("generated", Organization.objects.named(), "quote")
    dumped = dump()
    assert "env: QUOTE_TOKEN" in dumped
    assert not [word for word in ("tulip", "lilac", "encrypted", "generated") if word in dumped]
    assert apply(dumped) == ["Nothing changed."]
    for model in (Process, Organization, Client):
        model.objects.all().delete()
    assert len([line for line in apply(dumped) if "has no value here" in line]) == 2
    assert dump() == dumped


def test_a_fault_in_the_last_entry_leaves_nothing_behind(database, apply):
    with pytest.raises(
        CommandError, match='line 24, process "last", processor: There is no processor "qoute"'
    ):
        apply(FULL + "      - {key: last, processor: qoute}")
    assert not Client.objects.exists()
    assert not Process.objects.exists()


def test_an_empty_file_is_refused_but_an_empty_dump_applies(apply, dump):
    assert apply(dump()) == ["Nothing changed."]
    with pytest.raises(CommandError, match="is empty"):
        apply("")


def test_a_dry_run_prints_the_changes_and_makes_none(apply):
    assert apply(FULL, "--dry-run")[0] == 'Created client "acme"'
    assert not Client.objects.exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("proceses: []", 'line 1, proceses: There is no key "proceses". The keys are: .*processes'),
        ("processes: {key: p}", "processes: Give a list of entries"),
        ("processes: [{processor: quote}]", "key: This key is required"),
        ("processes: [{key: p}]", 'process "p", processor: This key is required'),
        ("clients: [{key: a b}]", 'client "a b", key: Use letters'),
        ("clients:\n- key: a\n- key: a", 'line 3: "a" is already defined at .*line 2'),
        ("processes: [{key: p, processor: quote}]", "options: currency: This field is required"),
        (PLAIN % "recordsize: 5", 'There is no key "recordsize"'),
        (PLAIN % "record_size: 1.5", "record_size: Enter a whole number"),
        (PLAIN % "record_size: 0", "Record Size is from 1 to 100,000"),
        (PLAIN % "commit_items: 99999999999999999999", "commit_items: Ensure this value is less"),
        (PLAIN % "synchronous: no", "synchronous: Write true or false"),
        (PLAIN % "name: [a]", "name: Give a single value"),
        (PLAIN % "client: acme", 'client: There is no client "acme"'),
        (PLAIN % "organization: north", 'organization: There is no organization "north"'),
        (PLAIN % "storage_location: tape", 'storage_location: There is no storage location "tape"'),
        (PLAIN % "format: cvs", 'format: There is no type of data "cvs"'),
        (PLAIN % "format_options: {seperator: x}", 'format_options: There is no option "seperator"'),
        (PLAIN % "outputs: [{type: wsrest}]", "output 10 of .*options: path: This field is required"),
        (PLAIN % "outputs: [{type: debug}, {type: debug, sequence: 10}]", "Another output has the sequence"),
        (PLAIN % "outputs: [], configurations: []", "outputs: Move this key"),
        (PLAIN % "configurations: [{}, {client: default}]", "listed twice"),
        (PLAIN % "configurations: [{options: {net: 2}}]", "options: net: Write true or false"),
    ],
)
def test_a_fault_is_named_with_its_place(apply, text, message):
    with pytest.raises(CommandError, match=rf"loadbay\.yml, .*{message}"):
        apply(text)


@pytest.mark.parametrize(
    "without",
    [WITH_PASSWORD % "", WITH_PASSWORD % "password: ''", PLAIN % "", PLAIN % "outputs: [{type: debug}]"],
)
def test_dropping_a_stored_secret_takes_force(apply, without):
    apply(WITH_PASSWORD % "password: tulip-7431")
    with pytest.raises(CommandError, match=r'would drop the stored secret "password"\. Use --force'):
        apply(without)
    apply(without, "--force")
    assert not any("password" in output.options for output in ConfigurationOutput.objects.all())


def test_an_output_that_moves_in_the_list_does_not_get_its_neighbours_secret(apply):
    apply(WITH_PASSWORD % "password: tulip-7431")
    other = "{type: wsrest, options: {path: 'https://other.example', user: u, password: '********'}}"
    with pytest.raises(CommandError, match="needs its sequence number"):
        apply((WITH_PASSWORD % "password: '********'").replace("outputs: [", f"outputs: [{other}, "))


def test_removing_an_output_takes_force_only_while_it_has_content_to_send(apply):
    apply(PLAIN % "outputs: [{type: debug}]")
    request = Request.objects.create(organization=Organization.objects.named(), process=Process.objects.get())
    OutputContent.objects.create(request=request, output=ConfigurationOutput.objects.get())
    with pytest.raises(CommandError, match="has content still to send"):
        apply(PLAIN % "")
    OutputContent.objects.update(status="SUCCESS")
    assert apply(PLAIN % "")[-1] == 'Removed output 10 of process "p" for default'


def test_a_profile_is_laid_over_the_entries_with_the_same_key(apply, tmp_path):
    (tmp_path / "loadbay-dev.yml").write_text(
        "clients: [{key: test}]\n"
        "processes: [{key: prices, options: {net: true, token: {file: /run/token}}, outputs: null}]"
    )
    apply(FULL, "--profile", "dev")
    prices = Process.objects.get(key="prices")
    assert prices.options == {"currency": "NO", "net": True, "token": {"file": "/run/token"}}
    assert (prices.record_size, prices.has_output) == (10, False)
    assert Client.objects.filter(key__in=["acme", "test"]).count() == 2
    with pytest.raises(CommandError, match=r"loadbay-prod\.yml cannot be read"):
        apply(FULL, "--profile", "prod")


def test_the_commands_work_on_a_new_installation_with_its_own_key(new_installation, tmp_path):
    del new_installation.env["LOADBAY_ENCRYPTION_KEYS"]
    (tmp_path / "a.yaml").write_text("clients: [{key: acme, name: Größe}]")
    assert new_installation.run("apply", "a.yaml").stdout == 'Created client "acme"\n'
    assert new_installation.run("dump").stdout == "clients:\n  - key: acme\n    name: Größe\n"
    assert (new_installation.home / "encryption-key").stat().st_mode & 0o777 == 0o600
