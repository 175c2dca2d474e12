"""How far the figures can be trusted: coverage, the model's measured errors, and the method."""

from collections.abc import Iterator
from typing import Any

from markupsafe import Markup

from marqab.classifiers.card import Measurement, ModelCard
from marqab.jobs.rates import known_cards
from marqab.labels import HATE_DEFINITION
from marqab.storage.collection.coverage import Gap
from marqab.storage.collection.watches import Watch
from marqab.storage.query.rate import value_of
from marqab.translation import Message
from marqab.web.pages.figures import gaps_in
from marqab.web.pages.formats import GAP
from marqab.web.pages.render import environment
from marqab.web.report.brief import Brief
from marqab.web.report.document import Block, Cell, Paragraph, Table, apart

_MOST_GAPS = 5
# A card's name for each label, and a report's.
_MEASURED = {"identity_hate": "identity", "violence": "violence", "offensive": "offensive"}
_METHOD = (
    Message(HATE_DEFINITION),
    Message(
        "A model reads each post once and labels it. A post counts at the time it was written, "
        "and once however often it was seen. Posts with no words, or in another language, are "
        "unassessed and stay out of the rates."
    ),
    Message(
        "A flagged share is not the true share. The model misses some hate and flags some "
        "harmless posts, and it errs more in some dialects than in others, so compare a dialect "
        "with its own past, not with another dialect. Only an audit by people estimates the true "
        "share."
    ),
    Message(
        "The 95% intervals allow for the number of posts, and for posts in one thread or copies "
        "of one text being alike. They do not allow for the model's errors."
    ),
    Message(
        "Themes and terms are found by counting words, with no reading by a person, unless a "
        "theme has been given a name. A post can be in several themes."
    ),
    Message(
        "The posts are those that the team chose to collect and that the platforms showed. They "
        "are no sample of a population, and a dialect is a way of writing, not a nationality."
    ),
)


def coverage(brief: Brief) -> Iterator[Block]:
    total, watches = brief.total, brief.figures["watches"]
    yield Paragraph(
        Message(
            "Posts assessed: {posts:,}. Unassessed, and so left out of the rates: {unassessed:,}.",
            posts=total["posts"],
            unassessed=total["unassessed"],
        )
    )
    if watches:
        gaps = gaps_in(brief.view, watches, brief.view.filters.since)
        rows = [_watch_row(brief, w, [gap for gap in gaps if gap.watch == w.name]) for w in watches]
        header = [Message("Page"), Message("Coverage"), Message("Not collected")]
        yield Table(header, rows, (3, 3, 6))
        note = Message(
            "Coverage is the comments collected, out of those that the platform advertises."
        )
        yield Paragraph(note, "note")
    unknown = Message(
        "For posts that were imported or sent in, Marqab cannot know what was left out."
    )
    yield Paragraph(unknown, "note")


def errors(brief: Brief) -> Iterator[Block]:
    cards = known_cards(brief.view.store)
    for name in brief.total["models"]:
        if name in cards and cards[name].measured:
            yield from _measured(brief, cards[name])
        else:
            text = Message("No measured errors are at hand for the model {model}.", model=name)
            yield Paragraph(text, "warning")
    audit = brief.total.get("corrected") or {}
    if audit.get("precision") and audit.get("recall"):
        yield Paragraph(
            Message(
                "In an audit of {labels:,} of these posts, {precision} of those flagged as hate "
                "were hate, and the model found {recall} of the hate.",
                labels=audit["labels"],
                precision=brief.formats.percent(audit["precision"]["value"], 0),
                recall=brief.formats.percent(audit["recall"]["value"], 0),
            )
        )


def method(brief: Brief) -> Iterator[Block]:
    yield from map(Paragraph, _METHOD)


def _watch_row(brief: Brief, watch: Watch, gaps: list[Gap]) -> list[Cell]:
    status: Any = environment(brief.language).get_template("sources/status.html").module
    since, lines = brief.view.filters.since, list[str]()
    if not since or since < watch.created_at:
        added = brief.moment(watch.created_at)
        lines.append(Message("Before the watch was added, on {time}", time=added))
    for gap in gaps[-_MOST_GAPS:]:
        reason = Markup(status.outcome_name(gap.reason)).striptags()
        lines.append(f"{brief.period(gap.start, gap.end)} · {reason}")
    if earlier := len(gaps[:-_MOST_GAPS]):
        lines.append(Message("Earlier gaps: {n:,}", n=earlier))
    first, *rest = lines or [Message("No gaps")]
    covered = Markup(status.coverage(watch)).striptags()
    return [Cell(apart(watch.name)), Cell(covered), Cell(first, notes=rest)]


def _measured(brief: Brief, card: ModelCard) -> Iterator[Block]:
    yield Paragraph(
        Message(
            "The model {model} was tested on labelled posts that it had not learnt from, and not "
            "on these. Precision is the part of the flagged posts that were rightly flagged. "
            "Recall is the part of such posts that it found.",
            model=card.name,
        )
    )
    if card.measured_model:
        note = Message(
            "These figures were measured on {model}, before it was trained further.",
            model=card.measured_model,
        )
        yield Paragraph(note)
    kinds = {"all": brief.say(Message("All"))} | {
        value_of(row, split): brief.row_name(row, split)
        for split in ("language", "dialect")
        for row in brief.view.rates.by(split)
        if row["posts"] and value_of(row, split) != "not_arabic"
    }
    rows = [
        [Cell(name), *(_errors(brief, card.measured.get(n, {}).get(kind)) for n in _MEASURED)]
        for kind, name in kinds.items()
    ]
    header = [Message("Precision / recall"), *map(brief.formats.name, _MEASURED.values())]
    yield Table(header, rows, [1] * len(header))


def _errors(brief: Brief, found: Measurement | None) -> Cell:
    if found is None:
        return Cell(GAP, notes=[Message("Not measured")])
    shares = (None if each is None else each / 100 for each in (found.precision, found.recall))
    notes = [Message("Tested on {rows:,}", rows=found.rows)]
    notes += [Message("model-labelled")] * found.model_labelled
    precision, recall = (brief.formats.percent(share, 0) for share in shares)
    return Cell(brief.in_order(precision, "/", recall), notes=notes)
