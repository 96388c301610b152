"""The wizard's steps. Until the last, no record changes, and neither does anything that was there before."""

import hashlib
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import PurePath
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.text import slugify

from connectors.lifecycle import create_connector, upgrade_connector
from connectors.models import Connector, Draft, Layout
from connectors.wizard.leftovers import digest_of_own
from connectors.wizard.names import suggest_fields
from connectors.wizard.profiles import Profile, profile_of
from datasources.datasets.records import has_records
from datasources.datasets.schema import define_dataset, drop_dataset, forget_fields
from datasources.models import Dataset
from edl.data.names import caseless
from edl.data.types import Input
from edl.engine.rehearsals import apply_dry_run
from edl.engine.submission import submit
from edl.errors import BadInput, Refused
from edl.inputs.files import as_input
from edl.inputs.locations import Attachment
from edl.models import Organization, Process, Request

_DATASETS_COMPARED = 50


@dataclass(frozen=True)
class Match:
    column: str
    #: Empty for a column that is left out.
    field: str
    type: str
    is_key: bool = False


def begin(organization: Organization, file: Any) -> Draft:
    with as_input(file) as data:
        name = "".join(c if c.isprintable() else "?" for c in data.name[-255:])
        draft = Draft(organization=organization, name=name, reference=Attachment().save(data.path))
    return read(draft, "", {})


def read(draft: Draft, format: str, options: dict[str, Any]) -> Draft:
    """Look at the whole file with these reading options."""
    _require_open(draft)
    draft.format, draft.format_options, draft.choices, draft.dry_run = format, options, {}, None
    try:
        with _file(draft) as data:
            draft.profile, draft.error = asdict(profile_of(data, format, options)), ""
    except BadInput as error:
        draft.profile, draft.error = {}, str(error).replace("\0", "␀")
    draft.save()
    return draft


def saved_mapping(draft: Draft) -> Connector | None:
    """The connector through which a file with these headers was last imported."""
    layouts = Layout.objects.filter(digest=_digest(draft), connector__organization=draft.organization_id)
    layout = layouts.filter(connector__enabled=True).select_related("connector").order_by("used_at").last()
    return layout.connector if layout else None


def datasets_for(draft: Draft) -> QuerySet[Dataset]:
    """Those that were there before it."""
    return Dataset.objects.filter(organization=draft.organization_id).exclude(pk=draft.own_dataset_id or 0)


def likely_dataset(draft: Draft) -> Dataset | None:
    """The dataset that has its key, and most of the file's columns, among its fields."""
    columns = [column.name for column in Profile.of(draft.profile).columns]
    best, most = None, len(columns) / 2
    for dataset in datasets_for(draft).prefetch_related("fields").order_by("-pk")[:_DATASETS_COMPARED]:
        found = set(suggest_fields(columns, list(fields_of(dataset))).values())
        if len(found) > most and found >= set(dataset.key_fields):
            best, most = dataset, len(found)
    return best


def fields_of(dataset: Dataset) -> dict[str, str]:
    return dict.fromkeys(dataset.key_fields, "text") | {f.name: f.type for f in dataset.fields.all()}


def free_key(draft: Draft, is_taken: Callable[[str], bool], prefix: str = "") -> str:
    """A search key from the file's name, without its date or number."""
    stem = slugify(re.sub(r"[\d_.]+", " ", PurePath(draft.name).stem))[:80] or "records"
    keys = itertools.chain([prefix + stem], (f"{prefix}{stem}-{n}" for n in itertools.count(2)))
    return next(key for key in keys if not is_taken(key))


def dataset_is_taken(draft: Draft, key: str) -> bool:
    others = Dataset.objects.filter(client=draft.organization.client_id).exclude(pk=draft.own_dataset_id or 0)
    return others.filter(key=key).exists()


@transaction.atomic
def save_mapping(draft: Draft, into: Dataset | str, matches: Sequence[Match], by: str) -> Connector:
    """Make the connector and, where `into` is a search key, the dataset. Asking again makes them anew."""
    draft.refresh_from_db(from_queryset=Draft.objects.select_for_update(no_key=True))
    _require_open(draft)
    earlier, loaded = draft.own_dataset, [match for match in matches if match.field]
    if earlier and has_records(earlier):
        earlier = draft.own_dataset = None
    if draft.own_connector and draft.own_connector.process.requests.filter(dry_run=False).exists():
        draft.own_connector = None
    if isinstance(into, str):
        if dataset_is_taken(draft, into):
            raise Refused(f'There is a dataset "{into}" already. Load into it, or choose another name.')
        if earlier and earlier.key == into:
            forget_fields(earlier)
        keys, types = [m.field for m in loaded if m.is_key], {m.field: m.type for m in loaded}
        into = draft.own_dataset = define_dataset(draft.organization, into, keys, types)
    else:
        draft.own_dataset = None
    descriptor = _descriptor(into, matches)
    if draft.own_connector:
        upgrade_connector(draft.own_connector, descriptor | {"id": draft.own_connector.key}, by=by)
    else:
        key = free_key(draft, lambda key: Process.objects.filter(key=key).exists(), "import-")
        draft.own_connector = create_connector(draft.organization, descriptor | {"id": key}, by=by)
    reading = {"format": draft.format, "format_options": draft.format_options}
    Process.objects.filter(pk=draft.own_connector.process_id).update(**reading)
    draft.own_digest = digest_of_own(draft)
    draft.save()
    if earlier and earlier != into:
        drop_dataset(earlier)
    return Connector.objects.get(pk=draft.own_connector.pk)


def _descriptor(dataset: Dataset, matches: Sequence[Match]) -> dict[str, Any]:
    known, targets = fields_of(dataset), {caseless(match.field) for match in matches}
    rename = {m.column: m.field for m in matches if m.field and caseless(m.field) != caseless(m.column)}
    # A column whose name another one takes is replaced by the renaming.
    drop = [m.column for m in matches if not m.field and caseless(m.column) not in targets]
    # A field that the dataset lacks gets its type this way, and is added only when the file is imported.
    # A name with a dot might be a path, until it is declared.
    typed = [
        m for m in matches if m.field and (m.field not in known or ("." in m.column and m.column in rename))
    ]
    mapping = [{"name": "Map", "properties": {"rename": rename, "drop": drop}}] if rename or drop else []
    return {
        "description": f'Made by the Import wizard, for the dataset "{dataset.key}".',
        "fields": {match.column: known.get(match.field, match.type) for match in typed},
        "pipes": [*mapping, {"name": "LoadDataset", "properties": {"dataset": dataset.key}}],
    }


def rehearse(draft: Draft, connector: Connector, by: str, choices: dict[str, str]) -> Request:
    _require_open(draft)
    with _file(draft) as data:
        draft.dry_run = request = submit(
            connector.process,
            data.path,
            organization=draft.organization,
            name=draft.name,
            format=draft.profile["used"]["format"],
            format_options=draft.format_options,
            submitted_by=by,
            dry_run=True,
        )
    draft.choices = choices
    draft.save(update_fields=["dry_run", "choices"])
    return request


def apply(draft: Draft, by: str) -> Request:
    """Import the file as its dry run did, and offer the mapping from now on."""
    if draft.dry_run is None:
        raise Refused("Make a dry run first.")
    draft.applied = request = apply_dry_run(draft.dry_run, submitted_by=by)
    draft.save(update_fields=["applied"])
    if connector := Connector.objects.filter(process=request.process_id).first():
        Layout.objects.update_or_create(
            connector=connector, digest=_digest(draft), defaults={"used_at": timezone.now()}
        )
    return request


def _require_open(draft: Draft) -> None:
    if draft.applied_id:
        raise Refused("This file has been imported. Drop it again to import it in another way.")


@contextmanager
def _file(draft: Draft) -> Iterator[Input]:
    with Attachment().local(draft.reference) as path:
        yield Input(path, draft.name)


def _digest(draft: Draft) -> str:
    names = sorted(caseless(column["name"]) for column in draft.profile["columns"])
    return hashlib.sha256("\x1f".join(names).encode()).hexdigest()
