"""Writes rows in each format that Loadbay reads, a column at a time."""

import zipfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import IO

import polars as pl

from benchmarks.workload import TYPES

Frames = Iterable[pl.DataFrame]
_JSON_TYPES = {"decimal": pl.Float64, "integer": pl.Int64}
_OFFICE = "http://schemas.openxmlformats.org"
_SHEET = f'xmlns="{_OFFICE}/spreadsheetml/2006/main"'
_LINKS = f"{_OFFICE}/officeDocument/2006/relationships"
_BMECAT = (
    '<?xml version="1.0" encoding="UTF-8"?>\n<BMECAT version="2005" xmlns="http://www.bmecat.org/bmecat/2005">'
    "<HEADER><CATALOG><LANGUAGE>eng</LANGUAGE><CATALOG_ID>1</CATALOG_ID><CATALOG_VERSION>1.0</CATALOG_VERSION>"
    "<CURRENCY>EUR</CURRENCY></CATALOG></HEADER><T_NEW_CATALOG>\n"
)
_PRODUCT = (
    '<PRODUCT mode="new"><SUPPLIER_PID>{}</SUPPLIER_PID><PRODUCT_DETAILS><DESCRIPTION_SHORT>{}'
    "</DESCRIPTION_SHORT><DESCRIPTION_LONG>{}</DESCRIPTION_LONG><EAN>{}</EAN><MANUFACTURER_NAME>Maker {}"
    "</MANUFACTURER_NAME></PRODUCT_DETAILS><PRODUCT_FEATURES><FEATURE><FNAME>Length</FNAME><FVALUE>{}</FVALUE>"
    "<FUNIT>mm</FUNIT></FEATURE></PRODUCT_FEATURES><PRODUCT_ORDER_DETAILS><ORDER_UNIT>C62</ORDER_UNIT>"
    '</PRODUCT_ORDER_DETAILS><PRODUCT_PRICE_DETAILS><PRODUCT_PRICE price_type="net_list"><PRICE_AMOUNT>{}'
    "</PRICE_AMOUNT><PRICE_CURRENCY>EUR</PRICE_CURRENCY></PRODUCT_PRICE></PRODUCT_PRICE_DETAILS></PRODUCT>"
)


def _escaped(text: pl.Expr) -> pl.Expr:
    return text.str.replace_many({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def _lines(frames: Frames, file: IO[bytes], line: Callable, head: str = "", tail: str = "") -> None:
    file.write(head.encode())
    for frame in frames:
        frame.select(line(frame)).write_csv(file, include_header=False, quote_style="never")
    file.write(tail.encode())


def _csv(frames: Frames, file: IO[bytes]) -> None:
    for number, frame in enumerate(frames):
        frame.write_csv(file, include_header=not number)


def _object(frame: pl.DataFrame) -> pl.Expr:
    def typed(name: str) -> pl.Expr:
        if TYPES.get(name) == "boolean":
            return pl.col(name) == "true"
        return pl.col(name).cast(_JSON_TYPES.get(TYPES.get(name, ""), pl.String))

    return pl.struct(*map(typed, frame.columns)).struct.json_encode()


def _json_lines(frames: Frames, file: IO[bytes]) -> None:
    _lines(frames, file, _object)


def _json(frames: Frames, file: IO[bytes], item: Callable = _object) -> None:
    _lines(frames, file, lambda frame: item(frame) + ",", "[")
    file.seek(-len(",\n"), 2)
    file.write(b"]\n")


def _commercetools(frames: Frames, file: IO[bytes]) -> None:
    cents = pl.col("price").str.replace(".", "", literal=True).cast(pl.Int64)
    price = pl.struct(value=pl.struct(currencyCode=pl.lit("EUR"), centAmount=cents))
    product = pl.struct(
        "id",
        version=pl.lit(1),
        productType=pl.struct(typeId=pl.lit("product-type"), id=pl.lit("spare")),
        name=pl.struct(en="name"),
        description=pl.struct(en="description"),
        slug=pl.struct(en="id"),
        masterVariant=pl.struct(id=pl.lit(1), sku="id", prices=pl.concat_list(price)),
    )
    _json(frames, file, lambda _: product.struct.json_encode())


def _xml(frames: Frames, file: IO[bytes]) -> None:
    def record(frame: pl.DataFrame) -> pl.Expr:
        elements = [f"<{name}>" + _escaped(pl.col(name)) + f"</{name}>" for name in frame.columns]
        return "<item>" + pl.concat_str(elements, ignore_nulls=True) + "</item>"

    _lines(frames, file, record, '<?xml version="1.0" encoding="UTF-8"?>\n<items>\n', "</items>\n")


def _bmecat(frames: Frames, file: IO[bytes]) -> None:
    texts, number = [_escaped(pl.col(name)) for name in ("id", "name", "description")], pl.col("id").hash()
    product = pl.format(_PRODUCT, *texts, number % 10**12 + 4 * 10**12, number % 300, number % 999, "price")
    _lines(frames, file, lambda _: product, _BMECAT, "</T_NEW_CATALOG></BMECAT>\n")


def _xlsx(frames: Frames, file: IO[bytes]) -> None:
    """With shared strings and typed cells, as Excel saves it. At most 26 columns."""
    frame = pl.concat(frames)
    texts = [name for name in frame.columns if TYPES.get(name) not in (*_JSON_TYPES, "boolean")]
    strings = pl.concat([pl.Series(frame.columns), *frame.select(texts)]).drop_nulls()
    strings = strings.unique(maintain_order=True).to_frame("text").with_row_index()
    row, header, cells = (pl.int_range(pl.len()) + 2).cast(pl.String), "", []
    for number, name in enumerate(frame.columns):
        letter, type, value = chr(ord("A") + number), "n", pl.col(name)
        if name in texts:
            type, value = "s", value.replace_strict(strings["text"], strings["index"], default=None)
        elif TYPES[name] == "boolean":
            type, value = "b", (value == "true").cast(pl.Int8)
        header += f'<c r="{letter}1" t="s"><v>{number}</v></c>'
        cells.append(f'<c r="{letter}' + row + f'" t="{type}"><v>' + value.cast(pl.String) + "</v></c>")
    line = '<row r="' + row + '">' + pl.concat_str(cells, ignore_nulls=True) + "</row>"
    rows = frame.select(line.str.join()).item()
    shared = strings.select(("<si><t>" + _escaped(pl.col("text")) + "</t></si>").str.join()).item()
    parts = {"worksheet": "worksheets/sheet1.xml", "sharedStrings": "sharedStrings.xml"}
    types = "".join(
        f'<Override PartName="/xl/{path}"'
        f' ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.{kind}+xml"/>'
        for kind, path in (parts | {"sheet.main": "workbook.xml"}).items()
    )
    members = {
        "[Content_Types].xml": f'<Types xmlns="{_OFFICE}/package/2006/content-types">{types}</Types>',
        "_rels/.rels": _relationships({"officeDocument": "xl/workbook.xml"}),
        "xl/_rels/workbook.xml.rels": _relationships(parts),
        "xl/workbook.xml": f'<workbook {_SHEET} xmlns:r="{_LINKS}"><sheets>'
        '<sheet name="Products" sheetId="1" r:id="worksheet"/></sheets></workbook>',
        "xl/sharedStrings.xml": f"<sst {_SHEET}>{shared}</sst>",
        "xl/worksheets/sheet1.xml": f'<worksheet {_SHEET}><dimension ref="A1:{letter}{len(frame) + 1}"/>'
        f'<sheetData><row r="1">{header}</row>{rows}</sheetData></worksheet>',
    }
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as package:
        for name, content in members.items():
            package.writestr(name, content)


def _relationships(targets: dict[str, str]) -> str:
    links = (f'<Relationship Id="{k}" Type="{_LINKS}/{k}" Target="{to}"/>' for k, to in targets.items())
    return f'<Relationships xmlns="{_OFFICE}/package/2006/relationships">{"".join(links)}</Relationships>'


def _parquet(frames: Frames, file: IO[bytes]) -> None:
    """With typed columns, in one row group, which is the hardest for flat memory."""
    frame, types = pl.concat(frames), {"decimal": pl.Decimal(12, 3), "integer": pl.Int64}
    typed = [pl.col(name).cast(types[TYPES[name]]) for name in frame.columns if TYPES.get(name) in types]
    frame = frame.with_columns(*typed, pl.col("updated_at").str.to_datetime(time_zone="UTC"))
    frame.with_columns(pl.col("active") == "true").write_parquet(file, row_group_size=len(frame))


def _fixed_width(frames: Frames, file: IO[bytes]) -> None:
    frame = pl.concat(frames)
    frame = pl.concat([pl.DataFrame({name: name for name in frame.columns}), frame])
    cells = [pl.col(name).str.pad_end(pl.col(name).str.len_chars().max() + 2) for name in frame.columns]
    _lines([frame], file, lambda _: pl.concat_str(cells))


def _html(frames: Frames, file: IO[bytes]) -> None:
    frame = pl.concat(frames)
    header = "".join(f"<th>{name}</th>" for name in frame.columns)
    row = (
        "<tr><td>"
        + pl.concat_str(map(_escaped, map(pl.col, frame.columns)), separator="</td><td>")
        + "</td></tr>"
    )
    _lines([frame], file, lambda _: row, f"<html><body><table><tr>{header}</tr>", "</table></body></html>")


def _edifact(frames: Frames, file: IO[bytes]) -> None:
    """The catalogue's texts have no character that would need releasing."""
    frame = pl.concat(frames)
    template = "LIN+{}+1'PIA+5+{}:SA'IMD+F++:::{}'IMD+F++:::{}'PRI+AAA:{}'"
    line = pl.format(template, pl.int_range(pl.len()) + 1, "id", "name", "description", "price")
    head = "UNA:+.? 'UNB+UNOC:3+A+B+260101:1200+1'UNH+1+PRICAT:D:96A:UN'BGM+9+1+9'CUX+2:EUR:8'"
    _lines([frame], file, lambda _: line, head, f"UNT+{5 * len(frame) + 4}+1'UNZ+1+1'")


def _zip_of_several(frames: Frames, file: IO[bytes]) -> None:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("stock.csv", "sku,stock\n")
        archive.writestr("products.csv", pl.concat(frames).write_csv())


def _product_fields(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.select(pl.first().alias("id"), "name", "description", "price")


@dataclass(frozen=True)
class Writer:
    suffix: str
    write: Callable[[Frames, IO[bytes]], None]
    #: Keeps the columns that the format has a place for, under the names that its reader gives them.
    narrow: Callable[[pl.DataFrame], pl.DataFrame] = pl.DataFrame.clone
    rows_at_once: int = 1_000_000


WRITERS = {
    "csv": Writer("csv", _csv),
    "xlsx": Writer("xlsx", _xlsx),
    "json": Writer("json", _json),
    "jsonl": Writer("jsonl", _json_lines),
    "xml": Writer("xml", _xml),
    "bmecat": Writer("bmecat.xml", _bmecat, _product_fields, 250_000),
    "commercetools": Writer("commercetools.json", _commercetools, _product_fields),
    "parquet": Writer("parquet", _parquet),
    "fixed-columns": Writer("prn", _fixed_width),
    "html": Writer("html.xls", _html),
    "edifact": Writer("edi", _edifact, _product_fields),
    "zip": Writer("zip", _zip_of_several),
}
