"""Splits a long text into passages."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, repeat

import numpy as np

from marqab.classifiers.card import Head, columns
from marqab.classifiers.results import Scored
from marqab.classifiers.scores import flags
from marqab.classifiers.tokens import MAX_TOKENS, Integers, tokenise

Span = tuple[int, int]
# How many tokens the model sees in each text.
Count = Callable[[Sequence[str]], Integers]

HARMS = ("offensive", "hate", "vulgar", "violence")
# A dot ends a sentence only before a space, so links and dotted-out words stay whole.
_SENTENCE = re.compile(r"\S(?:[^.!?؟؛…\n]+|[.!?؟؛…](?!\s))*+.?")
_CLAUSE = re.compile(r"\S(?:[^.!?؟؛…,;،\n]+|[.!?؟؛…,;](?!\s))*+.?")
_WORD = re.compile(r"\S{1,30}")
_SHORTEST_SENTENCE = 12
# Where a run of words has no sentence ends, a few hateful ones are lost in a long piece.
_WINDOW_WORDS, _WINDOW_STEP = 14, 9
# In a text that fits the model, harmless sentences can still drown a hateful one.
_SECOND_LOOK_TOKENS, _SECOND_LOOK_SCORE = 28, 0.005


def to_read(
    texts: Sequence[str], scored: Scored, heads: list[Head], count: Count
) -> dict[int, list[Span]]:
    """The passages of each text that is too long for the model, or is worth a second look."""
    counts, scores = scored.counts, scored.scores
    if counts.max() <= _SECOND_LOOK_TOKENS:
        return {}
    spans = _split_many(texts, np.flatnonzero(counts > MAX_TOKENS).tolist(), count)
    doubtful = scores[:, columns(heads)["offensive"].start] >= _SECOND_LOOK_SCORE
    doubtful &= (counts > _SECOND_LOOK_TOKENS) & (counts <= MAX_TOKENS)
    for index in np.flatnonzero(doubtful & ~flags(scores, heads)["hate"]).tolist():
        if len(sentences := _parts(_CLAUSE, texts[index], (0, len(texts[index])))) > 1:
            spans[index] = sentences
    return spans


def split(text: str) -> list[Span]:
    """Sentences. A long one is cut into clauses, and a very long clause into pieces."""
    return _split_many([text], [0], lambda parts: tokenise(parts).counts)[0]


def _split_many(texts: Sequence[str], indexes: list[int], count: Count) -> dict[int, list[Span]]:
    pending = [
        (i, span) for i in indexes for span in _parts(_SENTENCE, texts[i], (0, len(texts[i])))
    ]
    spans = {index: list[Span]() for index in indexes}
    cuts: Iterator[tuple[int, Callable[[str, Span], list[Span]]]] = chain(
        [(_SECOND_LOOK_TOKENS, partial(_parts, _CLAUSE)), (MAX_TOKENS, _windows)],
        repeat((MAX_TOKENS, _halves)),
    )
    while pending:
        most, cut = next(cuts)
        sizes = count([texts[index][a:b] for index, (a, b) in pending]).tolist()
        sized, pending = zip(pending, sizes, strict=True), []
        for (index, span), size in sized:
            if size > most:
                pending += [(index, part) for part in cut(texts[index], span)]
            elif size:
                spans[index].append(span)
    return {index: sorted(own) or [(0, 0)] for index, own in spans.items()}


def _parts(pattern: re.Pattern[str], text: str, span: Span) -> list[Span]:
    spans: list[Span] = []
    for match in pattern.finditer(text, *span):
        # A fragment says too little alone, so it goes with what follows.
        short = spans and spans[-1][1] - spans[-1][0] < _SHORTEST_SENTENCE
        spans.append((spans.pop()[0] if short else match.start(), match.end()))
    return spans


def _windows(text: str, span: Span) -> list[Span]:
    """Runs of words that overlap, so that no phrase is read only in halves."""
    words = [word.span() for word in _WORD.finditer(text, *span)]
    last = max(0, len(words) - _WINDOW_WORDS)
    firsts = [*range(0, last, _WINDOW_STEP), last]
    return [(words[first][0], words[first : first + _WINDOW_WORDS][-1][1]) for first in firsts]


def _halves(_: str, span: Span) -> list[Span]:
    """For what has too many tokens in a few words, such as a run of emoji."""
    middle = sum(span) // 2
    return [(span[0], middle), (middle, span[1])]
