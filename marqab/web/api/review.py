"""Setting up review projects and audits, and taking their results."""

import zipfile
from datetime import tzinfo
from typing import IO, Annotated, Any, Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from marqab.files.output.writers import FORMATS
from marqab.jobs.review_export import corpus_files, lexicon_file
from marqab.review import audits, projects, queues, standing
from marqab.review.agreement import Agreement
from marqab.review.corrected import report_of
from marqab.review.presets import choose_questions
from marqab.review.questions import own_question
from marqab.storage.query.choices import check_names
from marqab.storage.query.filters import Filters
from marqab.storage.review.projects import delete_project, get_project
from marqab.storage.store import Store
from marqab.web.dependencies import AuditDep, FiltersDep, Id, StoreDep, ZoneDep, needs, period
from marqab.web.downloads import download

router = APIRouter(prefix="/api/v1/review", tags=["review"])

Line = Annotated[str, Field(max_length=300)]
Length = Annotated[int, Field(ge=0, le=10**6)]
Guideline = Annotated[str, Field(max_length=20_000)]
Table = Literal["jsonl", "csv", "xlsx", "parquet"]


class OwnQuestion(BaseModel):
    key: Line = Field(description="One word: the question's column in the corpus.")
    prompt: Line = ""
    options: list[Line] = Field([], description="With none, it is answered yes or no.")
    many: bool = Field(False, description="Whether several options may be chosen.")
    guideline: Guideline = ""


class NewProject(BaseModel):
    name: Line
    preset: Line | None = Field(
        None, description="`classes`, `categories`, `groups`, `all` or a paper."
    )
    ask: list[Line] = Field([], description="Labels to ask about, such as `dialect`.")
    questions: list[OwnQuestion] = []
    reviewers: int = Field(1, description="How many people label each post.")
    guideline: Guideline = ""


class Chosen(BaseModel, extra="forbid"):
    """Which posts. Times are dates, ISO times, or such as `7d`."""

    watches: list[Line] = []
    tags: list[Line] = []
    subjects: list[Line] = []
    platforms: list[Line] = []
    dialects: list[Line] = []
    languages: list[Line] = []
    scripts: list[Line] = []
    models: list[Line] = []
    categories: list[Line] = []
    groups: list[Line] = []
    kept: list[Line] = []
    labels: list[Line] = []
    search: str | None = None
    thread_id: str | None = None
    since: Line = ""
    until: Line = ""

    def as_filters(self, store: Store, zone: tzinfo) -> Filters:
        filters = Filters(**self.model_dump() | period(self.since, self.until, zone))
        check_names(store, filters)
        return filters


class NewQueue(BaseModel):
    by: queues.Order = "severe"
    size: int | None = Field(None, description="Posts to add, or those wanted in each quota.")
    filters: Chosen = Chosen()
    min_length: Length = 0
    max_length: Length | None = None
    score: Literal["hate", "offensive"] = Field("hate", description="The score for `bands`.")


class NewAudit(BaseModel):
    name: Line
    filters: Chosen = Chosen()
    size: int = audits.DEFAULT_SIZE
    reviewers: int = 1


class StandingAudit(BaseModel):
    per_day: int = Field(standing.PER_DAY, description="How many posts to serve each day.")
    reviewers: int = Field(1, description="For each post. It counts only at the start.")


class Extension(BaseModel):
    more: int = Field(audits.DEFAULT_SIZE, ge=1, le=10**9)


class Assignment(BaseModel):
    reviewer: Line
    dialects: list[Line] = Field([], description="With none, the reviewer gets every dialect.")


class Progress(BaseModel):
    id: int
    name: str
    kind: Literal["review", "audit"]
    standing: bool = Field(description="Whether it is the standing audit.")
    reviewers: int
    items: int
    decided: int
    open: int
    skipped: int
    disputed: int
    to_settle: int = Field(description="Those disputed or skipped whose text is still stored.")
    labels: int = Field(description="Answers given; an item takes one from each of its reviewers.")


@router.get("/projects", dependencies=[needs("read")])
def list_review_projects(store: StoreDep) -> list[Progress]:
    """Projects and audits, the newest first."""
    standing.keep_up(store)
    return [Progress(**summary) for summary in projects.summaries(store)]


@router.post("/projects", dependencies=[needs("manage")], status_code=201)
def create_review_project(given: NewProject, store: StoreDep, audit: AuditDep) -> Progress:
    own = [own_question(**question.model_dump()) for question in given.questions]
    questions = choose_questions(given.preset, given.ask, own)
    project = projects.create_project(
        store, given.name, questions, given.reviewers, given.guideline
    )
    audit("review.create", project.name)
    return Progress(**projects.summary(store, project))


@router.get("/projects/{id}", dependencies=[needs("review")])
def read_review_project(id: Id, store: StoreDep) -> dict[str, Any]:
    """Its progress, questions, assigned dialects and quotas."""
    project = get_project(store, id)
    setup = {name: getattr(project, name) for name in ("questions", "guideline", "dialects")}
    quotas = queues.quota_progress(store, project)
    return projects.summary(store, project) | setup | {"quotas": quotas}


@router.delete("/projects/{id}", dependencies=[needs("manage")], status_code=204)
def delete_review_project(id: Id, store: StoreDep, audit: AuditDep) -> None:
    """Its labels and decisions go with it."""
    audit("review.remove", delete_project(store, id).name)


@router.post("/projects/{id}/queue", dependencies=[needs("manage")])
def queue_posts(
    id: Id, given: NewQueue, store: StoreDep, zone: ZoneDep, audit: AuditDep
) -> dict[str, int]:
    size = queues.default_size(given.by) if given.size is None else given.size
    options = given.model_dump(exclude={"size", "filters"})
    queue = queues.Queue(size=size, filters=given.filters.as_filters(store, zone), **options)
    added = queues.fill(store, id, queue)
    audit("review.queue", get_project(store, id).name, posts=added)
    return {"added": added}


@router.put("/projects/{id}/dialects", dependencies=[needs("manage")], status_code=204)
def assign_dialects(id: Id, given: Assignment, store: StoreDep, audit: AuditDep) -> None:
    projects.assign_dialects(store, id, given.reviewer, given.dialects)
    audit("review.assign", get_project(store, id).name, **given.model_dump())


@router.get("/projects/{id}/agreement", dependencies=[needs("review")])
def read_agreement(id: Id, store: StoreDep) -> list[Agreement]:
    """Cohen's kappa and Krippendorff's alpha for each label, before adjudication."""
    return projects.project_agreement(store, get_project(store, id))


@router.get("/projects/{id}/corpus", dependencies=[needs("export")], response_class=Response)
def export_corpus(id: Id, store: StoreDep, audit: AuditDep, format: Table = "jsonl") -> Response:
    """A ZIP of the splits, each reviewer's labels and a data statement."""
    project = get_project(store, id)

    def write(file: IO[bytes]) -> None:
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in corpus_files(store, project, format).items():
                archive.writestr(name, content)
        audit("review.export", project.name)

    return download(store.settings, f"corpus-{id}.zip", "application/zip", write)


@router.get("/projects/{id}/lexicon", dependencies=[needs("export")], response_class=Response)
def export_lexicon(
    id: Id,
    store: StoreDep,
    audit: AuditDep,
    label: str = "hate",
    format: Literal[Table, "json", "txt"] = "csv",
) -> Response:
    """The terms that mark the posts with a label. As `txt` they suit a watchlist."""
    project = get_project(store, id)
    content = lexicon_file(store, project, label, format)
    audit("review.lexicon", project.name)
    name, media_type = f"lexicon-{id}.{format}", FORMATS.get(format, "text/plain")
    return download(store.settings, name, media_type, lambda file: file.write(content))


@router.post("/audits", dependencies=[needs("manage")], status_code=201)
def start_audit(given: NewAudit, store: StoreDep, zone: ZoneDep, audit: AuditDep) -> Progress:
    """Freeze a population and draw its sample. It is labelled like any project."""
    filters = given.filters.as_filters(store, zone)
    project = audits.start_audit(store, given.name, filters, given.size, given.reviewers)
    audit("audit.start", project.name, size=given.size)
    return Progress(**projects.summary(store, project))


@router.put("/standing-audit", dependencies=[needs("manage")])
def start_standing_audit(given: StandingAudit, store: StoreDep, audit: AuditDep) -> Progress:
    """Start the running sample that gives any view its true rate, or change its pace."""
    project = standing.start_standing(store, given.per_day, given.reviewers)
    audit("audit.start", project.name, size=given.per_day)
    return Progress(**projects.summary(store, project))


@router.get("/audits/{id}", dependencies=[needs("read")])
def read_audit(id: Id, store: StoreDep, filters: FiltersDep) -> dict[str, Any]:
    """Corrected rates, precision and recall. Filters choose a view of the standing audit."""
    return report_of(store, get_project(store, id), filters)


@router.post("/audits/{id}/extend", dependencies=[needs("manage")])
def extend_audit(
    id: Id, given: Extension, store: StoreDep, filters: FiltersDep, audit: AuditDep
) -> dict[str, int]:
    """For the standing audit, filters say which view should get the labels."""
    size = audits.extend_audit(store, id, given.more, filters)
    audit("audit.extend", get_project(store, id).name, size=size)
    return {"size": size}
