"""The report and its charts as files, and what analysts add to it."""

from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, Field

from marqab.storage.reporting import events, examples, texts
from marqab.web.api.narratives import Previous
from marqab.web.api.posts import Pk
from marqab.web.dependencies import AuditDep, FiltersDep, StoreDep, needs
from marqab.web.downloads import download
from marqab.web.pages.preferences import preferences
from marqab.web.pages.view import ViewDep
from marqab.web.queues import queued
from marqab.web.report import compose
from marqab.web.report.brief import Brief
from marqab.web.report.document import Document

router = APIRouter(prefix="/api/v1/report", tags=["report"])

_EXPORTING, _EDITING = [needs("export"), queued("analysis")], [needs("review")]
_CHARTS = (*compose.CHARTS, "theme")
ChartName = Literal[_CHARTS]  # type: ignore[valid-type]
_SECTIONS = f"Repeat it for each of {', '.join(compose.SECTIONS)}. Default: all."
Sections = Annotated[list[str], Query(default_factory=list, description=_SECTIONS)]
Title = Annotated[str, Query(max_length=200, description="A text saved under it is included.")]


class NewEvent(BaseModel):
    day: str = Field(description="As 2026-01-31.")
    title: str


class Quoted(BaseModel):
    text: str = Field(description="The post's words, less any left out or put in square brackets.")
    note: str = Field("", description="A translation or some context.")


class ListedExample(Quoted):
    pk: int


class NewExample(Quoted):
    previous: Previous = None


class OwnText(BaseModel):
    title: str
    text: str = Field("", description="A line such as `# groups` sends the rest to that section.")


class NewText(OwnText):
    previous: Previous = None


async def _brief(
    request: Request, view: ViewDep, lang: Literal["en", "fr", "ar"] | None = None
) -> Brief:
    return Brief(view.for_rates(), lang or preferences(request).lang)


BriefDep = Annotated[Brief, Depends(_brief)]


def document_for(request: Request, brief: Brief, sections: list[str], title: str) -> Document:
    text = texts.saved_text(brief.view.store, title)
    # A page has a banner of its own for the demo.
    synthetic = not brief.linked and getattr(request.app.state, "synthetic", False)
    return compose.compose(brief, sections, title, text, synthetic)


@router.get("", response_class=Response, dependencies=_EXPORTING)
def report_file(
    request: Request,
    brief: BriefDep,
    audit: AuditDep,
    section: Sections,
    title: Title = "",
    format: Literal["html", "docx"] = "html",
) -> Response:
    """One file, with no links to this server."""
    document = document_for(request, brief, section, title)
    write = partial(compose.write_report, document, format=format)
    response = download(
        brief.view.store.settings, f"report.{format}", compose.FORMATS[format], write
    )
    audit("export.report", format, **brief.view.filters.to_json())
    return response


@router.get("/charts/{name}", response_class=Response, dependencies=_EXPORTING)
def chart_file(
    name: ChartName,
    brief: BriefDep,
    audit: AuditDep,
    theme: Annotated[str, Query(description="For the chart `theme`: the theme's name.")] = "",
    format: Literal["svg", "png"] = "svg",
) -> Response:
    image = compose.chart_file(compose.chart(brief, name, theme), format)
    audit("export.figures", name, query=audit.request.url.query)
    settings, kind = brief.view.store.settings, compose.IMAGES[format]
    return download(settings, f"{name}.{format}", kind, lambda file: file.write(image))


@router.get("/events", dependencies=[needs("read")])
def list_dated_events(store: StoreDep) -> list[events.DatedEvent]:
    return events.list_events(store)


@router.post("/events", dependencies=_EDITING)
def save_dated_event(given: NewEvent, store: StoreDep, audit: AuditDep) -> events.DatedEvent:
    """Mark a day on the timeline of every report that covers it."""
    event = events.save_event(store, given.day, given.title)
    audit("report.edit", event.title)
    return event


@router.delete("/events/{day}", dependencies=_EDITING, status_code=204)
def remove_dated_events(
    day: str, store: StoreDep, audit: AuditDep, title: str | None = None
) -> None:
    """The event with that title, or else all of that day's."""
    events.remove_events(store, day, title)
    audit("report.edit", title or day)


@router.get("/examples", dependencies=[needs("read")])
def list_examples(store: StoreDep, filters: FiltersDep) -> list[ListedExample]:
    found = examples.list_examples(store, filters)
    return [ListedExample(pk=each.post["pk"], text=each.text, note=each.note) for each in found]


@router.put("/examples/{pk}", dependencies=_EDITING, status_code=204)
def save_example(pk: Pk, given: NewExample, store: StoreDep, audit: AuditDep) -> None:
    """Clear a post for quoting, in these words, in every report that covers it."""
    examples.save_example(store, pk, given.text, given.note, given.previous)
    audit("example.save", pk)


@router.delete("/examples/{pk}", dependencies=_EDITING, status_code=204)
def remove_example(pk: Pk, store: StoreDep, audit: AuditDep) -> None:
    examples.remove_example(store, pk)
    audit("example.remove", pk)


@router.get("/texts", dependencies=[needs("read")])
def list_texts(store: StoreDep) -> list[OwnText]:
    return [OwnText(title=title, text=text) for title, text in texts.list_texts(store).items()]


@router.post("/texts", dependencies=_EDITING)
def save_text(given: NewText, store: StoreDep, audit: AuditDep) -> OwnText:
    """Save the analyst's text for the report with that title."""
    title = texts.save_text(store, given.title, given.text, given.previous)
    audit("report.edit", title)
    return OwnText(title=title, text=given.text)


@router.delete("/texts/{title:path}", dependencies=_EDITING, status_code=204)
def remove_text(title: str, store: StoreDep, audit: AuditDep) -> None:
    texts.remove_text(store, title)
    audit("report.edit", title)
