"""Noticing the changes that no load reports: a new set-up, SQL from outside, and a restored database."""

from connectors.models import Delivery, Stream, StreamState
from connectors.outbound import clock, comparisons, restores
from connectors.outbound.records import subject_of
from connectors.outbound.setups import Setup, setup_of
from datasources.datasets import outside_changes
from datasources.models import Dataset, OutsideChange


def locked_state(stream: Stream) -> StreamState:
    state = StreamState.objects.select_for_update(no_key=True).get(stream=stream)
    state.stream = stream
    return state


def follow(state: StreamState, *, fully: bool = False) -> None:
    """Capture any such changes. The state must be locked. It may raise Refused.

    Unless `fully`, a large change from outside is taken up in part, to keep the transaction short.
    """
    setup, known = setup_of(state.stream), Setup(**state.setup)
    datasets = list(Dataset.objects.filter(pk__in=setup.datasets).order_by("pk"))
    if restores.was_restored(state):
        restores.start_anew(state)
        send_again(state)
    if setup != known:
        _adopt(state, setup, known, datasets)
    for dataset in datasets:
        outside_changes.watch(dataset)
        while outside_changes.announce_some(dataset) and fully:
            pass
    restores.note_place(state)


def is_behind(state: StreamState) -> bool:
    """Whether `follow` would find something to do. It may raise Refused."""
    setup = setup_of(state.stream)
    return (
        setup != Setup(**state.setup)
        or OutsideChange.objects.filter(dataset__in=setup.datasets).exists()
        or not all(map(outside_changes.is_watched, Dataset.objects.filter(pk__in=setup.datasets)))
        or restores.was_restored(state)
    )


def send_again(state: StreamState) -> None:
    """Begin a new epoch: stop relying on what was delivered so far, and compare every record."""
    state.epoch = max(clock.now(), state.epoch + 1)
    state.save(update_fields=["epoch"])
    comparisons.ask_for(state.stream)


def stop_watching(stream: Stream, datasets: set[int]) -> None:
    """Stop watching those of the datasets that no other stream follows."""
    for setup in StreamState.objects.exclude(stream=stream).values_list("setup", flat=True):
        datasets = datasets.difference(Setup(**setup).datasets)
    for dataset in Dataset.objects.filter(pk__in=datasets):
        outside_changes.unwatch(dataset)


def _adopt(state: StreamState, setup: Setup, known: Setup, datasets: list[Dataset]) -> None:
    stream = state.stream
    for dataset in datasets:
        if dataset.pk not in known.datasets:
            # A load that has not seen this stream commits before the comparison reads its records.
            outside_changes.wait_for_writers(dataset)
    stop_watching(stream, set(known.datasets).difference(setup.datasets))
    state.looked_up.set(setup.looked_up)
    state.setup = setup.as_dict()
    state.filled = state.filled or not subject_of(stream).keys_after(None, 1)
    state.save(update_fields=["setup", "filled"])
    # A stream from before addresses were stored is taken to have always sent to its present one.
    was_upgraded = not known.address and Delivery.objects.filter(stream=stream).exists()
    if was_upgraded or setup.address == known.address:
        comparisons.ask_for(stream)
    else:
        send_again(state)
