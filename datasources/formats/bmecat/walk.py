"""One walk over an element, guided by a table of tags. It runs for every element of a catalogue."""

from collections.abc import Callable
from typing import Any

from datasources.formats.xml.document import Element, attributes, inner_text, local_name
from datasources.formats.xml.values import value_of

Fields = dict[str, Any]
#: What to do with a child, the key that it goes under, and what the action needs.
Rule = tuple[int, str, Any]

#: Text, converted by the rule's function if it has one; the same, as one of several.
ONE, MANY = 0, 1
#: Text that may be in another language; the same, as one of several.
WORDS, MANY_WORDS = 2, 3
#: Children that are read by the rule's table: into an object in a list, or into the parent's own fields.
OBJECT, MERGE = 4, 5
#: An element that the rule's function reads; one that no rule names.
CALL, OTHER = 6, 7


class Table(dict[str, Rule]):
    """Rules by tag, in any namespace. A rule for PRODUCT_X or X_PID serves ARTICLE_X or X_AID too."""

    def __init__(self, renamed: dict[str, str] | None = None, **rules: Rule) -> None:
        """With `renamed`, the element's attributes are read too, some under other names."""
        self.renamed, self.rules = renamed or {}, rules

    def __missing__(self, tag: str) -> Rule:
        name = local_name(tag)
        modern = name.replace("ARTICLE", "PRODUCT").replace("ART_ID", "PROD_ID").replace("_AID", "_PID")
        rule = self.rules.get(modern, (OTHER, name, None))
        if len(self) < 1000:
            self[tag] = rule
        return rule


class Walker:
    """Reads elements of a catalogue whose default language is `language`."""

    def __init__(self, language: str) -> None:
        self.language = language
        #: A sentence for each value that could not be read. Whoever reads an item empties it.
        self.problems: list[str] = []

    def read(self, element: Element, table: Table, fields: Fields) -> Fields:
        # A slice is faster than an iterator, and each look at `tag` or `text` makes a new string.
        for child in element[:]:
            action, key, how = table[child.tag]
            if action < OBJECT:
                text = inner_text(child) if len(child) else child.text
                if not text or not (text := text.strip()):
                    continue
                into = fields
                if how:
                    text = self.convert(how, text, child)
                elif action >= WORDS and child.keys():
                    language = child.get("lang") or child.get("locale")
                    if language and (language := language.lower()) != self.language:
                        into = fields.setdefault("texts", {}).setdefault(language, {})
                if key not in into:
                    into[key] = [text] if action & MANY else text
                elif action & MANY:
                    into[key].append(text)
                elif into[key] != text:
                    keep(fields, local_name(child.tag), value_of(child))
            elif action == OBJECT:
                found: Fields = {}
                if how.renamed:
                    found = {how.renamed.get(name, name): value for name, value in attributes(child)}
                self.read(child, how, found)
                if key in fields:
                    fields[key].append(found)
                else:
                    fields[key] = [found]
            elif action == MERGE:
                self.read(child, how, fields)
            elif action == CALL:
                how(self, child, key, fields)
            else:
                keep(fields, key, value_of(child))
        return fields

    def convert(self, how: Callable[[str], Any], text: str, element: Element) -> Any:
        try:
            return how(text)
        except ValueError as error:
            self.problems.append(f'{local_name(element.tag)}: "{text[:80]}" {error}')
            return text


def keep(fields: Fields, name: str, value: Any) -> None:
    """Keep what the item shape has no place for."""
    if value is not None:
        fields.setdefault("other", {}).setdefault(name, []).append(value)
