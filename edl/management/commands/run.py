"""`loadbay run`: runs a stream, a job or whatever else an app has registered, and waits."""

import math
from argparse import ArgumentParser
from typing import Any

from edl.errors import NotFound
from edl.management import base
from edl.runnables import runnables


class Command(base.Command):
    help = "Brings a stream up to date or runs a job, and waits for the result."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("kind", choices=[key for key, _ in runnables.choices()], help="what to run")
        parser.add_argument("key", metavar="KEY", help="its search key")
        parser.add_argument("--all", action="store_true", help="take every record, changed or not")
        parser.add_argument(
            "--timeout", type=float, default=math.inf, metavar="SECONDS", help="stop waiting after this time"
        )
        base.add_owner_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        kind, key = runnables[options["kind"]](), options["key"]
        row = kind.model._default_manager.filter(organization=base.owner_of(options), key=key).first()
        if row is None:
            raise NotFound(f'There is no {kind.search_key} "{key}".')
        told = ""

        def tell(reason: str) -> None:
            nonlocal told
            if reason not in ("", told):
                self.stderr.write(told := reason)

        mark = kind.start(row, everything=options["all"])
        result = kind.finish(row, mark, options["timeout"], tell)
        if not result.successful:
            raise base.Error(result.message)
        self.stdout.write(result.message)
