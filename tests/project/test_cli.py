from importlib.metadata import version

import pytest


def test_help_lists_loadbays_own_commands_first_with_a_line_each(new_installation):
    lines = new_installation.run("--help").stdout.splitlines()
    listed = [line.split(maxsplit=1) for line in lines if line.startswith("  ")]
    assert [name for name, _ in listed[:5]] == ["serve", "demo", "load", "preview", "export"]
    assert "api-key" in dict(listed)
    assert "migrate" not in dict(listed)


def test_the_version_is_loadbays_and_leaves_no_home_folder(new_installation):
    assert new_installation.run("--version").stdout == f"loadbay {version('loadbay')}\n"
    assert not new_installation.home.exists()


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ({"LOADBAY_URL": "data.example"}, "LOADBAY_URL must be"),
        ({"LOADBAY_ATTACHMENTS": "gs://bucket"}, "LOADBAY_ATTACHMENTS must be"),
        ({"DATABASE_URL": "mysql://localhost/loadbay"}, "DATABASE_URL must"),
        ({"LOADBAY_SWEEP_SECONDS": "0"}, "LOADBAY_SWEEP_SECONDS must be a number above 0"),
        ({"LOADBAY_STREAM_BATCH": "ture"}, "LOADBAY_STREAM_BATCH must be one of true"),
        ({"LOG_LEVEL": "loud"}, "LOG_LEVEL must be one of DEBUG"),
        ({"TIME_ZONE": "Mars"}, "TIME_ZONE must be a zone"),
        ({"DATABASE_URL": "db.example/loadbay"}, "DATABASE_URL must begin with postgresql://"),
        ({"DATABASE_URL": "postgresql://me:a/b@127.0.0.1/x"}, "DATABASE_URL is not an address"),
        ({"LOADBAY_LEASE_SECONDS": "2m"}, "LOADBAY_LEASE_SECONDS must be a number"),
        ({"LOADBAY_HOME": "/dev/null/home"}, "/dev/null/home"),
    ],
)
def test_a_wrong_setting_is_a_message_without_a_traceback(new_installation, env, message):
    new_installation.env |= env
    failed = new_installation.run("export", "products")
    assert (failed.returncode, failed.stdout) == (1, "")
    assert message in failed.stderr
    assert "Traceback" not in failed.stderr
