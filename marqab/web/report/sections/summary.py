"""The main findings, the headline figures and the timeline."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

from marqab.groups import OTHER_GROUP
from marqab.jobs.caveats import caveats
from marqab.jobs.rates import RateReport
from marqab.storage.query.campaigns import describe
from marqab.storage.query.rate import Rate, share_of, value_of
from marqab.translation import Message
from marqab.web.pages.change import change
from marqab.web.pages.figures import period_before
from marqab.web.pages.formats import GAP
from marqab.web.report import time_charts
from marqab.web.report.brief import Brief
from marqab.web.report.document import Block, Bullets, Cell, Paragraph, Table, apart
from marqab.web.report.sections.splits import KINDS, NOT_VALIDATED

_FLAGGED = Message(
    "These are shares flagged by a model, not true shares. They describe the posts collected, "
    "never a people or a country. Below each share are its 95% interval and its number of posts."
)
_ONCE = Message(
    "Near-identical posts move these figures. “Copies once” counts each cluster of them as one "
    "post."
)
# A group whose count shrinks to this share of itself without copies is pointed out.
_MOSTLY_OWN = 0.8
_AUDITED = {"identity": "identity_hate", "political": "political", "offensive": "offensive"}


def summary(brief: Brief, chosen: Collection[str]) -> Iterator[Block]:
    view, total = brief.view, brief.total
    if not total["posts"]:
        yield Paragraph(Message("No posts were assessed in this period."), "warning")
        return
    earlier = period_before(view.filters, view.zone)
    before = RateReport(view.store, earlier, view.zone).total() if earlier else None
    before = before if before and before["posts"] else None
    is_comparable = (
        before is not None and before["validated"] and before["models"] == total["models"]
    )
    findings = _headlines(brief, before if is_comparable else None)
    yield Bullets([*findings, *_from_sections(brief, chosen)])
    yield _headline_table(brief, before)
    yield Paragraph(_FLAGGED, "note")
    if "copies_once" in total:
        yield Paragraph(_ONCE, "note")
    if before and earlier and earlier.since and earlier.until:
        note = Message(
            "The period before is {period}. Changes are in percentage points, with 95% intervals, "
            "and can also come from a change in what was collected.",
            period=brief.period(earlier.since, earlier.until),
        )
        yield Paragraph(note, "note")
    warnings = caveats(view.store, view.filters, ("group", "subject"))
    if not total["validated"]:
        warnings.append(NOT_VALIDATED)
    if len(models := sorted({*total["models"], *(before["models"] if before else ())})) > 1:
        mixed = Message(
            "Several models scored these posts, so changes may be theirs: {models}.", models=models
        )
        warnings.append(mixed)
    yield from (Paragraph(warning, "warning") for warning in warnings)


def timeline(brief: Brief) -> Iterator[Block]:
    if figure := time_charts.timeline(brief):
        yield figure
    if brief.events:
        rows = [
            [Cell(str(number)), Cell(brief.formats.day(event.day)), Cell(apart(event.title))]
            for number, event in enumerate(brief.events, 1)
        ]
        yield Table(["", Message("Date"), Message("Event")], rows, (1, 4, 14))
    drawn = sum(row["posts"] for row in brief.trend.rows) if brief.trend else 0
    if (missing := brief.total["posts"] - drawn) > 0:
        note = Message("Posts in the totals that have no date on this timeline: {n:,}.", n=missing)
        yield Paragraph(note, "note")


def _headlines(brief: Brief, before: Rate | None) -> Iterator[Cell]:
    total = brief.total
    if not total["validated"]:
        offensive = Message(
            "Of {posts:,} posts assessed, the model flagged {flagged:,} as offensive: {share}.",
            posts=total["posts"],
            flagged=total["offensive"],
            share=brief.share(total, "offensive"),
        )
        yield Cell(offensive, brief.posts_link("offensive"))
        return
    flagged = Message(
        "Of {posts:,} posts assessed, the model flagged {flagged:,} as hate on identity: {share}.",
        posts=total["posts"],
        flagged=total["identity"],
        share=brief.share(total, "identity"),
    )
    yield Cell(flagged, brief.posts_link("identity"))
    yield from _without_copies(brief, total)
    if before:
        yield Cell(_change_in_words(brief, before))
    if (audit := total.get("corrected")) and (true := audit.get("identity_hate")):
        text = Message(
            "An audit by people puts the true share at {share}.", share=_true(brief, true)
        )
        yield Cell(text)
    violence = Message(
        "Threats and calls to violence: {flagged:,}, or {share}.",
        flagged=total["violence"],
        share=brief.share(total, "violence"),
    )
    yield Cell(violence, brief.posts_link("violence"))


def _without_copies(brief: Brief, row: Rate, **filters: str) -> Iterator[Cell]:
    if "identity" in row.get("copies_once", {}).get("moved", ()):
        share = brief.share(_once(row), "identity")
        once = Message("With near-identical posts counted once, it is {share}.", share=share)
        yield Cell(once, brief.link("/campaigns", **filters))


def _change_in_words(brief: Brief, before: Rate) -> Message:
    """Copies are counted once here, or one pasted text would be reported as a rise."""
    moved = change(_once(before), _once(brief.total), "identity")
    was = brief.formats.percent(share_of(_once(before), "identity").rate)
    if not (moved and moved.is_clear):
        return Message("That is no clear change from {share} in the period before.", share=was)
    if moved.value > 0:
        return Message("That is a rise from {share} in the period before.", share=was)
    return Message("That is a fall from {share} in the period before.", share=was)


def _from_sections(brief: Brief, chosen: Collection[str]) -> Iterator[Cell]:
    groups = brief.groups if "groups" in chosen else []
    if named := [row for row in groups if value_of(row, "group") != OTHER_GROUP][:3]:
        sizes = {value_of(row, "group"): row["identity"] for row in named}
        yield Cell(
            Message("The groups most attacked: {groups}.", groups=brief.counted("group", sizes))
        )
        once = {value_of(row, "group"): _once(row)["identity"] for row in named}
        if copied := {group: n for group, n in once.items() if n <= _MOSTLY_OWN * sizes[group]}:
            text = Message(
                "With near-identical posts counted once: {groups}.",
                groups=brief.counted("group", copied),
            )
            yield Cell(text, brief.link("/campaigns", group=list(copied)))
    pages = brief.pages if "pages" in chosen else []
    if len(pages) > 1 and (top := pages[0])["validated"] and top["identity"]:
        text = Message(
            "The page ranked first for hate on identity is {page}, with {share}.",
            page=apart(top["watch"]),
            share=brief.share(top, "identity"),
        )
        yield Cell(text, brief.posts_link("identity", top, "watch"))
        yield from _without_copies(brief, top, watch=top["watch"])
    members = brief.campaigns.members[:50] if "campaigns" in chosen else []
    if hateful := [each for each in describe(brief.view.store, members) if each["hate"] >= 5]:
        largest = max(hateful, key=lambda campaign: campaign["hate"])
        text = Message(
            "The largest hateful campaign posted one text {posts:,} times ({days}).",
            posts=largest["posts"],
            days=brief.span(brief.day(largest["first"]), brief.day(largest["last"])),
        )
        yield Cell(text, brief.link(f"/campaigns/{largest['id']}"))
    if "narratives" in chosen and (lead := _leading_theme(brief)):
        yield lead
    if "reach" in chosen and (share := brief.total["identity_interaction_share"]) is not None:
        part = brief.formats.percent(share)
        yield Cell(Message("Hate on identity drew {share} of all interactions.", share=part))


def _leading_theme(brief: Brief) -> Cell | None:
    named = [(t["posts"], apart(t["name"]), t["search"]) for t in brief.named_themes if t["posts"]]
    found = [(t["posts"], brief.listed(t["terms"][:3]), t["search"]) for t in brief.themes]
    if not (named or found):
        return None
    posts, name, search = max(named or found)
    text = Message(
        "The leading theme, in {posts:,} of {hate:,} hateful posts: {theme}.",
        posts=posts,
        hate=brief.narratives.size,
        theme=name,
    )
    return Cell(text, brief.search_link(search))


def _headline_table(brief: Brief, before: Rate | None) -> Table:
    total, audit = brief.total, brief.total.get("corrected")
    header: list[str] = ["", Message("Flagged share")]
    header += [Message("Period before"), Message("Change")] * bool(before)
    header += [Message("True share, from an audit")] * bool(audit)
    rows = []
    for kind in KINDS:
        row = [Cell(brief.formats.name(kind)), brief.share_cell(total, kind)]
        if before and (earlier := period_before(brief.view.filters, brief.view.zone)):
            period = {name: earlier.to_json()[name] for name in ("since", "until")}
            row += [brief.share_cell(before, kind, **period), _change_cell(brief, before, kind)]
        if audit:
            true = audit.get(_AUDITED.get(kind, kind))
            row.append(Cell(_true(brief, true) if true else GAP))
        rows.append(row)
    return Table(header, rows, [1] * len(header))


def _change_cell(brief: Brief, before: Rate, kind: str) -> Cell:
    points, rows = brief.formats.points, (before, brief.total)
    moved, once = change(*rows, kind), change(_once(before), _once(brief.total), kind)
    if not (moved and once) or (kind != "offensive" and not all(r["validated"] for r in rows)):
        return Cell(GAP)
    cell = Cell(points(moved.value), notes=[f"{points(moved.low)} … {points(moved.high)}"])
    if any(kind in row.get("copies_once", {}).get("moved", ()) for row in rows):
        note = Message("Copies once: {share}", share=points(once.value))
        return replace(cell, notes=[*cell.notes, note])
    return cell


def _once(row: Rate) -> Any:
    return row.get("copies_once", row)


def _true(brief: Brief, figure: Mapping[str, float]) -> str:
    interval = brief.formats.interval(figure["low"], figure["high"])
    return f"{brief.formats.percent(figure['value'])} ({interval})"
