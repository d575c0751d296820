from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import NDArray

_Arrays = Sequence[NDArray[Any]]

class Call:
    def __call__(self, rows: int, /) -> None: ...

class Matrix: ...

class Lookup:
    def __init__(self, numbers: dict[str, Any], /) -> None: ...

class Level:
    name: str
    weight_levels: int
    def search(
        self,
        packed: bytes,
        arrays: _Arrays,
        operations: list[int],
        threads: int,
        rows_per_thread: int,
    ) -> Call: ...
    def layer(self, name: str, tensors: _Arrays, constants: _Arrays) -> Call: ...
    def bilstm(self, tensors: _Arrays, forward: Matrix, backward: Matrix) -> Call: ...
    def matrix(
        self,
        weight: NDArray[Any],
        bias: NDArray[Any],
        widths: Sequence[int],
        limit: float | None = None,
    ) -> Matrix: ...

def matmul(tensors: _Arrays, matrix: Matrix) -> Call: ...
def chain(calls: Sequence[Call], /) -> Call: ...
def until_done(first: Call, later: Call, carried: _Arrays, done: NDArray[Any]) -> Call: ...
def levels() -> list[Level]: ...
def scan_tokens(
    text: str, search: Callable[[str, int], Any], normal_form: Callable[[str], str], /
) -> tuple[list[str], list[str], list[int], list[int], list[bool]]: ...
def code_tokens(
    ids: NDArray[Any],
    tokens: Any,
    word_ids: Lookup,
    buckets: Sequence[int],
    shape_of: Callable[[str], str],
) -> None: ...
def automatic_route(window: Any, hops: int, /) -> list[list[int]]: ...
def fill_features(
    table: NDArray[Any],
    names: tuple[str, ...],
    window: Any,
    path: Any,
    style: int,
    index: Lookup,
    outputs: int,
    labels: dict[str, dict[str, int]],
    case_of: Callable[[str], int],
) -> None: ...
def fill_rows(table: NDArray[Any], rows: _Arrays) -> None: ...
def question_odds(
    words: list[Any], window: Any, common: Any, lexicon: Any, weights: Lookup, /
) -> float: ...
def align(forms: list[str], window: Any, /) -> list[int | None]: ...
