"""Running a connector: its plan, the pipes at work on a window, and the processor around them."""

#: The search key of the processor behind every connector's Process.
PROCESSOR = "connector"
#: In a run's `pinned`: the number of its revision.
PINNED = "connector_revision"
#: Why a disabled connector's Requests are parked.
DISABLED = "The connector is disabled. This goes on when it is enabled."
