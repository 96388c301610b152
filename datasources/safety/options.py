"""The options of a load into a dataset: full feeds, and the guards."""

from django import forms

from datasources.loader.processor import LoadOptions


def _flag(initial: bool, help_text: str) -> forms.BooleanField:
    return forms.BooleanField(required=False, initial=initial, help_text=help_text)


def _percent(initial: int, help_text: str, most: int | None = 100) -> forms.IntegerField:
    return forms.IntegerField(
        required=False, initial=initial, min_value=0, max_value=most, help_text=help_text
    )


def _text(help_text: str, initial: str = "") -> forms.CharField:
    return forms.CharField(required=False, initial=initial, help_text=help_text)


class FeedOptions(LoadOptions):
    field_order = ["dataset"]

    dataset = forms.CharField(help_text="The search key of the dataset to load into.")

    full_feed = _flag(False, "Each input has all of the supplier's records, so remove those that it lacks.")
    mark_field = _text("Set this field in a record that a full feed lacks, instead of deleting the record.")
    mark_value = _text("What the mark field is set to.", "true")
    scope_field = _text(
        "With a scope value: a full feed covers the records that have that value in this field."
        " Otherwise it covers those that only its source has supplied."
    )
    scope_value = _text("The value of the scope field.")

    max_removed_percent = _percent(
        20, "Hold a full feed that would remove more than this share of its scope."
    )
    max_rejected_percent = _percent(
        50, "Hold a feed of 100 items or more if more than this share would be rejected."
    )
    hold_renamed_columns = _flag(True, "Hold an input that has lost a column and gained another.")
    hold_spoilt_values = _flag(
        True,
        "Hold a feed for 20 or more known records that would empty most values of a field, set most decimals"
        " to zero or move them fivefold, or name another currency.",
    )
    hold_changed_columns = _flag(False, "Hold an input whose columns differ at all from the last one's.")
    watch_field = _text("A number field, such as the price, whose large moves hold the Request.")
    max_move_percent = _percent(50, "A move of the watched field is large above this share.", None)
    max_moved_percent = _percent(5, "Hold if more than this share of the known records move that much.")
    needs_approval = _flag(False, "Hold every Request until someone releases it.")

    def clean(self) -> None:
        given = self.cleaned_data
        if bool(given.get("scope_field")) != bool(given.get("scope_value")):
            self.add_error("scope_field", "Set both the scope field and the scope value, or neither.")
        for name in ("mark_field", "scope_field"):
            if given.get(name) and not given.get("full_feed"):
                self.add_error(name, "This applies only to a full feed.")
