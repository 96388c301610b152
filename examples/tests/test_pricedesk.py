import json

import pytest
from pricedesk.models import Price

import edl
from edl.testing import run

LIST = "sku     amount\nA 1     1.50\n\nB       free\n"


@pytest.fixture(autouse=True)
def home(db, settings, tmp_path):
    settings.LOADBAY_HOME = tmp_path
    return tmp_path


def test_a_price_needs_an_amount():
    done = run("prices", [{"sku": "A", "amount": "1.50"}, {"sku": "B"}])
    assert done.counts == {"read": 2, "created": 1, "rejected": 1}
    assert done.errors == ["Item 2, amount: A price needs an amount."]


def test_a_fixed_width_file_is_read_with_its_row_numbers():
    assert run("prices", LIST, name="acme-1.prn").errors == ['Row 4, amount: "free" is not a number.']
    assert list(Price.objects.values_list("sku", "cents")) == [("A 1", 150)]


def test_the_input_goes_through_the_archive(home):
    done = run("prices", LIST, name="acme-1.prn", process={"storage_location": "archive"})
    assert done.counts["created"] == 1
    assert (home / "archive" / done.request.input_reference).exists()


def test_one_validation_makes_no_request_and_the_other_ends_it_in_error():
    with pytest.raises(edl.Refused, match="with the supplier"):
        run("prices", LIST, name="january.prn")
    assert "is empty" in run("prices", "sku amount\n", name="acme-1.prn").errors[0]


def test_the_journal_gets_the_accepted_items(home):
    run("prices", LIST, name="acme-1.prn", outputs={"journal": {}})
    (entry,) = (home / "journal" / "default").iterdir()
    assert json.loads(entry.read_text()) == [{"sku": "A 1", "amount": 1.5}]
