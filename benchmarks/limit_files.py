"""Workbooks, XML and archives at and past their limits, for `benchmarks.limits`."""

import gzip
import io
import random
import struct
import zipfile
from collections.abc import Callable, Iterable
from itertools import repeat
from string import ascii_uppercase

MB = 1 << 20
_OFFICE = "http://schemas.openxmlformats.org"
_LINKS = f"{_OFFICE}/officeDocument/2006/relationships"
_TABLE = '<row r="1"><c r="A1"><v>1</v></c></row><row r="2"><c r="A2"><v>2</v></c></row>'


def _zipped(
    parts: dict[str, Iterable[str]], method: int = zipfile.ZIP_DEFLATED, ballast: int = 0, level: int = 1
) -> bytes:
    """`ballast` megabytes that do not pack keep an archive below the limit on expansion."""
    with zipfile.ZipFile(file := io.BytesIO(), "w", method, compresslevel=level) as archive:
        for name, pieces in parts.items():
            with archive.open(name, "w") as part:
                for piece in pieces:
                    part.write(piece.encode())
        if ballast:
            archive.writestr("picture.png", random.Random(1).randbytes(ballast * MB), zipfile.ZIP_STORED)
    return file.getvalue()


def _inside(start: str, pieces: Iterable[str], end: str) -> Iterable[str]:
    yield start
    yield from pieces
    yield end


def _workbook(
    rows: Iterable[str] = (_TABLE,), texts: Iterable[str] = (), styles: Iterable[str] = (), after: str = ""
) -> bytes:
    def link(type: str, target: str) -> list[str]:
        return [
            f'<Relationships><Relationship Id="a" Type="{_LINKS}/{type}" Target="{target}"/></Relationships>'
        ]

    parts = {
        "_rels/.rels": link("officeDocument", "xl/workbook.xml"),
        "xl/_rels/workbook.xml.rels": link("worksheet", "sheet.xml"),
        "xl/workbook.xml": [
            f'<workbook xmlns:r="{_LINKS}"><sheets><sheet name="S" r:id="a"/></sheets></workbook>'
        ],
        "xl/sheet.xml": _inside("<worksheet><sheetData>", rows, f"</sheetData>{after}</worksheet>"),
        "xl/sharedStrings.xml": _inside("<sst>", texts, "</sst>"),
        "xl/styles.xml": _inside("<styleSheet><cellXfs>", styles, "</cellXfs></styleSheet>"),
    }
    return _zipped(parts, ballast=6)


def _filled(rows: int) -> bytes:
    cells = "".join(f'<c r="{letter}#"><v>#</v></c>' for letter in ascii_uppercase[:25])
    return _workbook(f'<row r="#">{cells}</row>'.replace("#", str(row)) for row in range(1, rows + 1))


def _stray(row: int) -> bytes:
    return _workbook([_TABLE, f'<row r="{row}"><c r="CV{row}"><v>1</v></c></row>'])


def _copies(rows: int) -> bytes:
    cells = (f'<row r="{row}"><c r="A{row}" t="s"><v>{row % 2}</v></c></row>' for row in range(1, rows + 1))
    return _workbook(cells, [f"<si><t>{letter * 30_000}</t></si>" for letter in "ab"])


def _merged(count: int) -> bytes:
    merges = "".join(f'<mergeCell ref="A{row}:B{row}"/>' for row in range(3, 1003)) * (count // 1000)
    return _workbook(after=f"<mergeCells>{merges}</mergeCells>")


def _xml(inside: str, doctype: str = "") -> str:
    return f"{doctype}<all><item><id>1</id>{inside}</item><item><id>2</id></item></all>"


def _bmecat(inside: str) -> str:
    product = f"<PRODUCT><SUPPLIER_PID>1</SUPPLIER_PID>{inside}</PRODUCT>"
    return f"<BMECAT><T_NEW_CATALOG>{product}</T_NEW_CATALOG></BMECAT>"


def _entities(levels: int) -> str:
    declared = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(levels))
    return _xml(f"<a>&e{levels};</a>", f'<!DOCTYPE all [<!ENTITY e0 "ha">{declared}]>')


def _attributes(count: int) -> str:
    return "<a " + " ".join(f'a{number}="1"' for number in range(count)) + "/>"


def _layers(count: int) -> bytes:
    content = b"a,b\n1,2\n"
    for _ in range(count):
        content = gzip.compress(content)
    return content


def _csv_zip(megabytes: int) -> bytes:
    return _zipped({"a.csv": _inside("a,b\n", repeat(f"1,{'x' * 1021}\n" * 1024, megabytes), "")}, level=6)


def _understated(megabytes: int) -> bytes:
    """A zip that says its file has at most 2 MB. bzip2 packs a gigabyte into a few kilobytes."""
    if megabytes < 2:
        return _csv_zip(megabytes)
    content = bytearray(_zipped({"a.csv": repeat("\0" * MB, megabytes)}, zipfile.ZIP_BZIP2))
    struct.pack_into("<I", content, content.rindex(b"PK\x01\x02") + 24, 2 * MB)
    return bytes(content)


#: As `benchmarks.limits.LIMITS`.
LIMITS: list[tuple[str, Callable, int, int]] = [
    ("cells.xlsx", _filled, 200_000, 1_000_001),
    ("stray.xlsx", _stray, 40_000, 1_000_000),
    (
        "unpacked.xlsx",
        lambda n: _workbook(_inside(_TABLE, repeat(" " * MB + "<row></row>", n), "")),
        1_000,
        1_025,
    ),
    ("texts.xlsx", lambda n: _workbook(texts=repeat(f"<si><t>{'x' * 48}</t></si>" * 2**14, n)), 255, 257),
    ("empty-texts.xlsx", lambda n: _workbook(texts=repeat("<si/>" * 10**6, n)), 10, 50),
    ("copies.xlsx", _copies, 30_000, 40_000),
    ("styles.xlsx", lambda n: _workbook(styles=repeat("<xf/>" * 1000, n)), 1_999, 6_000),
    ("merges.xlsx", _merged, 1_000_000, 10_000_000),
    ("levels.xml", lambda n: "<a>" * n + "<item><id>1</id></item>" * 2 + "</a>" * n, 250, 1_000_000),
    ("entities.xml", _entities, 3, 12),
    (
        "elements.xml",
        lambda n: f"<all>{''.join(f'<a{i}/>' for i in range(n))}{_xml('')}</all>",
        19_000,
        3_000_000,
    ),
    ("attributes.xml", lambda n: _xml(_attributes(n)), 4_000, 500_000),
    ("item.xml", lambda n: _xml("<a>12345678</a>" * (n * MB // 15)), 31, 300),
    ("item-bmecat.xml", lambda n: _bmecat("<a>12345678</a>" * (n * MB // 15)), 31, 300),
    ("attributes-bmecat.xml", lambda n: _bmecat(_attributes(n)), 4_000, 500_000),
    ("layers.csv.gz", _layers, 3, 4),
    ("expansion.zip", _csv_zip, 199, 1_000),
    ("understated.zip", _understated, 1, 1_500),
]
