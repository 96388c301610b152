import pytest
from django.core.management import call_command

from tests.cluster.receipts import assert_exactly_once, feed, receipts_process
from tests.cluster.stack import Stack
from tests.databases import Database, connected_to
from tests.servers.postgres import Postgres
from tests.servers.redis import Redis
from tests.shop.gates import Gate


@pytest.fixture(scope="package")
def shared_stack(tmp_path_factory, django_db_blocker):
    """Its servers are its own, since tests restart them. Commits must outlive a crash of PostgreSQL."""
    with Postgres(settings={"synchronous_commit": "on"}) as postgres, Redis() as redis:
        database = Database(tmp_path_factory.mktemp("home"), postgres.new_database())
        stack = Stack(postgres, redis, database, tmp_path_factory.mktemp("stack"))
        try:
            with connected_to(database, django_db_blocker):
                call_command("migrate", verbosity=0)
                receipts_process()
                stack.start()
                assert_exactly_once(stack.submit("receipts", feed()))
            yield stack
        finally:
            stack.close()


@pytest.fixture
def stack(shared_stack, django_db_blocker):
    """The running stack, with this process connected to its database. Earlier tests' data is still there."""
    shared_stack.postgres.start()
    shared_stack.redis.start()
    with connected_to(shared_stack.database, django_db_blocker):
        yield shared_stack
    print(shared_stack.output())  # pytest shows it if the test failed.
    assert [name for name, program in shared_stack.programs.items() if program.poll() is not None] == []


@pytest.fixture
def gate(tmp_path):
    gate = Gate(tmp_path / "gate")
    yield gate
    gate.open()
