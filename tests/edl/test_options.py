from datetime import date
from decimal import Decimal

import pytest
from django import forms
from django.http import QueryDict

from edl.errors import Refused
from edl.options import Flag, MappingField, NamesField, OptionsForm


class Options(OptionsForm):
    dataset = forms.CharField()
    size = forms.IntegerField(initial=10)
    full_feed = Flag()
    strict = forms.BooleanField(initial=True)
    key_fields = NamesField(required=False)
    widths = MappingField(values=forms.IntegerField(), required=False)
    share = forms.DecimalField(required=False)
    since = forms.DateField(required=False)


def test_only_what_was_given_is_stored_and_defaults_apply_on_loading():
    stored = Options.check({"dataset": "products", "size": None})
    assert stored == {"dataset": "products"}
    assert Options.load(stored) == {
        **{"dataset": "products", "size": 10, "full_feed": False, "strict": True},
        **{"key_fields": [], "widths": {}, "share": None, "since": None},
    }


def test_a_default_is_not_shared_between_loads():
    Options.load({})["key_fields"].append("sku")
    assert Options.load({})["key_fields"] == []


def test_values_are_stored_as_json_and_loaded_with_their_types():
    given = {"dataset": 7, "strict": False, "key_fields": ["a,b", 1], "share": "0.10", "since": "2026-03-04"}
    stored = Options.check(given)
    assert stored == given | {"dataset": "7", "key_fields": ["a,b", "1"]}
    assert Options.check(Options.dump(stored)) == stored
    assert (Options.load(stored)["share"], Options.load(stored)["since"]) == (
        Decimal("0.10"),
        date(2026, 3, 4),
    )


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"sise": 1}, 'There is no option "sise"'),
        ({"dataset": None}, "dataset: This field is required"),
        ({"dataset": ["a"]}, "dataset: Give a single value"),
        ({"size": True}, "size: Enter a whole number"),
        ({"since": 5}, "since: Enter a valid date"),
        ({"full_feed": "no"}, "full_feed: Write true or false"),
        ({"strict": 0}, "strict: Write true or false"),
        ({"key_fields": ["a", "a"]}, 'key_fields: "a" is in the list twice'),
        ({"key_fields": {"a": 1}}, "key_fields: Give a list of names"),
        ({"widths": [1]}, "widths: Give names with a value each"),
        ({"widths": {"a": "x"}}, "widths: a: Enter a whole number"),
    ],
)
def test_a_fault_names_its_option(given, message):
    with pytest.raises(Refused, match=message):
        Options.check({"dataset": "products"} | given)


def test_names_and_mappings_survive_a_page():
    stored = Options.check({"dataset": "d", "key_fields": ["Size, EU", "sku"], "widths": {"a": 1}})
    page, posted = Options(initial=Options.load(stored)), QueryDict(mutable=True)
    posted.update(
        {name: page[name].value() for name in ("dataset", "size", "strict", "key_fields", "widths")}
    )
    form = Options(posted)
    assert form.is_valid()
    assert Options.load(Options.check(form.cleaned_data)) == Options.load(stored)
