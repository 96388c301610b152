"""The `loadbay` command: Django's management commands, with Loadbay's own first and no traceback."""

import os
import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from edl.errors import is_failure
from project.closed_pipes import discard_output, outlast_reader

_FIRST = ("serve", "demo", "load", "preview", "export", "apply", "dump", "api-key", "undo", "doctor")
_LARGE_BYTES = 8 << 20
#: These only print data, so they stop when their reader has had enough. Every other command runs to its end.
_PRINTING = ("export", "preview")


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "project.settings")
    only_prints = len(sys.argv) > 1 and sys.argv[1] in _PRINTING
    for name in ("stderr",) if only_prints else ("stdout", "stderr"):
        outlast_reader(name)
    try:
        _run(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        sys.exit(130)
    except BaseException as error:
        if only_prints and isinstance(error, BrokenPipeError):
            # Python would otherwise complain when it flushes on exit.
            return discard_output(sys.stdout.fileno())
        if "--traceback" in sys.argv or not is_failure(error):
            raise
        sys.exit(_explained(error))


def _run(arguments: list[str]) -> None:
    if arguments in (["--version"], ["version"]):
        from importlib.metadata import version

        return print(f"loadbay {version('loadbay')}")

    import django
    from django.core.management import execute_from_command_line

    if arguments in ([], ["-h"], ["--help"], ["help"]):
        django.setup()
        return print(_help())
    from django.conf import settings

    # Django would put off a fault in the settings, and then report something else.
    settings.INSTALLED_APPS  # noqa: B018
    with _storing_ahead(arguments):
        return execute_from_command_line(["loadbay", *arguments])


def _storing_ahead(arguments: list[str]) -> AbstractContextManager[None]:
    """`load FILE` stores a large file while the program starts, which takes about as long."""
    match arguments:
        case ["load", name, *_] if os.path.isfile(name) and Path(name).stat().st_size > _LARGE_BYTES:  # noqa: PTH113
            from edl.inputs.disk import storing_ahead

            return storing_ahead(Path(name))
    return nullcontext()


def _help() -> str:
    from django.core.management import get_commands, load_command_class

    apps = get_commands()
    own = [name for name, app in apps.items() if _is_ours(app)]
    own.sort(key=lambda name: (_FIRST.index(name) if name in _FIRST else len(_FIRST), name))
    lines = [f"  {name:<16}{load_command_class(apps[name], name).help.split('. ')[0]}" for name in own]
    return "\n".join(
        [
            "Usage: loadbay COMMAND [OPTIONS]\n",
            *(line.removesuffix(".") for line in lines),
            "\n`loadbay COMMAND --help` shows a command's options.",
            "Django's commands work too, such as changepassword: `loadbay help --commands` lists them.",
        ]
    )


def _is_ours(app: str) -> bool:
    from django.conf import settings

    return app in ("project", "edl", "datasources", "connectors", "scheduler", *settings.LOADBAY_APPS)


def _explained(error: BaseException) -> str:
    from django.core.exceptions import ImproperlyConfigured

    from edl.secrets.scrubbing import scrub

    if isinstance(error, ImproperlyConfigured | OSError):
        return scrub(f"Error: {error}")
    return scrub(f"Error: {type(error).__name__}: {error}\nAdd --traceback to see where this happened.")
