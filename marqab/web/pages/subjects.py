"""Subjects that the team follows, the groups' names and spellings, and the tags on its watches."""

from fastapi import APIRouter, Request, Response

from marqab.storage.collection.tags import tags_by_watch
from marqab.storage.groups import list_groups
from marqab.storage.query.subjects import list_subjects
from marqab.web.dependencies import needs
from marqab.web.pages.preferences import preferences
from marqab.web.pages.render import render
from marqab.web.pages.view import ViewDep

router = APIRouter(dependencies=[needs("read")])


@router.get("/subjects")
def subjects(request: Request, view: ViewDep) -> Response:
    view, lang = view.for_rates(), preferences(request).lang
    return render(
        request,
        "subjects.html",
        view=view,
        groups=sorted(
            list_groups(view.store), key=lambda group: (not group.edited, group.names[lang])
        ),
        subjects=list_subjects(view.store),
        mentions=view.rates.by("subject"),
        tagged=view.rates.by("tag"),
        tags=tags_by_watch(view.store),
    )
