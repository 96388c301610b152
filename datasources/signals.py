from django.dispatch import Signal

#: Sent inside the transaction that creates, updates or deletes records, with `dataset`, `request` (an id),
#: `keys` (a Series of their keys as text) and `deleted` (a bool).
records_changed = Signal()
#: Sent with `source` and `request`, inside the transaction that queues a Request with a source's new data.
source_ready = Signal()
#: Sent by a model, inside the transaction in which `load-model` creates, updates or deletes its rows, with
#: `pks` (a list of their primary keys), `request` (an id) and `deleted` (a bool).
rows_changed = Signal()
