"""Transactions that take locks under no worker's lease, so that the sweep cannot tell when to end them."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import connection, transaction

#: A brief transaction may be silent for as long as this many leases.
_LEASES = 4


@contextmanager
def brief_transaction() -> Iterator[None]:
    """A transaction that PostgreSQL ends if its process freezes, which would keep its locks for ever.

    Inside another one it is only a savepoint: how long that one may take is its owner's to say.
    """
    outermost = not connection.in_atomic_block
    with transaction.atomic():
        if outermost and connection.vendor == "postgresql":
            milliseconds = round(1000 * _LEASES * settings.LOADBAY_LEASE_SECONDS)
            with connection.cursor() as cursor:
                cursor.execute(f"SET LOCAL idle_in_transaction_session_timeout = {milliseconds:d}")
        yield
