"""Importing a file: upload it, check the preview, start, and follow the progress."""

from pathlib import PureWindowsPath
from typing import Annotated, Literal

from fastapi import APIRouter, File, UploadFile
from pydantic import BaseModel, Field

from marqab.files.records import ReadOptions
from marqab.jobs.import_history import name_to_store
from marqab.settings import Settings
from marqab.storage.columns import clean
from marqab.storage.write.datasets import check_name
from marqab.web.access.guards import GuardedFirst
from marqab.web.dependencies import AuditDep, RuntimeDep, needs
from marqab.web.uploads import Upload

router = APIRouter(
    prefix="/api/v1/imports",
    tags=["files"],
    dependencies=[needs("manage")],
    route_class=GuardedFirst,
)

MAX_UPLOAD_BYTES = 2 * 2**30
Column = Annotated[str | None, Field(description="A name, or a number from 1, or `none`.")]


class Options(BaseModel):
    """Whatever is left out is recognised from the file."""

    watch: str | None = Field(default=None, description="Count the posts under this name.")
    dataset: str | None = Field(default=None, description="The dataset that the file continues.")
    text_column: Column = None
    id_column: Column = None
    date_column: Column = None
    author_column: Column = None
    parent_column: Column = None
    thread_column: Column = None
    url_column: Column = None
    watch_column: Column = None
    keep: list[str] = Field(
        default=[], max_length=100, description="Columns to filter and split by."
    )
    platform: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    input_format: str | None = None
    date_order: Literal["day-first", "month-first"] | None = None
    timezone: str | None = Field(default=None, description="For times that name no zone.")
    header: bool = True
    header_row: int | None = Field(default=None, ge=1, le=10**9, description="Its line or row.")

    def for_reading(self, settings: Settings) -> ReadOptions:
        given = self.model_dump(include=set(ReadOptions.__dataclass_fields__))
        chosen = {name: value for name, value in given.items() if value not in (None, "")}
        chosen["keep"] = tuple(filter(None, self.keep))
        return ReadOptions(**{"timezone": settings.timezone, **chosen})


class NewUpload(Options):
    file: UploadFile
    start: bool = Field(False, description="Import at once, with no preview.")


def file_name(file: UploadFile) -> str:
    # Some browsers send the whole path, with either kind of slash.
    return clean(PureWindowsPath(file.filename or "").name)[-200:] or "upload"


@router.post("", status_code=201, max_body_size=MAX_UPLOAD_BYTES)
def upload_file(
    given: Annotated[NewUpload, File()], runtime: RuntimeDep, audit: AuditDep
) -> Upload:
    """The file is deleted once it is read, or after 30 minutes if the import is not started."""
    upload = runtime.uploads.receive(given.file.file, file_name(given.file))
    try:
        if given.start:
            return start_import(upload.id, runtime, audit, given)
        return preview_again(upload.id, runtime, given)
    except Exception:
        runtime.uploads.cancel(upload)
        raise


@router.post("/{upload_id}/preview")
def preview_again(upload_id: str, runtime: RuntimeDep, given: Options | None = None) -> Upload:
    """Show how the file would be read with other options."""
    upload = runtime.uploads.get(upload_id)
    runtime.uploads.preview(upload, (given or Options()).for_reading(runtime.settings))
    return upload


@router.post("/{upload_id}/start", status_code=202)
def start_import(
    upload_id: str, runtime: RuntimeDep, audit: AuditDep, given: Options | None = None
) -> Upload:
    """Give the same options as for the last preview."""
    upload, given = runtime.uploads.get(upload_id), given or Options()
    watch = check_name("watch", given.watch) if given.watch else None
    dataset = check_name("dataset", given.dataset) if given.dataset else None
    name = name_to_store(runtime.store, upload.name)
    runtime.uploads.start(upload, given.for_reading(runtime.settings), watch, dataset)
    audit("import.start", name, watch=watch)
    return upload


@router.get("")
def list_imports(runtime: RuntimeDep) -> list[Upload]:
    """The latest imports since the server started."""
    return runtime.uploads.recent()


@router.get("/{upload_id}")
def import_progress(upload_id: str, runtime: RuntimeDep) -> Upload:
    """`done` of `total` rows are stored; `summary` or `error` is there at the end."""
    return runtime.uploads.get(upload_id)


@router.delete("/{upload_id}", status_code=204)
def cancel_import(upload_id: str, runtime: RuntimeDep, audit: AuditDep) -> None:
    """Delete the upload. Rows that are already stored stay, and its `summary` counts them."""
    upload = runtime.uploads.get(upload_id)
    runtime.uploads.cancel(upload)
    audit("import.cancel", name_to_store(runtime.store, upload.name))
