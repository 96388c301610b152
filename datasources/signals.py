from django.dispatch import Signal

#: Sent inside the transaction that creates, updates or deletes records, with `dataset`, `request` (an id),
#: `keys` (a Series of their keys as text), `deleted` (a bool) and `before` (by field, a Series of their
#: earlier values: of every field for a deletion, and at least of the changed ones for an update).
records_changed = Signal()
#: Sent with `dataset` and `keys`, after SQL from outside has inserted, updated or deleted those records of a
#: watched dataset, inside the transaction that takes note of it. `keys` is None if any may have changed.
changed_outside = Signal()
#: Sent with `source` and `request`, inside the transaction that queues a Request with a source's new data.
source_ready = Signal()
#: Sent by a model, inside the transaction in which `load-model` creates, updates or deletes its rows, with
#: `pks` (a list of their primary keys), `request` (an id) and `deleted` (a bool).
rows_changed = Signal()
