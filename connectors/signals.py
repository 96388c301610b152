from django.dispatch import Signal

#: Sent inside the transaction, before a `connector` takes the stored `descriptor`, which is None for a
#: deletion. A receiver may raise Refused. A connector that is being created has no id yet.
connector_changing = Signal()
