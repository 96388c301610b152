"""How higher apps hear of the engine's work."""

from django.dispatch import Signal

#: Sent with `request`, inside the transaction that ends it in Success, Error or Voided.
request_ended = Signal()
#: Sent by `sql.delete` with the database's `alias` and the `table`. Each receiver returns a context manager,
#: within which the rows are deleted.
deleting_rows = Signal()
#: Sent on every sweep, perhaps by several processes at once. A receiver must be quick.
swept = Signal()
#: Sent with the `organization`'s id when this thread takes up its work, and with None when that ends.
working_for = Signal()
