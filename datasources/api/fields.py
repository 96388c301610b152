"""Reading and changing a dataset's fields."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.response import Response

from datasources.api.datasets import DatasetView
from datasources.datasets.fields import InUse, add_field, change_field, drop_field, field_document
from datasources.datasets.retyping import Irreversible
from datasources.datasets.uses import uses_of
from edl.api import shapes
from edl.api.base import ApiError, Call, checked
from edl.api.paging import PageQuery, page_of_rows
from edl.values import FieldType

_TYPES = [type.value for type in FieldType]


class NewField(serializers.Serializer):
    name = serializers.CharField()
    type = serializers.ChoiceField(_TYPES)
    indexed = serializers.BooleanField(required=False)


class FieldChange(NewField):
    name = serializers.CharField(required=False)
    type = serializers.ChoiceField(_TYPES, required=False)


class DatasetFieldSerializer(NewField):
    id = serializers.IntegerField()
    column = serializers.CharField(allow_null=True, help_text="In the SQL table.")
    in_key = serializers.BooleanField()


class Force(serializers.Serializer):
    force = serializers.BooleanField(
        default=False,
        help_text="Confirms a drop, the rename of a field in use, or a retype that cannot be reversed.",
    )


class Fields(DatasetView):
    @extend_schema("fields_list", [PageQuery], responses=shapes.page_shape(DatasetFieldSerializer))
    def get(self, call: Call, key: str) -> Response:
        """List a dataset's fields."""
        fields = self.find(key).fields.all()
        return page_of_rows(call, fields, self.parameters(PageQuery), field_document, newest_first=False)

    @extend_schema(request=NewField, responses={201: DatasetFieldSerializer})
    def post(self, call: Call, key: str) -> Response:
        """Add a field."""
        return Response(field_document(add_field(self.find(key), **checked(NewField, call.data))), status=201)


class OneField(DatasetView):
    refusal_status = 409

    @extend_schema(parameters=[Force], request=FieldChange, responses=DatasetFieldSerializer)
    def patch(self, call: Call, key: str, id: int) -> Response:
        """Rename, retype or index a field. If a value cannot be converted, nothing changes."""
        field = self.find(key).fields.get(pk=id)
        try:
            asked = checked(FieldChange, call.data) | self.parameters(Force)
            changed = change_field(field, **asked, by=self.caller.name)
        except Irreversible as error:
            raise ApiError(409, f"{error} Add ?force=true if that is meant.") from None
        except InUse as error:
            raise ApiError(409, f"{error} Add ?force=true, and change those next.") from None
        return Response(field_document(changed))

    @extend_schema(parameters=[Force], responses={204: None})
    def delete(self, call: Call, key: str, id: int) -> Response:
        """Drop a field with its values."""
        field = self.find(key).fields.get(pk=id)
        if not self.parameters(Force)["force"]:
            told = [f'This would drop "{field}" with its values.', *uses_of(field.dataset, field.name)]
            raise ApiError(409, f"{' '.join(told)} Add ?force=true if that is meant.")
        drop_field(field)
        return Response(status=204)
