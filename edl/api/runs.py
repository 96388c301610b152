"""What the calls that start a run share, whatever kind of thing they run."""

from typing import Any, ClassVar

from rest_framework import serializers

from edl.api.base import ApiView, Call, Scope, checked
from edl.errors import NotFound
from edl.runnables import runnables


class RunOptions(serializers.Serializer):
    all = serializers.BooleanField(default=False, help_text="Take every record, changed or not.")


class RunnableView(ApiView):
    #: The search key of a Runnable.
    kind: ClassVar[str]
    scopes = {"POST": Scope.SUBMIT}
    refusal_status = 409

    def find(self, key: str) -> Any:
        found = self.caller.owned(runnables[self.kind].model._default_manager.filter(key=key)).first()
        if found is None:
            raise NotFound(f'There is no {self.kind} "{key}".')
        return found

    def start(self, call: Call, key: str) -> Any:
        """Start a run with the options in the body or the query, and return what is run."""
        row = self.find(key)
        everything = [checked(RunOptions, call.data)["all"], self.parameters(RunOptions)["all"]]
        runnables[self.kind]().start(row, everything=any(everything))
        return row
