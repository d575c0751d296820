"""`qgrun serve`."""

from typing import Annotated

from typer import Option

from qgrun.bundle.shipped import DEFAULT_MODEL
from qgrun.cli.arguments import Backend, BatchSize, Device, Model, PrecisionFlag, Threads
from qgrun.cli.program import say
from qgrun.errors import missing_extra
from qgrun.generator import Generator
from qgrun.server.admission import Limits

_USUAL = Limits()


def serve(
    model: Model = DEFAULT_MODEL,
    backend: Backend = "auto",
    device: Device = 0,
    threads: Threads = None,
    batch_size: BatchSize = None,
    precision: PrecisionFlag = "auto",
    judge: Annotated[
        str | None, Option(help="A pretrained model that chooses among the questions; slow.")
    ] = None,
    host: Annotated[str, Option(help="There is no authentication: use a proxy.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    max_request_bytes: Annotated[
        int, Option(min=1, help="Larger requests get 413.")
    ] = _USUAL.request_bytes,
    max_reply_bytes: Annotated[
        int, Option(min=1, help="A request for a larger reply gets 413.")
    ] = _USUAL.reply_bytes,
    max_queue: Annotated[
        int, Option(min=1, help="Records held at once; then 503.")
    ] = _USUAL.records,
    max_cost: Annotated[
        int, Option(min=1, help="Work held at once, in questions at beam 4; then 503.")
    ] = _USUAL.cost,
    max_connections: Annotated[int, Option(min=1, help="Connections open at once.")] = 1000,
) -> None:
    """Serve questions over HTTP."""
    try:
        from qgrun.server import app, listener
    except ImportError as error:
        raise missing_extra(error, "serve") from error
    limits = Limits(max_request_bytes, max_reply_bytes, max_queue, max_cost)
    with Generator.load(
        model,
        backend=backend,
        threads=threads,
        batch_size=batch_size,
        device=device,
        precision=precision,
        judge=judge,
    ) as generator:
        listener.run(app.create_app(generator, limits, say), host, port, max_connections, say)
