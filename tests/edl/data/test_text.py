import pytest

from tests.inputs import read


@pytest.mark.parametrize(
    ("text", "charset"),
    [
        *((text, "cp1252") for text in ("Größe", "£5", "5 €", "20°C", "Ø 5 mm", "½ inch", "it’s", "m²")),
        ("Acme® pot – 20°C, 5 m², £5", "cp1252"),
        ("Crème brûlée à la française", "cp1252"),
        ("Größe für Männer", "cp850"),
        ("Größe für Männer", "mac-roman"),
        ("Łódź żółć", "cp1250"),
        ("Příliš žluťoučký kůň", "cp1250"),
        ("Привет мир", "cp1251"),
        ("Καλημέρα", "cp1253"),
        ("東京都の商品", "shift_jis"),
    ],
)
def test_a_few_words_in_a_legacy_character_set_are_read(text, charset):
    content = f"sku;name;price\nA1;{text};1.5\nB2;Plain tea with lemon and honey;2\n".encode(charset)
    assert read(content).items[0]["name"] == text


def test_a_byte_order_mark_overrules_the_set_character_set():
    assert read("a\nä\n".encode("utf-8-sig"), charset="windows-1252").items == [{"a": "ä"}]
