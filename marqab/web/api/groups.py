"""The groups that hate on identity is aimed at, with the team's names and spellings."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from marqab.storage import groups
from marqab.web.dependencies import AuditDep, RuntimeDep, StoreDep, needs

router = APIRouter(prefix="/api/v1/groups", tags=["subjects"])


class GroupChanges(BaseModel):
    names: dict[str, str | None] = Field(
        {}, description="By `en`, `fr` or `ar`. Null goes back to the usual name."
    )
    spellings: list[str] | None = Field(None, description="The team's own names and slurs for it.")
    replace: bool = Field(True, description="If false, the spellings join those already added.")


@router.get("", dependencies=[needs("read")])
def list_groups(store: StoreDep) -> list[groups.TeamGroup]:
    return groups.list_groups(store)


@router.patch("/{id}", dependencies=[needs("manage")])
def save_group(
    id: str, given: GroupChanges, runtime: RuntimeDep, audit: AuditDep
) -> groups.TeamGroup:
    """Change a group, or add one. Stored posts that have a changed spelling are scored again."""
    names = {code: name or "" for code, name in given.names.items()}
    group = groups.save_group(runtime.store, id, names, given.spellings, replace=given.replace)
    audit("group.save", id, spellings=group.spellings)
    runtime.match_subjects()
    return group


@router.delete("/{id}", dependencies=[needs("manage")], status_code=204)
def reset_group(id: str, runtime: RuntimeDep, audit: AuditDep) -> None:
    """Undo the team's changes to a bundled group, or remove one of its own."""
    groups.reset_group(runtime.store, id)
    audit("group.reset", id)
    runtime.match_subjects()
