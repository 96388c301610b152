import pytest

from tests.datasources.formats.outcomes import read, refusal


@pytest.fixture
def xml(tmp_path):
    def write(text, charset="utf-8"):
        path = tmp_path / "feed.xml"
        path.write_bytes(text.encode(charset))
        return path

    return write


def test_attributes_and_children_become_fields(xml):
    path = xml(
        '<shop xmlns="urn:a" xmlns:g="urn:g"><offer id="007" name="x"><name> Sa<!-- c -->w </name><note/>'
        '<g:price currency="EUR">1.50</g:price><tag>a</tag><tag k="v">b</tag><size><w>1</w></size>'
        "<html>Very <b>sharp</b> &amp; light</html></offer><offer id='8'/></shop>"
    )
    assert read(path).items == [
        {
            **{"id": "007", "@name": "x", "name": "Saw", "note": None},
            **{"price": "1.50", "price@currency": "EUR", "tag": ["a", {"k": "v", "#text": "b"}]},
            **{"size": {"w": "1"}, "html": "Very <b>sharp</b> &amp; light"},
        },
        {"id": "8"},
    ]


@pytest.mark.parametrize(
    ("text", "skus"),
    [
        (
            "<rss><channel><title>T</title><item><sku>1</sku></item><item><sku>2</sku></item></channel></rss>",
            "12",
        ),
        ("<d><head><by>x</by></head><l><p><sku>1</sku></p><p><sku>2</sku></p></l></d>", "12"),
        ("<tools><tool><sku>1</sku><images><image u='a'/><image u='b'/></images></tool></tools>", "1"),
        ("<d><p><sku>1</sku></p></d>", "1"),
        ("<p><sku>1</sku></p>", "1"),
        ("<product><sku>1</sku><image u='a'/><image u='b'/></product>", "1"),
        ("<d made='today'><products/></d>", ""),
    ],
)
def test_an_evident_record_element_is_found(xml, text, skus):
    assert [item["sku"] for item in read(xml(text)).items] == list(skus)


def test_two_lists_are_named_however_late_the_second_comes(xml):
    path = xml(f"<d><cs>{'<c><id>1</id></c>' * 9000}</cs><ps>{'<p><sku>1</sku></p>' * 2}</ps></d>")
    assert "cs/c (9,000), ps/p (2)" in refusal(path)
    assert len(read(path, record="ps/p").items) == len(read(path, key=["sku"]).items) == 2


def test_the_images_of_a_lone_record_are_not_taken_for_the_records(xml):
    assert "d/p (1), p/image (2)" in refusal(xml("<d><p><sku>1</sku><image u='a'/><image u='b'/></p></d>"))


def test_a_record_element_that_is_not_there_is_refused(xml):
    assert 'no element "q". Set the option record to one of: d/p (2)' in refusal(
        xml("<d><p a='1'/><p a='2'/></d>"), record="q"
    )


def test_records_keep_their_order_and_their_namesakes_across_chunks_and_batches(xml):
    records = "".join(f"<p><n>{number}</n><p><n>é{number}</n></p></p>\n" for number in range(9000))
    items = read(xml(f"<d>{records}</d>"), size=700).items
    assert items == [{"n": str(number), "p": {"n": f"é{number}"}} for number in range(9000)]
    assert [item.position for item in items] == list(range(1, 9001))


@pytest.mark.parametrize(
    ("declared", "saved", "option"),
    [
        ("ISO-8859-1", "latin-1", ""),
        ("UTF-8", "utf-16", ""),
        ("UTF-8", "utf-8-sig", ""),
        ("UTF-8", "cp1252", "cp1252"),
    ],
)
def test_character_sets_are_read(xml, declared, saved, option):
    path = xml(f'\n<?xml version="1.0" encoding="{declared}"?><d><p n="Müß"/></d>', saved)
    assert read(path, charset=option).items == [{"n": "Müß"}]


def test_a_wrong_declaration_names_the_option(xml):
    assert "charset" in refusal(xml("<d><p n='Müß'/></d>", "cp1252"))


def test_a_doctype_and_its_own_entities_are_accepted(xml):
    path = xml(
        '<!DOCTYPE d SYSTEM "d.dtd" [<!ENTITY co "Acme"><!ENTITY % u "(a)">]><d><p>&co; Ltd</p><p>x</p></d>'
    )
    assert read(path).items[0] == {"#text": "Acme Ltd"}


@pytest.mark.parametrize("record", ["<p><n>a&e;</n></p>", "<p n='a&e;'/>"])
@pytest.mark.parametrize(
    "doctype", ["", '<!DOCTYPE d SYSTEM "{dtd}">', '<!DOCTYPE d [<!ENTITY e SYSTEM "{dtd}">]>']
)
def test_an_entity_from_outside_is_refused_and_not_read(xml, tmp_path, doctype, record):
    (dtd := tmp_path / "d.dtd").write_text('<!ENTITY e "private">')
    message = refusal(xml(f"{doctype.format(dtd=dtd)}<d>{record}</d>"))
    assert "'e'" in message
    assert "private" not in message


def test_growth_by_entities_and_deep_nesting_are_refused(xml):
    entities = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(9))
    assert "five times" in refusal(xml(f'<!DOCTYPE d [<!ENTITY e0 "ha">{entities}]><d><p>&e9;</p></d>'))
    assert "256 levels" in refusal(xml("<a>" * 300 + "</a>" * 300))
    assert "100 levels" in refusal(xml("<a>" * 200 + "</a>" * 200), record="a")


def test_a_record_past_the_limit_is_refused(xml, settings):
    settings.LOADBAY_MAX_ITEM_MB = 1
    assert "p is larger than 1 MB" in refusal(xml(f"<d><p>{'<n>1</n>' * 200_000}</p></d>"), record="p")


def test_many_attributes_are_read_up_to_the_limit_on_fields(xml, settings):
    given = {f"a{number}": str(number) for number in range(60)}
    path = xml("<d><p " + " ".join(f'{name}="{value}"' for name, value in given.items()) + "/></d>")
    assert read(path, record="p").items == [given]
    settings.LOADBAY_MAX_FIELDS = 59
    assert "the element p has more than 59 fields" in refusal(path, record="p")


def test_a_file_that_is_cut_off_anywhere_is_refused(xml):
    text = "<d>\n<p><n>1</n></p>\n<p><n>2</n></p></d>"
    for end in range(len(text)):
        assert "XML" in refusal(xml(text[:end]))


@pytest.mark.parametrize("root", ["d", "BMECAT"])
@pytest.mark.parametrize(
    ("record", "character", "escape"),
    [
        *((f"<p>{text}</p>", "&", "&amp;") for text in ("Black & Decker", "AT&T", "A & B; C", "No. &#1 x")),
        ("<p url='/a?b=1&c=2'/>", "&", "&amp;"),
        ("<p>weight < 5 kg</p>", "<", "&lt;"),
        ("<p weight='<5'/>", "<", "&lt;"),
    ],
)
def test_a_character_that_is_not_escaped_is_named_in_plain_words(xml, root, record, character, escape):
    message = refusal(xml(f"<{root}>\n<p>x</p>\n{record}</{root}>"))
    assert "at line 3, column" in message
    assert (
        f'a bare "{character}", which XML does not allow. Ask the sender to write it as "{escape}"' in message
    )
