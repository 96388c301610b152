import pytest

from scheduler.routes.handlers import Handler
from tests.loading import registered


class Calls(list):
    """The handler of each call. It does `then`, if that is set."""

    then = None


@pytest.fixture
def calls():
    made = Calls()

    class Noting(Handler):
        def handle(self, item):
            made.append(self)
            return made.then and made.then(self)

    with registered("noting", Noting):
        yield made
