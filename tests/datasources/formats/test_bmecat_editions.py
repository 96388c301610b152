"""BMEcat files that build on their supplier's earlier ones: further languages, price updates, numbering."""

import pytest

import edl
from connectors.pipes.base import Pipe
from datasources.safety.undoing import undo
from datasources.sources.previews import preview_source
from edl.admin.inbox import address
from edl.data.cells import from_json
from edl.engine.steering import release_request
from edl.engine.submission import submit
from edl.engine.worker import perform
from edl.outputs.wsrest import RestOutput
from tests.connecting import make_connector, pipe
from tests.connectors.wizard.test_pages import Wizard
from tests.loading import counts, errors, finish, make_dataset, make_process, records, registered, run
from tests.members import make_member, signed_in
from tests.sources import folder_source, put, run_import

PRODUCTS, PRICES = "T_UPDATE_PRODUCTS", "T_UPDATE_PRICES"


def catalogue(language, transaction="T_NEW_CATALOG", number=0, *, id="K", version="1.0", **products):
    """Each product is given as its name and price."""
    body = "".join(
        f"<ARTICLE><SUPPLIER_AID>{sku}</SUPPLIER_AID><ARTICLE_DETAILS><DESCRIPTION_SHORT>{name}"
        "</DESCRIPTION_SHORT></ARTICLE_DETAILS><ARTICLE_PRICE_DETAILS><ARTICLE_PRICE>"
        f"<PRICE_AMOUNT>{price}</PRICE_AMOUNT></ARTICLE_PRICE></ARTICLE_PRICE_DETAILS></ARTICLE>"
        for sku, (name, price) in products.items()
    )
    header = "".join(f"<LANGUAGE>{each}</LANGUAGE>" for each in language.split())
    header += f"<CATALOG_ID>{id}</CATALOG_ID><CATALOG_VERSION>{version}</CATALOG_VERSION>"
    return (
        f"<BMECAT><HEADER><CATALOG>{header}</CATALOG></HEADER>"
        f'<{transaction} prev_version="{number}">{body}</{transaction}></BMECAT>'
    )


GERMAN = catalogue("deu", A=("Säge", 10), B=("Axt", 20))
ENGLISH = catalogue("eng", A=("Saw", 9), Z=("Drill", 5))
BOTH = {"A": ("Säge", 10, {"deu": "Säge", "eng": "Saw"}), "B": ("Axt", 20, {"deu": "Axt"})}


def load(process, text, **options):
    return run(process, text, name="catalogue.xml", **options)


def stored(dataset):
    return {
        each["id"]: (each["name"], each["price"], {at: texts["name"] for at, texts in each["texts"].items()})
        for each in records(dataset)
    }


@pytest.fixture
def dataset(sqlite):
    return make_dataset(key_fields=["id"])


def test_a_further_language_only_adds_texts_and_is_no_full_feed(database):
    dataset = make_dataset(key_fields=["id"])
    options = {"dataset": "products", "full_feed": True, "max_removed_percent": 100}
    process = make_process("load-dataset", options=options)
    load(process, GERMAN)
    assert counts(load(process, ENGLISH, dry_run=True)) == {"read": 2, "updated": 1, "rejected": 1}
    request = load(process, ENGLISH)
    assert (counts(request), request.removed) == ({"read": 2, "updated": 1, "rejected": 1}, 0)
    assert "no such record" in errors(request)[0]
    assert stored(dataset) == BOTH
    assert counts(load(process, GERMAN)) == {"read": 2, "unchanged": 2}
    assert counts(load(process, ENGLISH)) == {"read": 2, "unchanged": 1, "rejected": 1}
    finish(*undo(load(process, ENGLISH.replace("Saw", "Sword"))))
    assert stored(dataset) == BOTH


@pytest.mark.parametrize(
    ("language", "header", "options"),
    [
        ("eng", {"version": "2.0"}, {}),
        ("eng", {"id": "L"}, {}),
        ("eng deu", {}, {}),
        ("eng", {}, {"main_language": "ENG"}),
    ],
)
def test_another_catalogue_or_main_language_replaces_the_products(dataset, language, header, options):
    load(dataset, GERMAN)
    load(dataset, catalogue(language, A=("Saw", 9), **header), format_options=options)
    assert stored(dataset)["A"][:2] == ("Saw", 9)
    load(dataset, catalogue("deu", A=("Feile", 7), **header))
    assert stored(dataset)["A"] == ("Saw", 9, {"deu": "Feile", "eng": "Saw"})


def test_an_update_changes_the_texts_in_its_own_language(dataset):
    load(dataset, GERMAN)
    load(dataset, ENGLISH)
    load(dataset, catalogue("deu", PRODUCTS, 0, A=("Feile", 11), C=("Beil", 3)))
    assert stored(dataset)["A"] == ("Feile", 11, {"deu": "Feile", "eng": "Saw"})
    request = load(dataset, catalogue("eng", PRODUCTS, 1, A=("File", 12), Z=("Drill", 5)))
    assert counts(request) == {"read": 2, "updated": 1, "rejected": 1}
    assert stored(dataset) == BOTH | {
        "A": ("Feile", 12, {"deu": "Feile", "eng": "File"}),
        "C": ("Beil", 3, {"deu": "Beil"}),
    }


def test_a_language_that_was_read_while_the_first_waited_is_read_again(dataset):
    process = make_process("load-dataset", options={"dataset": "products"})
    first, second = (submit(process, text, name="a.xml") for text in (GERMAN, ENGLISH))
    perform("request", second.pk)
    second.refresh_from_db()
    assert second.reading["whole"]
    finish(first)
    finish(second)
    assert stored(dataset) == BOTH


def test_a_source_adds_languages_and_rejects_prices_of_unknown_products(dataset, tmp_path):
    source = folder_source(tmp_path, filename="*.xml")
    for minute, text in enumerate([GERMAN, ENGLISH, catalogue("deu", PRICES, Z=("", 1))]):
        put(tmp_path, f"{minute}.xml", text, minute)
        run_import(source)
    assert stored(dataset) == BOTH


def test_the_wizard_adds_languages_and_rejects_prices_of_unknown_products(dataset):
    user = make_member()
    wizard = Wizard(user, GERMAN, "a.xml")
    wizard.match({"into": dataset.pk})
    wizard.apply()
    wizard = Wizard(user, ENGLISH, "b.xml")
    wizard.browser.post(wizard.url, {"action": "saved"})
    assert counts(wizard.apply()) == {"read": 2, "updated": 1, "rejected": 1}
    wizard = Wizard(user, catalogue("deu", PRICES, A=("", 10), Z=("", 1)), "c.xml")
    wizard.match({"into": dataset.pk})
    assert counts(wizard.apply()) == {"read": 2, "unchanged": 1, "rejected": 1}
    assert stored(dataset) == BOTH


@pytest.mark.parametrize(
    ("mapping", "merges"),
    [
        ({"rename": {"gtin": "ean"}}, True),
        ({"drop": ["texts"]}, False),
        ({"expressions": {"title": "texts.deu.name"}}, False),
    ],
)
def test_a_connector_adds_texts_if_it_loads_them_as_they_are(dataset, mapping, merges):
    process = make_connector(pipe("Map", **mapping), pipe("LoadDataset", dataset="products")).process
    load(process, GERMAN)
    request = load(process, ENGLISH)
    assert ("cannot merge them" not in errors(request)[0]) == merges
    saw = records(dataset)[0]
    assert (saw["name"], saw["price"], "eng" in saw.get("texts", ())) == ("Säge", 10, merges)


def test_a_processor_that_applies_no_edits_gets_plain_prices_and_no_translation(sqlite):
    seen = []

    class Noting(edl.Processor):
        def process_item(self, item):
            seen.append((item.get("texts"), item["prices"][0]["amount"]))

    with registered("noting", Noting):
        process = make_process("noting")
        load(process, catalogue("deu", A=("Säge", 10)))
        assert "main_language" in errors(load(process, ENGLISH))[0]
        load(process, catalogue("deu", PRODUCTS, 0, A=("Axt", 11)))
        load(process, catalogue("deu", PRICES, 1, A=("", 12)))
    assert seen == [({"deu": {"name": "Säge"}}, 10), ({"deu": {"name": "Axt"}}, 11), (None, 12)]


def test_a_price_update_for_an_unknown_product_is_rejected_until_the_product_comes(database):
    dataset = make_dataset(key_fields=["id"])
    load(dataset, GERMAN)
    request = load(dataset, catalogue("eng", PRICES, A=("", "11.10"), Z=("", 1)))
    assert counts(request) == {"read": 2, "updated": 1, "rejected": 1}
    assert errors(request)[0].startswith("Item 2, prices: There is no such record")
    saw, _ = records(dataset)
    assert (saw["name"], str(saw["price"]), str(saw["prices"][0]["amount"])) == ("Säge", "11.10", "11.10")
    run(dataset, [{"id": "Z", "name": "Bohrer"}])
    finish(edl.reprocess_request(request, only_errors=True))
    assert records(dataset)[2]["price"] == 1


@pytest.mark.parametrize("through_connector", [False, True])
def test_a_receiver_gets_plain_prices_and_the_stored_texts(dataset, receiver, through_connector):
    if through_connector:
        process = make_connector(pipe("LoadDataset", dataset="products")).process
    else:
        process = make_process("load-dataset", options={"dataset": "products"})
    options = RestOutput.Options.check({"path": receiver.url})
    process.configurations.get().outputs.create(type="wsrest", options=options)
    process.has_output = True
    process.save()
    for text in (GERMAN, ENGLISH, catalogue("deu", PRICES, A=("", 11))):
        load(process, text)
    _, [translated], [repriced] = (from_json(call.body) for call in receiver.calls)
    assert translated == {"id": "A", "texts": {"deu": {"name": "Säge"}, "eng": {"name": "Saw"}}}
    assert repriced["prices"][0]["amount"] == 11


def test_a_pipe_in_python_after_the_load_gets_plain_prices(dataset):
    seen = []

    class Noting(Pipe):
        def process_item(self, item):
            seen.append(item["prices"][0]["amount"])
            return item

    with registered("Noting", Noting):
        process = make_connector(pipe("LoadDataset", dataset="products"), pipe("Noting")).process
        load(process, catalogue("deu", A=("Säge", 10)))
        load(process, catalogue("deu", PRICES, A=("", 11)))
    assert set(seen) == {10, 11}


def test_a_synchronous_connector_answers_with_plain_values(dataset):
    process = make_connector(pipe("LoadDataset", dataset="products")).process
    process.synchronous = True
    process.save()
    load(process, GERMAN)
    request = load(process, catalogue("eng", A=("Saw", 9)))
    assert from_json(request.response) == [{"id": "A", "texts": {"eng": {"name": "Saw"}}}]


def test_the_preview_of_a_source_shows_plain_prices(dataset, tmp_path):
    source = folder_source(tmp_path, filename="*.xml")
    put(tmp_path, "a.xml", catalogue("deu", PRICES, A=("", 11)))
    assert preview_source(source).dicts()[0]["prices"][0]["amount"] == 11


def test_prices_are_mended_as_a_plain_list_and_still_create_no_product(dataset):
    load(dataset, GERMAN)
    request = load(dataset, catalogue("deu", PRICES, Z=("", 1)))
    browser, page = signed_in(make_member()), address("inbox_line", request.lines.get(single=True).pk)
    inputs = {field.label: field for field in browser.get(page).context["form"]}
    assert from_json(inputs["prices"].initial)[0]["amount"] == 1
    browser.post(page, {inputs["prices"].name: '[{"amount": 2}]'})
    assert finish(request).rejected == 1
    browser.post(page, {inputs["id"].name: "A"})
    finish(request)
    assert {each["id"]: each["prices"][0]["amount"] for each in records(dataset)} == {"A": 2, "B": 20}


def test_a_price_update_is_as_strict_after_a_catalogue_without_prices(dataset):
    load(dataset, GERMAN.replace("ARTICLE_PRICE_DETAILS", "UNUSED"))
    request = load(dataset, catalogue("deu", PRICES, A=("", 11), Z=("", 1)))
    assert counts(request) == {"read": 2, "updated": 1, "rejected": 1}


@pytest.mark.parametrize(
    ("files", "held"),
    [
        ("new 0 1 1 2 english 3 new 0", []),
        ("new 0 2 1 2", [2]),
        ("new 1", [1]),
        ("new 0 1 2 0", [4]),
        ("41 42 44", [2]),
        ("new x 0 other 1", []),
    ],
)
def test_an_update_out_of_sequence_is_held(dataset, files, held):
    named = {"new": GERMAN, "english": ENGLISH, "other": catalogue("deu", PRICES, 7, version="9.0")}
    texts = [
        named.get(name) or catalogue("deu", (PRICES, PRODUCTS)[at % 2], name, A=("Säge", at))
        for at, name in enumerate(files.split())
    ]
    assert [at for at, text in enumerate(texts) if load(dataset, text).held] == held


def test_a_held_update_says_why_and_counting_goes_on_from_it_once_released(dataset):
    load(dataset, GERMAN)
    load(dataset, catalogue("deu", PRICES, 0))
    gap = load(dataset, catalogue("deu", PRICES, 5, A=("", 11)))
    assert "has the number 5 (prev_version), but the next one should have 1. Load the" in gap.response
    assert stored(dataset)["A"][1] == 10
    finish(release_request(gap, "admin"))
    assert stored(dataset)["A"][1] == 11
    assert "may be an old file" in load(dataset, catalogue("deu", PRICES, 1, A=("", 1))).response
    assert not load(dataset, catalogue("deu", PRICES, 6, A=("", 12))).held
