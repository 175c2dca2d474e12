"""Against whom and where: the rates by group, page, kept column, language and platform."""

from collections.abc import Iterator, Sequence

from marqab.facets import SPLITS, Facet
from marqab.storage.query.rate import Rate
from marqab.storage.query.rates import kept_splits
from marqab.translation import Message
from marqab.web.report import rankings
from marqab.web.report.brief import MOST_ROWS, SMALL_PAGE, Brief
from marqab.web.report.document import Block, Cell, Paragraph, Table, apart

KINDS = ("identity", "political", "violence", "offensive")
NOT_VALIDATED = Message(
    "Not validated: the model's hate label has not been measured on such text. "
    "Go by the offensive share."
)


def groups(brief: Brief) -> Iterator[Block]:
    if not brief.groups:
        yield Paragraph(Message("No post was flagged as hate on identity."))
        return
    if figure := rankings.groups(brief):
        yield figure
    names = [brief.formats.name(kind) for kind in ("identity", "violence")]
    header = [Message("Group"), *names, Message("Part of all hate on identity")]
    rows = [
        [
            Cell(apart(brief.row_name(row, "group"))),
            brief.share_cell(row, "identity", "group"),
            brief.count_cell(row["violence"], brief.posts_link("violence", row, "group")),
            Cell(brief.formats.percent(row["identity"] / brief.total["identity"], 0)),
        ]
        for row in brief.groups[:MOST_ROWS]
    ]
    yield Table(header, rows, (3, 3, 2, 2))
    yield from _left_out(brief.groups)
    note = Message("A post can attack several groups. Political hostility is not counted here.")
    yield Paragraph(note, "note")


def pages(brief: Brief) -> Iterator[Block]:
    if not brief.pages:
        return
    if figure := rankings.pages(brief):
        yield figure
    yield from _table(brief, SPLITS["watch"], Message("Page"), brief.pages)
    note = Message(
        "Pages with under {posts:,} posts come last. The figures count what was posted "
        "on a page, mostly by its visitors, and not only what its owner wrote.",
        posts=SMALL_PAGE,
    )
    yield Paragraph(note, "note")


def columns(brief: Brief) -> Iterator[Block]:
    """The team's own ways to split: kept columns, tags and subjects."""
    for facet in kept_splits(brief.view.kept):
        yield from _split(brief, facet, apart(facet.name.removeprefix("kept:")))
    yield from _split(brief, SPLITS["tag"], brief.formats.name("tag"))
    if mentions := list(_split(brief, SPLITS["subject"], brief.formats.name("subject"))):
        yield from mentions
        note = Message("A mention is not a target: the post may attack someone else.")
        yield Paragraph(note, "note")


def languages(brief: Brief) -> Iterator[Block]:
    for split in ("language", "dialect", "platform"):
        yield from _split(brief, SPLITS[split], brief.formats.name(split), fewest=2)


def _split(brief: Brief, facet: Facet, title: str, fewest: int = 1) -> Iterator[Block]:
    rows = [row for row in brief.view.rates.by(facet.name) if row["posts"]]
    if len(rows) >= fewest:
        yield from _table(brief, facet, title, rows)


def _table(brief: Brief, facet: Facet, title: str, rows: Sequence[Rate]) -> Iterator[Block]:
    lines = [
        [
            Cell(apart(brief.row_name(row, facet.name))),
            brief.count_cell(row["posts"], brief.posts_link("assessed", row, facet.name)),
            *(brief.share_cell(row, kind, facet.name) for kind in KINDS),
        ]
        for row in rows[:MOST_ROWS]
    ]
    header = [title, Message("Posts"), *map(brief.formats.name, KINDS)]
    yield Table(header, lines, (5, 3, 5, 4, 4, 5))
    yield from _left_out(rows)
    if brief.total["validated"] and not all(row["validated"] for row in rows[:MOST_ROWS]):
        yield Paragraph(NOT_VALIDATED, "note")


def _left_out(rows: Sequence[Rate]) -> Iterator[Block]:
    if rest := len(rows[MOST_ROWS:]):
        yield Paragraph(Message("Further rows, not shown: {n:,}.", n=rest), "note")
