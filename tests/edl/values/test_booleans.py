from tests.edl.values.columns import Bad, read, read_values


def test_yes_and_no_are_read_in_any_case():
    yes = ["true", "TRUE", " Yes ", "y", "T", "1", "on", "X", "Ja", "WAHR", "oui", "SÍ"]
    no = ["false", "False", "NO", "n", "f", "0", "off", "nein", "Falsch", "non", "NÃO"]
    assert read("boolean", [*yes, *no, "", None]) == ["true"] * len(yes) + ["false"] * len(no) + [None] * 2


def test_anything_else_is_rejected():
    assert read("boolean", ["maybe", "2", "-1", "-", "yeſ"]) == [Bad("is not true or false.")] * 5


def test_numbers_one_and_zero_are_booleans():
    assert read_values("boolean", [True, 0, 1.0, 0.5]) == ["true", "false", "true", Bad()]
