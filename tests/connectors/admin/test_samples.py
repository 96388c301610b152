import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from hypothesis import given
from hypothesis import strategies as st

from connectors.admin.editor.evidence import Evidence
from edl.data.batches import Batch
from edl.values import Convention, FieldType, Survey
from tests.connecting import make_connector, pipe
from tests.connectors.admin.test_windows import address
from tests.loading import run
from tests.members import make_member, signed_in

_NUMBERS = st.from_regex(r"-?[0-9]{1,4}([.,][0-9]{3})?([.,][0-9]{1,4})?( EUR| €)?", fullmatch=True)
_DATES = st.builds("{0}{2}{1}{2}2026".format, st.integers(1, 12), st.integers(1, 31), st.sampled_from("/.-"))


@pytest.fixture
def desk(sqlite):
    return signed_in(make_member())


def previewed(desk, connector, expression, file=None):
    url, sample = address(connector, "edit"), ""
    if file:
        sample = desk.post(url, {"do": "sample", "file": SimpleUploadedFile(*file)}).json()["sample"]
    inputs = [("version", "1"), ("pipe", "n1"), ("n1-name", "Map"), ("n1-option-Map-unlisted", "keep")]
    inputs += [("n1-option-Map-expressions", cell) for cell in ("double", expression)]
    return desk.post(url, {"do": "preview", "inputs": json.dumps(inputs), "sample": sample}).json()


@pytest.mark.parametrize("nested", [False, True])
def test_the_whole_sample_file_decides_and_not_the_rows_that_are_shown(desk, nested):
    prices = ["1.250"] * 30 + ["9,99"]
    file = ("a.csv", ("sku,price\n" + "".join(f'A,"{price}"\n' for price in prices)).encode())
    if nested:
        file = ("a.json", json.dumps([{"price": [{"net": price}] * 2} for price in prices]).encode())
    answer = previewed(
        desk, make_connector(pipe("NRTLink")), '"price.0.net" * 2' if nested else "price * 2", file
    )
    assert (answer["errors"], answer["samples"]["n1"].count("2500")) == ({}, 20)


def test_what_the_supplier_has_shown_before_decides(desk):
    connector = make_connector(pipe("Filter", condition="price > 0"))
    run(connector.process, 'sku,price\nA,"9,99"\n')
    assert (
        "2500" in previewed(desk, connector, "price * 2", ("a.csv", b"sku,price\nA,1.250\n"))["samples"]["n1"]
    )


@pytest.mark.parametrize("file", [None, ("a.csv", b"sku,stock\nA,1\n")])
def test_a_field_that_no_input_has_brought_is_flagged(desk, file):
    connector = make_connector(pipe("NRTLink"))
    run(connector.process, "sku,Netto\nA,1\n")
    assert previewed(desk, connector, "Netto * 2", file)["errors"] == {}
    assert previewed(desk, connector, "Nett * 2", file)["errors"] == {
        "n1-option-Map-expressions": 'No field "Nett" has ever reached this pipe. The nearest name is "Netto".'
    }


@given(
    st.lists(_NUMBERS, min_size=1, max_size=40),
    st.lists(_DATES, min_size=1, max_size=40),
    st.sampled_from(["", ","]),
)
def test_the_evidence_decides_as_all_cells_do(numbers, dates, hint):
    def decided(batch):
        survey = Survey(Convention())
        for name, type in (("number", FieldType.INTEGER), ("date", FieldType.DATE)):
            survey.add(name, type, batch.text(name), batch.kinds(name))
        return survey.decide(hint)

    whole = Batch.of_items([{"number": text} for text in numbers] + [{"date": text} for text in dates])
    evidence = Evidence()
    evidence.add(whole)
    assert decided(evidence.batch()) == decided(whole)
