"""The output type that writes a file for each Line."""

import errno
import os
import re
import uuid
from pathlib import Path, PurePosixPath

from django import forms
from django.conf import settings
from django.utils import timezone

from edl.errors import Refused, Unavailable
from edl.options import OptionsForm
from edl.outputs.types import Delivery, OutputType
from edl.registry import Extension, Registry, register

PLACEHOLDERS = ("request", "line", "date", "time", "process", "organization")
PLACEHOLDER = re.compile(r"\{(" + "|".join(PLACEHOLDERS) + r")\}")
#: Waiting does not cure these, as it may a full disk or a lost mount.
LASTING_FAULTS = (errno.ENAMETOOLONG, errno.ENOTDIR, errno.EISDIR, errno.EEXIST, errno.EACCES, errno.EINVAL)


def validate_template(template: str) -> None:
    if re.search("[{}]", PLACEHOLDER.sub("", template)):
        known = ", ".join(f"{{{name}}}" for name in PLACEHOLDERS)
        raise forms.ValidationError(f"The placeholders are {known}.")
    if template.startswith("/") or ".." in template.split("/") or re.search(r"[\\:\x00-\x1f]", template):
        raise forms.ValidationError(
            'Give a path inside the output folder: no leading "/", "..", ":" or "\\".'
        )


class FileStore(Extension):
    """Places other than the output folder. The one registered as "storage" serves the option of that name."""

    def write(self, place: str, name: PurePosixPath, delivery: Delivery) -> str:
        """Write the content under the name, and return the name that it got."""
        raise NotImplementedError


file_stores = Registry(FileStore, "file store")


def set_apart(name: PurePosixPath, delivery: Delivery) -> PurePosixPath:
    """The name to use where other content has the first choice."""
    return name.with_stem(f"{name.stem}-{delivery.idempotency_key}")


@register("file")
class FileOutput(OutputType):
    """To write somewhere other than the output folder, override `store`."""

    label = "File"

    class Options(OptionsForm):
        storage = forms.CharField(
            required=False,
            initial="",
            help_text="The search key of a storage of the client. Leave empty for the output folder.",
        )
        path = forms.CharField(
            required=False,
            initial="",
            validators=[validate_template],
            help_text="A folder inside the storage, or the client's output folder.",
        )
        filename = forms.CharField(
            initial="{process}-{request}-{line}.json",
            max_length=200,
            validators=[validate_template],
            help_text="{request} and {line} are added if they are left out.",
        )

        def clean_filename(self) -> str:
            if "/" in self.cleaned_data["filename"] or not self.cleaned_data["filename"].strip("."):
                raise forms.ValidationError("Give a file's name here, and its folder as the path.")
            return self.cleaned_data["filename"]

    def send(self, delivery: Delivery) -> str:
        if place := self.options["storage"]:
            return file_stores["storage"]().write(place, self.name_for(delivery), delivery)
        return self.store(self.name_for(delivery), delivery)

    def name_for(self, delivery: Delivery) -> PurePosixPath:
        """The same relative name on every try, and another for every Line."""
        template = PurePosixPath(self.options["path"], self.options["filename"])
        lacking = "".join(f"-{mark}" for mark in ("{request}", "{line}") if mark not in str(template))
        moment = timezone.localtime(delivery.requested_at, timezone.get_default_timezone())
        values = vars(delivery) | {"date": f"{moment:%Y-%m-%d}", "time": f"{moment:%H%M%S}"}
        named = str(template.with_stem(template.stem + lacking))
        return PurePosixPath(PLACEHOLDER.sub(lambda mark: str(values[mark[1]]), named))

    def store(self, name: PurePosixPath, delivery: Delivery) -> str:
        """Write the content under the name, and return the name that it got."""
        root = Path(settings.LOADBAY_OUTPUT_ROOT, delivery.client).resolve()
        content = delivery.content.encode()
        try:
            if not (root / name).resolve().is_relative_to(root):
                raise Refused(f"{name} leads out of the client's output folder.")
            if (root / name).exists() and not _holds(root / name, content):
                name = set_apart(name, delivery)
            _write_whole(root / name, content)
        except OSError as error:
            kind = Refused if error.errno in LASTING_FAULTS else Unavailable
            raise kind(f"The output file {name} cannot be written: {error.strerror}.") from None
        return str(name)


def _holds(path: Path, content: bytes) -> bool:
    return path.stat().st_size == len(content) and path.read_bytes() == content


def _write_whole(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
