import pytest
import yaml
from django.core.management import CommandError

from scheduler.models import Listener

LISTENER = """
clients: [{key: cnctdev}]
listeners:
  order-events:
    name: ORDER_QUEUE
    type: sqs
    fluent-account: cnctdev
"""


def test_the_defaults_are_those_of_the_specification(apply, monkeypatch):
    monkeypatch.setenv("ORDER_QUEUE", "orders")
    assert apply(LISTENER)[-1] == 'Created listener "order-events"'
    assert Listener.objects.filter(
        **{"pool_size": 10, "prefix": "default", "shutdown_timeout": 300, "visibility_timeout": 120},
        **{"poll_wait": 10, "dlq_suffix": "-dlq", "retry": 2, "max_allowed_pull_size": 10},
        organization__client__key="cnctdev",
    ).exists()


def test_every_property_is_dumped_as_it_was_written_but_for_secrets(apply, dump, monkeypatch):
    monkeypatch.setenv("ORDER_QUEUE", "orders")
    document = yaml.safe_load(LISTENER)
    document["listeners"]["order-events"] |= {
        **{
            "pool-size": 20,
            "prefix": "mine",
            "shutdown-timeout": 30,
            "visibility-timeout": 60,
            "poll-wait": 0,
        },
        **{"dlq-suffix": "-dead", "retry": 0, "max-allowed-pull-size": 5, "props": {"page-size": 1}},
        "connection": {"access_key_id": "testing", "secret_access_key": "hush-hush"},
    }
    apply(yaml.dump(document))
    document["listeners"]["order-events"]["connection"]["secret_access_key"] = "********"
    assert yaml.safe_load(dump())["listeners"] == document["listeners"]
    assert apply(dump()) == ["Nothing changed."]


def test_a_profile_changes_single_properties(apply, tmp_path):
    (tmp_path / "loadbay-dev.yml").write_text("listeners: {order-events: {pool-size: 1}}")
    printed = apply(LISTENER, "--profile", "dev")
    assert Listener.objects.values_list("pool_size", "type").get() == (1, "sqs")
    assert "ORDER_QUEUE is not set" in " ".join(printed)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("type: sqs", "type: sqs\n    pool_size: 1", 'There is no key "pool_size".*pool-size'),
        ("type: sqs", "type: sqs\n    pool-size: 0", 'line 6, listener "order-events", pool-size: '),
        ("type: sqs", "type: sqs\n    retry: many", "retry: "),
        ("type: sqs", "type: sqs\n    props: {process: nope}", 'props: There is no Process "nope"'),
        ("type: sqs", "type: sqs\n    props: []", "props: Give a mapping"),
        ("type: sqs", "type: jms", 'type: There is no listener type "jms"'),
        ("type: sqs", "", "type: This key is required"),
        ("name: ORDER_QUEUE", "name: orders.fifo", "name: Give the name of an environment variable"),
        ("fluent-account: cnctdev", "", "fluent-account: This key is required"),
        ("fluent-account: cnctdev", "fluent-account: who", 'fluent-account: There is no client "who"'),
    ],
)
def test_a_fault_is_refused_by_name(apply, old, new, message):
    with pytest.raises(CommandError, match=message):
        apply(LISTENER.replace(old, new))


def test_a_mode_that_disagrees_with_the_broker_is_reported_by_name(apply, settings):
    settings.CELERY_BROKER_URL = "rediss://:hush@127.0.0.1:1/0"
    printed = " ".join(apply("fluent-connect: {message-listener-mode: redis, batch-listener-mode: sqs}"))
    assert 'batch-listener-mode is "sqs", but CELERY_BROKER_URL names "redis"' in printed
    assert "message-listener-mode is" not in printed
    assert "hush" not in printed
