"""With what story: campaigns, themes, terms and peaks."""

from collections.abc import Iterator, Sequence
from textwrap import shorten

from marqab.storage.query.campaigns import Campaign, describe
from marqab.storage.query.narratives import KINDS, MarkingTerm, Peak
from marqab.translation import Message
from marqab.web.report.brief import Brief
from marqab.web.report.document import Block, Bullets, Cell, Paragraph, Table, apart
from marqab.web.report.time_charts import theme_chart

_MOST_CAMPAIGNS, _MOST_CHARTS, _TERMS_OF_A_KIND = 8, 6, 8
# Words that so many people posted lead back to no one of them.
_QUOTED_AUTHORS, _QUOTED_POSTS, _QUOTED_CHARACTERS = 5, 10, 90


def campaigns(brief: Brief) -> Iterator[Block]:
    found = brief.campaigns
    yield from (Paragraph(note, "note") for note in found.notes)
    if not found.members:
        yield Paragraph(Message("No text was posted five times or more."))
        return
    yield Paragraph(
        Message(
            "Texts posted five times or more, in nearly the same words: {campaigns:,}. "
            "Posts in all: {posts:,}. Copying alone does not prove that anyone organised it.",
            campaigns=len(found.members),
            posts=sum(map(len, found.members)),
        )
    )
    members = found.members[:100]
    described = zip(describe(brief.view.store, members), members, strict=False)
    shown = sorted(described, key=lambda entry: -entry[0]["hate"])[:_MOST_CAMPAIGNS]
    header = [Message("Opening words"), Message("Posts"), Message("Hate"), Message("Authors")]
    rows = [_campaign_row(brief, *entry) for entry in shown]
    yield Table([*header, Message("Pages"), Message("When")], rows, (9, 3, 3, 3, 5, 5))


def narratives(brief: Brief) -> Iterator[Block]:
    if not brief.narratives.size:
        return
    for theme in [each for each in brief.named_themes if each["posts"]][:_MOST_CHARTS]:
        if figure := theme_chart(brief, theme["name"], theme["search"]):
            yield figure
        text = Message(
            "{theme}: {posts:,} of {hate:,} hateful posts, found by the search {search}.",
            theme=apart(theme["name"]),
            posts=theme["posts"],
            hate=brief.narratives.size,
            search=apart(theme["search"]),
        )
        yield Paragraph(text, "note")
    yield from _themes(brief)
    yield from marking_terms(brief)
    yield from peaks(brief)


def _campaign_row(brief: Brief, campaign: Campaign, members: list[int]) -> list[Cell]:
    link, authors = brief.link(f"/campaigns/{campaign['id']}"), campaign["authors"]
    is_public = authors >= _QUOTED_AUTHORS if authors else campaign["posts"] >= _QUOTED_POSTS
    redacted = (example.text for example in brief.examples if example.post["pk"] in members)
    text = next(redacted, campaign["text"] if is_public else "")
    opening = apart(shorten(text, _QUOTED_CHARACTERS, placeholder="…")) if text else ""
    watches = campaign["watches"]
    against = [brief.names("group", campaign["groups"][:3])] if campaign["groups"] else []
    return [
        Cell(opening or Message("Not quoted: few authors"), link, against),
        brief.count_cell(campaign["posts"], link),
        brief.count_cell(campaign["hate"]),
        brief.count_cell(authors),
        Cell(brief.listed(watches[:3]), notes=[f"+{len(watches) - 3}"] * (len(watches) > 3)),
        Cell(brief.between(campaign["first"], campaign["last"])),
    ]


def _themes(brief: Brief) -> Iterator[Block]:
    if not brief.themes:
        return
    yield Paragraph(Message("Words that go together"), "heading")
    rows = [
        [
            Cell(brief.listed(theme["terms"])),
            Cell(brief.names("group", theme["groups"])),
            brief.count_cell(theme["posts"], brief.search_link(theme["search"])),
            Cell(brief.formats.percent(theme["share"], 0)),
        ]
        for theme in brief.themes
    ]
    header = [Message("Theme"), Message("Against"), Message("Posts"), Message("Part of all hate")]
    yield Table(header, rows, (8, 5, 2, 3))


def marking_terms(brief: Brief, limit: int = _TERMS_OF_A_KIND) -> Iterator[Block]:
    if not (terms := brief.narratives.terms(limit)):
        return
    yield Paragraph(Message("What marks the hateful posts"), "heading")
    titles = Message("Words"), Message("Phrases"), Message("Hashtags")
    kinds = {
        title: [t for t in terms if t["kind"] == k] for title, k in zip(titles, KINDS, strict=True)
    }
    kinds = {title: own for title, own in kinds.items() if own}
    rows = [
        [cell for own in kinds.values() for cell in _term_cells(brief, own[place : place + 1])]
        for place in range(max(map(len, kinds.values())))
    ]
    header = [name for title in kinds for name in (title, Message("Posts"))]
    yield Table(header, rows, (5, 2) * len(kinds))


def _term_cells(brief: Brief, terms: Sequence[MarkingTerm]) -> list[Cell]:
    if not terms:
        return [Cell(""), Cell("")]
    link = brief.search_link(terms[0]["search"])
    return [Cell(apart(terms[0]["term"]), link), brief.count_cell(terms[0]["posts"], link)]


def peaks(brief: Brief) -> Iterator[Block]:
    for peak in brief.narratives.peaks():
        when = brief.period(peak["start"], peak["end"])
        yield Paragraph(Message("Peak: {period}", period=when), "heading")
        yield Bullets(list(_drivers(brief, peak)))


def _drivers(brief: Brief, peak: Peak) -> Iterator[Cell]:
    during = {"label": brief.narratives.labels, **brief.view.period(peak["start"], peak["end"])}

    size = Message("Hateful posts: {hate:,} of {posts:,}.", hate=peak["hate"], posts=peak["posts"])
    yield Cell(size, brief.link("/posts", **during))
    for campaign in peak["campaigns"]:
        text = Message("Copies of one text among them: {posts:,}.", posts=campaign["posts"])
        yield Cell(text, brief.link(f"/campaigns/{campaign['id']}", **during))
    if terms := {term["term"]: term["posts"] for term in peak["terms"]}:
        yield Cell(Message("Words that stood out: {terms}.", terms=brief.counted("term", terms)))
    if peak["groups"]:
        yield Cell(Message("Against: {groups}.", groups=brief.counted("group", peak["groups"])))
    if peak["watches"]:
        yield Cell(Message("Where: {pages}.", pages=brief.counted("watch", peak["watches"])))
