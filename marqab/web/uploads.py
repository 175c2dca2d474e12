"""Uploaded files on their way in: previewed, imported one at a time, and then deleted."""

import logging
import secrets
import shutil
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal

from marqab.errors import MarqabError, NotFoundError
from marqab.files.records import FileError, ReadOptions
from marqab.jobs.importing import Preview, Summary, import_file, preview_file
from marqab.post import Sink
from marqab.storage.store import Store
from marqab.translation import Message

# An upload still holds people's names, so one that nobody starts is soon deleted.
UNSTARTED_SECONDS = 30 * 60
REMEMBERED = 50

log = logging.getLogger(__name__)


State = Literal["preview", "queued", "running", "done", "failed", "cancelled"]


@dataclass
class Upload:
    id: str
    name: str
    state: State = "preview"
    preview: Preview | None = None
    done: int = 0
    total: int | None = None
    summary: Summary | None = None
    error: str | None = None
    # The option that may settle the error.
    option: str | None = None
    # Its last batches may still be on their way after it is cancelled.
    is_writing: bool = False


class _Cancelled(Exception):
    pass


class Uploads:
    def __init__(self, store: Store, sink: Callable[[], Sink]) -> None:
        self._store, self._sink = store, sink
        self._uploads: dict[str, Upload] = {}
        self._timers: dict[str, threading.Timer] = {}
        self._worker = ThreadPoolExecutor(1, "import")
        self._running: tuple[Upload, Summary] | None = None
        self._lock = threading.RLock()

    def receive(self, content: BinaryIO, name: str) -> Upload:
        upload = Upload(secrets.token_hex(8), name)
        try:
            with self._path(upload).open("xb") as saved:
                shutil.copyfileobj(content, saved)
        except OSError as error:
            self._path(upload).unlink(missing_ok=True)
            raise MarqabError(
                "The upload could not be saved: {reason}.", reason=error.strerror
            ) from None
        with self._lock:
            self._uploads[upload.id] = upload
            self._timers[upload.id] = threading.Timer(UNSTARTED_SECONDS, self.cancel, [upload])
            self._timers[upload.id].daemon = True
            self._timers[upload.id].start()
            for old in self.recent()[REMEMBERED:]:
                if old.state in ("done", "failed", "cancelled"):
                    del self._uploads[old.id]
        return upload

    def recent(self) -> list[Upload]:
        with self._lock:
            return list(reversed(self._uploads.values()))

    def get(self, upload_id: str) -> Upload:
        if (upload := self._uploads.get(upload_id)) is None:
            raise NotFoundError("There is no such import; send the file again.")
        return upload

    def is_importing(self) -> bool:
        return any(upload.is_writing for upload in self.recent())

    def preview(self, upload: Upload, options: ReadOptions) -> None:
        _require_unstarted(upload)
        preview = preview_file(self._path(upload), options, name=upload.name)
        with self._lock:
            # It may have been started or cancelled meanwhile, and must then keep no names.
            _require_unstarted(upload)
            upload.preview = preview

    def start(
        self, upload: Upload, options: ReadOptions, watch: str | None, dataset: str | None
    ) -> None:
        with self._lock:
            _require_unstarted(upload)
            self._leave_preview(upload)
            upload.state = "queued"
        self._worker.submit(self._import, upload, options, watch, dataset)

    def cancel(self, upload: Upload) -> None:
        """Rows that are already stored stay, and the summary counts them."""
        with self._lock:
            if upload.state == "preview":
                self._leave_preview(upload)
                self._path(upload).unlink(missing_ok=True)
            if upload.state not in ("done", "failed"):
                upload.state = "cancelled"
                if self._running and self._running[0] is upload:
                    upload.summary = self._running[1]

    def close(self) -> None:
        for upload in self.recent():
            self.cancel(upload)
        self._worker.shutdown()

    def _leave_preview(self, upload: Upload) -> None:
        self._timers.pop(upload.id).cancel()
        # Its rows are as they were in the file, before names are masked.
        upload.preview = None

    def _import(
        self, upload: Upload, options: ReadOptions, watch: str | None, dataset: str | None
    ) -> None:
        def progress(done: int, total: int | None) -> None:
            with self._lock:
                if upload.state == "cancelled":
                    raise _Cancelled
                self._running = upload, summary
                upload.state, upload.done, upload.total = "running", done, total

        path, summary = self._path(upload), Summary(upload.name)
        upload.is_writing = True
        try:
            progress(0, None)
            import_file(
                *(self._store, self._sink(), path, options),
                watch=watch,
                dataset=dataset,
                name=upload.name,
                progress=progress,
                summary=summary,
            )
            state: State = "done"
        except _Cancelled:
            state = "cancelled"
        except MarqabError as error:
            state, upload.error = "failed", error.message
            upload.option = error.option if isinstance(error, FileError) else None
        except Exception:
            log.exception("An import failed")
            state = "failed"
            upload.error = Message("The import stopped; the server's log says why.")
        path.unlink(missing_ok=True)
        with self._lock:
            upload.summary = None if upload.error and not summary.number else summary
            upload.state, upload.done, upload.is_writing = state, summary.rows, False

    def _path(self, upload: Upload) -> Path:
        return self._store.settings.folder("uploads") / upload.id


def _require_unstarted(upload: Upload) -> None:
    if upload.state != "preview":
        raise MarqabError("This upload has been imported or cancelled; send the file again.")
