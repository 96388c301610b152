"""The guards that compare an input's columns with those that its supplier has sent before."""

from collections.abc import Iterator

from datasources.safety.damage import Inquiry
from edl.data.batches import Batch
from edl.data.columns import cells_of
from edl.data.names import folded, quoted
from edl.data.returns import RETURNED
from edl.errors import Hold
from edl.models.suppliers import is_source
from edl.suppliers import column_sets, columns_of
from edl.values.currencies import same_currency

Names = dict[str, str]


def changed_columns(inquiry: Inquiry) -> Iterator[Hold]:
    request, options = inquiry.feed.request, inquiry.feed.options
    earlier = [_by_fold(columns) for columns in column_sets(request.remembered)]
    if not earlier or not request.read or RETURNED in request.reading["used"]:
        return
    now = _by_fold(columns_of(request))
    # A supplier may send several kinds of file, such as prices and stock. A renaming keeps the width.
    nearest = max(earlier, key=lambda columns: (len(columns.keys() & now), len(columns) == len(now)))
    last = earlier[0] if request.reading["whole"] else nearest
    gone = _lacking(nearest, now)
    new = _lacking(now, {fold: name for columns in earlier for fold, name in columns.items()})
    if options["hold_renamed_columns"] and gone and new and _looks_renamed(inquiry, gone, new):
        reason = (
            f"The column {quoted(gone, 3)} has vanished and {quoted(new, 3)} has appeared. Was it renamed?"
        )
        yield Hold("renamed", reason, _evidence(nearest, now))
    elif options["hold_changed_columns"] and (evidence := _evidence(last, now)):
        yield Hold("columns", "The columns have changed.", evidence)


def changed_currencies(inquiry: Inquiry) -> Iterator[Hold]:
    request = inquiry.feed.request
    for column, convention in request.reading["conventions"].items():
        was, now = request.remembered.get(folded(column), {}).get("currency"), convention.get("currency")
        differs = was and now and not same_currency(was, now)
        if differs and inquiry.feed.options["hold_spoilt_values"] and inquiry.touches_enough:
            yield Hold(
                "currency", f"{column} is in {now}, and this supplier has sent it in {was} so far.", []
            )


def _looks_renamed(inquiry: Inquiry, gone: list[str], new: list[str]) -> bool:
    feed, sample = inquiry.feed, inquiry.sample
    types = {folded(name): type for name, type in feed.processor.shape.declared.items()}
    lost = {types.get(folded(name)) for name in gone}
    # A field that the Process knows, with a type that no lost column has, is no new name for one of those.
    new = [name for name in new if folded(name) not in types or types[folded(name)] in lost]
    # A Process also takes small corrections of any shape. A source's whole files all have one.
    whole_file = is_source(feed.request.origin) and feed.request.reading["whole"]
    if not new or not ((whole_file and not feed.request.pinned.get("partial")) or inquiry.touches_enough):
        return False
    # In JSON, rare fields come and go.
    rows = feed.processor.as_they_came(sample.batch)
    return any(
        _is_usual(rows, name) if name in rows else _is_usual(sample.part.items, name.rpartition(".")[2])
        for name in new
    )


def _is_usual(items: Batch, name: str) -> bool:
    return len(items) > 0 and cells_of(items, name).present.sum() * 2 >= len(items)


def _by_fold(names: list[str]) -> Names:
    return {folded(name): name for name in names}


def _lacking(names: Names, among: Names) -> list[str]:
    return [name for fold, name in names.items() if fold not in among]


def _evidence(before: Names, now: Names) -> list[str]:
    changes = (("Gone", _lacking(before, now)), ("New", _lacking(now, before)))
    return [f"{word}: {quoted(names)}." for word, names in changes if names]
