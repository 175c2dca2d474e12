"""What a reader must be told about a set of figures, wherever they are shown."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import datetime

from sqlalchemy import Connection

from marqab.counted import TARGETS
from marqab.groups import OTHER_GROUP
from marqab.storage.groups import UNAPPLIED_SPELLINGS
from marqab.storage.query.counts import count_all
from marqab.storage.query.filters import Filters, horizon
from marqab.storage.query.subjects import subject_gaps
from marqab.storage.state_keys import GROUPLESS_MODELS
from marqab.storage.store import Store, get_state
from marqab.translation import Message

_FINISH = "`marqab subject match` finishes it."


def caveats(store: Store, filters: Filters, by: Collection[str] = ()) -> list[Message]:
    """Reasons why figures with these filters and splits leave posts out."""
    with store.read() as connection:
        found = list(_missing_text(connection, filters, "subject" in by))
        if "group" in by or filters.groups:
            found += _missing_groups(connection, filters)
    return found


def future_posts(store: Store, filters: Filters) -> Message | None:
    """Says how many posts a period with no end leaves out, or has but cannot draw."""
    if filters.until or (filters.since and filters.since >= horizon()):
        return None
    ahead = replace(filters.without(*TARGETS), since=horizon())
    with store.read() as connection:
        number = count_all(connection, ahead).size
    if not number:
        return None
    return Message(
        "Posts dated in the future, which are on no timeline and in no period up to now: "
        "{number:,}.",
        number=number,
    )


def _missing_groups(connection: Connection, filters: Filters) -> Iterator[Message]:
    if get_state(connection, UNAPPLIED_SPELLINGS):
        yield Message(
            "Past posts have not all been read with the groups' new spellings yet, "
            "so these figures are partial.",
            cli=_FINISH,
        )
    earlier = get_state(connection, GROUPLESS_MODELS, [])
    if not (models := tuple(name for name in earlier if name in (filters.models or [name]))):
        return
    unnamed = count_all(connection, replace(filters, models=models, groups=(OTHER_GROUP,)))
    if unnamed.size:
        has_texts = unnamed["cleared"] < unnamed.size
        yield Message(
            "Posts with hate on identity in which an earlier model named no group: {number:,}.",
            number=unnamed.size,
            cli="With a newer model, `marqab rescore` names it." if has_texts else "",
        )


def _missing_text(connection: Connection, filters: Filters, by_subject: bool) -> Iterator[Message]:
    around = filters.without("search", "subjects", "labels", *TARGETS)
    if filters.search and (cleared := count_all(connection, around)["cleared"]):
        yield Message(
            "The search leaves out posts whose text retention has cleared: {number:,}.",
            number=cleared,
        )
    if not (by_subject or filters.subjects):
        return
    unmatched, blind_until = subject_gaps(connection)
    if waiting := [name for name in unmatched if name in (filters.subjects or [name])]:
        yield Message(
            "Past posts have not all been matched to {subjects} yet, so these figures are partial.",
            subjects=waiting,
            cli=_FINISH,
        )
    for name, until in blind_until.items():
        if name in (filters.subjects or [name]) and (number := _cleared(connection, around, until)):
            yield Message(
                "Posts that retention cleared before {subject} got its spellings "
                "could not be searched for it: {number:,}.",
                subject=name,
                number=number,
            )


def _cleared(connection: Connection, filters: Filters, until: datetime) -> int:
    """Those from before that time, or with no date."""
    since, later = max(until, filters.since or until), 0
    if not filters.until or since < filters.until:
        later = count_all(connection, replace(filters, since=since))["cleared"]
    return count_all(connection, filters)["cleared"] - later
