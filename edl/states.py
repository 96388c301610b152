"""The statuses of Requests, Lines and outputs, and the one table of moves between them."""

from enum import Enum

from django.db import models


class Status(models.TextChoices):
    INITIAL = "INITIAL"
    PROCESSING = "PROCESSING"
    ERROR = "ERROR"
    SUCCESS = "SUCCESS"
    VOIDED = "VOIDED"


UNFINISHED = (Status.INITIAL, Status.PROCESSING)
#: What is not settled: someone or something may still act on it.
OPEN = (*UNFINISHED, Status.ERROR)


class Move(Enum):
    """Each move, with the statuses that it leaves and the one that it reaches."""

    START = UNFINISHED, Status.PROCESSING  # a worker claims it, perhaps from one that died
    SUCCEED = UNFINISHED, Status.SUCCESS
    FAIL = UNFINISHED, Status.ERROR
    RETRY = (Status.ERROR,), Status.INITIAL  # Process: what failed runs again
    REPROCESS = (Status.ERROR, Status.SUCCESS), Status.INITIAL  # all of the stored input runs again
    DISCARD = (Status.ERROR,), Status.VOIDED
    SETTLE = (Status.ERROR,), Status.SUCCESS  # a Request's last errors were discarded or superseded
    CANCEL = UNFINISHED, Status.VOIDED
    VOID = OPEN, Status.VOIDED  # a Line or output goes with its Request, or is superseded

    def __init__(self, sources: tuple[Status, ...], destination: Status) -> None:
        self.sources, self.destination = sources, destination

    def allowed_from(self, status: str) -> bool:
        return status in self.sources


class Stage(models.TextChoices):
    """The step that an unfinished Request is at."""

    READ = "READ", "Reading the input"
    WAIT = "WAIT", "Waiting for its turn"
    APPLY = "APPLY", "Applying the items"
    DELIVER = "DELIVER", "Sending the outputs"
    DONE = "DONE", "Done"


#: In these stages a Request keeps later ones with the same target waiting.
IN_QUEUE = (Stage.READ, Stage.WAIT, Stage.APPLY)
