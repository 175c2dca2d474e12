"""With what story: campaigns, themes, terms and peaks."""

from collections.abc import Iterator
from itertools import zip_longest
from textwrap import shorten
from typing import NamedTuple

from marqab.storage.query.campaigns import Campaign, describe
from marqab.storage.query.narratives import KINDS, MarkingTerm, Peak
from marqab.translation import Message
from marqab.web.report.brief import Brief
from marqab.web.report.document import Block, Bullets, Cell, Paragraph, Table, apart
from marqab.web.report.time_charts import theme_chart

_MOST_CAMPAIGNS, _MOST_CHARTS, _TERMS_OF_A_KIND = 8, 6, 8
_LEAST_SHARE = 0.05
_QUOTED_CHARACTERS = 90


class _Counted(NamedTuple):
    name: str
    posts: int
    link: str | None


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
    yield from (Paragraph(note, "note") for note in brief.narratives.notes)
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
    link = brief.link(f"/campaigns/{campaign['id']}")
    # Never its own text, however many posted it: that may be a victim's name and address.
    redacted = (example.text for example in brief.examples if example.post["pk"] in members)
    text = next(redacted, "")
    opening = apart(shorten(text, _QUOTED_CHARACTERS, placeholder="…")) if text else ""
    watches = campaign["watches"]
    against = [brief.names("group", campaign["groups"][:3])] if campaign["groups"] else []
    return [
        Cell(opening or Message("Not cleared for quoting"), link, against),
        brief.count_cell(campaign["posts"], link),
        brief.count_cell(campaign["hate"], brief.link(f"/campaigns/{campaign['id']}", only="hate")),
        brief.count_cell(campaign["authors"]),
        Cell(brief.listed(watches[:3]), notes=[f"+{len(watches) - 3}"] * (len(watches) > 3)),
        Cell(brief.between(campaign["first"], campaign["last"])),
    ]


def _themes(brief: Brief) -> Iterator[Block]:
    # A rare word on its own is for the analyst to look into, and no finding to publish.
    themes = [each for each in brief.themes if each["terms"][1:] or each["share"] >= _LEAST_SHARE]
    if not themes:
        return
    yield Paragraph(Message("Words that go together"), "heading")
    rows = [
        [
            Cell(brief.listed(theme["terms"])),
            Cell(brief.names("group", theme["groups"])),
            brief.count_cell(theme["posts"], brief.search_link(theme["search"])),
            Cell(brief.formats.percent(theme["share"], 0)),
        ]
        for theme in themes
    ]
    header = [Message("Theme"), Message("Against"), Message("Posts"), Message("Part of all hate")]
    yield Table(header, rows, (8, 5, 2, 3))


def marking_terms(brief: Brief, limit: int = _TERMS_OF_A_KIND) -> Iterator[Block]:
    if not (terms := brief.narratives.terms(limit)):
        return
    yield Paragraph(Message("What marks the hateful posts"), "heading")
    titles = Message("Words"), Message("Phrases"), Message("Hashtags")
    yield from _side_by_side(
        brief,
        {
            title: [_term(brief, term) for term in terms if term["kind"] == kind]
            for title, kind in zip(titles, KINDS, strict=True)
        },
    )


def peaks(brief: Brief) -> Iterator[Block]:
    for peak in brief.narratives.peaks():
        when = brief.period(peak["start"], peak["end"])
        yield Paragraph(Message("Peak: {period}", period=when), "heading")
        yield from _drivers(brief, peak)


def _drivers(brief: Brief, peak: Peak) -> Iterator[Block]:
    period = brief.view.period(peak["start"], peak["end"])
    during = {"label": brief.narratives.labels, **period}
    size = Message("Hateful posts: {hate:,} of {posts:,}.", hate=peak["hate"], posts=peak["posts"])
    facts = [Cell(size, brief.link("/posts", **during))]
    for campaign in peak["campaigns"]:
        text = Message("Copies of one text among them: {posts:,}.", posts=campaign["posts"])
        facts.append(Cell(text, brief.link(f"/campaigns/{campaign['id']}", **during)))
    yield Bullets(facts)

    def counted(split: str, sizes: dict[str, int]) -> list[_Counted]:
        links = (brief.link("/posts", **during, **{split: name}) for name in sizes)
        names = (brief.name(split, name) for name in sizes)
        return list(map(_Counted, names, sizes.values(), links))

    columns = {
        Message("Words that stood out"): [_term(brief, each, **period) for each in peak["terms"]],
        Message("Against"): counted("group", peak["groups"]),
        Message("Pages"): counted("watch", peak["watches"]),
    }
    yield from _side_by_side(brief, columns)


def _term(brief: Brief, term: MarkingTerm, **period: str) -> _Counted:
    return _Counted(term["term"], term["posts"], brief.search_link(term["search"], **period))


def _side_by_side(brief: Brief, lists: dict[Message, list[_Counted]]) -> Iterator[Block]:
    def cells(entry: _Counted | None) -> list[Cell]:
        if entry is None:
            return [Cell(""), Cell("")]
        return [Cell(apart(entry.name)), brief.count_cell(entry.posts, entry.link)]

    if lists := {title: own for title, own in lists.items() if own}:
        header = [name for title in lists for name in (title, Message("Posts"))]
        rows = [[c for entry in row for c in cells(entry)] for row in zip_longest(*lists.values())]
        yield Table(header, rows, (2, 1) * len(lists), range(2, len(header), 2))
