from django.conf import settings

import edl


@edl.register("journal")
class Journal(edl.OutputType):
    label = "Journal"

    def send(self, delivery: edl.Delivery) -> str:
        folder = settings.LOADBAY_HOME / "journal" / delivery.client
        # A delivery may come twice. Named by its key, the second one only replaces the first.
        entry = folder / f"{delivery.idempotency_key}.json"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            entry.write_text(delivery.content, encoding="utf-8")
        except OSError as error:
            raise edl.Unavailable(f"The journal cannot be written: {error.strerror}.") from error
        return entry.name
