"""Whether a listener runs or can start in this process, and whether the listener modes are true."""

import os

from django.conf import settings

from edl.errors import Refused
from scheduler.listeners.brokers.types import listener_types
from scheduler.models import Listener, ListenerLease, ListenerState, Setup

_NOBODY = "No process reads it. Start loadbay serve or loadbay listen."
_TRANSPORTS = {
    **dict.fromkeys(("rediss", "sentinel", "socket"), "redis"),
    **dict.fromkeys(("amqps", "pyamqp", "librabbitmq", "rabbitmq"), "amqp"),
    "confluentkafka": "kafka",
}


def switched_off(listener: Listener, setup: Setup) -> str:
    """Why the listener is not meant to run, if it is not."""
    if not listener.enabled:
        return "It is not enabled."
    if setup.available_listeners is not None and listener.type not in setup.available_listeners:
        return f'Its type "{listener.type}" is not among the available-listeners.'
    return ""


def state_of(listener: Listener) -> tuple[ListenerState, str, str]:
    """The state, the reason for it, and the process that reads."""
    lease = getattr(listener, "lease", None) or ListenerLease()
    if lease.held:
        return ListenerState(lease.state), lease.detail, lease.holder.partition(" ")[0]
    if lease.holder or not lease.detail:
        return ListenerState.STOPPED, _NOBODY if listener.enabled else "It is not enabled.", ""
    return ListenerState(lease.state), lease.detail, ""


def queue_of(listener: Listener) -> str:
    listener_types[listener.type]
    if queue := os.environ.get(listener.name, "").strip():
        return queue
    raise Refused(f"The environment variable {listener.name} is not set. Set it to the queue's name.")


def mode_faults(setup: Setup) -> list[str]:
    scheme = settings.CELERY_BROKER_URL.partition(":")[0].partition("+")[0].lower()
    transport = _TRANSPORTS.get(scheme, scheme)
    modes = {"message": setup.message_listener_mode, "batch": setup.batch_listener_mode}
    return [
        f'{kind}-listener-mode is "{mode}", but CELERY_BROKER_URL names "{transport}", which is what is '
        "used. Change one of them."
        for kind, mode in modes.items()
        if mode and _TRANSPORTS.get(mode.lower(), mode.lower()) != transport
    ]
