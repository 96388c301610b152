from typing import Any

from edl.errors import LoadbayError
from edl.management import base
from edl.retention import purge


class Command(base.Command):
    help = "Purges old inputs, Lines, outputs, history and Requests now, as beat does every hour."

    def handle(self, **options: Any) -> None:
        purged = purge()
        counts = [f"{noun}: {number:,}" for noun, number in purged.counts.items() if number]
        self.stdout.write(f"Purged {', '.join(counts)}." if counts else "Nothing was purged.")
        if purged.failures:
            raise LoadbayError(" ".join(purged.failures))
