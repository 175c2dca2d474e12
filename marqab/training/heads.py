"""Which questions a model answers: Marqab's own, and any that labelled rows add."""

from collections.abc import Iterable
from dataclasses import replace

from marqab.classifiers.card import Head
from marqab.groups import bundled_groups
from marqab.labels import CHOICES, FLAGS, LANGUAGES, SETS, Example

# Continued training leaves these alone: a team teaches a group by adding its spellings.
FIXED_HEADS = ("language", "groups")
_GIVEN = {
    "hate": "offensive",
    "vulgar": "offensive",
    "target": "offensive",
    "categories": "hate",
    "groups": "hate",
}
# A threat needs no rude word. Below this score, many are jokes.
_OFFENDS_FROM = {"violence": 0.5}


def standard_heads() -> list[Head]:
    sets = SETS | {"groups": tuple(bundled_groups())}
    return [
        *(
            Head(name, "flag", [name], _GIVEN.get(name), offends_from=_OFFENDS_FROM.get(name))
            for name in FLAGS
        ),
        *(Head(name, "choice", list(values), _GIVEN.get(name)) for name, values in CHOICES.items()),
        Head("language", "choice", list(LANGUAGES)),
        *(Head(name, "set", list(values), _GIVEN.get(name)) for name, values in sets.items()),
    ]


def extended(heads: list[Head], rows: list[Example], own_labels: Iterable[str] = ()) -> list[Head]:
    """The heads, with the rows' new values added to them, and a head for each of `own_labels`."""
    known = {head.name for head in heads}
    new = [_new_head(name, rows) for name in own_labels if name not in known]
    return [_with_values(head, rows) for head in heads + new]


def _new_head(name: str, rows: list[Example]) -> Head:
    answers = [row[name] for row in rows if name in row]
    if any(isinstance(answer, list) for answer in answers):
        return Head(name, "set", [])
    if all(str(answer).lower() in ("0", "1", "false", "true") for answer in answers):
        return Head(name, "flag", [name])
    return Head(name, "choice", [])


def _with_values(head: Head, rows: list[Example]) -> Head:
    # The store and the dashboard know the values of these by name.
    if head.kind == "flag" or head.name in ("dialect", *FIXED_HEADS):
        return replace(head)
    labelled = [row for row in rows if row.get(head.name) not in (None, [])]
    values = {value for row in labelled for value in answers(row, head)}
    # A file that gives categories on rows which are not hate means them as topics, for any row.
    on_any_row = any(row.get(head.given or "") == 0 for row in labelled)
    return replace(
        head,
        values=head.values + sorted(values - set(head.values)),
        given=None if on_any_row and head.kind == "set" else head.given,
    )


def answers(row: Example, head: Head) -> list[str]:
    """The head's values that the row says are true."""
    answer = row[head.name]
    if head.kind == "flag":
        return head.values if str(answer).lower() in ("1", "true") else []
    return [str(value) for value in answer] if isinstance(answer, list) else [str(answer)]
