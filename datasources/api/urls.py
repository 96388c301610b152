from datasources.api.records import Records
from edl.api.routes import route

urlpatterns = [
    route("datasets/<str:key>/records", Records),
]
