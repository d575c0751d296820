"""`qgrun serve`."""

from typing import Annotated

from typer import Option

from qgrun.bundle.shipped import DEFAULT_MODEL
from qgrun.cli.arguments import Backend, BatchSize, Device, Model, Threads
from qgrun.cli.program import say
from qgrun.errors import missing_extra
from qgrun.generator import Generator


def serve(
    model: Model = DEFAULT_MODEL,
    backend: Backend = "auto",
    device: Device = 0,
    threads: Threads = None,
    batch_size: BatchSize = None,
    host: Annotated[str, Option(help="There is no authentication: use a proxy.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    max_request_bytes: Annotated[int, Option(min=1, help="Larger requests get 413.")] = 8 << 20,
    max_queue: Annotated[int, Option(min=1, help="Records held at once; then 503.")] = 2048,
) -> None:
    """Serve questions over HTTP."""
    try:
        from qgrun.server import app as server
    except ImportError as error:
        raise missing_extra(error, "serve") from error
    with Generator.load(
        model, backend=backend, threads=threads, batch_size=batch_size, device=device
    ) as generator:
        server.run(server.create_app(generator, max_request_bytes, max_queue, say), host, port, say)
