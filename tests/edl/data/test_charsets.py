from collections import Counter

import pytest

from edl.data.charsets import detect_charset
from edl.errors import BadInput
from tests.edl.data.legacy_files import legacy_files
from tests.inputs import read


def listed(text, charset):
    return f"sku;name;price\nA1;{text};1.5\nB2;Plain tea with lemon and honey;2\n".encode(charset)


@pytest.mark.parametrize(
    ("text", "charset"),
    [
        *((text, "cp1252") for text in ("Größe", "£5", "5 €", "20°C", "Ø 5 mm", "½ inch", "it’s", "m²")),
        ("Acme® pot – 20°C, 5 m², £5", "cp1252"),
        *((text, "cp1252") for text in ("Caffè", "Qualità", "Äpfel", "Tromsø")),
        ("Café table, 3 m³", "cp1252"),
        ("Crème brûlée à la française", "cp1252"),
        ("Krzesło biurowe i część zamienna do ręcznika", "cp1250"),
        ("Příslušenství pro dřevěný stůl a červené židle", "cp1250"),
        ("Привет мир", "cp1251"),
        ("Καλημέρα", "cp1253"),
        ("東京都の商品", "shift_jis"),
    ],
)
def test_a_few_words_in_a_legacy_character_set_are_read(text, charset):
    assert read(listed(text, charset)).items[0]["name"] == text


def test_a_file_that_leaves_a_doubt_is_refused_with_its_readings_until_the_set_is_given():
    content = listed("Łódź", "cp1250")
    with pytest.raises(
        BadInput, match=r'"Łódź" in windows-1250.*"£ódŸ" in windows-1252\. Set the option charset'
    ):
        read(content)
    assert read(content, charset="windows-1250").items[0]["name"] == "Łódź"


def test_polish_names_that_are_also_plausible_in_windows_1252_are_not_misread():
    names = ["Śruba", "Nakrętka", "Wkręt do drewna"]
    content = "".join(f"{line}\n" for line in ["name", *names]).encode("cp1250")
    with pytest.raises(BadInput, match=r'"Śruba Nakrętka Wkręt do drewna" in windows-1250.*option charset'):
        read(content)
    assert [item["name"] for item in read(content, charset="windows-1250").items] == names


@pytest.mark.parametrize("charset", ["cp850", "mac-roman"])
def test_a_few_words_from_dos_or_a_mac_are_not_taken_for_windows(charset):
    with pytest.raises(BadInput, match='it reads "Größe für Männer" in'):
        read(listed("Größe für Männer", charset))


@pytest.mark.parametrize(
    ("text", "saved", "found"),
    [("Łódź", "cp1250", "cp1250"), ("5 zł", "cp1250", "cp1250"), ("Привет мир", "cp1251", "windows-1251")],
)
def test_the_remembered_set_settles_a_doubt_and_does_not_overrule_the_text(tmp_path, text, saved, found):
    (path := tmp_path / "a.csv").write_bytes(listed(text, saved))
    assert detect_charset(path, "cp1250") == found


def test_a_byte_order_mark_overrules_the_set_character_set():
    assert read("a\nä\n".encode("utf-8-sig"), charset="windows-1252").items == [{"a": "ä"}]


def outcomes(path, seed, each):
    counts = Counter()
    for charset, size, text in legacy_files(seed, each):
        path.write_bytes(content := text.encode(charset))
        try:
            outcome = "right" if content.decode(detect_charset(path)) == text else "misread"
        except (BadInput, UnicodeDecodeError):
            outcome = "refused"
        counts["Western" if charset == "cp1252" else "other", size, outcome] += 1
    return counts


def test_western_and_long_files_are_never_misread_and_few_others_are(tmp_path):
    counts = outcomes(tmp_path / "a.csv", seed=2, each=3)

    def share(outcome, *among):
        chosen = Counter({key: count for key, count in counts.items() if set(among) <= set(key)})
        return sum(count for key, count in chosen.items() if outcome in key) / chosen.total()

    assert share("misread", "Western") == share("misread", "long") == 0
    assert share("right", "Western", "long") == 1
    assert share("right", "Western") > 0.95 and share("right", "long") > 0.9
    assert share("misread") < 0.05
