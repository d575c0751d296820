"""Finding a record's given answer, in the forms that data sets and their exports keep it."""

import ast
import math
import re
from typing import Any

from qgrun.errors import RecordError, quoted
from qgrun.files.json_text import loads

# Fields that stand in for `answer`, best first, and for `answer_start`.
ANSWER_FIELDS = ("detected_answers", "answers", "answers_text", "answer_text", "answer(s)")
START_FIELD = "answers_answer_start"

_MAX_NOTATION = 100_000  # characters of a cell that is parsed as a list or an object
_NOTATION = re.compile(r"""\s*(?:array\()?(?:\{\s*["'}]|\[\s*[\]\["'{\d]|\(\s*["'])""")


def is_blank(value: object) -> bool:
    if isinstance(value, str):
        return not value or value.isspace()
    return value is None or (isinstance(value, float) and math.isnan(value))


def with_answer(record: dict[str, Any], aliases: dict[str, str]) -> dict[str, Any]:
    """`aliases` gives the record's own names for those of the fields above that it has."""
    names = ["answer", *(aliases[field] for field in ANSWER_FIELDS if field in aliases)]
    is_listed_as_none = False
    for name in names:
        if is_blank(record.get(name)):
            continue
        answer, start = _first(_parsed(record[name], record.get("context")), name)
        if is_blank(answer):
            is_listed_as_none = True
            continue
        if start is None and START_FIELD in aliases:
            start = _first_number(record[aliases[START_FIELD]])
        if start is not None and is_blank(record.get("answer_start")):
            return record | {"answer": answer, "answer_start": start}
        return record | {"answer": answer}
    has_question = not is_blank(record.get("question"))
    if record.get("is_impossible") in (True, "True", "TRUE", "true") or (
        is_listed_as_none and has_question
    ):
        raise RecordError("unanswerable", "the record's question is marked as having no answer")
    return record | {"answer": None} if "answer" in record else record


def _first(answers: Any, name: str) -> tuple[Any, Any]:
    """The text and offset of the first: the others are other annotators' spans for the question."""
    first = _first_item(answers)
    if not isinstance(first, dict):
        return first, None
    if "text" not in first:
        raise RecordError(
            "invalid_record",
            f"{quoted(name)} has no text, only {quoted(list(first))}; "
            "put the answer in a field called answer",
        )
    starts = first.get("answer_start", first.get("char_spans"))
    return _first_item(first["text"]), _first_number(starts)


def _first_item(value: Any) -> Any:
    while isinstance(value, list | tuple):
        value = value[0] if value else None
    return value


def _first_number(starts: Any) -> Any:
    """SQuAD has a number or a list of them; MRQA has spans, as lists or with a `start`."""
    first = _first_item(starts)
    if isinstance(first, dict):
        return _first_item(first.get("start"))
    if isinstance(first, str) and first.startswith("["):
        found = re.search(r"-?\d+", first)
        return found[0] if found else None
    return first


def _parsed(cell: Any, context: Any) -> Any:
    """A list or an object that was saved in a table's cell, as JSON or as Python prints it."""
    if not isinstance(cell, str) or len(cell) > _MAX_NOTATION or not _NOTATION.match(cell):
        return cell
    if isinstance(context, str) and cell.strip() in context:
        return cell
    try:
        return loads(cell)
    except (ValueError, RecursionError):
        pass
    # NumPy prints an array with no commas, and Python would join its texts into one.
    with_commas = re.sub(r"""(['"}])\s+(?=['"{])""", r"\1, ", cell.strip())
    try:
        return ast.literal_eval(_WithoutCalls().visit(ast.parse(with_commas, mode="eval")))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return cell


class _WithoutCalls(ast.NodeTransformer):
    """`array([72], dtype=int32)` and `np.int64(72)` stand for their first argument."""

    def visit_Call(self, node: ast.Call) -> Any:
        return self.visit(node.args[0]) if node.args else node
