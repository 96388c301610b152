from contextlib import ExitStack

import pytest
from django.db import connection

import edl
from tests.loading import make_process, registered


class Ledger:
    """A table without any constraint, so that an item written twice shows."""

    def __init__(self):
        connection.cursor().execute("CREATE TABLE ledger (n integer)")

    def write(self, number):
        connection.cursor().execute("INSERT INTO ledger VALUES (%s)", [number])

    def numbers(self):
        cursor = connection.cursor()
        cursor.execute("SELECT n FROM ledger ORDER BY n")
        return [row[0] for row in cursor.fetchall()]


@pytest.fixture
def ledger(database):
    return Ledger()


@pytest.fixture
def process_with(database, settings):
    """Make a Process from a processor's members and the Process's fields."""
    settings.LOADBAY_FIRST_PAUSE_SECONDS = 0.01
    with ExitStack() as stack:

        def make(members, **fields):
            stack.enter_context(registered("under-test", type("UnderTest", (edl.Processor,), members)))
            return make_process("under-test", **fields)

        yield make
