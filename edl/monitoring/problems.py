"""What needs attention. The dashboard shows it, and the watcher turns it into incidents."""

from dataclasses import dataclass, replace
from datetime import datetime

from edl.engine.failures import explain
from edl.monitoring.scopes import Monitors, Scope

#: The built-in kinds, the most urgent first.
KINDS = (
    "stopped",
    "system",
    "unchecked",
    "held",
    "failed",
    "rejected",
    "late",
    "stalled",
    "restored",
    "unsent",
    "paused",
)


@dataclass(frozen=True)
class Problem:
    kind: str
    #: The same for as long as it is the same incident, and for no other problem of its function.
    key: str
    #: None for the whole installation.
    organization: int | None
    title: str
    #: The cause, or what to do.
    detail: str = ""
    #: The admin's page for it.
    path: str = ""
    since: datetime | None = None
    #: The id of its place on the map.
    node: str = ""
    #: Whether it is worth a message.
    alerts: bool = True
    #: Whether a restart alone could cause it. It is then told only once it has lasted.
    fleeting: bool = False
    #: Someone is trying again. It is not shown, and its incident stays open until the outcome is known.
    mending: bool = False

    @property
    def urgency(self) -> tuple[int, float]:
        rank = KINDS.index(self.kind) if self.kind in KINDS else len(KINDS)
        return rank, -self.since.timestamp() if self.since else 0


attention = Monitors[Problem]()


def problems_in(scope: Scope) -> list[Problem]:
    """The most urgent first. A key starts with its function's name; that alone is the function's failure."""
    found = []
    for monitor in attention.within(scope):
        name = f"{monitor.__module__.partition('.')[0]}.{monitor.__name__}:"
        try:
            found += [replace(problem, key=name + problem.key) for problem in monitor(scope)]
        except Exception as error:
            cause = explain(error)
            title = f"The check {name[:-1]} failed, so its problems go unnoticed"
            found.append(
                Problem("unchecked", name, None, title, cause if scope.system else "", fleeting=True)
            )
    return sorted(found, key=lambda problem: problem.urgency)
