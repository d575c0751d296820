"""What the search needs from a backend."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Generic

from numpy.typing import DTypeLike, NDArray

from qgkernels.search.beams import A, Beams
from qgrun.bundle.manifest import Graph, Role

Step = Callable[[int], None]  # on that many leading rows


class Workspace(ABC, Generic[A]):
    """Arrays where the backend keeps them, and the work on them. One thread uses it at a time."""

    graphs: Mapping[Role, Graph]

    def reserve(self, rows: int, beam: int) -> None:
        """Make room for a search, before its first array. `rows` is within `batch_limit`."""

    def bucket(self, axis: str, size: int) -> int:
        """The size to pad an axis to, for a backend that wants few distinct shapes."""
        return size

    @abstractmethod
    def array(self, name: str, shape: tuple[int, ...], dtype: DTypeLike) -> A:
        """Of unspecified content. A name's arrays share storage if the largest comes first."""

    @abstractmethod
    def upload(self, array: A, values: NDArray[Any]) -> None: ...

    @abstractmethod
    def clear(self, array: A) -> None: ...

    @abstractmethod
    def download(self, array: A) -> NDArray[Any]:
        """A copy on the host, once all earlier work is done."""

    @abstractmethod
    def run(self, role: Role, tensors: Mapping[str, A]) -> None:
        """Run a graph, given its inputs and outputs by name."""

    @abstractmethod
    def stepper(self, tensors: Mapping[str, A], beams: Beams[A]) -> Step:
        """A function that runs the step graph and then the kernels, on some leading rows."""

    def until_done(self, first: Step, later: Step, carried: Sequence[A], done: A) -> Step | None:
        """The search's whole loop over two steppers, for a backend that needs no Python in it."""
        return None

    @abstractmethod
    def run_kernels(self, beams: Beams[A], operations: tuple[str, ...]) -> None:
        """Run some operations on their own, to check them."""

    @abstractmethod
    def move_rows(self, arrays: Sequence[A], sources: NDArray[Any], targets: NDArray[Any]) -> None:
        """`array[targets] = array[sources]` for each array; no row is in both."""


class Backend(ABC):
    graphs: Mapping[Role, Graph]
    name: str
    description: str  # what it runs on, for people
    workers: int  # how many workspaces it is worth using at once
    batch_size: int  # the default
    batch_tokens: int | None = None  # the most in one batch, with its padding
    annotator_tokens: int  # in one of the annotator's batches
    uses_cores: bool = True  # whether its networks run on the host's cores
    survives_fork: bool  # whether a forked child may open it again

    def batch_limit(self, asked: int | None, beam: int) -> int:
        """The most examples in one search. A backend that must lower what was asked warns."""
        return asked or self.batch_size

    @abstractmethod
    def workspace(self) -> AbstractContextManager[Workspace[Any]]: ...

    @abstractmethod
    def close(self) -> None: ...

    def evaluate(self, role: Role, inputs: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        """Run one graph from host arrays to host arrays."""
        graph = self.graphs[role]
        sizes = graph.sizes(inputs)
        with self.workspace() as space:
            tensors = {
                name: space.array(name, spec.sized(sizes), spec.dtype)
                for name, spec in graph.tensors.items()
            }
            for name in graph.inputs:
                space.upload(tensors[name], inputs[name])
            space.run(role, tensors)
            return {name: space.download(tensors[name]) for name in graph.outputs}
