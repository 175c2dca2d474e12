"""From probabilities to results. It works by column, since a GPU outruns a loop over fields."""

import gc
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from marqab.classifiers.attacked import attacked_groups
from marqab.classifiers.card import Head, ModelCard, columns
from marqab.classifiers.scores import Matrix, flags, identity_hate
from marqab.classifiers.tokens import Integers
from marqab.labels import (
    ARABIC_DIALECTS,
    ASSESSED_LANGUAGES,
    CHOICES,
    DIALECTS,
    LABELS,
    LANGUAGES,
    SCRIPTS,
    Passage,
    Result,
    is_political,
)

Mask = NDArray[np.bool_]

# Every result has these, so they cannot be hidden.
_ALWAYS = ("offensive", "hate", "vulgar", "violence", "categories")
_WORKED_OUT_APART = ("dialect", "language", "groups")
_SURE_OF_DIALECT = 0.4
# The model has read far more Gulf than Yemeni, so this chance of Yemeni casts doubt on Gulf.
_HINT_OF_YEMENI = 0.2
_FEWEST_WORDS = 2
# Leaving a post out of the rates needs more than an even chance that it is not Arabic.
_SURE_OF_OTHER_LANGUAGE = 0.6
# The model has read far more English than Spanish or Italian, so a hint of those is believed.
_HINT_OF_OTHER_LANGUAGE = 0.06


@dataclass
class Scored:
    """What is known of a batch of texts, a row for each."""

    scores: Matrix
    # How many tokens the model saw.
    counts: Integers
    # How many words are in Arabic, Latin and other letters.
    scripts: Integers
    # How each of `group_ids` is named, if it is.
    forms: NDArray[np.int8]
    group_ids: list[str]
    passages: dict[int, list[Passage]] = field(default_factory=dict)

    def take(self, rows: list[int]) -> "Scored":
        own = np.array(rows)
        return Scored(
            self.scores[own], self.counts[own], self.scripts[own], self.forms[own], self.group_ids
        )


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Results hold no cycles, and searching them for some takes half as long as making them."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@_collector_paused()
def build_results(
    texts: Sequence[str], scored: Scored, card: ModelCard, experimental: bool
) -> list[Result]:
    spans, scripts = columns(card.heads), scored.scripts
    heads = [
        head
        for head in card.heads
        if head.name not in _WORKED_OUT_APART
        and (experimental or not head.experimental or head.name in _ALWAYS)
    ]
    scores = scored.scores.astype(np.float64).round(4)
    dialects = _by_name(scores, card.heads, "dialect", CHOICES["dialect"])
    foreign = _is_foreign(dialects[:, -1], scripts)
    languages = _languages(_by_name(scores, card.heads, "language", LANGUAGES), scripts, foreign)
    assessed = languages < len(ASSESSED_LANGUAGES)
    raised = {name: flag & assessed for name, flag in flags(scores, card.heads).items()}
    fields: dict[str, Any] = {"text": texts, "label": labels(raised, assessed)}
    for head in heads:
        applies = raised[head.given] if head.given else assessed
        fields[head.name] = (
            raised[head.name].tolist()
            if head.kind == "flag"
            else _values(head, scores[:, spans[head.name]], applies)
        )
    shown: dict[str, Matrix] = {
        head.name: scores[:, spans[head.name].start] for head in heads if head.kind == "flag"
    }
    shown["identity_hate"] = identity_hate(scores, card.heads).round(4)
    fields["groups"] = _groups(scored, card.heads, raised["hate"], fields["categories"])
    fields["language"] = _named([*LANGUAGES, None], languages)
    fields["dialect"] = _dialects(dialects[:, :-1], scripts, foreign)
    fields["script"] = _scripts(scripts, foreign)
    fields["scores"] = records({name: column.tolist() for name, column in shown.items()})
    among_arabic = zip(ARABIC_DIALECTS, _among_arabic(dialects).T.tolist(), strict=True)
    fields["dialect_scores"] = records(dict(among_arabic))
    fields["model"] = [card.name] * len(texts)
    results = cast(list[Result], records(fields))
    for index, parts in scored.passages.items():
        if not assessed[index]:
            parts = [{**part, "label": "unassessed"} for part in parts]
        results[index]["passages"] = parts
    return results


def labels(raised: dict[str, Mask], assessed: Mask) -> list[str]:
    return _named(LABELS, np.where(assessed, raised["offensive"].astype(int) + raised["hate"], 3))


def records(fields: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    """A dict for each row. Filling copies of a blank one is far quicker than growing each."""
    blank = dict.fromkeys(fields)
    rows = [blank.copy() for _ in next(iter(fields.values()))]
    for name, column in fields.items():
        for row, value in zip(rows, column, strict=True):
            row[name] = value
    return rows


def _named(names: Sequence[Any], indexes: NDArray[Any]) -> list[Any]:
    return np.array(names, object)[indexes].tolist()


def _values(head: Head, scores: Matrix, applies: Mask) -> list[Any]:
    if head.kind == "choice":
        return _named([*head.values, None], np.where(applies, scores.argmax(1), -1))
    chosen = scores >= head.thresholds
    if head.given:
        # Hate always has a ground, so the likeliest one stands even below its threshold.
        chosen[np.arange(len(scores)), scores.argmax(1)] |= ~chosen.any(1)
    chosen &= applies[:, None]
    names = _named(head.values, chosen.nonzero()[1])
    return [names[start:end] for start, end in pairwise([0, *chosen.sum(1).cumsum().tolist()])]


def _by_name(scores: Matrix, heads: list[Head], name: str, values: Sequence[str]) -> Matrix:
    """A head's scores in the order of `values`, with 0 for any that this model lacks."""
    own, ordered = columns(heads), np.zeros((len(scores), len(values)))
    for head in (head for head in heads if head.name == name):
        ordered[:, [values.index(value) for value in head.values]] = scores[:, own[name]]
    return ordered


def _groups(
    scored: Scored, heads: list[Head], hate: Mask, categories: list[list[str]]
) -> list[list[str]]:
    groups: list[list[str]] = [[] for _ in categories]
    if rows := [row for row in np.flatnonzero(hate).tolist() if not is_political(categories[row])]:
        found = attacked_groups(scored.scores[rows], scored.forms[rows], scored.group_ids, heads)
        for row, own in zip(rows, found, strict=True):
            groups[row] = own
    return groups


def _languages(scores: Matrix, scripts: Integers, foreign: Mask) -> Integers:
    """Places in `LANGUAGES`, or one past its end for a text with no words."""
    _, latin, other = scripts.T
    # The dialect's score has already told Arabic from the rest.
    readable = scores[:, 1:].any(1) & (latin > other) & (scores[:, -1] < _HINT_OF_OTHER_LANGUAGE)
    which = np.where(readable, 1 + scores[:, 1:].argmax(1), LANGUAGES.index("other"))
    return np.where(scripts.any(1), which * foreign, len(LANGUAGES))


def _is_foreign(not_arabic: Matrix, scripts: Integers) -> Mask:
    arabic, latin, other = scripts.T
    # Arabic mixed with French or English is Arabic, however little of it there is.
    mixed = (arabic >= 2) & (latin > arabic)
    by_model = (not_arabic >= _SURE_OF_OTHER_LANGUAGE) & ~mixed & scripts.any(1)
    return by_model | ((other > latin) & (arabic == 0))


def _among_arabic(dialects: Matrix) -> Matrix:
    arabic = dialects[:, :-1] + 1e-9
    return (arabic / arabic.sum(1, keepdims=True)).round(4)


def _dialects(arabic: Matrix, scripts: Integers, foreign: Mask) -> list[str]:
    sure = (arabic.max(1) > _SURE_OF_DIALECT * arabic.sum(1)) & (scripts.sum(1) >= _FEWEST_WORDS)
    best, maybe_yemeni = arabic.argmax(1), arabic[:, DIALECTS.index("yemeni")]
    sure &= (best != DIALECTS.index("gulf")) | (maybe_yemeni <= _HINT_OF_YEMENI * arabic.sum(1))
    likeliest = np.where(sure, best, DIALECTS.index("unsure"))
    return _named(DIALECTS, np.where(foreign, DIALECTS.index("not_arabic"), likeliest))


def _scripts(scripts: Integers, foreign: Mask) -> list[str]:
    arabic, latin, other = scripts.T
    some_arabic = np.where(latin >= 4 * arabic, SCRIPTS.index("arabizi"), SCRIPTS.index("mixed"))
    not_all_arabic = np.where(foreign, SCRIPTS.index("other"), some_arabic)
    worded = np.where(arabic >= 4 * (latin + other), SCRIPTS.index("arabic"), not_all_arabic)
    return _named(SCRIPTS, np.where(scripts.any(1), worded, SCRIPTS.index("none")))
