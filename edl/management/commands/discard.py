from typing import Any

from edl.engine.steering import discard_request
from edl.management.steering import RequestCommand


class Command(RequestCommand):
    help = "Gives up a Request that is held or in Error. What it has applied stays."

    def handle(self, *args: Any, **options: Any) -> None:
        self.show(discard_request(self.find(options["request"], options)), options)
