"""A product element as the fields of an item, with what the catalogue's header says of all products."""

from decimal import Context, Decimal

from datasources.formats.bmecat import tags
from datasources.formats.bmecat.walk import Fields, Walker
from datasources.formats.xml.document import Element, inner_text
from edl.errors import BadInput

_ONE = Decimal(1)
_EXACT = Context(prec=1000)
_TEXTS = ("name", "description", "manufacturer_type", "keywords", "remarks")


class Products(Walker):
    def __init__(self, catalog: Element | None = None) -> None:
        """`catalog` is the header's CATALOG element."""
        super().__init__("und")
        self.price_defaults: Fields = {"type": None, "amount": None, "currency": None}
        self.price_defaults |= {"factor": _ONE, "lower_bound": _ONE}
        #: The languages that the header states, the default one first.
        self.languages: list[str] = []
        if catalog is None:
            return
        if languages := catalog.findall("{*}LANGUAGE") or catalog.findall("{*}LOCALE"):
            marked = (each for each in languages if each.get("default", "").lower() in ("true", "1"))
            self.language = inner_text(next(marked, languages[0])).lower() or self.language
            stated = (inner_text(each).lower() for each in languages)
            self.languages = [
                each for each in dict.fromkeys((self.language, *stated)) if each not in ("", "und")
            ]
        self.price_defaults |= self.read(catalog, tags.PRICE_DEFAULTS, {})
        self.price_defaults.pop("other", None)
        if self.problems:
            raise BadInput(f"The catalogue's header, {self.problems[0]}")

    def deleted(self, element: Element) -> Fields:
        return {"id": self.read(element, tags.ID_ONLY, {}).get("id")}

    def repriced(self, element: Element) -> Fields:
        fields = self.read(element, tags.PRICES_ONLY, {})
        fields.pop("other", None)
        self._list_prices(fields)
        if not fields.get("prices"):
            self.problems.append("This price update holds no price.")
        return fields

    def translated(self, element: Element) -> Fields:
        earlier = len(self.problems)
        fields = self.described(element)
        del self.problems[earlier:]  # They are about numbers, which a translation does not give.
        return {name: fields[name] for name in ("id", "texts") if name in fields}

    def whole(self, element: Element) -> Fields:
        fields = self.described(element)
        fields.setdefault("price_quantity", _ONE)
        return fields

    def described(self, element: Element) -> Fields:
        fields = self.read(element, tags.PRODUCT, {})
        texts = {key: fields[key] for key in _TEXTS if key in fields}
        if "texts" in fields:
            _borrow(fields, "name")
        if texts:
            fields["texts"] = {self.language: texts, **fields.get("texts", {})}
        if "classifications" in fields:
            _list_features(fields)
        for reference in fields.get("references", ()):
            if quantity := reference.pop("quantity", "").strip():
                reference["quantity"] = self.convert(tags.number, quantity, element)
        self._list_prices(fields)
        return fields

    def _list_prices(self, fields: Fields) -> None:
        """Make one list of prices, each with the dates of the block that it stood in."""
        prices = []
        for block in fields.pop("prices", ()):
            if "unit" in block:
                block.setdefault("unit_factor", _ONE)
            for price in block.pop("prices", ()):
                if "unit" in price:
                    price.setdefault("unit_factor", _ONE)
                prices.append({**self.price_defaults, **block, **price})
                if "other" in block and "other" in price:
                    prices[-1]["other"] = block["other"] | price["other"]
        if prices:
            first = prices[0]
            amount, factor = first["amount"], first["factor"]
            if factor != _ONE and amount is not None and not self.problems:
                amount = _EXACT.multiply(amount, factor)
            fields["prices"], fields["price"] = prices, amount
            fields["currency"], fields["price_type"] = first["currency"], first["type"]
            if "unit_factor" in first:
                fields["price_unit"], fields["price_unit_factor"] = first.get("unit"), first["unit_factor"]


def _list_features(fields: Fields) -> None:
    """Make one list of features, each naming its system, and another of those that define variants."""
    listed: list[Fields] = []
    for classification in fields["classifications"]:
        features = classification.pop("features", [])
        for group in classification.get("feature_groups", ()):
            name = group.get("id") or group.get("name")
            features += [feature | {"group": name} for feature in group.pop("features", ())]
        system = classification.get("system")
        etim = bool(system) and system.upper().startswith(("ETIM", "DYNAMIC"))
        for feature in features:
            feature["system"] = system
            if "texts" in feature:
                _borrow(feature, "name")
            if "values" not in feature or (etim and feature["values"] == ["-"]):
                feature["values"] = []
            if "variants" in feature:
                named = [{"feature": feature.get("name"), **each} for each in feature.pop("variants")]
                fields.setdefault("variants", []).extend(named)
        listed += features
    if listed:
        fields["features"] = listed


def _borrow(fields: Fields, key: str) -> None:
    """Take from the first language that has it what the default language lacks."""
    for texts in fields["texts"].values():
        if key in texts:
            fields.setdefault(key, texts[key])
