"""Whether a stream can work as it is set up. Asked when it is saved, and again before it sends."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.core.exceptions import ValidationError

from connectors.models import Stream, StreamChild
from connectors.outbound import expressions
from connectors.outbound.destinations.types import destinations
from connectors.outbound.model_records import allowed_model, child_link
from connectors.outbound.records import Subject, subject_of
from datasources.models import Field
from edl.data.names import quoted
from edl.errors import Refused


def check_stream(stream: Stream) -> None:
    if bool(stream.dataset_id) == bool(stream.model):
        raise ValidationError({"dataset": "Give either a dataset or a model."})
    if Stream.objects.filter(pk=stream.pk).exclude(dataset=stream.dataset_id, model=stream.model).exists():
        raise ValidationError("A stream keeps watching what it was made for. Make a new one.")
    for name in ("dataset", "connector"):
        if (row := getattr(stream, name)) and row.organization_id != stream.organization_id:
            raise ValidationError({name: "This belongs to another organization."})
    with _blaming("model"):
        subject_of(stream)
    with _blaming("filter"):
        expressions.filter_of(stream)
    with _blaming("info_expression"):
        expressions.info_of(stream.info_expression)
    if stream.destination_type:
        with _blaming("destination_type"):
            destinations[stream.destination_type].check(stream)


def check_parts(stream: Stream, subject: Subject) -> None:
    """Raise Refused if an expression or a child names what is not there.

    A misspelt field in a filter would otherwise match nothing, and delete everything at the destination.
    """
    children = list(stream.children.all())
    for child in children:
        _check_child(stream, child, subject)
    if stream.dataset and not stream.dataset.table:
        return
    for noun, trees, fields in (
        ("filter", [expressions.filter_of(stream)], [*subject.types, *(child.name for child in children)]),
        ("info expression", expressions.info_of(stream.info_expression).values(), list(subject.types)),
    ):
        for name in sorted(expressions.names_in(trees)):
            if expressions.field_for(name, fields) is None:
                raise Refused(f'The {noun} names "{name}", which is no field. The fields: {quoted(fields)}.')


def _check_child(stream: Stream, child: StreamChild, subject: Subject) -> None:
    if child.name in subject.types:
        raise Refused(f'The child "{child.name}" has the name of a field. Give it another.')
    if stream.dataset is None:
        if child.dataset_id or child.by:
            raise Refused(f'The child "{child.name}" of a model takes only the name of its relation.')
        child_link(allowed_model(stream.model), child.name)
        return
    if child.dataset is None or child.dataset.organization_id != stream.organization_id:
        raise Refused(f'The child "{child.name}" needs a dataset of the same organization.')
    key = stream.dataset.key_fields
    if len(child.link) != len(key):
        raise Refused(f'The child "{child.name}" needs one field in "by" for each of {quoted(key)}.')
    types = dict(Field.objects.filter(dataset=child.dataset).exclude(column="").values_list("name", "type"))
    for own, root in zip(child.link, key, strict=True) if child.dataset.table else ():
        if own not in types or types[own] != subject.types.get(root, types[own]):
            raise Refused(
                f'The child "{child.name}" needs a field "{own}" of the same type as the key field "{root}".'
            )


@contextmanager
def _blaming(field: str) -> Iterator[None]:
    try:
        yield
    except Refused as error:
        raise ValidationError({field: str(error)}) from None
