"""Posts and evidence as files. Each download is in the audit log."""

from typing import IO, Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import Field

from marqab.files.output.writers import FORMATS
from marqab.jobs.evidence import write_evidence
from marqab.jobs.exporting import export_posts
from marqab.storage.query.posts import get_post
from marqab.storage.review.incidents import list_incidents
from marqab.web.api.incidents import Status
from marqab.web.dependencies import AuditDep, FiltersDep, StoreDep, needs
from marqab.web.downloads import Format, download
from marqab.web.queues import queued

router = APIRouter(
    prefix="/api/v1", tags=["files"], dependencies=[needs("export"), queued("exports")]
)


@router.get("/export", response_class=Response)
def export(
    store: StoreDep,
    filters: FiltersDep,
    audit: AuditDep,
    format: Format = "jsonl",
    corpus: Annotated[
        bool, Query(description="For sharing: no ids, links or authors, and contacts masked.")
    ] = False,
) -> Response:
    """Every post that passes the filters, with its result."""

    def write(file: IO[bytes]) -> None:
        count = export_posts(store, file, filters, format, corpus)
        audit(
            "export.corpus" if corpus else "export.posts", format, posts=count, **filters.to_json()
        )

    return download(store.settings, f"posts.{format}", FORMATS[format], write)


@router.get("/evidence", response_class=Response)
def evidence_bundle(
    store: StoreDep,
    audit: AuditDep,
    pk: Annotated[
        list[Annotated[int, Field(ge=0, le=2**53)]],
        Query(default_factory=list, description="A post; repeat it. Default: every incident."),
    ],
    status: Annotated[Status | None, Query(description="The incidents with this status.")] = None,
) -> Response:
    """A ZIP with each post's texts, thread, link, times, model and reviews, and a manifest."""
    posts: list[Any] = [get_post(store, each) for each in pk]
    if status or not posts:
        posts += list_incidents(store, status)

    def write(file: IO[bytes]) -> None:
        count = write_evidence(store, file, [(post["platform"], post["id"]) for post in posts])
        audit("export.evidence", " ".join(str(post["pk"]) for post in posts), posts=count)

    return download(store.settings, "evidence.zip", "application/zip", write)
