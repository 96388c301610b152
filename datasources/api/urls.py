from datasources.api import fields, sources, trails, undoing
from datasources.api.records import Records
from edl.api.routes import route

urlpatterns = [
    route("datasets/<str:key>/records", Records),
    route("datasets/<str:key>/trail", trails.Trail),
    route("datasets/<str:key>/fields", fields.Fields),
    route("datasets/<str:key>/fields/<int:id>", fields.OneField),
    route("find", trails.Find),
    route("requests/<int:id>/undo", undoing.Undo),
    route("requests/<int:id>/left-alone", undoing.LeftAlone),
    route("sources/<str:key>/push", sources.Push, "push"),
    route("sources/<str:key>/imports", sources.Imports),
    route("sources/<str:key>/imports/<int:id>", sources.OneImport, "import"),
]
