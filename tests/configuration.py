import io
from textwrap import dedent

import pytest
from django.core.management import call_command


def _run(*args):
    out, err = io.StringIO(), io.StringIO()
    call_command(*args, stdout=out, stderr=err)
    return out.getvalue() + err.getvalue()


@pytest.fixture
def apply(db, tmp_path):
    """Runs `apply` on the text, and returns the lines that it printed."""

    def run(text, *args):
        (tmp_path / "loadbay.yml").write_text(dedent(text).lstrip("\n"))
        return _run("apply", tmp_path / "loadbay.yml", *args).splitlines()

    return run


@pytest.fixture
def dump(db):
    return lambda: _run("dump")
