"""Erasing a post, or everything by one author."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from marqab.errors import MarqabError
from marqab.jobs import erasing
from marqab.storage.query.posts import get_post
from marqab.web.dependencies import AuditDep, StoreDep, needs

router = APIRouter(prefix="/api/v1", tags=["posts"], dependencies=[needs("admin")])


class Erasure(BaseModel, extra="forbid"):
    pk: int = Field(description="The post.")
    author: bool = Field(False, description="Erase every post by its author.")


@router.post("/forget")
def forget(given: Erasure, store: StoreDep, audit: AuditDep) -> erasing.Erased:
    """It cannot be undone, and what is erased is never collected again."""
    post = get_post(store, given.pk)
    if given.author and not post["author"]:
        raise MarqabError("This post's author is not known; erase the post alone.")

    def log(posts: int) -> None:
        # The log must not keep the id or the pseudonym that was to be forgotten.
        audit("forget.author" if given.author else "forget.post", posts=posts)

    if given.author and post["author"]:
        return erasing.forget(store, authors=[post["author"]], audit=log)
    return erasing.forget(store, [(post["platform"], post["id"])], audit=log)
