from typing import Any

from edl.config.applying import dump_configuration
from edl.management import base


class Command(base.Command):
    help = "Prints the configuration as YAML that `apply` takes. It holds no secret's value."

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(dump_configuration())
