"""What the disk lets SQLite do with a file."""

import os
import shutil
from pathlib import Path

_LEAST_FREE_BYTES = 2**20
_LOG_INDEX_BYTES = 2**15


def is_disk_full(file: Path) -> bool:
    return shutil.disk_usage(file.parent).free < _LEAST_FREE_BYTES


def read_only_address(file: Path) -> str | None:
    """The URI by which to read the file, if SQLite cannot keep its usual log beside it."""
    is_writable = all(os.access(path, os.W_OK) for path in (file, file.parent))
    log = Path(f"{file}-wal")
    if log.exists() and log.stat().st_size:
        return None if is_writable else f"{file.resolve().as_uri()}?mode=ro"
    if is_writable and shutil.disk_usage(file.parent).free >= _LOG_INDEX_BYTES:
        return None
    # With no log, the file is the whole database.
    return f"{file.resolve().as_uri()}?immutable=1"
