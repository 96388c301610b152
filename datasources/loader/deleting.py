"""The option `delete_when`, by which a supplier's own flag deletes a record."""

from collections.abc import Collection
from dataclasses import replace

from edl.data.batches import Batch
from edl.data.cell_readers import CellReader
from edl.data.columns import spelling
from edl.data.deletions import marked, with_problems
from edl.data.names import quoted
from edl.data.shapes import Shape
from edl.errors import Refused
from edl.expressions.evaluation import Evaluation
from edl.expressions.parsing import parse
from edl.expressions.trees import BOOLEAN
from edl.values import Convention


def marked_when(condition: str, shape: Shape, batch: Batch) -> Batch:
    def convention(name: str | None) -> Convention:
        """A value with two readings is rejected, unless its column is typed and so has been surveyed."""
        column = spelling(shape.findings.conventions, name or "")
        return (
            Convention(**shape.findings.conventions[column])
            if column
            else replace(shape.settings, mixed=True)
        )

    reader = CellReader(convention)
    deletes = Evaluation(batch, reader, "delete_when").holds(parse(condition, BOOLEAN))
    return with_problems(marked(batch, deletes), reader.outcome)


def require_fields(condition: str, known: Collection[str]) -> None:
    """A misspelt name would otherwise delete nothing, for ever."""
    nodes = list(parse(condition, BOOLEAN).walk())
    named = {node.value for node in nodes if node.op == "field"} - {n.value for n in nodes if n.op == "has"}
    if unknown := [n for n in sorted(named) if not (spelling(known, n) or spelling(known, n.split(".")[0]))]:
        raise Refused(
            f"delete_when: The input has no field {quoted(unknown)}. Its fields are: {quoted(known)}."
        )
