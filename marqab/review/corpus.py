"""The team's decisions as rows of a corpus."""

from collections.abc import Sequence
from typing import Any

from marqab.errors import MarqabError
from marqab.labels import Example
from marqab.review.duplicates import split_of
from marqab.review.lexicon import Term, log_odds_lexicon
from marqab.storage.review.decisions import checksum, decided_texts
from marqab.storage.review.projects import Project, read_items
from marqab.storage.review.tables import DECIDED
from marqab.storage.store import Store


def team_labels(store: Store) -> list[Example]:
    """Every decided post once: its text, its labels and its `split`.

    The split depends on the wording alone. `dev` and `test`, a fifth in all, are held back.
    """
    return [
        {"text": text, **labels, "split": split_of(text)} for text, labels in decided_texts(store)
    ]


def decided_items(store: Store, project: Project) -> list[Any]:
    """The project's decided items whose text has not been edited or cleared since."""
    return [
        item
        for item in read_items(store, project)
        if item.state == DECIDED and item.checksum == checksum(item.text)
    ]


def lexicon(store: Store, project: Project | None, label: str = "hate") -> list[Term]:
    """The terms that mark a flag, a class or a category, in one project or in all."""
    if project is None:
        rows = team_labels(store)
    else:
        rows = [{"text": item.text, **item.decision} for item in decided_items(store, project)]
    inside, outside = _divide(rows, label)
    if not inside or not outside:
        raise MarqabError(
            "A lexicon needs decided posts both with and without {label!r}.", label=label
        )
    return log_odds_lexicon(inside, outside)


def _divide(rows: Sequence[Example], label: str) -> tuple[list[str], list[str]]:
    """Texts with the label, and texts without it. Those never asked about it are in neither."""
    flags = {row["text"]: row[label] for row in rows if row.get(label) in (0, 1)}
    if not flags:
        keys = {key for row in rows for key in row if key != "text" and _holds(row[key], label)}
        flags = {
            row["text"]: any(_holds(row.get(key), label) for key in keys)
            for row in rows
            if keys & row.keys() or ("categories" in keys and row.get("hate") == 0)
        }
    return [text for text in flags if flags[text]], [text for text in flags if not flags[text]]


def _holds(value: Any, option: str) -> bool:
    return option in value if isinstance(value, list) else value == option
