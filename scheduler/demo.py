"""The demo's part of this app."""

from edl.models import Organization
from scheduler.jobs.demo import populate_jobs
from scheduler.listeners.demo import populate_listeners
from scheduler.models import AccountSettings


def populate(organization: Organization) -> None:
    populate_jobs(organization)
    AccountSettings.objects.get_or_create(
        organization=organization, defaults={"custom": {"demo.depot": "north"}}
    )
    populate_listeners(organization)
