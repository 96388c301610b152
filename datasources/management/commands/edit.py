from argparse import ArgumentParser
from typing import Any

from datasources.models import Dataset
from datasources.safety.editing import edit_or_refuse, typed_in
from edl.errors import Refused
from edl.management import base
from edl.management.steering import RequestCommand


class Command(RequestCommand):
    help = "Sets fields of one record, and locks or unlocks them against feeds."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("dataset", metavar="DATASET")
        parser.add_argument("key", metavar="KEY", help="the record's key; of several fields, a JSON array")
        parser.add_argument("values", nargs="*", metavar="FIELD=VALUE", help="no value clears the field")
        for name, help in (("lock", "feeds leave this field alone"), ("unlock", "feeds may change it again")):
            parser.add_argument(f"--{name}", action="append", default=[], metavar="FIELD", help=help)
        parser.add_argument("--json", action="store_true", help="print the Request as JSON")
        base.add_owner_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        dataset = Dataset.objects.named(options["dataset"], base.owner_of(options))
        if bare := [argument for argument in options["values"] if "=" not in argument]:
            raise Refused(f'Give a field with its value, such as price=9.90, not "{bare[0]}".')
        changes = typed_in(dataset, dict(argument.split("=", 1) for argument in options["values"]))
        locks = {name: options[name] for name in ("lock", "unlock")}
        request = edit_or_refuse(dataset, options["key"], changes, by="loadbay edit", **locks)
        self.exit_unless_success(self.see_through(request, options))
