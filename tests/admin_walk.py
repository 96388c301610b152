"""A row of every model that has a window, and every address of the admin that could lead to it."""

import itertools
import re
from contextlib import contextmanager

from django.conf import settings
from django.contrib import admin
from django.contrib.auth.models import User
from django.db import connection, models
from django.test.utils import CaptureQueriesContext
from django.urls import URLResolver, get_resolver
from django.utils import timezone

from connectors.lifecycle import create_connector
from connectors.models import Connector, SavedPipe, Stream
from connectors.saved_pipes import save_pipe
from datasources.datasets.loading import process_of
from datasources.datasets.schema import define_dataset
from datasources.models import Dataset
from edl.models import Client, Configuration, Line, Organization, OutputContent, Process, Request
from tests.connecting import pipe
from tests.loading import run
from tests.members import make_member

#: Stands in every key and text of the rows. Texts also hold markup.
MARK = "marked"
MARKUP = "<img src=x onerror=alert(1)>"
TEXT = MARK + MARKUP

#: By model label, the values that a row needs beyond what `Rows.of` works out from the fields.
VALUES = {
    "datasources.Source": {"type": "upload"},
    "datasources.Storage": {"type": "folder", "options": {"root": str(settings.LOADBAY_HOME / "inbox")}},
}

_PLAIN = {
    models.JSONField: dict,
    models.DateTimeField: timezone.now,
    models.BooleanField: bool,
    models.BinaryField: bytes,
    models.IntegerField: lambda: 1,
}


def windows():
    get_resolver().url_patterns  # noqa: B018 - the windows are registered when the URLs load
    return dict(admin.site._registry)


class Rows:
    """One organization's rows. A model that nobody thought of here gets one from its fields."""

    def __init__(self, client):
        organization = Organization.objects.create(client=client, key=MARK, name=TEXT)
        dataset = define_dataset(organization, MARK, ["sku"], {"sku": "text", "n": "integer", TEXT: "text"})
        Dataset.objects.filter(pk=dataset.pk).update(name=TEXT)
        process = process_of(dataset)
        Process.objects.filter(pk=process.pk).update(name=TEXT)
        given = {"organization": organization, "name": f"{TEXT}.csv", "context": {TEXT: TEXT}}
        for value in ("first", "second"):
            feed = f"sku,n,{TEXT}\n{TEXT},1,{TEXT}{value}\nb,{TEXT},x\n"
            request = run(process, feed, submitted_by=TEXT, **given)
        configuration = process.configurations.get()
        output = configuration.outputs.create(type="file", options={"path": MARK, "filename": TEXT})
        sent = {"content": TEXT, "reply": TEXT, "error": TEXT, "status": "ERROR"}
        mapping = pipe("Map", label=TEXT, constants={TEXT: TEXT})
        saved = save_pipe(organization, MARK, [mapping], TEXT)
        descriptor = {"id": MARK + ".feed", "name": TEXT, "description": TEXT, "pipes": [mapping, pipe(MARK)]}
        connector = create_connector(organization, descriptor, by=TEXT)
        stream = Stream.objects.create(
            organization=organization,
            key=MARK,
            name=TEXT,
            dataset=dataset,
            destination_type="file",
            destination={"path": MARK},
        )
        user = make_member(organization, name=MARK)
        User.objects.filter(pk=user.pk).update(first_name=TEXT)
        self.rows = {
            Client: client,
            Organization: organization,
            User: user,
            Dataset: dataset,
            Connector: connector,
            SavedPipe: saved,
            Stream: stream,
            Process: process,
            Configuration: configuration,
            Request: request,
            Line: request.lines.get(single=True),
            OutputContent: request.outputs.create(output=output, **sent),
        }
        for model in windows():
            self.of(model)

    def of(self, model):
        if model not in self.rows:
            values = dict(self._values(model)) | VALUES.get(model._meta.label, {})
            self.rows[model] = model._default_manager.create(**values)
        return self.rows[model]

    def _values(self, model):
        choosers = {o.chooser: o for o in getattr(windows().get(model), "option_sets", ())}
        for field in model._meta.fields:
            if field.is_relation:
                if not field.null or field.related_model in (Client, Organization, Process):
                    yield field.name, self.of(field.related_model)
            elif field.primary_key or field.has_default() or field.has_db_default() or field.null:
                continue
            elif field.name in choosers:
                yield field.name, "" if field.blank else choosers[field.name].choices()[1][0]
            elif field.choices:
                yield field.name, field.choices[0][0]
            elif isinstance(field, models.CharField | models.TextField):
                if field.name == "name" or not field.blank:
                    yield field.name, (MARK if field.name == "key" else TEXT)[: field.max_length]
            else:
                yield field.name, next(make() for kind, make in _PLAIN.items() if isinstance(field, kind))

    def addresses(self):
        """Each address, with the row that it names, if any. Other parts of a path get each row's id."""
        by_prefix = {f"{m._meta.app_label}/{m._meta.model_name}/": self.rows[m] for m in windows()}
        ids = sorted({row.pk for row in self.rows.values()})
        for route in _routes(admin.site.get_urls()):
            row = next((row for prefix, row in by_prefix.items() if route.startswith(prefix)), None)
            if route in ("logout/", "(?P<url>.*)$"):
                continue
            if route.startswith("^(?P<app_label>"):
                yield from ((f"/admin/{app}/", None) for app in {m._meta.app_label for m in windows()})
                continue
            assert "(" not in route, f"Say here how to fill in the address {route}"
            for pk in [row.pk] if row else ids if "<" in route else [None]:
                yield "/admin/" + re.sub("<[^>]+>", str(pk), route), row if "<" in route else None

    def queries(self, url):
        """Query strings with which a page might be talked into showing the rows."""
        yield {}
        if url == "/admin/autocomplete/":
            for model in windows():
                for field in filter(lambda field: field.is_relation, model._meta.fields):
                    opts = model._meta
                    yield {
                        "app_label": opts.app_label,
                        "model_name": opts.model_name,
                        "field_name": field.name,
                    }
        elif url.endswith("/record/"):
            yield {"key": TEXT}
        elif not re.search(r"/\d+/", url):
            is_list = any(url == f"/admin/{m._meta.app_label}/{m._meta.model_name}/" for m in windows())
            named = {model._meta.model_name: row.pk for model, row in self.rows.items()}
            yield {"q": MARK[:-1]} if is_list else named | {"s": MARK[:-1], "extended": 1}


def _routes(patterns, prefix=""):
    return itertools.chain.from_iterable(
        _routes(entry.url_patterns, prefix + str(entry.pattern))
        if isinstance(entry, URLResolver)
        else [prefix + str(entry.pattern)]
        for entry in patterns
    )


def body_of(response):
    return b"".join(response).decode(errors="replace")


@contextmanager
def no_writes(what):
    with CaptureQueriesContext(connection) as queries:
        yield
    statements = [query["sql"] for query in queries if "django_session" not in query["sql"]]
    assert not [s for s in statements if re.match("INSERT|UPDATE|DELETE|DROP|ALTER|CREATE", s)], what
