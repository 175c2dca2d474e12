"""The list of a report's sections and charts, and how they become a file."""

from collections.abc import Callable, Collection, Iterable
from importlib.metadata import version
from typing import IO, NamedTuple

from markupsafe import Markup

from marqab.errors import MarqabError, NotFoundError
from marqab.facets import FACETS
from marqab.post import now
from marqab.storage.reporting.themes import get_theme
from marqab.translation import Message
from marqab.web.pages.render import STATIC, environment
from marqab.web.report import rankings, time_charts
from marqab.web.report.brief import Brief
from marqab.web.report.document import Block, Document, Figure, Paragraph, Section, apart, plain
from marqab.web.report.drawing import as_png
from marqab.web.report.sections import cases, method, splits, stories, summary
from marqab.web.report.sections.own_text import ANALYSIS, own_blocks

FORMATS = {
    "html": "text/html; charset=utf-8",
    "docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
}
IMAGES = {"svg": "image/svg+xml", "png": "image/png"}
CHARTS: dict[str, Callable[[Brief], Figure | None]] = {
    "timeline": time_charts.timeline,
    "groups": rankings.groups,
    "pages": rankings.pages,
}
SYNTHETIC = Message(
    "These posts were written for the demo. The figures describe nobody, and nothing is kept."
)


class SectionKind(NamedTuple):
    title: Message
    # `None` for the summary and the analysis, which `compose` fills itself.
    blocks: Callable[[Brief], Iterable[Block]] | None


# In the order in which they are printed. One that has nothing to say is left out.
SECTIONS = {
    "summary": SectionKind(Message("Main findings"), None),
    ANALYSIS: SectionKind(Message("Analysis"), None),
    "timeline": SectionKind(Message("Over time"), summary.timeline),
    "groups": SectionKind(Message("Against whom"), splits.groups),
    "pages": SectionKind(Message("On which pages"), splits.pages),
    "columns": SectionKind(Message("Other breakdowns"), splits.columns),
    "campaigns": SectionKind(Message("Campaigns"), stories.campaigns),
    "narratives": SectionKind(Message("Narratives"), stories.narratives),
    "reach": SectionKind(Message("Reach"), cases.reach),
    "incidents": SectionKind(Message("Incidents"), cases.incidents),
    "examples": SectionKind(Message("Examples"), cases.examples),
    "languages": SectionKind(Message("Languages and platforms"), splits.languages),
    "coverage": SectionKind(Message("Coverage"), method.coverage),
    "errors": SectionKind(Message("The model's errors"), method.errors),
    "method": SectionKind(Message("Method and limits"), method.method),
}


def compose(
    brief: Brief,
    chosen: Collection[str] = (),
    title: str = "",
    text: str = "",
    synthetic: bool = False,
) -> Document:
    """With no `chosen` sections, all of them. `text` is the analyst's own."""
    if unknown := [name for name in chosen if name not in SECTIONS]:
        raise MarqabError(
            "A report has no section {name!r}: choose from {choices}.",
            name=unknown[0],
            choices=list(SECTIONS),
        )
    chosen = chosen or SECTIONS
    titles = {brief.say(kind.title).casefold(): id for id, kind in SECTIONS.items()}
    own, sections = own_blocks(text, titles | {id: id for id in SECTIONS}), []
    for id, kind in SECTIONS.items():
        blocks = own[id]
        if id == "summary" and id in chosen:
            blocks += summary.summary(brief, chosen)
        elif kind.blocks and id in chosen:
            blocks += kind.blocks(brief)
        # Whoever gives a text wants it printed, whichever sections were chosen.
        if blocks and (id in chosen or id == ANALYSIS):
            sections.append(Section(id, kind.title, blocks))
    if synthetic:
        warning = [Paragraph(SYNTHETIC, "warning")]
        sections.insert(0, Section("synthetic", Message("Synthetic sample"), warning))
    heading = plain(title) or brief.say(Message("Hate speech monitoring report"))
    return Document(brief.language, heading, _facts(brief), sections)


def chart(brief: Brief, name: str, theme: str = "") -> Figure:
    """One of `CHARTS`, or `theme` with a theme's name."""
    if name == "theme":
        figure = time_charts.theme_chart(brief, theme, get_theme(brief.view.store, theme).search)
    else:
        figure = CHARTS[name](brief)
    if figure is None:
        raise NotFoundError("These posts give that chart nothing to show.")
    return figure


def chart_file(figure: Figure, format: str) -> bytes:
    return as_png(figure.svg) if format == "png" else figure.svg.encode()


def write_report(document: Document, stream: IO[bytes], format: str) -> None:
    if format == "docx":
        from marqab.web.report.word import write_docx

        return write_docx(document, stream)
    styles = "".join((STATIC / f"{sheet}.css").read_text("utf-8") for sheet in ("theme", "report"))
    template = environment(document.language).get_template("report/file.html")
    stream.write(template.render(document=document, styles=Markup(styles)).encode())


def _facts(brief: Brief) -> list[tuple[str, str]]:
    filters, made = brief.view.filters, now()
    if filters.since:
        period = brief.period(filters.since, filters.until or made)
    else:
        start = brief.say(Message("From the first post"))
        period = brief.span(start, brief.moment(filters.until or made))
    zone = apart(str(brief.view.zone))
    facts: list[tuple[str, str]] = [(Message("Period"), f"{period} ({zone})")]
    for facet in FACETS:
        if values := getattr(filters, facet.field):
            facts.append((brief.formats.name(facet.name), brief.names(facet.name, values)))
    for name, value in (("q", filters.search), ("thread", filters.thread_id)):
        facts += [(brief.formats.name(name), apart(value))] if value else []
    maker = apart(f"Marqab {version('marqab')}")
    return [*facts, (Message("Made"), f"{brief.day(made)} · {maker}")]
