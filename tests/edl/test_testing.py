import ast
from pathlib import Path

import pytest
from django import forms
from django.db import transaction

import edl
from edl.processor import processors
from edl.testing import run


class Scaling(edl.Processor):
    fields = {"n": "integer"}

    class Options(edl.OptionsForm):
        by = forms.IntegerField(initial=1)

    def process_item(self, item):
        if item["n"] == 0:
            raise edl.Unavailable("The scales are away.")
        return item["n"] * self.options["by"]


def test_a_processor_that_is_not_registered_runs_inside_the_test_s_transaction(database):
    with transaction.atomic():
        done = run(Scaling, "n\n1\nx\n3", options={"by": 2})
    assert (done.results, done.counts) == ([2, 6], {"read": 3, "processed": 2, "rejected": 1})
    assert done.errors[0].startswith('Row 3, n: "x"')
    assert Scaling not in processors


def test_a_request_that_pauses_fails_the_test_with_its_cause(sqlite):
    with pytest.raises(AssertionError, match="The scales are away"):
        run(Scaling, [{"n": 0}], timeout=0.3)


def test_every_name_that_type_checkers_see_can_be_used():
    stub = ast.parse(Path(edl.__file__).with_suffix(".pyi").read_text())
    names = [alias.name for line in stub.body for alias in line.names]
    assert "Processor" in names
    assert [getattr(edl, name).__name__ for name in names] == names
