import json

import lxml.html
import pytest
from django import forms
from django.http import QueryDict
from hypothesis import given
from hypothesis import strategies as st

from edl.admin import StyledForm
from edl.admin.option_inputs import OptionInput
from edl.admin.trees import MOST_ROWS, TreeField
from edl.options import MappingField

LETTERS = st.text('ab1."\\<\n ü', min_size=1, max_size=4)
SCALARS = (
    st.none()
    | st.booleans()
    | st.integers()
    | LETTERS
    | st.sampled_from(["", "12", "true", "{}", "a\r\n", 1.5])
)
NAMES = st.text('ab."<', min_size=1, max_size=3)
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=6,
)


class Settings(StyledForm):
    props = TreeField(required=False)


def sent_back(form):
    """What a browser sends for the page as it stands."""
    page, data = lxml.html.fromstring(str(form["props"])), QueryDict(mutable=True)
    for box in page.xpath("descendant-or-self::*[@name][not(ancestor::template)]"):
        text = box.text.removeprefix("\n") if box.tag == "textarea" else box.get("value", "")
        data.appendlist(box.name, text.replace("\n", "\r\n"))
    return data


@given(st.dictionaries(NAMES, VALUES, max_size=3))
def test_any_object_comes_back_from_its_rows_as_it_was(props):
    form = Settings(sent_back(Settings(initial={"props": props})), initial={"props": props})
    assert "props-kind" in form.data
    assert (form.is_valid(), form.changed_data) == (True, [])
    assert json.dumps(form.cleaned_data["props"]) == json.dumps(props)


@pytest.mark.parametrize(("name", "fault"), [("a", '"a" has two rows.'), ("", "Each row needs a name.")])
def test_a_faulty_row_is_named_and_shown_again(name, fault):
    data = sent_back(Settings(initial={"props": {"a": 1, "b": 2}}))
    data.setlist("props-name", ["a", name])
    assert Settings(data).errors["props"] == [fault]
    assert sent_back(Settings(data)) == data


def test_a_large_object_is_edited_as_json():
    props = {str(number): number for number in range(MOST_ROWS + 1)}
    form = Settings(sent_back(Settings(initial={"props": props})))
    assert (list(form.data), form.is_valid(), form.cleaned_data["props"]) == (["props"], True, props)


def test_an_extensions_nested_option_gets_rows_too():
    class Options(StyledForm):
        props = OptionInput("props", MappingField(values=MappingField(values=forms.IntegerField())))

    stored = {"widths": {"sku": 8}}
    data, field = sent_back(Options(initial={"props": stored})), Options.base_fields["props"]
    typed = Options(data)["props"].data
    assert data.getlist("props-name") == ["widths", "sku"]
    assert (field.given(typed), field.has_changed(stored, typed)) == (stored, False)
