"""A program that decodes the Parquet file on its stdin, and pickles batches of rows to stdout.

It is a process of its own because some damaged files make arro3 abort, and a small one can fill
memory. Neither may end the server that was given the file.
"""

import pickle
import sys
from typing import Any, cast

from marqab.files.records import MAX_LINE_LENGTH

TOO_LONG = 77
ROW_BYTES = 100_000
_BATCH_ROWS = 250


def main() -> None:
    from arro3.core import DataType
    from arro3.io import read_parquet

    for batch in read_parquet(sys.stdin.buffer, batch_size=_BATCH_ROWS):
        # Each batch of a categorical column carries all its values, which are not these rows' size.
        columns = [
            c.cast(cast(DataType, c.type.value_type)) if DataType.is_dictionary(c.type) else c
            for c in batch.columns
        ]
        if sum(column.nbytes for column in columns) > MAX_LINE_LENGTH + ROW_BYTES * batch.num_rows:
            sys.exit(TOO_LONG)
        pickle.dump((batch.column_names, list(map(_cells, columns))), sys.stdout.buffer)


def _cells(column: Any) -> list[Any]:
    from arro3.core import DataType

    cells: list[Any] = column.to_pylist()
    # A UUID or a digest. Other bytes are text, as older writers store it.
    if DataType.is_fixed_size_binary(column.type):
        return [cell and cell.hex() for cell in cells]
    return [c.decode(errors="surrogateescape") if type(c) is bytes else c for c in cells]


if __name__ == "__main__":
    main()
