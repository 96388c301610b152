from typing import Any

from django import forms

import edl
from pricedesk.models import Price


@edl.register("prices")
class Prices(edl.Processor):
    label = "Keep prices"
    key = ["sku"]
    fields = {"sku": "text", "amount": "decimal"}

    class Options(edl.OptionsForm):
        highest = forms.DecimalField(initial="1000000", required=False, help_text="A higher price is a slip.")

    def process_item(self, item: edl.Item) -> Any:
        amount = item.get("amount")
        if amount is None:
            raise edl.Reject("A price needs an amount.", field="amount")
        if not 0 <= amount <= self.options["highest"] or amount != round(amount, 2):
            raise edl.Reject(f"Give whole cents, from 0 to {self.options['highest']}.", field="amount")
        _, created = Price.objects.update_or_create(
            organization=self.request.organization, sku=item["sku"], defaults={"cents": int(amount * 100)}
        )
        return edl.Fate.CREATED if created else edl.Fate.UPDATED
