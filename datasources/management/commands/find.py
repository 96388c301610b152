from argparse import ArgumentParser
from typing import Any

import msgspec

from datasources.trail.finding import find_key
from datasources.trail.printing import error_and_delivery_lines
from edl.errors import NotFound
from edl.management import base
from edl.management.following import printable


class Command(base.Command):
    help = "Finds a key in all datasets, open errors and deliveries."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("key", metavar="KEY")
        parser.add_argument("--json", action="store_true", help="print what was found as JSON")
        base.add_owner_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        found = find_key([base.owner_of(options).pk], options["key"])
        if not any(found.values()):
            raise NotFound(f'No record, open error or delivery has the key "{options["key"]}".')
        if options["json"]:
            self.stdout.write(msgspec.json.encode(found).decode())
            return
        records = [
            f"{'Deleted record' if each['deleted'] else 'Record'} in {each['dataset']}: {each['key']}"
            for each in found["records"]
        ]
        for line in (*records, *error_and_delivery_lines(found)):
            self.stdout.write(printable(line))
