from edl.api import inbox, requests, schema
from edl.api.routes import route

urlpatterns = [
    route("schema", schema.Schema, "schema"),
    route("docs", schema.Docs, "docs"),
    route("processes/<str:key>/requests", requests.Submission),
    route("requests", requests.Requests),
    route("requests/<int:id>", requests.OneRequest, "request"),
    route("requests/<int:id>/reprocess", requests.Reprocess),
    route("requests/<int:id>/release", requests.Release),
    route("requests/<int:id>/apply", requests.Apply),
    route("requests/<int:id>/discard", requests.Discard),
    route("requests/<int:id>/cancel", requests.Cancel),
    route("requests/<int:id>/lines", requests.Lines),
    route("requests/<int:id>/lines/<int:line>/process", requests.ProcessLine),
    route("requests/<int:id>/lines/<int:line>/fix", inbox.FixLine),
    route("requests/<int:id>/lines/<int:line>/discard", inbox.DiscardLine),
    route("requests/<int:id>/rejects", inbox.Rejects),
    route("errors", inbox.Causes),
    route("errors/<int:cause>/retry", inbox.RetryAll),
    route("errors/<int:cause>/discard", inbox.DiscardAll),
    route("errors/<int:cause>/replace", inbox.ReplaceInAll),
    route("requests/<int:id>/outputs", requests.Outputs),
    route("requests/<int:id>/outputs/<int:output>", requests.OneOutput),
]
