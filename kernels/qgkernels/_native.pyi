from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import NDArray

_Arrays = Sequence[NDArray[Any]]

class Call:
    def __call__(self, rows: int, /) -> None: ...

class Matrix: ...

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
def levels() -> list[Level]: ...
def scan_tokens(
    text: str,
    search: Callable[[str, int], Any],
    normal_form: Callable[[str], str],
    capitals: bool,
    /,
) -> tuple[list[str], list[str], list[int], list[int], list[bool]]: ...
def automatic_route(
    words: list[str],
    glue: list[bool],
    pos: list[str],
    tag: list[str],
    entity: list[str],
    relation: list[str],
    head: list[int],
    sentence: tuple[int, int],
    answer: tuple[int, int],
    hops: int,
    /,
) -> list[list[int]]: ...
def tree_tags(head: list[int], root: int, /) -> list[int]: ...
