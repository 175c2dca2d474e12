"""Stored posts: lists, search, one post and its thread."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Query
from pydantic import BaseModel, Field

from marqab.errors import NotFoundError
from marqab.storage.collection.coverage import thread_coverage
from marqab.storage.query.listing import MAX_PAGE, PostPage, Sort, list_posts
from marqab.storage.query.posts import StoredPost, find_post, get_post, thread_posts
from marqab.storage.review.incidents import get_incident
from marqab.web.dependencies import FiltersDep, RuntimeDep, StoreDep, needs

router = APIRouter(prefix="/api/v1/posts", tags=["posts"], dependencies=[needs("read")])

Pk = Annotated[int, Path(ge=0, le=2**53, description="The post's `pk`.")]


class PostDetail(StoredPost):
    incident: dict[str, Any] | None


class Thread(BaseModel):
    posts: list[StoredPost] = Field(description="Replies follow their parents; each has a `depth`.")
    coverage: dict[str, Any] | None = Field(description="Comments advertised and collected.")


@router.get("")
def search_posts(
    store: StoreDep,
    filters: FiltersDep,
    cursor: str = "",
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 50,
    sort: Annotated[Sort, Query(description="`engagement` goes by `interactions`.")] = "newest",
) -> PostPage:
    """`q` sees through spelling and prefixes, and takes "phrases", -word, OR and brackets."""
    return list_posts(store, filters, cursor, limit, sort)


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
    if explain:
        post["words"] = runtime.classifier().classify([post["text"]], explain=True)[0]["words"]
    return {**post, "incident": get_incident(store, post["platform"], post["id"])}


@router.get("/{pk}/thread")
def show_thread(pk: Pk, store: StoreDep) -> Thread:
    """Up to 500 posts of the thread, always with this post's ancestors."""
    post = get_post(store, pk)
    coverage = thread_coverage(store, post["platform"], post["thread_id"] or post["id"])
    return Thread.model_validate({"posts": thread_posts(store, post), "coverage": coverage})
