from collections.abc import Callable

class Level:
    name: str
    attend: Callable[..., None]
    recur: Callable[..., None]

def levels() -> list[Level]: ...

class Program:
    def __init__(self, level: Level, packed: bytes, operations: list[int], /) -> None: ...
    def run(self, rows: int, threads: int, /) -> None: ...
