from typing import Any

from edl.errors import Refused
from edl.management import base
from edl.secrets.rotation import rotate_secrets


class Command(base.Command):
    help = "Re-encrypts every stored secret under the first of LOADBAY_ENCRYPTION_KEYS."

    def handle(self, *args: Any, **options: Any) -> None:
        rotation = rotate_secrets()
        self.stdout.write(
            f"{rotation.rotated} re-encrypted, {rotation.current} already under the newest key."
        )
        if rotation.unreadable:
            raise Refused(
                "\n".join(["These were left as they are. Keep the old keys.", *rotation.unreadable])
            )
