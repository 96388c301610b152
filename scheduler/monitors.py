"""The health of listeners, and the metrics of listeners and jobs. A job's failure is a failed Request."""

from collections.abc import Iterator
from functools import partial

from django.db.models import Count, OuterRef, Subquery
from django.urls import reverse

from edl.monitoring import (
    Column,
    Edge,
    Fault,
    Gauge,
    Node,
    Probe,
    Problem,
    Scope,
    attention,
    health_check,
    map_part,
    metrics,
)
from edl.monitoring.maps import configurations_in, process_node
from edl.wording import counted
from scheduler.listeners.readiness import mode_faults, state_of, switched_off
from scheduler.models import FailedMessage, Job, JobRun, Listener, ListenerState, MessageState, Setup

_READING = (ListenerState.LISTENING, ListenerState.WAITING)


def _expected(scope: Scope) -> list[Listener]:
    listeners = list(scope.owned(Listener.objects.select_related("lease")))
    setup = Setup.current()
    return [listener for listener in listeners if not switched_off(listener, setup)]


def _fault_of(listener: Listener) -> str:
    state, reason, _ = state_of(listener)
    return "" if state in _READING else reason or f"It is {state.label.lower()}."


def _dead_letters(scope: Scope) -> Iterator[tuple[int, str, int, int]]:
    dead = scope.owned(FailedMessage.objects.filter(state=MessageState.DEAD))
    yield from dead.values_list("listener", "listener__key", "organization").annotate(Count("pk"))


def _path(listener: Listener) -> str:
    return reverse("admin:scheduler_listener_change", args=[listener.pk])


def _unless(fault: str, finding: str) -> str:
    if fault:
        raise Fault(fault)
    return finding


@health_check("scheduler.view_listener")
def listeners(scope: Scope) -> Iterator[Probe]:
    advice = "Run `loadbay listen` or `loadbay serve`, and check the listener's queue and connection."
    for listener in _expected(scope):
        yield Probe(f"Listener {listener}", partial(_unless, _fault_of(listener), "It is listening."), advice)
    for fault in mode_faults(Setup.current()) if scope.system else ():
        yield Probe("Listener modes", partial(_unless, fault, ""), "Apply the mended configuration.")


@attention("scheduler.view_listener")
def deaf_listeners(scope: Scope) -> Iterator[Problem]:
    for listener in _expected(scope):
        if fault := _fault_of(listener):
            title, origin = f"{listener}: the listener reads nothing", listener.origin
            owner = listener.organization_id
            yield Problem("stalled", origin, owner, title, fault, _path(listener), node=origin, fleeting=True)


@attention("scheduler.view_failedmessage")
def dead_letters(scope: Scope) -> Iterator[Problem]:
    for listener, key, owner, number in _dead_letters(scope):
        title, detail = f"{key}: {counted(number, 'dead letter')}", "Send them again, or discard them."
        path = f"{reverse('admin:scheduler_failedmessage_changelist')}?state__exact={MessageState.DEAD.value}"
        yield Problem(
            "failed", f"{listener}:{owner}", owner, title, detail, path, node=f"listener:{listener}"
        )


@metrics()
def listeners_and_jobs(scope: Scope) -> Iterator[Gauge]:
    up = Gauge("listener_up", "1 while an enabled listener reads its queue.")
    for listener in _expected(scope):
        up.add(listener.organization_id, not _fault_of(listener), listener=listener.key)
    dead = Gauge("dead_letters", "Messages that were given up.")
    for _, key, owner, number in _dead_letters(scope):
        dead.add(owner, number, listener=key)
    success = Gauge("job_last_success_timestamp_seconds", "When a job's run last succeeded.")
    last = JobRun.objects.filter(job=OuterRef("pk"), successful=True).order_by("-pk").values("ended_at")[:1]
    for owner, key, ended in scope.owned(Job.objects.all()).values_list(
        "organization", "key", Subquery(last)
    ):
        if ended:
            success.add(owner, ended.timestamp(), job_name=key)
    yield from (up, dead, success)


@map_part("scheduler.view_listener")
def queues(scope: Scope) -> Iterator[Node | Edge]:
    processes = {(row.client_id, row.process.key): row.process_id for row in configurations_in(scope)}
    for listener in scope.owned(Listener.objects.select_related("organization")):
        yield Node(listener.origin, Column.SOURCES, str(listener), "Queue listener", _path(listener))
        client = listener.organization.client_id
        if process := processes.get((client, str(listener.props.get("process")))):
            yield Edge(listener.origin, process_node(client, process))
