import json
from contextlib import closing
from unittest import mock

from django import forms

import edl
from scheduler.listeners.brokers.types import ListenerType, Message, listener_types
from tests.loading import registered
from tests.queues import numbers
from tests.waiting import until


def test_a_type_of_your_own_needs_four_methods(apply, listening, monkeypatch):
    waiting, buried = {"1": b'{"number": 1}', "2": b"[]", "3": b'{"number": 3}'}, []

    class Tray(ListenerType):
        class Options(edl.OptionsForm):
            desk = forms.IntegerField()

        def connect(self):
            assert (self.queue, self.options["desk"]) == ("in", 7)
            self.unread = list(waiting)

        def pull(self, most, wait):
            ids, self.unread = self.unread[:most], self.unread[most:]
            return [Message(id, waiting[id], key="k") for id in ids]

        def acknowledge(self, messages):
            for message in messages:
                del waiting[message.id]

        def bury(self, message, notes):
            buried.append((self.dead_letter_queue, message.body))
            return message.id

    monkeypatch.setenv("TRAY", "in")
    entry = {"name": "TRAY", "type": "tray", "fluent-account": "default", "connection": {"desk": 7}}
    with registered("tray", Tray):
        apply(json.dumps({"listeners": {"till": entry | {"poll-wait": 0}}}))
        with listening():
            until(lambda: buried and len(numbers()) == 2)
    assert (numbers(), waiting, buried) == ([1, 3], {}, [("in-dlq", b"[]")])


def test_kafka_commits_a_quiet_partitions_offset_again_before_it_expires(kafka_queue, new_listener):
    kafka_queue.send({"number": 1}, {"number": 2})
    with closing(listener_types["kafka"](new_listener(kafka_queue), kafka_queue.name)) as broker:
        broker.connect()
        (first,) = until(lambda: broker.pull(1, 0.1))
        broker.acknowledge([first])
        until(lambda: broker.pull(1, 0.1))
        broker.consumer, broker.renew_at = mock.Mock(wraps=broker.consumer), 0
        assert broker.pull(1, 0) == broker.pull(1, 0) == []
        (renewal,) = broker.consumer.commit.call_args_list
    # What was pulled and not yet stored stays uncommitted.
    assert [(at.partition, at.offset) for at in renewal.kwargs["offsets"]] == [(first.handle[0], 1)]
