"""One small price list in Parquet, fixed-width text, EDIFACT, HTML and a zip."""

import io
import zipfile
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

PRODUCTS = [
    {"id": "00123", "name": "Säge, fein", "price": Decimal("1249.90")},
    {"id": "B2", "name": "Öl", "price": Decimal("7.05")},
]
FIXED = "id     name          price\n00123  Säge, fein  1249.90\nB2     Öl             7.05\n"
HTML = (
    '<html xmlns:x="urn:schemas-microsoft-com:office:excel"><head><meta charset="utf-8">'
    "<style>td {color: red}</style></head><body><h1>Prices</h1><table border=1>\n"
    "<tr><th>id</th><th>name</th><th>price</th></tr>\n"
    "<tr><td>00123</td><td>S&auml;ge,\n  <b>fein</b></td><td>1249.90</td></tr>\n"
    "<tr><td>B2</td><td>Öl</td><td>7.05</td></tr></table></body></html>"
)
PRICAT_LINES = [
    *("LIN+1+1", "PIA+5+00123:SA", "IMD+F++:::Säge, fein", "PRI+AAA:1249.90"),
    *("LIN+2+1", "PIA+5+B2:SA", "IMD+F++:::Öl", "PRI+AAA:7,05"),
]


def parquet(columns, **options):
    pq.write_table(pa.table(columns), file := io.BytesIO(), **options)
    return file.getvalue()


def message(*segments, type="PRICAT", function="9", reference="1"):
    inside = [f"UNH+{reference}+{type}:D:96A:UN:EAN008", f"BGM+9+N{reference}+{function}", *segments]
    return "".join(f"{segment}'" for segment in [*inside, f"UNT+{len(inside) + 1}+{reference}"])


def interchange(*messages, syntax="UNOC"):
    return f"UNA:+.? 'UNB+{syntax}:3+ACME+SHOP+260131:0800+77'{''.join(messages)}UNZ+{len(messages)}+77'"


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()
