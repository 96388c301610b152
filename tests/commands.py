import io

from django.core.management import call_command


def command(*args):
    """Run a command in this process, and return its exit status and both outputs."""
    out, err, status = io.StringIO(), io.StringIO(), 0
    try:
        call_command(*args, stdout=out, stderr=err)
    except SystemExit as exit:
        status = exit.code
    return status, out.getvalue(), err.getvalue()
