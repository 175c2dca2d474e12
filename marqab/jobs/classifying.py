"""One result for each row of a file, in order. Nothing is stored."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import IO, Any

from marqab.classifiers.frames import result_cells
from marqab.files.batching import row_batches, with_pauses
from marqab.files.fields.columns import fold
from marqab.files.output.writers import json_lines, write_table
from marqab.files.records import FileError, Reading, Row

BATCH_ROWS = 4096

Classify = Callable[[list[str]], list[Any]]
Batch = tuple[list[Row], list[Any]]
Scored = tuple[Row, dict[str, Any]]


@dataclass
class Classification:
    reading: Reading
    classify: Classify
    on_reject: Callable[[str], None]
    rows: int = 0
    rejected: int = 0

    def write(self, stream: IO[bytes], format: str, is_pipe: bool, keep_columns: bool) -> None:
        """JSON gives the results; the other formats give the file's table with results added."""
        batches = self._from_pipe(stream.flush) if is_pipe else self._from_file()
        scored = (pair for rows, results in batches for pair in zip(rows, results, strict=True))
        if format == "jsonl" and not keep_columns:
            for _, results in batches:
                stream.write(json_lines(results))
        elif format not in ("json", "jsonl"):
            _write_back(stream, scored, self.reading.columns, format)
        elif keep_columns:
            with_rows = (result | {"row": _writable(row.values)} for row, result in scored)
            write_table(stream, with_rows, None, format)
        else:
            write_table(stream, (result for _, result in scored), None, format)

    def _from_pipe(self, flush: Callable[[], None]) -> Iterator[Batch]:
        for batch in row_batches(with_pauses(self.reading, BATCH_ROWS), BATCH_ROWS):
            yield self._checked(batch, self.classify([row.text for row in batch]))
            flush()

    def _from_file(self) -> Iterator[Batch]:
        """The model works on the next batches while this one is written."""
        pending: list[tuple[list[Row], Future[list[Any]]]] = []
        failure = None
        with ThreadPoolExecutor(2) as pool:
            try:
                for batch in row_batches(self.reading, BATCH_ROWS):
                    pending.append((batch, pool.submit(self.classify, [r.text for r in batch])))
                    if len(pending) > 2:
                        rows, results = pending.pop(0)
                        yield self._checked(rows, results.result())
            except FileError as error:
                failure = error
            for rows, results in pending:
                yield self._checked(rows, results.result())
        if failure:
            raise failure

    def _checked(self, rows: list[Row], results: list[Any]) -> Batch:
        self.rows += len(rows)
        for row, result in zip(rows, results, strict=True):
            if row.problem:
                self.rejected += 1
                result["error"] = self.reading.describe(row)
                self.on_reject(result["error"])
        return rows, results


def _write_back(stream: IO[bytes], scored: Iterator[Scored], own: list[str], format: str) -> None:
    # The user's own `label` or `dialect` column is kept, beside Marqab's.
    taken, header = {fold(column) for column in own}, _writable(own)

    @cache
    def free_name(name: str) -> str:
        return free_name(f"marqab_{name}") if fold(name) in taken else name

    def table_row(row: Row, result: dict[str, Any]) -> dict[str, Any]:
        cells = dict(zip(header, map(_writable, map(row.values.get, own)), strict=True))
        added = result_cells(result) | {"error": result.get("error")}
        cells.update(zip(map(free_name, added), added.values(), strict=True))
        return cells

    rows = (table_row(row, result) for row, result in scored)
    write_table(stream, rows, None, format, dict.fromkeys(own, str))


def _writable(value: Any) -> Any:
    """Whole numbers as a spreadsheet shows them, and no undecoded bytes."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if isinstance(value, Mapping):
        return {_writable(name): _writable(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return list(map(_writable, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value
