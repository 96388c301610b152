"""How a file relates to the earlier files of its catalogue, and what that means for its items."""

from datasources.formats.bmecat.walk import Fields
from datasources.formats.xml.document import Element, inner_text
from edl.data import catalogues
from edl.data.edits import EDIT
from edl.data.types import Reading


class Edition:
    """One file of a catalogue. Without a header, it stands alone."""

    def __init__(self, reading: Reading, main_language: str) -> None:
        self._reading, self._main = reading, main_language.strip().lower()
        self._languages: list[str] = []
        #: Whether the file is in a further language, so that the stored names and descriptions stay.
        self.is_translation = False
        self._keeps_other_texts = False
        applies = reading.edits_list
        self._edits_texts = applies is None or applies("texts")
        # A preview shows the prices themselves.
        self._edits_prices = applies is not None and applies("prices")

    def read_header(self, catalog: Element, languages: list[str]) -> None:
        used, self._languages = self._reading.used, languages
        id, version = (_text(catalog, tag) for tag in ("CATALOG_ID", "CATALOG_VERSION"))
        if id:
            used |= {catalogues.ID: id, catalogues.VERSION: version}
        if languages:
            used[catalogues.LANGUAGES] = languages
            lacked = catalogues.languages_lacked(self._reading.remembered, used)
            self._main = used[catalogues.MAIN_LANGUAGE] = self._main or lacked.main or languages[0]
            self.is_translation = self._main not in languages
            self._keeps_other_texts = self.is_translation or (lacked.others and self._edits_texts)

    def note_update(self, prev_version: str, *, has_texts: bool) -> None:
        text, used = prev_version.strip(), self._reading.used
        used[catalogues.PREVIOUS_UPDATES] = int(text) if text.isdecimal() and len(text) < 16 else None
        if not has_texts:
            used.pop(catalogues.LANGUAGES, None)

    def keep_other_texts(self, fields: Fields, problems: list[str]) -> None:
        """Have the item replace the texts in this file's languages alone, if the catalogue has others."""
        if not self._keeps_other_texts:
            return
        fields["texts"] = {EDIT: [{"set": dict.fromkeys(self._languages) | fields.get("texts", {})}]}
        if not self._edits_texts:
            problems.append(
                f'This file adds texts in "{self._languages[0]}" to a catalogue in "{self._main}", and this'
                " Process cannot merge them into the field texts. Load each language through a Process of its"
                " own, or set the option main_language to have this file replace the products."
            )

    def require_product(self, fields: Fields) -> None:
        """Have the loader reject the item if there is no such product."""
        if self._edits_prices:
            fields["prices"] = {EDIT: [{"replace": fields.get("prices")}]}


def _text(catalog: Element, tag: str) -> str:
    found = catalog.find(f"{{*}}{tag}")
    return "" if found is None else inner_text(found)[:200]
