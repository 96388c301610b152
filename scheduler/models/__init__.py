from scheduler.models.accounts import AccountSettings
from scheduler.models.jobs import Job, JobRun
from scheduler.models.listeners import Listener, ListenerLease, ListenerPosition, ListenerState
from scheduler.models.messages import Burst, FailedMessage, Intake, MessageState, Receipt
from scheduler.models.routes import Route
from scheduler.models.setup import Setup

__all__ = [
    "AccountSettings",
    "Burst",
    "FailedMessage",
    "Intake",
    "Job",
    "JobRun",
    "Listener",
    "ListenerLease",
    "ListenerPosition",
    "ListenerState",
    "MessageState",
    "Receipt",
    "Route",
    "Setup",
]
