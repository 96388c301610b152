"""What a column's name says: whether it is a code or an amount, and which field it stands for."""

import re
import unicodedata
from collections.abc import Sequence
from difflib import SequenceMatcher

_SYNONYMS = [
    "sku artnr artikelnr artikelnummer itemno itemnumber articleno articlenumber productid partnumber",
    "name title productname bezeichnung artikelbezeichnung titel nom designation nombre",
    "description beschreibung descripcion",
    "price preis prix precio prezzo unitprice",
    "stock quantity qty bestand lagerbestand menge",
    "ean gtin barcode ean13",
    "brand marke marque marca",
    "manufacturer hersteller fabricant",
    "category kategorie categorie categoria warengruppe",
    "colour color farbe couleur",
    "weight gewicht poids peso",
    "currency wahrung devise",
    "active aktiv actif",
    "postcode zip zipcode postalcode plz postleitzahl",
]
_MEANING = {word: line.split()[0] for line in _SYNONYMS for word in line.split()}
_CODE = re.compile(
    r"\b(id|no|nr|num|ref|key|tel|fax|zip|plz|cap|cp|upc|mpn|pin|ean\d*|gtin\d*|isbn\d*|sku|iban|pzn|version)\b"
    r"|(code|nummer|number|numero|nr|phone|telefon|mobile|postleitzahl|reference|account|konto)\b"
)
_AMOUNT = re.compile(
    r"pri[cx]|preis|pre[cz]|cost|amount|betrag|weight|gewicht|total|\b(rate|tax|vat|ek|vk|uvp)\b"
)
_ALIKE = 0.85


def _words(name: str) -> str:
    plain = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", plain).casefold()))


def _squeezed(name: str) -> str:
    return _words(name).replace(" ", "") or name


def _meaning(name: str) -> str:
    """Without a unit in brackets, and in one language."""
    stem = _squeezed(re.sub(r"[(\[].*[)\]]\s*$", "", name) or name)
    return _MEANING.get(stem, stem)


def names_a_code(name: str) -> bool:
    return bool(_CODE.search(_words(name))) or _meaning(name) in ("sku", "ean", "postcode")


def names_an_amount(name: str) -> bool:
    return bool(_AMOUNT.search(_words(name)))


def key_rank(name: str) -> int:
    """2 for what usually identifies a record, 1 for another code, and 0 for the rest."""
    return 2 if _meaning(name) in ("sku", "id", "key") else int(names_a_code(name))


def suggest_fields(columns: Sequence[str], fields: Sequence[str]) -> dict[str, str]:
    """The field for each column that has a likely one. No field is given twice, and a tie is left open."""
    scores = {(column, field): _likeness(column, field) for column in columns for field in fields}
    found: dict[str, str] = {}
    for best in sorted({score for score in scores.values() if score >= _ALIKE}, reverse=True):
        free = [(c, f) for (c, f), score in scores.items() if score == best]
        free = [
            (column, field) for column, field in free if column not in found and field not in found.values()
        ]
        found |= {c: f for c, f in free if sum(c == column or f == field for column, field in free) == 1}
    return found


def _likeness(column: str, field: str) -> float:
    if column == field:
        return 4
    one, other = _squeezed(column), _squeezed(field)
    if one == other:
        return 3
    if _meaning(column) == _meaning(field):
        return 2
    # "price 1" is not "price 2", and "min price" is not "max price": only a slip at the end is forgiven.
    if one[:4] != other[:4] or re.sub(r"\D", "", one) != re.sub(r"\D", "", other):
        return 0
    return SequenceMatcher(None, one, other).ratio() if len(one) != len(other) else 0
