"""BMEcat 1.2 and 2005, with 2005.1, 2005.2 and ETIM. lxml is imported only when a file is read."""

from collections.abc import Iterator

from django import forms

from edl.data.batches import Batch
from edl.data.options import TextOptions
from edl.data.types import DataType, Input, Reading
from edl.errors import BadInput
from edl.registry import register


class BmecatOptions(TextOptions):
    keep_group_changes = forms.BooleanField(
        required=False,
        initial=False,
        help_text="Pass a BMEcat update's group mappings, as edits of the field groups, to any connector or"
        " processor. Otherwise one that cannot apply them rejects them. Datasets, models and tables can.",
    )
    main_language = forms.CharField(
        required=False,
        initial="",
        max_length=35,
        help_text="The language, such as deu, whose BMEcat files give the products. A file in another only"
        " adds texts. Unless set, it is the first language in which a catalogue's version comes.",
    )


@register("bmecat")
class Bmecat(DataType):
    label = "BMEcat"
    refines = "xml"
    Options = BmecatOptions

    @classmethod
    def recognises(cls, source: Input) -> bool:
        from datasources.formats.xml.document import Document

        # Latin-1 takes any bytes, so it shows the root of a file that declares the wrong character set.
        for charset in ("", "latin-1"):
            try:
                return Document(source, charset).root_name().upper() == "BMECAT"
            except BadInput:
                continue
        return False

    def read(self, source: Input, reading: Reading) -> Iterator[Batch]:
        from datasources.formats.bmecat.catalogue import Catalogue
        from datasources.formats.xml.document import Document

        options = self.options
        return Catalogue(
            Document(source, options["charset"]),
            reading,
            keep_group_changes=options["keep_group_changes"],
            main_language=options["main_language"] or "",
        ).batches()
