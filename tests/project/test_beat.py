import time

from celery import Celery

from project.beat import Scheduler


def test_beat_sleeps_until_a_task_is_due_and_does_not_spin():
    app, sent, ticks = Celery(broker="memory://", set_as_current=False), [], 0
    app.conf.beat_schedule = {"sweep": {"task": "sweep", "schedule": 0.05}}
    scheduler = Scheduler(app)
    scheduler.apply_entry = lambda entry, producer: sent.append(entry)
    while len(sent) < 4:
        time.sleep(max(scheduler.tick(), 0))
        ticks += 1
    assert ticks <= 4 * len(sent)
