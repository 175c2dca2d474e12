"""What is collected continuously."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, UploadFile
from pydantic import BaseModel, Field

from marqab.errors import MarqabError
from marqab.jobs import watches
from marqab.settings import Settings
from marqab.storage.collection.coverage import collection_runs
from marqab.storage.collection.tags import checked_name, set_tags, tags_by_watch
from marqab.storage.store import Store
from marqab.translation import at
from marqab.web.access.guards import GuardedFirst
from marqab.web.api.imports import file_name
from marqab.web.dependencies import AuditDep, SettingsDep, StoreDep, needs
from marqab.web.errors import translated
from marqab.web.watch_sheets import read_watch_sheet

router = APIRouter(prefix="/api/v1", tags=["watches"], route_class=GuardedFirst)

READ, MANAGE = [needs("read")], [needs("manage")]
Priority = Literal[watches.PRIORITIES]  # type: ignore[valid-type]
_TAG_SEPARATORS = re.compile("[,;،؛|\n]")


@dataclass(frozen=True, kw_only=True)
class Watch(watches.WatchStatus):
    tags: list[str]


class NewWatch(BaseModel):
    target: str = Field(max_length=2000, description="A URL, `#hashtag`, `@account` or `x:words`.")
    name: str | None = Field(None, description="Default: made from the address.")
    priority: Priority = "normal"
    platform: str | None = Field(None, description="For a bare hashtag or account.")
    tags: list[str] = Field([], max_length=50)


class WatchChange(BaseModel):
    paused: bool | None = None
    priority: Priority | None = None
    tags: list[str] | None = Field(None, max_length=50)


class BulkResult(BaseModel):
    added: list[str] = []
    problems: list[str] = Field(default=[], description="Each row that was left out, and why.")


@router.get("/watches", dependencies=READ)
def list_watches(store: StoreDep, settings: SettingsDep) -> list[Watch]:
    tags = tags_by_watch(store)
    return [_tagged(watch, tags) for watch in watches.list_watches(store, settings)]


@router.post("/watches", dependencies=MANAGE, status_code=201)
def add_watch(given: NewWatch, store: StoreDep, settings: SettingsDep, audit: AuditDep) -> Watch:
    watch = _add(store, settings, **given.model_dump())
    audit("watch.add", watch.name, url=watch.url)
    return _tagged(watch, tags_by_watch(store))


@router.post("/watches/bulk", dependencies=MANAGE)
def add_watches_from_a_spreadsheet(
    file: UploadFile, request: Request, store: StoreDep, settings: SettingsDep, audit: AuditDep
) -> BulkResult:
    """One watch a row, with columns `url`, and if you like `name`, `tags` and `priority`."""
    result = BulkResult()
    for place, row in read_watch_sheet(file.file, file_name(file)):
        try:
            if isinstance(row, MarqabError):
                raise row
            tags = _TAG_SEPARATORS.split(row.pop("tags", ""))
            result.added.append(_add(store, settings, tags=tags, **row).name)
        except MarqabError as error:
            result.problems.append(translated(request, at(place, error.message)))
    audit("watch.add", file_name(file), watches=result.added)
    return result


@router.get("/watches/{name}", dependencies=READ)
def show_watch(name: str, store: StoreDep, settings: SettingsDep) -> Watch:
    return _tagged(watches.get_watch(store, settings, name), tags_by_watch(store))


@router.get("/watches/{name}/runs", dependencies=READ)
def list_runs(
    name: str,
    store: StoreDep,
    settings: SettingsDep,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
) -> list[dict[str, Any]]:
    """Its latest visits and how each ended."""
    return collection_runs(store, watches.get_watch(store, settings, name).name, limit)


@router.patch("/watches/{name}", dependencies=MANAGE)
def change_watch(
    name: str, given: WatchChange, store: StoreDep, settings: SettingsDep, audit: AuditDep
) -> Watch:
    """`"paused": false` also makes it due at once."""
    watches.get_watch(store, settings, name)
    if given.tags is not None:
        set_tags(store, name, given.tags)
    if given.priority:
        watches.set_priority(store, name, given.priority)
    if given.paused is not None:
        (watches.pause_watch if given.paused else watches.resume_watch)(store, name)
    audit("watch.change", name, **given.model_dump(exclude_none=True))
    return show_watch(name, store, settings)


@router.delete("/watches/{name}", dependencies=MANAGE, status_code=204)
def remove_watch(name: str, store: StoreDep, audit: AuditDep) -> None:
    """Stop collecting. Its posts and rates stay."""
    watches.remove_watch(store, name)
    audit("watch.remove", name)


def _add(store: Store, settings: Settings, tags: list[str], **given: Any) -> watches.WatchStatus:
    # Checked first, so that a bad tag does not leave half a watch behind.
    tags = [checked_name("tag", tag) for tag in tags if tag.strip()]
    watch = watches.add_watch(store, settings, **given)
    if tags:
        set_tags(store, watch.name, tags)
    return watch


def _tagged(watch: watches.WatchStatus, tags: dict[str, list[str]]) -> Watch:
    fields = {name: getattr(watch, name) for name in watch.__dataclass_fields__}
    return Watch(**fields, tags=tags.get(watch.name, []))
