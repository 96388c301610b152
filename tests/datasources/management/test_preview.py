import io
import os
import subprocess
import sys

import pytest
from django.core.management import CommandError, call_command


@pytest.fixture
def preview(tmp_path):
    def run(content, *arguments):
        (path := tmp_path / "input").write_text(content)
        out, err = io.StringIO(), io.StringIO()
        call_command("preview", str(path), *arguments, stdout=out, stderr=err)
        return out.getvalue().splitlines(), err.getvalue()

    return run


def test_items_are_json_lines_with_decimals_as_strings(preview):
    lines, _ = preview('[{"a": 0.10, "b": 7, "c": true, "d": {"e": [1.50, 2]}, "f": null}, {"a": "x"}]')
    assert lines == ['{"a":"0.10","b":7,"c":true,"d":{"e":["1.50",2]},"f":null}', '{"a":"x"}']


def test_flags_set_the_reading_options_and_the_limit(preview):
    lines, _ = preview("1:2\n3:4\n", "--separator", ":", "--header-row", "0", "--limit", "1")
    assert lines == ['{"column_1":"1","column_2":"2"}']


def test_an_item_with_a_problem_goes_to_standard_error(preview):
    lines, messages = preview("a,b\n1,2,3\n4,5\n")
    assert lines == ['{"a":"4","b":"5"}']
    assert messages.startswith('Row 2: "3" is a surplus cell')


def test_failures_are_plain_messages(preview, tmp_path):
    with pytest.raises(CommandError, match="cut off"):
        preview('[{"a": 1}')
    with pytest.raises(CommandError, match='no option "path"'):
        preview("a\n1\n", "--format", "csv", "--path", "x")
    with pytest.raises(CommandError, match="cannot be read: No such file"):
        call_command("preview", str(tmp_path / "missing.csv"))


def test_it_writes_utf8_in_any_locale_and_ends_quietly_on_a_closed_pipe(tmp_path):
    (path := tmp_path / "a.csv").write_bytes(("a,b\n" + "1,ä\n" * 50_000).encode())
    command = [sys.executable, "-c", "from project.cli import main; main()", "preview", path]
    env = os.environ | {"PYTHONIOENCODING": "ascii"}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == '{"a":"1","b":"ä"}\n'.encode()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
