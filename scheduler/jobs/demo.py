"""The demo's jobs: a nightly import with some history, one that follows it, and one that is paused."""

from typing import Any

from datasources.models import Source
from edl.models import Organization
from scheduler.jobs.inline import finish_run
from scheduler.jobs.runs import trigger
from scheduler.models import Job


def populate_jobs(organization: Organization) -> None:
    sources = {source.key: source for source in Source.objects.filter(organization=organization)}
    if "demo-stock" not in sources or Job.objects.filter(client=organization.client, key__startswith="demo-"):
        return

    def new_job(key: str, source: str, **fields: Any) -> Job:
        return Job.objects.create(organization=organization, key=key, source=sources[source], **fields)

    nightly = new_job(
        "demo-stock-nightly",
        "demo-stock",
        cron="0 3 * * *",
        time_zone="Europe/Berlin",
        props={"depot": "north"},
    )
    if "demo-shop" in sources:
        new_job("demo-shop-after-stock", "demo-shop", after_job=nightly)
    new_job("demo-stock-office-hours", "demo-stock", cron="*/15 8-17 * * MON-FRI", paused=True)
    for _ in range(2):
        if run := trigger(nightly, "loadbay demo"):
            finish_run(run)
        for follower in nightly.followers.all():
            for run in follower.runs.open():
                finish_run(run)
