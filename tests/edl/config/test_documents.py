import pytest
from hypothesis import given
from hypothesis import strategies as st

from edl.config.documents import parse_document, write_document
from edl.errors import Refused


def parse(text):
    return parse_document(text.encode() if isinstance(text, str) else text, "a.yml")


def test_keys_are_always_text():
    assert list(parse("{no: 1, on: 1, 010: 1, 10: 1, true: 1, null: 1, 1.0: 1}")) == (
        ["no", "on", "010", "10", "true", "null", "1.0"]
    )


@pytest.mark.parametrize(
    "text", ["no", "on", "010", "0x1F", "1_000", "1.10", "1e3", "12:30", "2026-03-04", ".inf"]
)
def test_a_value_that_yaml_would_change_stays_text(text):
    assert parse(f"a: {text}") == {"a": text}


def test_plain_numbers_booleans_and_null_keep_their_types():
    assert parse("a: [10, -1.5, true, False, null, '10', !!str 10]") == {
        "a": [10, -1.5, True, False, None, "10", "10"]
    }


def test_anchors_and_merges_work():
    assert parse("a: &base {x: 1, y: 2}\nb: {y: 3, <<: *base}")["b"] == {"x": 1, "y": 3}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_as_editors_save_it(encoding):
    assert parse("---\r\nname: Größe\r\n---\r\n".encode(encoding)) == {"name": "Größe"}


DOUBLING = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
DEEPENING = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\n'a': 3", 'line 3: The key "a" is already set at a.yml, line 1'),
        ("a: 1\nb: [hidden\nc: 2", "line 3: This is not YAML"),
        ("a: 1\n\tb: hidden", "line 2: This is not YAML.* not tabs"),
        ("a: 1\nb:\xa0hidden\nc: 1", "no-break space"),
        ("a: !hidden", "line 1: A value that starts with ! is a tag"),
        ("a: *hidden", "names no earlier anchor"),
        ("a: &hidden", "an anchor for nothing"),
        ("a: &a [*a]", "names no earlier anchor"),
        ("a: {{hidden}}", "A key must be a plain name"),
        ('a: "\\0"', "NUL"),
        ("- a", "must hold sections"),
        ("a: 1\n---\nb: 2", "line 3: A second document"),
        ("a: 1\nb: Größe".encode("cp1252"), "line 2: This is not text. Save the file as UTF-8"),
        pytest.param("a: " + "[" * 100_000, "more than 50 deep|maximum nesting depth", id="nesting"),
        pytest.param(DEEPENING, "nested more than 50 deep", id="nested aliases"),
        pytest.param(DOUBLING, "With its aliases written out", id="doubling aliases"),
        pytest.param("#" * 11 * 2**20, "larger than 10 MB", id="size"),
    ],
)
def test_a_bad_file_is_refused_by_line_without_quoting_its_values(text, message):
    with pytest.raises(Refused, match=message) as raised:
        parse(text)
    assert "hidden" not in str(raised.value)


texts = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")) | st.sampled_from(
    ["no", "010", "10", "1.5", "1.0e-07", "null", "True", "<<", "********", " a\n\n b \n"]
)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
)


@given(st.dictionaries(texts, values, max_size=4))
def test_what_is_written_is_read_back_the_same(document):
    assert repr(parse(write_document(document))) == repr(document)
