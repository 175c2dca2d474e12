"""Clusters of near-identical posts."""

from typing import IO, Annotated

from fastapi import APIRouter, Query, Response

from marqab.files.output.writers import FORMATS
from marqab.jobs.exporting import write_posts_table
from marqab.storage.query.campaigns import (
    FEWEST_POSTS,
    Campaign,
    campaign_posts,
    find_campaigns,
    labelled,
)
from marqab.storage.query.posts import StoredPost
from marqab.web.api.posts import Pk
from marqab.web.api.rates import FiguresDep
from marqab.web.dependencies import AuditDep, FiltersDep, StoreDep, needs
from marqab.web.downloads import Format, download
from marqab.web.queues import queued

router = APIRouter(
    prefix="/api/v1/campaigns", tags=["campaigns"], dependencies=[needs("read"), queued("analysis")]
)

Only = Annotated[str, Query(description="Of the campaign's posts, only those with this label.")]


@router.get("", response_model=list[Campaign])
def campaigns(
    store: StoreDep,
    filters: FiltersDep,
    answer: FiguresDep,
    min_posts: Annotated[int, Query(ge=2)] = FEWEST_POSTS,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> Response:
    """Among the posts that pass the filters, the largest first."""
    return answer("campaigns", find_campaigns(store, filters, min_posts).largest(store, limit))


@router.get("/{pk}/posts")
def posts_of_campaign(
    pk: Pk, store: StoreDep, filters: FiltersDep, only: Only = ""
) -> list[StoredPost]:
    """The copies of one post, which may be any of them, that pass the filters."""
    members = find_campaigns(store, filters, 2).holding(pk)
    return campaign_posts(store, labelled(store, members, only))


@router.get("/{pk}/export", response_class=Response, dependencies=[needs("export")])
def export_campaign(
    pk: Pk,
    store: StoreDep,
    filters: FiltersDep,
    audit: AuditDep,
    only: Only = "",
    format: Format = "jsonl",
) -> Response:
    """The same posts, as a file."""
    found = posts_of_campaign(pk, store, filters, only)

    def write(file: IO[bytes]) -> None:
        count = write_posts_table(store, file, iter(found), format)
        audit("export.posts", format, posts=count, **filters.to_json())

    return download(store.settings, f"campaign.{format}", FORMATS[format], write)
