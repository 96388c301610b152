from connectors.api import connectors, runs, streams
from edl.api.routes import route

urlpatterns = [
    route("connectors", connectors.Connectors),
    route("connectors/upgrade", connectors.UpgradeAll),
    route("connectors/<str:key>", connectors.OneConnector, "connector"),
    route("connectors/<str:key>/enable", connectors.Enable),
    route("connectors/<str:key>/disable", connectors.Disable),
    route("connectors/<str:key>/cancel", connectors.Cancel),
    route("connectors/<str:key>/upgrade", connectors.Upgrade),
    route("connectors/<str:key>/revisions", connectors.Revisions),
    route("connectors/<str:key>/revisions/<int:number>", connectors.OneRevision),
    route("connectors/<str:key>/revisions/<int:number>/compare", connectors.Compare),
    route("connectors/<str:key>/revisions/<int:number>/restore", connectors.Restore),
    route("connectors/<str:key>/run", runs.Start),
    route("connectors/<str:key>/runs", runs.Runs),
    route("connectors/<str:key>/runs/<int:id>", runs.OneRun, "run"),
    route("connectors/<str:key>/runs/<int:id>/status", runs.RunStatus),
    route("streams/<str:key>", streams.OneStream, "stream"),
    route("streams/<str:key>/runs", streams.StreamRuns),
]
