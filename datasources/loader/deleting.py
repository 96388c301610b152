"""The option `delete_when`, by which a supplier's own flag deletes a record."""

from collections.abc import Collection

from edl.data.batches import Batch
from edl.data.cell_readers import CellReader
from edl.data.columns import spelling
from edl.data.deletions import marked
from edl.data.names import quoted
from edl.errors import Refused
from edl.expressions.evaluation import Evaluation
from edl.expressions.parsing import parse
from edl.expressions.trees import BOOLEAN


def marked_when(batch: Batch, condition: str, reader: CellReader) -> Batch:
    return marked(batch, Evaluation(batch, reader, "delete_when").holds(parse(condition, BOOLEAN)))


def require_fields(condition: str, known: Collection[str]) -> None:
    """A misspelt name would otherwise delete nothing, for ever."""
    nodes = list(parse(condition, BOOLEAN).walk())
    named = {node.value for node in nodes if node.op == "field"} - {n.value for n in nodes if n.op == "has"}
    if unknown := [n for n in sorted(named) if not (spelling(known, n) or spelling(known, n.split(".")[0]))]:
        raise Refused(
            f"delete_when: The input has no field {quoted(unknown)}. Its fields are: {quoted(known)}."
        )
