"""Rows out to Parquet, a row group at a time."""

import io
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import accumulate, chain
from typing import IO, Any

from marqab.files.batching import batches
from marqab.files.output.cells import Rows, flat

_GROUP_ROWS = 10_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class _Output(io.RawIOBase):
    """Notes a failure to write, such as a full disk, on which arro3 would panic."""

    def __init__(self, stream: IO[bytes], failures: list[BaseException]) -> None:
        self._stream, self._failures = stream, failures

    def write(self, data: Any) -> int:
        try:
            self._stream.write(data)
        except OSError as error:
            self._failures.append(error)
        return len(data)


def write_parquet(
    stream: IO[bytes], rows: Rows, columns: Sequence[str], types: Mapping[str, type]
) -> None:
    from arro3.core import RecordBatch, RecordBatchReader
    from arro3.io import write_parquet as write_batches

    # The format needs one column at least.
    columns = columns or ["text"]
    groups = batches(rows, _GROUP_ROWS)
    first = next(groups, [])
    kinds = {name: types.get(name) or _kind([row.get(name) for row in first]) for name in columns}
    failures: list[BaseException] = []

    def record_batch(group: Rows) -> RecordBatch:
        arrays = {name: _array([row.get(name) for row in group], kinds[name]) for name in columns}
        return RecordBatch.from_pydict(arrays)

    def record_batches() -> Iterator[RecordBatch]:
        try:
            for group in chain([first], groups):
                if failures:
                    return
                yield record_batch(group)
        # arro3 would keep only its text.
        except BaseException as error:
            failures.append(error)
            raise

    reader = RecordBatchReader.from_batches(record_batch([]).schema, record_batches())
    output: Any = _Output(stream, failures)
    try:
        write_batches(reader, output, compression="zstd(3)", max_row_group_size=_GROUP_ROWS)
    finally:
        if failures:
            raise failures[0] from None


def _kind(values: Sequence[Any]) -> type:
    kinds = {type(value) for value in values if value is not None}
    if kinds == {int, float}:
        return float
    return kinds.pop() if len(kinds) == 1 and kinds <= {bool, int, float, datetime} else str


def _array(values: list[Any], kind: type) -> Any:
    from arro3.core import Array, DataType, Field, list_array

    if kind is list:
        ends = Array([0, *accumulate(len(value or ()) for value in values)], DataType.int32())
        items = _array([item for value in values for item in value or ()], str)
        missing = _array([value is None for value in values], bool)
        named = DataType.list(Field("element", DataType.string()))
        return list_array(ends, items, type=named, mask=missing)
    if kind is datetime:
        ticks = [value and (value - _EPOCH) // timedelta(microseconds=1) for value in values]
        return _array(ticks, int).cast(DataType.timestamp("us", tz="UTC"))
    if kind is str:
        texts = [v if v is None or type(v) is str else str(flat(v)) for v in values]
        return Array(texts, DataType.string())
    plain = {bool: DataType.bool(), int: DataType.int64(), float: DataType.float64()}
    return Array(values, plain[kind])
