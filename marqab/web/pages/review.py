"""The review pages: the projects, one project, and the desk at which posts are labelled."""

from dataclasses import asdict
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from marqab.facets import PARAMETER_OF
from marqab.jobs import teaching
from marqab.jobs.background import read_task
from marqab.jobs.model_review import model_status
from marqab.review import projects, queues, standing
from marqab.review.corrected import report_of
from marqab.review.model_reviewer import has_model
from marqab.review.presets import PRESETS, QUESTIONS
from marqab.review.true_rates import view_of
from marqab.storage.access.accounts import list_accounts
from marqab.storage.collection.tags import watch_names
from marqab.storage.groups import group_names
from marqab.storage.query.filters import Filters
from marqab.storage.review.decisions import corrections_of
from marqab.storage.review.projects import get_project
from marqab.storage.review.tables import CORRECTIONS
from marqab.storage.store import Store
from marqab.translation import translations
from marqab.web.api.model_review import task_name
from marqab.web.dependencies import CallerDep, FiltersDep, Id, StoreDep, needs
from marqab.web.pages.links import url
from marqab.web.pages.preferences import preferences
from marqab.web.pages.render import render

router = APIRouter(prefix="/review", dependencies=[needs("review")])

# Keys that are in the same place on QWERTY, AZERTY and Arabic keyboards.
OPTION_KEYS = "1234567890ERTIOPFHJK"


@router.get("")
def review_page(request: Request, store: StoreDep, caller: CallerDep) -> HTMLResponse:
    standing.keep_up(store)
    return render(
        request,
        "review/index.html",
        projects=projects.summaries(store, caller.name),
        teaching=teaching.status(store) if caller.role == "admin" else None,
        presets=PRESETS,
        askable=[key for key in QUESTIONS if key != "label"],
        watches=watch_names(store),
    )


@router.get("/{id}")
def project_page(
    request: Request, id: Id, store: StoreDep, caller: CallerDep, filters: FiltersDep
) -> HTMLResponse:
    standing.keep_up(store)
    project = get_project(store, id)
    return render(
        request,
        "review/project.html",
        project=project,
        progress=projects.summary(store, project, caller.name),
        agreement=projects.project_agreement(store, project),
        quotas=queues.quota_progress(store, project),
        quota_classes=queues.QUOTA_CLASSES,
        report=report_of(store, project, filters) if project.audit else None,
        overview=_overview(
            view_of(project) if project.audit and not project.is_standing else filters
        ),
        model=model_status(store, project) if has_model(store, project) else None,
        sending=read_task(store, task_name(id)),
        groups=group_names(store, preferences(request).lang),
        takes_posts=project.name != CORRECTIONS,
        watches=watch_names(store),
        reviewers=[account.name for account in list_accounts(store) if account.role != "viewer"],
    )


@router.get("/{id}/label")
def labelling_page(request: Request, id: Id, store: StoreDep) -> HTMLResponse:
    return _desk(request, store, id, settling=False)


@router.get("/{id}/settle")
def adjudication_page(request: Request, id: Id, store: StoreDep) -> HTMLResponse:
    return _desk(request, store, id, settling=True)


def correction_context(request: Request, store: Store, pk: int) -> dict[str, Any]:
    """What the form on a post's own page needs."""
    with store.read() as connection:
        is_corrected = bool(corrections_of(connection, [pk]))
    groups = group_names(store, preferences(request).lang)
    return {"is_corrected": is_corrected, "groups": groups}


def _overview(filters: Filters) -> str:
    """The address of the overview with these filters."""
    query = {PARAMETER_OF[field]: value for field, value in filters.to_json().items()}
    return url("/", query or {"period": "all"})


def _desk(request: Request, store: Store, id: int, settling: bool) -> HTMLResponse:
    project = get_project(store, id)
    language = preferences(request).lang
    catalogue = translations(language)

    # Not in the template, whose `_` would take a team's own wording for trusted HTML.
    def translated(text: str) -> str:
        return text and catalogue.gettext(text)

    questions: list[dict[str, Any]] = [
        asdict(question)
        | {"prompt": translated(question.prompt), "guideline": translated(question.guideline)}
        | {"guidelines": {name: translated(text) for name, text in question.guidelines.items()}}
        | {"names": group_names(store, language) if question.key == "groups" else {}}
        for question in projects.questions_of(project)
    ]
    context = {"project": project, "questions": questions, "settling": settling}
    return render(request, "review/desk.html", 200, keys=OPTION_KEYS, **context)
