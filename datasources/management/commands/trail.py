from argparse import ArgumentParser
from typing import Any

import msgspec

from datasources.models import Dataset
from datasources.trail.printing import change_lines, error_and_delivery_lines
from datasources.trail.trails import trail_of
from edl.management import base
from edl.management.following import printable


class Command(base.Command):
    help = "Prints a record's changes, open errors and deliveries, the newest first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("dataset", metavar="DATASET")
        parser.add_argument("key", metavar="KEY", help="the record's key; of several fields, a JSON array")
        parser.add_argument("--json", action="store_true", help="print it as JSON")
        base.add_owner_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        dataset = Dataset.objects.named(options["dataset"], base.owner_of(options))
        trail = trail_of(dataset, options["key"], limit=None)
        if options["json"]:
            self.stdout.write(msgspec.json.encode(trail).decode())
            return
        locks = [f"Locked: {', '.join(trail['locked'])}"] if trail["locked"] else []
        for line in (*locks, *change_lines(trail["changes"]), *error_and_delivery_lines(trail)):
            self.stdout.write(printable(line))
