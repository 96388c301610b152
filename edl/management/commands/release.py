from typing import Any

from edl.engine.steering import release_request
from edl.management.steering import RequestCommand


class Command(RequestCommand):
    help = "Processes a held Request anyway, and waits for the result."

    def handle(self, *args: Any, **options: Any) -> None:
        request = release_request(self.find(options["request"], options), "loadbay release")
        self.exit_unless_success(self.see_through(request, options))
