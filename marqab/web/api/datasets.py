"""What was imported, and undoing it."""

from typing import Annotated

from fastapi import APIRouter, Query

from marqab.errors import MarqabError
from marqab.jobs import datasets
from marqab.jobs.datasets import DatasetStatus
from marqab.storage.upkeep.undoing import Undone
from marqab.web.dependencies import AuditDep, RuntimeDep, StoreDep, needs

router = APIRouter(prefix="/api/v1/datasets", tags=["files"])


@router.get("", dependencies=[needs("read")])
def list_datasets(store: StoreDep) -> list[DatasetStatus]:
    """Each dataset, with the files that were imported into it."""
    return datasets.list_datasets(store)


@router.delete("/{name:path}", dependencies=[needs("manage")])
def remove_dataset(
    name: str,
    runtime: RuntimeDep,
    audit: AuditDep,
    number: Annotated[int | None, Query(alias="import", description="Undo only this one.")] = None,
) -> Undone:
    """Remove the posts that its files added. Incidents, and posts that another source has, stay."""
    if runtime.uploads.is_importing():
        raise MarqabError("A file is being imported; wait for it, or cancel it.")
    undone = datasets.remove_dataset(runtime.store, name, number)
    audit("import.undo", name, posts=undone.removed)
    return undone
