"""Running a connector from its source, and finding the run that came of it."""

from django.db.models import QuerySet

from connectors.models import Connector
from connectors.runs import runs_of
from datasources.models import Import, Source
from datasources.sources.importing import start_import, with_followers
from edl.data.names import quoted
from edl.errors import NotFound, Refused
from edl.models import Request
from edl.states import UNFINISHED, Status


def sources_of(connector: Connector) -> QuerySet[Source]:
    return Source.objects.filter(process=connector.process_id)


def run_from_source(connector: Connector, key: str = "", *, by: str = "") -> Request:
    """Import as the source's button does, but take no push that is incomplete. Return the first Request."""
    sources = list(sources_of(connector))
    if not sources:
        raise Refused(f'No source feeds the connector "{connector.key}". Send it items, or add a source.')
    chosen = [source for source in sources if key in ("", source.key)]
    if len(chosen) != 1:
        raise Refused(f"Name one of the connector's sources: {quoted([source.key for source in sources])}.")
    run = start_import(chosen[0], force=chosen[0].type != "push", submitted_by=by)
    if first := run.requests.order_by("pk").first():
        return first
    raise Refused(run.note or f'The source "{chosen[0].key}" has nothing to import.')


def find_run(connector: Connector, id: int) -> Request:
    """The id of a fetch stands for the run that it leads to: of several, one that is unfinished or failed."""
    if run := runs_of(connector).filter(pk=id).first():
        return run
    if not Import.objects.filter(source__in=sources_of(connector), requests__in=[id] if id < 2**63 else []):
        raise NotFound(f'The connector "{connector.key}" has no run {id}.')
    every = with_followers([id])
    runs = [request for request in every if request.process_id == connector.process_id]
    unfinished = [request for request in (*runs, *every) if request.status in UNFINISHED]
    failed = [request for request in (*runs, *every) if request.status == Status.ERROR]
    return next(iter(unfinished + failed), (runs or every)[-1])
