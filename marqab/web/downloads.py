"""Files that are written whole before they are sent, so that a failure is never half a file."""

import tempfile
from collections.abc import Callable, Iterator
from typing import IO, Literal

from fastapi.responses import StreamingResponse

from marqab.files.output.writers import FORMATS
from marqab.post import now
from marqab.settings import Settings

_FORMATS = tuple(FORMATS)
Format = Literal[_FORMATS]  # type: ignore[valid-type]
_CHUNK_BYTES = 256 * 1024


def download(
    settings: Settings, name: str, media_type: str, write: Callable[[IO[bytes]], object]
) -> StreamingResponse:
    """`name` is such as `posts.csv`. The file is kept in the data folder only while it is sent."""
    spool = tempfile.TemporaryFile(dir=settings.folder("uploads"))  # noqa: SIM115
    try:
        write(spool)
    except BaseException:
        spool.close()
        raise
    stem, _, suffix = name.partition(".")
    headers = {
        "Content-Disposition": f'attachment; filename="marqab-{stem}-{now():%Y-%m-%d}.{suffix}"',
        "Content-Length": str(spool.seek(0, 2)),
    }
    return StreamingResponse(_chunks(spool), headers=headers, media_type=media_type)


def _chunks(spool: IO[bytes]) -> Iterator[bytes]:
    with spool:
        spool.seek(0)
        while chunk := spool.read(_CHUNK_BYTES):
            yield chunk
