"""The review pages: the projects, one project, and the desk at which posts are labelled."""

from dataclasses import asdict
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from marqab.groups import bundled_groups
from marqab.review import projects, queues
from marqab.review.presets import PRESETS, QUESTIONS
from marqab.review.true_rates import audit_report
from marqab.storage.access.accounts import list_accounts
from marqab.storage.collection.tags import watch_names
from marqab.storage.review.decisions import corrections_of
from marqab.storage.review.projects import Project, get_project
from marqab.storage.review.tables import CORRECTIONS
from marqab.storage.store import Store
from marqab.translation import translations
from marqab.web.dependencies import CallerDep, Id, StoreDep, needs
from marqab.web.pages.preferences import preferences
from marqab.web.pages.render import render

router = APIRouter(prefix="/review", dependencies=[needs("review")])

# Keys that are in the same place on QWERTY, AZERTY and Arabic keyboards.
OPTION_KEYS = "1234567890ERTIOPFHJK"


@router.get("")
def review_page(request: Request, store: StoreDep, caller: CallerDep) -> HTMLResponse:
    return render(
        request,
        "review/index.html",
        projects=projects.summaries(store, caller.name),
        presets=PRESETS,
        askable=[key for key in QUESTIONS if key != "label"],
        watches=watch_names(store),
    )


@router.get("/{id}")
def project_page(request: Request, id: Id, store: StoreDep, caller: CallerDep) -> HTMLResponse:
    project = get_project(store, id)
    return render(
        request,
        "review/project.html",
        project=project,
        progress=projects.summary(store, project, caller.name),
        agreement=projects.project_agreement(store, project),
        quotas=queues.quota_progress(store, project),
        quota_classes=queues.QUOTA_CLASSES,
        report=audit_report(store, project) if project.audit else None,
        takes_posts=project.name != CORRECTIONS,
        watches=watch_names(store),
        reviewers=[account.name for account in list_accounts(store) if account.role != "viewer"],
    )


@router.get("/{id}/label")
def labelling_page(request: Request, id: Id, store: StoreDep) -> HTMLResponse:
    return _desk(request, get_project(store, id), settling=False)


@router.get("/{id}/settle")
def adjudication_page(request: Request, id: Id, store: StoreDep) -> HTMLResponse:
    return _desk(request, get_project(store, id), settling=True)


def correction_context(request: Request, store: Store, pk: int) -> dict[str, Any]:
    """What the form on a post's own page needs."""
    with store.read() as connection:
        is_corrected = bool(corrections_of(connection, [pk]))
    return {"is_corrected": is_corrected, "groups": group_names(preferences(request).lang)}


def group_names(language: str) -> dict[str, str]:
    return {id: group.names[language] for id, group in bundled_groups().items()}


def _desk(request: Request, project: Project, settling: bool) -> HTMLResponse:
    language = preferences(request).lang
    catalogue = translations(language)

    # Not in the template, whose `_` would take a team's own wording for trusted HTML.
    def translated(text: str) -> str:
        return text and catalogue.gettext(text)

    questions: list[dict[str, Any]] = [
        asdict(question)
        | {"prompt": translated(question.prompt), "guideline": translated(question.guideline)}
        | {"guidelines": {name: translated(text) for name, text in question.guidelines.items()}}
        | {"names": group_names(language) if question.key == "groups" else {}}
        for question in projects.questions_of(project)
    ]
    context = {"project": project, "questions": questions, "settling": settling}
    return render(request, "review/desk.html", 200, keys=OPTION_KEYS, **context)
