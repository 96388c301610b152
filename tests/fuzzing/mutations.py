"""Seeded damage to bytes and to nested values."""

import copy
import re

TEXTS = [
    *(
        "",
        " ",
        "\0",
        "\n",
        "\r",
        '"',
        "'",
        "\\",
        "%",
        "%s",
        "{",
        "{0}",
        "$1",
        "(",
        "*",
        ".",
        "..",
        "a.b",
        "_id",
    ),
    *(
        "ä",
        "İ",
        "\u2028",
        "\ufeff",
        "😀",
        "²",
        "٣",
        "null",
        "true",
        "NaN",
        "inf",
        "-",
        "-0",
        "0",
        "-1",
        "1,234",
    ),
    *("1e400", "1e-400", "1e999999999", "1e99999999999999999999", "0." + "0" * 50 + "1", "4294967296"),
    *("9223372036854775808", "9" * 40, "9" * 5000, "x" * 300, "x" * 3000, "sku", "SKU", "price"),
    *("0000-00-00", "0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-12:00", "2026-02-30", "24:00:60"),
]
VALUES = [*TEXTS, None, True, False, 0, -1, 2**31, 2**63, 10**40, 1.5, 1e308]
SHAPES = [[], {}, [[]], [None], [{}], [1, "a"], ["a", "a"], {"": ""}, {"a": {"b": []}}, {"a": None}]
BYTES = [
    *(text.encode() for text in TEXTS),
    *(
        b",",
        b";",
        b"\t",
        b"[",
        b"]",
        b"}",
        b":",
        b"<",
        b">",
        b"&",
        b"&#0;",
        b"<![CDATA[",
        b"<a/>",
        b"\\ud800",
    ),
    *(b"\\u0000", b"\xff", b"\xc3", b"\xff\xfe", b"\xed\xa0\x80", b"[" * 300, b"\xff\xff\xff\x7f"),
]


def damaged(chance, data):
    for _ in range(chance.choice([1, 1, 1, 2, 4])):
        start = chance.randrange(len(data) + 1)
        end = start + chance.choice([0, 1, 1, 4, 30])
        # Whole words and values leave the syntax intact, and so reach further in.
        words = [found.span() for found in re.finditer(rb"[\w.:+-]+", data)]
        values = [found.span() for found in re.finditer(rb'(?<=>)[^<>]+(?=</)|(?<==")[^"]*', data)]
        if spans := chance.choice([None, words, values or words]):
            start, end = chance.choice(spans)
        piece = chance.choices(
            [chance.choice(BYTES), chance.randbytes(1), b"", data[start:end] * 2, None], [12, 2, 2, 2, 1]
        )[0]
        data = data[:start] if piece is None else data[:start] + piece + data[end:]
    return data


def overwritten(chance, data):
    """Keeps the length, so that a binary format's offsets still lead somewhere."""
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 2, 4])):
        at = chance.randrange(len(data))
        data[at] = chance.choice([0, 0x7F, 0xFF, data[at] ^ 1 << chance.randrange(8), chance.choice(data)])
    return bytes(data)


def altered(chance, value):
    """A copy in which one member, at any depth, is missing, renamed or something else."""
    value = copy.deepcopy(value)
    places = list(_places(value))
    holder, key = chance.choice(places)
    other, its_key = chance.choice(places)
    way = chance.random()
    if way < 0.1:
        del holder[key]
    elif way < 0.2 and isinstance(holder, dict):
        holder[chance.choice(TEXTS)] = holder.pop(key)
    else:
        choices = chance.choice([VALUES, VALUES, SHAPES, [other[its_key]]])
        holder[key] = copy.deepcopy(chance.choice(choices))
    return value


def _places(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from _places(value[key])
