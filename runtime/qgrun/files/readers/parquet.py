"""Parquet, a few rows at a time."""

from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from qgrun.errors import QgError, missing_extra
from qgrun.files.columns import Columns
from qgrun.files.readers.cells import as_written
from qgrun.files.readers.json_formats import MAX_LINE
from qgrun.files.readers.nested import flattened

try:
    import pyarrow as pa
    import pyarrow.parquet
except ImportError as error:
    raise missing_extra(error, "tables") from error

MAX_ROW = MAX_LINE  # bytes, unpacked

_BATCH_BYTES = 16 << 20
_BATCH_ROWS = 256


def read_parquet(file: BinaryIO, name: str, columns: Columns) -> Iterator[object]:
    try:
        table = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        names = table.schema_arrow.names
        if "context" not in columns.fields_among(names) and "paragraphs" not in names:
            raise columns.no_header(name, names)
        columns.check_header(names, name)
        for group in range(table.num_row_groups):
            size = _batch_rows(table.metadata.row_group(group), name)
            for batch in table.iter_batches(size, [group], use_threads=False):
                for row in _rows(batch, name):
                    for record in map(columns.record, flattened(row)):
                        yield as_written(record) if isinstance(record, dict) else record
    except (pa.ArrowException, ValueError, OverflowError, KeyError) as error:
        raise QgError(f"{name} is not a readable Parquet file: {error}") from error


def _batch_rows(group: Any, name: str) -> int:
    """A value that is stored once may be every row's, so any row may be as large as its group."""
    chunks = [group.column(i) for i in range(group.num_columns)]
    stored = sum(chunk.total_uncompressed_size for chunk in chunks)
    values = sum(chunk.num_values for chunk in chunks)
    rows = max(group.num_rows, 1)
    _check_row((stored + 8 * values) // rows, name)
    largest = stored + 8 * values // rows
    return min(max(_BATCH_BYTES // max(largest, 1), 1), _BATCH_ROWS)


def _check_row(size: int, name: str) -> None:
    if size > MAX_ROW:
        raise QgError(f"{name} has a row of over {MAX_ROW:,} bytes; drop its largest column")


def _rows(batch: Any, name: str) -> Iterator[dict[str, Any]]:
    _check_row(batch.nbytes // max(batch.num_rows, 1), name)
    for values in zip(*map(_values, batch.columns), strict=True):
        yield dict(zip(batch.schema.names, values, strict=True))


def _values(column: Any) -> list[Any]:
    """A time that Python cannot hold, being too fine or too far away, becomes text."""
    as_text = _with_times(column.type, lambda _: pa.string())
    if as_text == column.type:
        return list(column.to_pylist())
    coarse = _with_times(column.type, _in_microseconds)
    values = []
    for i in range(len(column)):
        try:
            values += column.slice(i, 1).cast(coarse).to_pylist()
        except (ValueError, OverflowError):
            values += column.slice(i, 1).cast(as_text).to_pylist()
    return values


def _in_microseconds(kind: Any) -> Any:
    if getattr(kind, "unit", None) != "ns":
        return kind
    if pa.types.is_timestamp(kind):
        return pa.timestamp("us", kind.tz)
    return pa.duration("us") if pa.types.is_duration(kind) else pa.time64("us")


def _with_times(kind: Any, change: Callable[[Any], Any]) -> Any:
    """An Arrow type with each date and time in it changed."""
    if pa.types.is_temporal(kind):
        return change(kind)
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_with_times(field.type, change)) for field in kind])
    if pa.types.is_map(kind):
        inner = _with_times(kind.item_type, change)
        return kind if inner == kind.item_type else pa.map_(kind.key_type, inner)
    if hasattr(kind, "value_field"):  # the kinds of list
        inner = _with_times(kind.value_type, change)
        return kind if inner == kind.value_type else pa.large_list(inner)
    return kind
