"""Where each BMEcat element goes in an item. Tags are spelt as in BMEcat 2005."""

import re
from decimal import Decimal
from functools import lru_cache

from datasources.formats.bmecat.walk import (
    CALL,
    MANY,
    MANY_WORDS,
    MERGE,
    OBJECT,
    ONE,
    WORDS,
    Fields,
    Rule,
    Table,
    Walker,
    keep,
)
from datasources.formats.xml.document import Element, attributes, inner_text, local_name
from datasources.formats.xml.values import fields_of, value_of

_NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d{1,2})?", re.ASCII)
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


@lru_cache(maxsize=1024)
def number(text: str) -> Decimal:
    if not _NUMBER.fullmatch(text):
        raise ValueError("is not a number.")
    if "," in text and _AMBIGUOUS.fullmatch(text):
        raise ValueError("can be read in two ways. Write it with a decimal point and no thousands mark.")
    return Decimal(text.replace(",", "."))


def _flag(text: str) -> bool:
    if text.lower() not in ("true", "false", "1", "0"):
        raise ValueError("is neither true nor false.")
    return text.lower() in ("true", "1")


def _text(key: str) -> Rule:
    return ONE, key, None


def _words(key: str) -> Rule:
    return WORDS, key, None


def _number(key: str) -> Rule:
    return ONE, key, number


def _typed(walker: Walker, element: Element, key: str, fields: Fields) -> None:
    fields.setdefault(key, []).append(dict(attributes(element), value=inner_text(element) or None))


def _international_id(walker: Walker, element: Element, key: str, fields: Fields) -> None:
    text = inner_text(element)
    if element.get("type", "gtin").lower() not in ("gtin", "ean", "upc") or (
        text and fields.setdefault("gtin", text) != text
    ):
        _typed(walker, element, key, fields)


def _generic(walker: Walker, element: Element, key: str, fields: Fields) -> None:
    if key in fields:
        keep(fields, local_name(element.tag), value_of(element))
    elif found := fields_of(element):
        fields[key] = found


def _validity(walker: Walker, element: Element, key: str, fields: Fields) -> None:
    """Join DATE, TIME and TIMEZONE into the one text that BMEcat 2005 writes."""
    key = {"valid_start_date": "valid_from", "valid_end_date": "valid_to"}.get(element.get("type"), "")
    parts = {local_name(part.tag): inner_text(part) for part in element}
    if not key or not parts.get("DATE"):
        keep(fields, "DATETIME", value_of(element))
    elif time := parts.get("TIME"):
        fields[key] = f"{parts['DATE']}T{time}{parts.get('TIMEZONE', '')}"
    else:
        fields[key] = parts["DATE"]


_MEDIA = Table(
    MIME=(
        OBJECT,
        "media",
        Table(
            MIME_TYPE=_text("type"),
            MIME_SOURCE=_words("source"),
            MIME_DESCR=_words("description"),
            MIME_ALT=_words("alt"),
            MIME_PURPOSE=_text("purpose"),
            MIME_ORDER=_number("order"),
        ),
    )
)
_VARIANTS = Table(
    VARIANT=(
        OBJECT,
        "options",
        Table(
            FVALUE=_words("value"), VALUE_IDREF=_text("value_id"), SUPPLIER_PID_SUPPLEMENT=_text("id_suffix")
        ),
    ),
    VORDER=_number("order"),
)
_FEATURE = Table(
    FNAME=_words("name"),
    FT_IDREF=_text("id"),
    FTEMPLATE=(MERGE, "", Table(FT_ID=_text("id"), FT_NAME=_words("name"))),
    FVALUE=(MANY_WORDS, "values", None),
    VALUE_IDREF=(MANY, "value_ids", None),
    VARIANTS=(OBJECT, "variants", _VARIANTS),
    FUNIT=_text("unit"),
    FORDER=_number("order"),
    FDESCR=_words("description"),
    FVALUE_DETAILS=_words("details"),
    FVALUE_TYPE=_text("value_type"),
    FID=_text("node"),
    FPARENT_ID=_text("parent_node"),
)
_FEATURE.rules["FEATURE"] = (OBJECT, "features", _FEATURE)
_FEATURE_GROUP = Table(
    FEATURE_GROUP_NAME=_words("name"),
    FEATURE_GROUP_DESCRIPTION=_words("description"),
    REFERENCE_FEATURE_GROUP_ID=_text("id"),
    FEATURE=(OBJECT, "features", _FEATURE),
)
_CLASSIFICATION = Table(
    REFERENCE_FEATURE_SYSTEM_NAME=_text("system"),
    REFERENCE_FEATURE_GROUP_ID=_text("id"),
    REFERENCE_FEATURE_GROUP_NAME=_words("name"),
    FEATURE=(OBJECT, "features", _FEATURE),
    FEATURE_GROUP=(OBJECT, "feature_groups", _FEATURE_GROUP),
)
#: BMEcat 2005 has it in a price, and ETIM beside the prices that it applies to.
_PRICE_BASE = (MERGE, "", Table(PRICE_UNIT=_text("unit"), PRICE_UNIT_FACTOR=_number("unit_factor")))
_PRICE = Table(
    {"price_type": "type"},
    PRICE_AMOUNT=_number("amount"),
    PRICE_CURRENCY=_text("currency"),
    TAX=(ONE, "tax", lambda text: text if text == "exempt" else number(text)),
    PRICE_FACTOR=_number("factor"),
    LOWER_BOUND=_number("lower_bound"),
    PRICE_BASE=_PRICE_BASE,
    TERRITORY=(MANY, "territories", None),
)
_PRICE_LIST = Table(
    DATETIME=(CALL, "", _validity),
    VALID_START_DATE=_text("valid_from"),
    VALID_END_DATE=_text("valid_to"),
    DAILY_PRICE=(ONE, "daily", _flag),
    PRICE_BASE=_PRICE_BASE,
    PRODUCT_PRICE=(OBJECT, "prices", _PRICE),
)
_REFERENCE = Table(
    {"type": "type"},
    PROD_ID_TO=_text("id"),
    CATALOG_ID=_text("catalog_id"),
    CATALOG_VERSION=_text("catalog_version"),
    REFERENCE_DESCR=_words("description"),
    MIME_INFO=(MERGE, "", _MEDIA),
)
_DETAILS = Table(
    DESCRIPTION_SHORT=_words("name"),
    DESCRIPTION_LONG=_words("description"),
    EAN=(CALL, "international_ids", _international_id),
    INTERNATIONAL_PID=(CALL, "international_ids", _international_id),
    SUPPLIER_ALT_PID=_text("alt_id"),
    BUYER_PID=(CALL, "buyer_ids", _typed),
    MANUFACTURER_PID=_text("manufacturer_id"),
    MANUFACTURER_NAME=_text("manufacturer_name"),
    MANUFACTURER_TYPE_DESCR=_words("manufacturer_type"),
    DELIVERY_TIME=_number("delivery_days"),
    SPECIAL_TREATMENT_CLASS=(CALL, "special_treatments", _typed),
    KEYWORD=(MANY_WORDS, "keywords", None),
    REMARKS=(MANY_WORDS, "remarks", None),
    PRODUCT_STATUS=(CALL, "statuses", _typed),
)
_ORDER_DETAILS = Table(
    ORDER_UNIT=_text("order_unit"),
    CONTENT_UNIT=_text("content_unit"),
    NO_CU_PER_OU=_number("content_quantity"),
    PRICE_QUANTITY=_number("price_quantity"),
    QUANTITY_MIN=_number("quantity_min"),
    QUANTITY_INTERVAL=_number("quantity_interval"),
    QUANTITY_MAX=_number("quantity_max"),
)

#: All that is read of a product in a price update, and of one that is deleted.
PRICES_ONLY = Table(SUPPLIER_PID=_text("id"), PRODUCT_PRICE_DETAILS=(OBJECT, "prices", _PRICE_LIST))
ID_ONLY = Table(SUPPLIER_PID=_text("id"))
PRODUCT = Table(
    None,
    **PRICES_ONLY.rules,
    PRODUCT_DETAILS=(MERGE, "", _DETAILS),
    PRODUCT_FEATURES=(OBJECT, "classifications", _CLASSIFICATION),
    PRODUCT_ORDER_DETAILS=(MERGE, "", _ORDER_DETAILS),
    MIME_INFO=(MERGE, "", _MEDIA),
    PRODUCT_REFERENCE=(OBJECT, "references", _REFERENCE),
    PRODUCT_LOGISTIC_DETAILS=(CALL, "logistics", _generic),
    USER_DEFINED_EXTENSIONS=(CALL, "extensions", _generic),
)
GROUP = Table(GROUP_ID=_text("id"), GROUP_NAME=_words("name"), PARENT_ID=_text("parent"))
MAPPING = Table(
    PROD_ID=_text("product"),
    CATALOG_GROUP_ID=_text("group"),
    PRODUCT_TO_CATALOGGROUP_MAP_ORDER=_text("order"),
)
#: What the header's CATALOG says of every price that does not say otherwise.
PRICE_DEFAULTS = Table(
    CURRENCY=_text("currency"),
    TERRITORY=(MANY, "territories", None),
    PRICE_FACTOR=_number("factor"),
    VALID_START_DATE=_text("valid_from"),
    VALID_END_DATE=_text("valid_to"),
)
