"""Workbooks for tests: those that LibreOffice saved, and small ones that are written record by record.

No free program saves .xlsb, so that kind is written from its specification alone.
"""

import io
import struct
import zipfile
from pathlib import Path

SAVED = Path(__file__).with_name("workbooks")
_OFFICE = "http://schemas.openxmlformats.org"
_FREE, _END, _FAT = -1, -2, -3


def zipped(parts):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            method = zipfile.ZIP_STORED if name == "mimetype" else zipfile.ZIP_DEFLATED
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return packed.getvalue()


def parts_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def ods(*sheets, **more):
    """Each sheet is the XML of its rows."""
    prefixes = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    tables = "".join(
        f'<table:table table:name="S{n}">{rows}</table:table>' for n, rows in enumerate(sheets, 1)
    )
    body = f"<office:body><office:spreadsheet>{tables}</office:spreadsheet></office:body>"
    parts = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "content.xml": f"<office:document-content {prefixes}>{body}</office:document-content>",
        "META-INF/manifest.xml": "<manifest/>",
    }
    return zipped(parts | more)


def compound_file(stream, name="Workbook"):
    """The container of an .xls workbook, with one stream of up to 400 MB in sectors of 4,096 bytes."""
    sectors = max(-(-len(stream) // 4096), 1)
    tables = -(-(sectors + 1) // 1023)
    following = [*range(1, sectors), _END, _END, *[_FAT] * tables]
    following += [_FREE] * (1024 * tables - len(following))

    def entry(title, kind, child, start, size):
        encoded = f"{title}\0".encode("utf-16-le")
        return struct.pack("<64sHBB3i36xiQ", encoded, len(encoded), kind, 1, _FREE, _FREE, child, start, size)

    head = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack(
        "<16x5H6x9i", 0x3E, 4, 0xFFFE, 12, 6, 1, tables, sectors, 0, 4096, _END, 0, _END, 0
    )
    head += struct.pack("<109i", *range(sectors + 1, sectors + 1 + tables), *[_FREE] * (109 - tables))
    folder = entry("Root Entry", 5, 1, _END, 0) + entry(name, 2, _FREE, 0, 4096 * sectors)
    blocks = [head.ljust(4096, b"\0"), stream.ljust(4096 * sectors, b"\0"), folder.ljust(4096, b"\0")]
    return b"".join(blocks) + struct.pack(f"<{len(following)}i", *following)


def xls_record(kind, layout="", *values):
    return struct.pack(f"<HH{layout}", kind, struct.calcsize(f"<{layout}"), *values)


def xls_cells(rows):
    """Texts and numbers, from A1."""
    return b"".join(
        xls_record(
            0x204, f"4HB{len(text := value.encode('utf-16-le'))}s", row, column, 0, len(text) // 2, 1, text
        )
        if isinstance(value, str)
        else xls_record(0x203, "3Hd", row, column, 0, value)
        for row, values in enumerate(rows)
        for column, value in enumerate(values)
        if value is not None
    )


def xls(*sheets, settings=b""):
    """Each sheet is the records of its cells."""
    start = xls_record(0x809, "HH12x", 0x600, 5) + settings
    bodies = [xls_record(0x809, "HH12x", 0x600, 0x10) + cells + xls_record(0x0A) for cells in sheets]
    at = len(start) + 17 * len(sheets) + 4
    for number, body in enumerate(bodies, 1):
        start += xls_record(0x85, "IHBB5s", at, 0, 5, 0, b"S%04d" % number)
        at += len(body)
    return compound_file(start + xls_record(0x0A) + b"".join(bodies))


def xlsb_record(kind, data=b""):
    def seven_bits(number):
        return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + seven_bits(number >> 7)

    return seven_bits(kind) + seven_bits(len(data)) + data


def xlsb_text(text):
    encoded = text.encode("utf-16-le")
    return struct.pack("<I", len(encoded) // 2) + encoded


def xlsb_row(row):
    return xlsb_record(0, struct.pack("<I13x", row))


def xlsb_cell(column, kind, data, style=0):
    return xlsb_record(kind, struct.pack("<II", column, style) + data)


def xlsb_cells(rows):
    """Texts and numbers, from A1. Any other cell is given as its record's kind, data and style."""

    def parts(value):
        if isinstance(value, tuple):
            return value
        return (6, xlsb_text(value)) if isinstance(value, str) else (5, struct.pack("<d", value))

    return b"".join(
        xlsb_row(row)
        + b"".join(xlsb_cell(at, *parts(each)) for at, each in enumerate(values) if each is not None)
        for row, values in enumerate(rows)
    )


def xlsb(*sheets, texts=(), hidden=(), merges=(), recalculate=False):
    """Each sheet is the records of its cells. Style 1 is 00000, and style 2 is a date."""
    record, numbers = xlsb_record, range(1, len(sheets) + 1)

    def style(format):
        return record(47, struct.pack("<HH12x", 0, format))

    def links(targets):
        each = (
            f'<Relationship Id="{id}" Type="{_OFFICE}/officeDocument/2006/relationships/{type}" Target="{to}"/>'
            for id, type, to in targets
        )
        return f'<Relationships xmlns="{_OFFICE}/package/2006/relationships">{"".join(each)}</Relationships>'

    listed = (
        record(156, struct.pack("<II", n in hidden, n) + xlsb_text(f"r{n}") + xlsb_text(f"S{n}"))
        for n in numbers
    )
    calculation = record(157, struct.pack("<IIIdIH", 0, 1, 100, 0.001, 1, recalculate))
    merged = b"".join(record(176, struct.pack("<4I", *merge)) for merge in merges)
    parts = {
        "[Content_Types].xml": f'<Types xmlns="{_OFFICE}/package/2006/content-types"/>',
        "_rels/.rels": links([("r1", "officeDocument", "xl/workbook.bin")]),
        "xl/_rels/workbook.bin.rels": links(
            (f"r{n}", "worksheet", f"worksheets/sheet{n}.bin") for n in numbers
        ),
        "xl/workbook.bin": b"".join(
            [record(131), record(143), *listed, record(144), calculation, record(132)]
        ),
        "xl/styles.bin": b"".join(
            [
                *(
                    record(278),
                    record(615, b"\1\0\0\0"),
                    record(44, b"\xa4\0" + xlsb_text("00000")),
                    record(616),
                ),
                *(record(626, b"\1\0\0\0"), style(0), record(627)),
                *(record(617, b"\3\0\0\0"), style(0), style(0xA4), style(14), record(618), record(279)),
            ]
        ),
        "xl/sharedStrings.bin": record(159, struct.pack("<II", len(texts), len(texts)))
        + b"".join(record(19, b"\0" + xlsb_text(text)) for text in texts)
        + record(160),
    }
    for number, cells in enumerate(sheets, 1):
        parts[f"xl/worksheets/sheet{number}.bin"] = b"".join(
            [
                *(record(129), record(148, bytes(16)), record(145), cells, record(146)),
                *(record(177, struct.pack("<I", len(merges))), merged, record(178), record(130)),
            ]
        )
    return zipped(parts)
