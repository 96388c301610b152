"""What stands in the editor's page: its faults, and what its pipes make of the sample."""

import re
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any

from django.utils.datastructures import MultiValueDict

from connectors import descriptors
from connectors.admin.editor.forms import HeadForm, PipeForm
from connectors.admin.editor.samples import Sample
from connectors.models import SeenFields
from connectors.previews import preview
from connectors.running.missing_fields import FieldCheck, Missing
from connectors.running.plans import Plan
from edl.errors import LoadbayError, Refused


def pipe_form(uid: str, stored: Sequence[Mapping[str, Any]], data: Any, **options: Any) -> PipeForm:
    """The forms of the stored pipes are s0, s1 and so on. Added ones are n1, n2."""
    name = data.get(f"{uid}-name", "")
    origin = next((pipe for n, pipe in enumerate(stored) if (f"s{n}", pipe["name"]) == (uid, name)), {})
    return PipeForm(uid, name, origin, data, **options)


class Draft:
    def __init__(
        self, head: HeadForm, stored: Sequence[Mapping[str, Any]], data: MultiValueDict, trusted: bool
    ) -> None:
        if len(uids := data.getlist("pipe")) > descriptors.MAX_PIPES:
            raise Refused(f"There are more than {descriptors.MAX_PIPES} pipes.")
        self.head = head
        self.forms = [pipe_form(uid, stored, data, bound=True, trusted=trusted) for uid in uids]
        #: By an input's name, or else a pipe's, or else "".
        self.errors: dict[str, str] = {
            form.add_prefix(name) if name in form.fields else form.prefix or "": str(errors[0])
            for form in (head, *self.forms)
            for name, errors in form.errors.items()
        }
        #: As they are stored, up to the first that has a fault. Each was checked with the user's own rights.
        self.pipes = [form.stored for form in takewhile(PipeForm.is_valid, self.forms)]

    def blame(self, error: LoadbayError) -> int:
        """Put a refusal beside what it names, and return how many pipes stand before that."""
        named = re.match(r'Pipe (\d+) \(".*?"\), ((\w+): (.*)|.*)', str(error), re.DOTALL)
        if not named or int(named[1]) > len(self.forms):
            self.errors[""] = str(error)
            return 0
        form = self.forms[int(named[1]) - 1]
        if names := [name for name in (f"option-{form.name}-{named[3]}", named[3]) if name in form.fields]:
            self.errors[form.add_prefix(names[0])] = named[4]
        else:
            self.errors[str(form.prefix)] = named[2]
        return int(named[1]) - 1

    def _flag(self, missing: Sequence[Missing]) -> None:
        """Such a fault does not stop a save, since the field may be in an input that is yet to come."""
        for found in reversed(missing):
            self.blame(found.refusal)

    def tried(self, sample: Sample | None, seen: SeenFields) -> dict[str, str]:
        """The items after each pipe, as far as the pipes are sound. Those that enter are under ""."""
        organization, pipes = self.head.cleaned_data.get("organization"), self.pipes
        if organization is None:
            return {}
        stored: dict[str, Any] = {"fields": {}, "pipes": []}
        while pipes:
            given = {"id": "draft", "fields": self.head.cleaned_data.get("types")}
            try:
                given["pipes"] = descriptors.shown_pipes(pipes)
                stored = descriptors.check(given, organization, {"pipes": pipes}, trusted=True)
                break
            except LoadbayError as error:
                pipes = pipes[: min(self.blame(error), len(pipes) - 1)]
        if sample is None:
            if seen.fields:
                self._flag(
                    FieldCheck(Plan(stored, organization), seen, (), ()).missing((), reached_only=False)
                )
            return {}
        try:
            result = preview(
                stored,
                organization,
                sample.items,
                sample.findings,
                sample.format_options,
                rest=[sample.evidence],
                remembered=sample.remembered,
                seen=seen,
            )
        except LoadbayError as error:
            self.blame(error)
            return {}
        self._flag(result.missing)
        shown = sample.shown_steps(result)
        return {str(self.forms[index].prefix) if index >= 0 else "": html for index, html in shown.items()}
