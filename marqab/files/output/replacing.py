"""Output files that appear whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from marqab.errors import MarqabError


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """An owner-only file that takes the place of `path` only once it is whole."""
    if path.is_dir() or not path.parent.is_dir():
        raise MarqabError(f"{path} is not a file name in a folder that exists.")
    if path.exists() and not path.is_file():
        with path.open("wb") as device:
            yield device
        return
    path = path.resolve()
    with NamedTemporaryFile(dir=path.parent, prefix=".marqab-", delete=False) as file:
        try:
            yield file.file
            file.close()
            Path(file.name).replace(path)
        finally:
            file.close()
            Path(file.name).unlink(missing_ok=True)
