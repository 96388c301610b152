from pathlib import Path

FOLDER = Path(__file__).parent / "versions"
KEYS = {"LOADBAY_ENCRYPTION_KEYS": "the key of the stored sample that protects nothing"}


def in_shell(installation, function):
    """Run a function of `sample` in the installation, and return what it printed."""
    done = installation.run(
        "shell", "--no-imports", "-c", f"from tests.stored import sample; sample.{function}()"
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
