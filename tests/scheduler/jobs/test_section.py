import pytest
from django.core.management import CommandError

from scheduler.jobs.documents import change_settings
from scheduler.models import Job
from tests.jobs import utc
from tests.sources import make_source


def test_the_short_form_applies_once_and_dumps_as_it_was_written(apply, dump):
    make_source("push")
    text = 'jobs:\n  - {name: acme-nightly, source: acme, cron: "0 3 * * *"}'
    assert 'Created job "acme-nightly"' in apply(text)
    assert not [line for line in apply(text) + apply(dump()) if "job" in line]
    job = Job.objects.get()
    assert (job.source.key, job.due_at.hour, job.due_at.minute) == ("acme", 3, 0)


def test_the_specifications_spellings_name_a_job_and_its_route(apply, calls):
    text = """
        routes:
          - {name: fc.connect.stock-sync, handler: noting, props: {page-size: 500}}
        jobs:
          - {name: report, handler: noting, after_job: stock-sync}
          - job-name: stock-sync
            fluent-account: default
            fluent-retailer: default
            previousEndDate: 2026-01-01T06:00:00
            props: {depot: north}
        """
    apply(text)
    job = Job.objects.get(followers__key="report")
    assert (job.route, job.props) == ("fc.connect.stock-sync", {"depot": "north"})
    assert job.previous_end == utc("2026-01-01T06:00")
    change_settings(job, {"previousEndDate": "2026-06-01"})
    assert not [line for line in apply(text) if "job" in line]
    assert Job.objects.get(pk=job.pk).previous_end == utc("2026-06-01")


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        (
            '{name: a, handler: noting, cron: "0 25 * * *"}',
            'cron: "0 25 * * *" is not a cron line. Bad hour.',
        ),
        ("{name: a, handler: noting, timezone: Atlantis}", '"Atlantis" is not a time zone'),
        ("{name: a, handler: noting, crontab: x}", 'There is no key "crontab"'),
        ("{name: a}", "This one has none."),
        ("{name: a, route: r}", 'route: There is no route "r"'),
        ("{name: a, source: s}", 'source: There is no source "s"'),
        ("{name: a, handler: noting, props: 3}", "props is a mapping"),
        ("{name: a, handler: noting}, {name: a, handler: noting, paused: true}", "already"),
        ("{name: a, handler: noting, after_job: b}, {name: b, handler: noting, after_job: a}", "for ever"),
    ],
)
def test_a_bad_job_is_refused_by_name(apply, calls, entries, message):
    with pytest.raises(CommandError) as refusal:
        apply(f"jobs: [{entries}]")
    assert message in str(refusal.value)
    assert not Job.objects.exists()


def test_a_circle_through_stored_jobs_is_refused(apply, calls):
    apply("jobs: [{name: a, handler: noting}, {name: b, handler: noting, after_job: a}]")
    with pytest.raises(CommandError, match="for ever: a after b after a"):
        apply("jobs: [{name: a, handler: noting, after_job: b}]")
