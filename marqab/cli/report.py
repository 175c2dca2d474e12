"""`marqab report`, and the commands that add events and examples to reports."""

from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from marqab.cli.common import TableOrJson, opened_store, store_for
from marqab.cli.filter_options import with_filters
from marqab.cli.incidents import Platform, Post
from marqab.cli.output import print_json, print_table, say
from marqab.errors import MarqabError

if TYPE_CHECKING:
    from marqab.storage.query.filters import Filters
    from marqab.storage.store import Store
    from marqab.web.report.document import Document

app = typer.Typer()
event = typer.Typer(help="Mark days on the timeline of reports.", no_args_is_help=True)
example = typer.Typer(help="Clear redacted posts for quoting in reports.", no_args_is_help=True)
app.add_typer(event, name="event")
app.add_typer(example, name="example")

Day = Annotated[str, Argument(help="As 2026-01-31.")]
_SECTIONS = (
    "summary, timeline, groups, pages, columns, campaigns, narratives, reach, incidents, examples, "
    "languages, coverage, errors or method. Repeat it for each. Default: all."
)


@app.command()
@with_filters
def report(
    filters: "Filters",
    zone: tzinfo,
    output: Annotated[Path, Option("--output", "-o", help="The .html or .docx file to write.")],
    lang: Annotated[
        Literal["en", "fr", "ar"] | None, Option(help="The report's language. Default: en.")
    ] = None,
    section: Annotated[list[str] | None, Option(help=_SECTIONS)] = None,
    title: Annotated[str, Option(help="A text saved under it on the page is included.")] = "",
    text: Annotated[Path | None, Option(help="A text file with your own analysis.")] = None,
    charts: Annotated[Path | None, Option(help="A folder for the charts, as SVG and PNG.")] = None,
) -> None:
    """Write a report to publish, as HTML or DOCX, in English, French or Arabic."""
    from marqab.files.output.replacing import replacing
    from marqab.storage.reporting.texts import saved_text
    from marqab.web.pages.view import View
    from marqab.web.report.brief import Brief
    from marqab.web.report.compose import FORMATS, compose, write_report

    format = output.suffix.lower().removeprefix(".")
    if format not in FORMATS:
        raise MarqabError(f"A report is a .html or a .docx file, unlike {output}.")
    if filters.labels:
        raise MarqabError("Leave out --label: a report gives each label's share of all posts.")
    chosen = [name.strip() for names in section or () for name in names.split(",")]
    with store_for(filters) as store, replacing(output) as stream:
        own = _read(text) if text else saved_text(store, title)
        brief = Brief(View(store, filters, {}, zone), lang or "en")
        document = compose(brief, chosen, title, own)
        write_report(document, stream, format)
        assessed = brief.total["posts"]
        has_campaigns = "campaigns" in (chosen or ["campaigns"]) and brief.campaigns.members
    if charts:
        _write_charts(document, charts)
    say(f"Wrote {output}. Posts assessed: {assessed:,}.")
    if has_campaigns:
        say("A campaign is quoted only if one of its posts is an example: see `marqab example`.")
    if filters.languages and not lang:
        say("--language chose the posts. To write the report in another language, pass --lang.")


@event.command("add")
def add_event(day: Day, title: str) -> None:
    """Mark a day, such as a debate or polling day, in every report that covers it."""
    from marqab.storage.reporting.events import save_event

    with opened_store() as store:
        save_event(store, day, title)


@event.command("list")
def list_events(format: TableOrJson = "table") -> None:
    """Show the events, in order of time."""
    from marqab.storage.reporting import events

    with opened_store() as store:
        rows = list(map(vars, events.list_events(store)))
    print_json(rows) if format == "json" else print_table(rows, ["day", "title"])


@event.command("remove")
def remove_event(
    day: Day, title: Annotated[str | None, Argument(help="Default: all of that day's.")] = None
) -> None:
    """Take an event off the timeline."""
    from marqab.storage.reporting.events import remove_events

    with opened_store() as store:
        remove_events(store, day, title)


@example.command("add")
def add_example(
    post: Post,
    text: Annotated[
        str, Option(help="Its words, with whatever identifies a person replaced, as by [name].")
    ],
    note: Annotated[str, Option(help="A translation or some context.")] = "",
    platform: Platform = None,
) -> None:
    """Clear a post that you have read for quoting, in every report that covers it."""
    from marqab.storage.reporting.examples import save_example

    with opened_store() as store:
        save_example(store, _pk(store, post, platform), text, note)


@example.command("list")
@with_filters
def list_examples(filters: "Filters", format: TableOrJson = "table") -> None:
    """Show the examples as they are quoted."""
    from marqab.storage.reporting import examples

    with store_for(filters) as store:
        found = examples.list_examples(store, filters)
    rows = [
        {"platform": e.post["platform"], "id": e.post["id"], "text": e.text, "note": e.note}
        for e in found
    ]
    print_json(rows) if format == "json" else print_table(rows, ["platform", "id", "text", "note"])


@example.command("remove")
def remove_example(post: Post, platform: Platform = None) -> None:
    """Stop quoting a post."""
    from marqab.storage.reporting import examples

    with opened_store() as store:
        examples.remove_example(store, _pk(store, post, platform))


def _pk(store: "Store", post: str, platform: str | None) -> int:
    from marqab.jobs.erasing import find_post_key
    from marqab.storage.review.incidents import post_pk

    key = find_post_key(store, post, platform)
    with store.read() as connection:
        return post_pk(connection, *key)


def _read(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise MarqabError(f"Save {path} as plain text in UTF-8.") from None


def _write_charts(document: "Document", folder: Path) -> None:
    from marqab.web.report.compose import IMAGES, chart_file

    folder.mkdir(parents=True, exist_ok=True)
    themes = [figure.theme for figure in document.figures if figure.theme]
    for figure in document.figures:
        name = f"theme-{themes.index(figure.theme) + 1}" if figure.theme else figure.chart
        for format in IMAGES:
            (folder / f"{name}.{format}").write_bytes(chart_file(figure, format))
