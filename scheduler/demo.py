"""The demo's part of this app."""

from datasources.demo import DATASET
from edl.models import Organization
from scheduler.jobs.demo import populate_jobs
from scheduler.models import AccountSettings, Listener


def populate(organization: Organization) -> None:
    populate_jobs(organization)
    AccountSettings.objects.get_or_create(
        organization=organization, defaults={"custom": {"demo.depot": "north"}}
    )
    # It is off, since the demo has no queue to read.
    Listener.objects.get_or_create(
        key="demo-queue",
        defaults={
            "organization": organization,
            "enabled": False,
            "name": "DEMO_QUEUE",
            "type": "redis",
            "connection": {"url": {"env": "DEMO_QUEUE_URL"}},
            "props": {"process": f"load-{DATASET}"},
        },
    )
