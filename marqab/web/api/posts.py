"""Stored posts: lists, search, one post and its thread."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query
from pydantic import BaseModel, Field

from marqab.errors import NotFoundError
from marqab.storage.collection.coverage import thread_coverage
from marqab.storage.query.listing import MAX_PAGE, list_posts
from marqab.storage.query.posts import find_post, get_post, thread_posts
from marqab.storage.review.incidents import get_incident
from marqab.web.api.classify import Labels
from marqab.web.dependencies import FiltersDep, RuntimeDep, StoreDep, needs

router = APIRouter(prefix="/api/v1/posts", tags=["posts"], dependencies=[needs("read")])

Pk = Annotated[int, Path(ge=0, le=2**53, description="The post's `pk`.")]


class PostOut(Labels):
    pk: int = Field(description="This store's own number for the post.")
    platform: str
    id: str = Field(description="The platform's id.")
    parent_id: str | None
    thread_id: str | None
    created_at: datetime | None
    url: str | None
    author: str | None = Field(description="A pseudonym.")
    watches: list[str]
    subjects: list[str]


class PostDetail(PostOut):
    versions: list[dict[str, Any]] = Field(description="Its other texts, the oldest first.")
    incident: dict[str, Any] | None


class PostPage(BaseModel):
    posts: list[PostOut]
    next: str | None = Field(description="The `cursor` of the next page, if there is one.")


class Thread(BaseModel):
    posts: list[PostOut] = Field(description="Replies follow their parents; each has a `depth`.")
    coverage: dict[str, Any] | None = Field(description="Comments advertised and collected.")


@router.get("")
def search_posts(
    store: StoreDep,
    filters: FiltersDep,
    cursor: str = "",
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 50,
) -> PostPage:
    """The newest first. `q` ignores hamza, diacritics and tatweel, and looks behind ال and و."""
    return PostPage.model_validate(list_posts(store, filters, cursor, limit), from_attributes=True)


@router.get("/find")
def find_post_by_id(store: StoreDep, runtime: RuntimeDep, platform: str, id: str) -> PostDetail:
    """A post by its platform's own id."""
    if (post := find_post(store, platform, id)) is None:
        raise NotFoundError("No such post is stored.")
    return show_post(post["pk"], store, runtime)


@router.get("/{pk}")
def show_post(
    pk: Pk,
    store: StoreDep,
    runtime: RuntimeDep,
    explain: Annotated[bool, Query(description="Add the `words` that drive its score.")] = False,
) -> PostDetail:
    post = get_post(store, pk)
    post["incident"] = get_incident(store, post["platform"], post["id"])
    if explain:
        post["words"] = runtime.classifier().classify([post["text"]], explain=True)[0]["words"]
    return PostDetail.model_validate(post)


@router.get("/{pk}/thread")
def show_thread(pk: Pk, store: StoreDep) -> Thread:
    """Up to 500 posts of the thread, always with this post's ancestors."""
    post = get_post(store, pk)
    coverage = thread_coverage(store, post["platform"], post["thread_id"] or post["id"])
    return Thread.model_validate({"posts": thread_posts(store, post), "coverage": coverage})
