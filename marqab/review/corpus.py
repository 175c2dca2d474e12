"""The team's decisions as rows of a corpus."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from marqab.errors import MarqabError
from marqab.labels import Example
from marqab.review.duplicates import split_of
from marqab.review.projects import questions_of
from marqab.review.questions import Question
from marqab.storage.review.decisions import (
    audited_texts,
    checksum,
    corrections_of,
    decided_texts,
    superseded,
)
from marqab.storage.review.projects import Project, read_items
from marqab.storage.review.tables import DECIDED
from marqab.storage.store import Store


def team_labels(store: Store) -> list[Example]:
    """Every decided post once: its text, its labels and its `split`.

    The split depends on the wording alone. `dev` and `test`, a fifth in all, are held back. So is
    the standing audit: a model that had learnt its posts would seem to make no mistakes.
    """
    audited = set(audited_texts(store))
    return [
        {"text": text, **labels, "split": "test" if text in audited else split_of(text)}
        for text, labels in decided_texts(store)
    ]


class Decided(NamedTuple):
    item: Any
    labels: Example
    # Whether a later decision on the post's own page changed them.
    corrected: bool


def decided_items(store: Store, project: Project) -> list[Decided]:
    """The project's decided items whose text has not been edited or cleared since."""
    found = [item for item in read_items(store, project) if item.state == DECIDED]
    with store.read() as connection:
        corrections = corrections_of(connection, [item.post for item in found])
    decided, questions = [], questions_of(project)
    for item in found:
        if item.checksum == checksum(item.text):
            labels, later = item.decision, corrections.get(item.post)
            if later and later.checksum == item.checksum and later.decided_at > item.decided_at:
                labels = _corrected(questions, labels, later.decision)
            decided.append(Decided(item, labels, labels != item.decision))
    return decided


def with_and_without(
    store: Store, project: Project | None, label: str
) -> tuple[list[str], list[str]]:
    """Decided texts by whether they have a flag, class or category, in one project or in all."""
    if project is None:
        rows = team_labels(store)
    else:
        rows = [{"text": each.item.text, **each.labels} for each in decided_items(store, project)]
    inside, outside = _divide(rows, label)
    if not inside or not outside:
        raise MarqabError(
            "A lexicon needs decided posts both with and without {label!r}.", label=label
        )
    return inside, outside


def _corrected(questions: Sequence[Question], own: Example, correction: Example) -> Example:
    """As far as the project asks. Its categories may be a paper's, which a correction lacks."""
    merged = superseded(own, correction)
    for question in questions:
        # Unless it is asked only of hate, the question means something else by the same key.
        if question.key == "categories" and not question.only_if:
            merged["categories"] = own["categories"]
    asked = {*own, *(question.key for question in questions)}
    return {key: value for key, value in merged.items() if key in asked}


def _divide(rows: Sequence[Example], label: str) -> tuple[list[str], list[str]]:
    """Texts with the label, and texts without it. Those never asked about it are in neither."""
    flags = {row["text"]: row[label] for row in rows if row.get(label) in (0, 1)}
    if not flags:
        keys = {key for row in rows for key in row if key != "text" and _holds(row[key], label)}
        flags = {
            row["text"]: any(_holds(row.get(key), label) for key in keys)
            for row in rows
            if keys & row.keys() or (keys & {"categories", "groups"} and row.get("hate") == 0)
        }
    return [text for text in flags if flags[text]], [text for text in flags if not flags[text]]


def _holds(value: Any, option: str) -> bool:
    return option in value if isinstance(value, list) else value == option
