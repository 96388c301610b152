"""The Request that fetches a source's data, and queues the Requests that load it."""

from functools import cached_property

from datasources.models import Import
from datasources.sources.chores import Chore
from datasources.sources.types import Fetched
from edl.data.outcomes import Outcome
from edl.engine.transactions import brief_transaction
from edl.errors import NotFound
from edl.registry import register


def queue_fetch(run: Import) -> None:
    with brief_transaction():
        run.save()
        Fetch.queue(run.source, run)


@register("fetch-source")
class Fetch(Chore):
    label = "Fetch a source"
    noun = "fetch"

    @cached_property
    def run(self) -> Import:
        if found := self.source.imports.filter(pk=self.request.pinned["import"]).first():
            return found
        raise NotFound("The import is no longer recorded. Import the source again.")

    def call(self) -> Fetched:
        return self.source.kind.fetch(self.run)

    def process_batch(self, fetched: Fetched) -> Outcome:
        kind, outcome = self.source.kind, Outcome()
        requests = [kind.hand_over(self.run, stored, detail) for stored, detail in fetched.inputs]
        for detail in fetched.passed:
            kind.pass_over(detail)
        self.run.say(fetched.note)
        if fetched.more:
            self.queue(self.source, self.run)
        sentences = [f'"{request.input_name}" is {request}.' for request in requests]
        outcome.results.append(" ".join([*sentences, fetched.note]).strip())
        return outcome
