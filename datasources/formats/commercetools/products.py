"""A Product, ProductProjection or ProductDraft as items of one shape."""

import datetime as dt
from dataclasses import dataclass
from typing import Any

from datasources.formats.commercetools.money import is_money, read_money
from edl.errors import Reject

Fields = dict[str, Any]

_TEXTS = {
    "name": "name",
    "description": "description",
    "slug": "slug",
    "metaTitle": "meta_title",
    "metaDescription": "meta_description",
    "metaKeywords": "meta_keywords",
}
_PRICE_NAMES = {
    "customerGroup": "customer_group",
    "validFrom": "valid_from",
    "validUntil": "valid_until",
    "minimumQuantity": "minimum_quantity",
}


def is_product(value: Any) -> bool:
    """Whether a value has what only a commercetools product has."""
    if not isinstance(value, dict):
        return False
    if isinstance(data := value.get("masterData"), dict):
        return isinstance(data.get("current"), dict) or isinstance(data.get("staged"), dict)
    if isinstance(value.get("masterVariant"), dict):
        return True
    has_variants = any(isinstance(value.get(name), list) for name in ("variants", "allVariants"))
    needed = ("productType", "name") if has_variants else ("productType", "name", "slug")
    return all(isinstance(value.get(name), dict) for name in needed)


@dataclass(frozen=True)
class Shape:
    by_variant: bool = False
    staged: bool = False
    language: str = "en"

    def items(self, product: Any) -> list[Fields]:
        """Raises Reject for a value that is no product, has no variant, or holds money that is not exact."""
        if not is_product(product):
            raise Reject("This is not a commercetools Product, ProductProjection or ProductDraft.")
        rest = self._flatten(product)
        variants = _variants(rest)
        master, key = variants[0], rest.pop("key", None)
        product_id = rest.pop("id", None) or key or master["sku"]
        shared = {"product_id": product_id, "key": key, **self._describe(rest)}
        attributes = _attributes(rest)
        other = _other(rest)
        if not self.by_variant:
            own = _of_variant(master, attributes)
            return [{"id": product_id, **shared, **own, "variants": variants, "other": other}]
        return [
            {
                "id": product_id and f"{product_id}:{each['id'] or each['key'] or each['sku'] or number}",
                **shared,
                **_of_variant(each, attributes),
                "master": each is master,
                "other": {**(other or {}), **each.get("other", {})} or None,
            }
            for number, each in enumerate(variants, 1)
        ]

    def _flatten(self, product: Fields) -> Fields:
        """A copy of the product in the flat form of a projection."""
        flat = dict(product)
        if not (catalog := _take(flat, "masterData", dict).copy()):
            return flat
        current, staged = _take(catalog, "current", dict), _take(catalog, "staged", dict)
        return flat | catalog | ((staged or current) if self.staged else (current or staged))

    def _describe(self, rest: Fields) -> Fields:
        texts: dict[str, Fields] = {}
        chosen: Fields = {"name": None, "description": None, "slug": None}
        for name, field in _TEXTS.items():
            if name in rest:
                by_locale = _take(rest, name, dict)
                for locale, text in by_locale.items():
                    texts.setdefault(locale, {})[field] = text
                if field in chosen:
                    chosen[field] = self._in_language(by_locale)
        return {
            **chosen,
            "texts": texts or None,
            "product_type": _reference(rest.pop("productType", None)),
            "tax_category": _reference(rest.pop("taxCategory", None)),
            "categories": [_reference(each) for each in _take(rest, "categories", list)] or None,
            "version": rest.pop("version", None),
            "published": rest.pop("published", rest.pop("publish", None)),
            "has_staged_changes": rest.pop("hasStagedChanges", None),
            "created_at": _moment(rest, "createdAt"),
            "modified_at": _moment(rest, "lastModifiedAt"),
        }

    def _in_language(self, by_locale: Fields) -> Any:
        """The text in the chosen locale, else in one of its language, else in the first by alphabet."""
        if self.language in by_locale:
            return by_locale[self.language]
        language = self.language.partition("-")[0]
        nearest = min(
            by_locale, key=lambda locale: (locale.partition("-")[0] != language, locale), default=""
        )
        return by_locale.get(nearest)


def _variants(rest: Fields) -> list[Fields]:
    """The master first. Where a product names none, its first variant stands in."""
    given = [rest.pop("masterVariant", None), *_take(rest, "variants", list)]
    # In a GraphQL answer, `allVariants` lists the master and the others together.
    for listed in (_take(rest, "allVariants", list), given):
        if variants := [_variant(each) for each in listed if each not in (None, {})]:
            return variants
    if given[0] == {}:  # A draft's master need not have any field.
        return [_variant({})]
    raise Reject(
        "The product has no masterVariant and no variants, so it has no SKU or price. Variants that are"
        " resources of their own, as in the Modular catalog model, are not read."
    )


def _variant(given: Any) -> Fields:
    if not isinstance(given, dict):
        raise Reject("A variant must be an object.")
    rest = dict(given)
    variant = {"id": rest.pop("id", None), "key": rest.pop("key", None), "sku": rest.pop("sku", None)}
    variant["prices"] = list(map(_price, _take(rest, "prices", list)))
    variant["attributes"] = _attributes(rest)
    variant["images"] = _take(rest, "images", list)
    if other := _other(rest):
        variant["other"] = other
    return variant


def _other(rest: Fields) -> Fields | None:
    """What the item shape has no place for."""
    if not rest:
        return None
    return _plain({name: value for name, value in rest.items() if value not in (None, [], {})}) or None


def _of_variant(variant: Fields, product_attributes: Fields) -> Fields:
    first: Fields = next(iter(variant["prices"]), {})
    return {
        "sku": variant["sku"],
        "variant_id": variant["id"],
        "variant_key": variant["key"],
        "price": first.get("amount"),
        "currency": first.get("currency"),
        "prices": variant["prices"] or None,
        "attributes": product_attributes | variant["attributes"] or None,
        "images": variant["images"] or None,
    }


def _price(given: Any) -> Fields:
    """A price, one of its tiers, or its discounted form."""
    rest = dict(given) if isinstance(given, dict) else {}
    price = read_money(rest.pop("value", None))
    if not rest:
        return price
    if tiers := _take(rest, "tiers", list):
        price["tiers"] = [_price(tier) for tier in tiers]
    if discounted := _take(rest, "discounted", dict):
        price["discounted"] = _price(discounted)
    for name, value in rest.items():
        read = _reference if name in ("customerGroup", "channel", "discount") else _plain
        price[_PRICE_NAMES.get(name, name)] = read(value)
    return price


def _attributes(rest: Fields) -> Fields:
    attributes = {}
    for each in _take(rest, "attributes", list):
        if not (isinstance(each, dict) and isinstance(name := each.get("name"), str)):
            raise Reject("Each attribute must be an object with a name.")
        attributes[name] = _plain(each.get("value"))
    return attributes


def _plain(value: Any) -> Any:
    """The value, with any money inside it as an amount and a currency."""
    if isinstance(value, dict):
        return read_money(value) if is_money(value) else {name: _plain(each) for name, each in value.items()}
    return [_plain(each) for each in value] if isinstance(value, list) else value


def _reference(value: Any) -> Any:
    return value.get("id") or value.get("key") if isinstance(value, dict) else value


def _moment(rest: Fields, name: str) -> dt.datetime | None:
    text = rest.pop(name, None)
    try:
        return None if text is None else dt.datetime.fromisoformat(text)
    except (TypeError, ValueError):
        raise Reject(f'{name}: "{text}" is not a time in ISO 8601.') from None


def _take(rest: Fields, name: str, expected: type) -> Any:
    """Remove and return a list or an object, which is empty where it is missing."""
    value = rest.pop(name, None)
    if value is None:
        return expected()
    if not isinstance(value, expected):
        raise Reject(f"{name} must be {'a list' if expected is list else 'an object'}.")
    return value
