"""What a supplier's inputs have said of the catalogues that they belong to, as BMEcat files do.

A reader notes an input's own statements in `Reading.used`, under the names below. The supplier's row keeps
an entry for each catalogue: its `id` and `version`, its `languages` with the main one first, and the
`next_updates` that would be in sequence.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

ID, VERSION = "catalogue_id", "catalogue_version"
#: The input's languages, its default one first, and the language whose inputs give the products' names.
LANGUAGES, MAIN_LANGUAGE = "catalogue_languages", "main_language"
#: Only for an update: how many updates came before it, or None if it does not say.
PREVIOUS_UPDATES = "previous_updates"

_ENTRIES = "catalogues"
_MOST_ENTRIES = 20

Facts = Mapping[str, Any]


class Languages(NamedTuple):
    """The languages that a catalogue was loaded in, as far as an input lacks them."""

    #: The main language, or "" if the input has it or there is none yet.
    main: str
    others: bool


def languages_lacked(remembered: Facts, used: Facts) -> Languages:
    own = used.get(LANGUAGES)
    known = _entry(remembered, used).get("languages", []) if own else []
    lacked = [language for language in known if language not in (own or ())]
    return Languages(lacked[0] if lacked and lacked[0] == known[0] else "", bool(lacked))


def out_of_sequence(remembered: Facts, used: Facts) -> str:
    """Why an update cannot be the next one of its catalogue, or "" if it can."""
    number, expected = used.get(PREVIOUS_UPDATES), _entry(remembered, used).get("next_updates")
    if number is None or not expected or number in expected:
        return ""
    stated = (
        f'This update of the catalogue "{used[ID]}", version {used[VERSION]}, has the number {number}'
        f" (prev_version), but the next one should have {max(expected)}."
    )
    if number < max(expected):
        return f"{stated} It may be an old file, which would overwrite newer data."
    return f"{stated} Load the missing updates first, and then submit this file again."


def learnt(remembered: Facts, used: Facts) -> dict[str, Any]:
    """What changes in the supplier's entry about whole inputs once this input is applied."""
    if ID not in used:
        return {}
    entries, known = remembered.get(_ENTRIES, []), _entry(remembered, used)
    others = [entry for entry in entries if entry["id"] != used[ID]]
    languages, expected = known.get("languages", []), known.get("next_updates", [])
    is_update = PREVIOUS_UPDATES in used
    if is_update and not known and len(others) < len(entries):
        return {}  # It names another version than the loaded one, and so says nothing of that.
    if used.get(LANGUAGES) and (languages or not is_update):
        languages = list(dict.fromkeys([used[MAIN_LANGUAGE], *languages, *used[LANGUAGES]]))
    if not is_update:
        # Counting starts again after a new catalogue, though some senders go on where the version stays.
        expected = sorted({0, *expected})
    elif (number := used[PREVIOUS_UPDATES]) is not None:
        # The same number may come again: a file that is sent twice, or a sender that does not count.
        expected = [number, number + 1]
    entry = {"id": used[ID], "version": used[VERSION], "languages": languages, "next_updates": expected}
    return {} if entry == known else {_ENTRIES: [entry, *others][:_MOST_ENTRIES]}


def _entry(remembered: Facts, used: Facts) -> Facts:
    wanted = used.get(ID), used.get(VERSION)
    return next(
        (each for each in remembered.get(_ENTRIES, ()) if (each["id"], each["version"]) == wanted), {}
    )
