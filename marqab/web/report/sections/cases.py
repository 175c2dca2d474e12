"""Single posts: those that travelled furthest, incidents and examples.

Only an example is quoted, and only in the words that a person has cleared.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from marqab.storage.query.filters import conditions
from marqab.storage.query.listing import list_posts
from marqab.storage.query.posts import StoredPost, read_posts
from marqab.storage.review.incidents import list_incidents
from marqab.translation import Message
from marqab.web.report.brief import Brief
from marqab.web.report.document import Block, Cell, Paragraph, Quotation, Table, apart, plain

_MOST_REACHED, _MOST_INCIDENTS = 8, 40
_STATUSES = {
    "open": Message("Still open"),
    "reported": Message("Reported to the platform"),
    "removed": Message("Taken down"),
}
_ABOUT = (Message("Date"), Message("Page"), Message("Flagged as"), Message("Against"))


def reach(brief: Brief) -> Iterator[Block]:
    total, formats, view = brief.total, brief.formats, brief.view
    if not total["interactions"]:
        return
    yield Paragraph(
        Message(
            "Hate on identity was {posts} of the posts and drew {identity} of their "
            "{interactions:,} reactions, replies and shares. With political hostility, it drew "
            "{hate}.",
            posts=formats.percent(total["identity"] / total["posts"]),
            identity=formats.percent(total["identity_interaction_share"]),
            interactions=total["interactions"],
            hate=formats.percent(total["hate_interaction_share"]),
        )
    )
    hateful = replace(view.filters, labels=("hate",))
    found = list_posts(view.store, hateful, limit=_MOST_REACHED, sort="engagement").posts
    if not (found := [post for post in found if post["interactions"]]):
        return
    yield Paragraph(Message("The hateful posts that travelled furthest"), "heading")
    has_views = any(post["views"] for post in found)
    rows = [
        [
            *_about(brief, post),
            brief.count_cell(post["interactions"], brief.post_link(post)),
            *[brief.count_cell(post["views"])] * has_views,
        ]
        for post in found
    ]
    header = [*_ABOUT, Message("Interactions"), *[Message("Views")] * has_views]
    yield Table(header, rows, (4, 4, 4, 4, 3, 3)[: len(header)])


def incidents(brief: Brief) -> Iterator[Block]:
    statuses = {each["pk"]: each["status"] for each in list_incidents(brief.view.store)}
    with brief.view.store.read() as connection:
        found = read_posts(connection, sorted(statuses), *conditions(brief.view.filters))
    if not found:
        return
    sizes = Counter(statuses[post["pk"]] for post in found)
    yield Paragraph(
        Message(
            "Posts that the team followed up: {all:,}. Still open: {open:,}. "
            "Reported to the platform: {reported:,}. Taken down: {removed:,}.",
            all=len(found),
            open=sizes["open"],
            reported=sizes["reported"],
            removed=sizes["removed"],
        )
    )
    found.sort(key=lambda post: post["created_at"] or post["first_seen"])
    rows = [[*_about(brief, post), Cell(_STATUSES[statuses[post["pk"]]])] for post in found]
    yield Table([*_ABOUT, Message("Status")], rows[:_MOST_INCIDENTS], [1] * 5)
    if rest := len(rows[_MOST_INCIDENTS:]):
        yield Paragraph(Message("Further rows, not shown: {n:,}.", n=rest), "note")


def examples(brief: Brief) -> Iterator[Block]:
    if brief.examples:
        note = Message("A person has read each of these. Words in square brackets are theirs.")
        yield Paragraph(note, "note")
    for example in brief.examples:
        post = example.post
        # No time and no link, which would lead to its author.
        source = [brief.day(post["created_at"]), *map(apart, post["watches"][:1])]
        notes = [apart(example.note)] if example.note else []
        yield Quotation(plain(example.text), Cell(" · ".join(source), brief.post_link(post), notes))


def _about(brief: Brief, post: StoredPost) -> list[Cell]:
    place = post["watches"][:2] or [brief.formats.name(post["platform"])]
    decided = (post.get("decision") or {}).get("label")
    review = [Message("Reviewers: {label}", label=brief.formats.name(decided))] if decided else []
    return [
        Cell(brief.day(post["created_at"]), brief.post_link(post)),
        Cell(brief.listed(place)),
        Cell(brief.verdict(post), notes=review),
        Cell(brief.names("group", post["groups"])),
    ]
