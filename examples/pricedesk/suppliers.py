import edl
from edl.models import Request


@edl.register("supplier-named")
class SupplierNamed(edl.Validation):
    """A validation sees the Requests of every Process, so it picks out its own."""

    def on_submit(self, request: Request) -> None:
        if request.process.processor == "prices" and request.input_name and "-" not in request.input_name:
            raise edl.Refused("Begin the file's name with the supplier, as in acme-january.prn.")

    def on_start(self, request: Request) -> None:
        if request.process.processor == "prices" and not request.read:
            raise edl.Refused("The price list is empty. Ask the supplier to send it again.")
