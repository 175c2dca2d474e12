"""Splits a long text into passages, and joins their scores into one."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from marqab.classifiers.card import Head, columns
from marqab.classifiers.scores import Matrix, flags, logit
from marqab.classifiers.tokens import MAX_TOKENS, Integers, tokenise

Span = tuple[int, int]
# How many tokens the model sees in each text.
Count = Callable[[Sequence[str]], Integers]

HARMS = ("offensive", "hate", "vulgar", "violence")
# A dot ends a sentence only before a space, so links and dotted-out words stay whole.
_SENTENCE = re.compile(r"\S.*?(?:[.!?؟؛…](?=\s)|$)", re.MULTILINE)
_SHORTEST_SENTENCE = 12
# Where a run of words has no sentence ends, a few hateful ones are lost in a long piece.
_PIECE_TOKENS = 20
# The highest of many harmless scores drifts upwards with their number. This much of the log of
# that number, taken off the logit, keeps articles to about the false-positive rate of one post.
_LENGTH_PENALTY = 0.35
# In a text that fits the model, harmless sentences can still drown a hateful one.
_SECOND_LOOK_TOKENS, _SECOND_LOOK_SCORE = 28, 0.03


def to_read(
    texts: Sequence[str], counts: Integers, scores: Matrix, heads: list[Head], count: Count
) -> dict[int, list[Span]]:
    """The passages of each text that is too long for the model, or is worth a second look."""
    spans = _split_many(texts, np.flatnonzero(counts > MAX_TOKENS).tolist(), count)
    doubtful = scores[:, columns(heads)["offensive"].start] >= _SECOND_LOOK_SCORE
    doubtful &= (counts > _SECOND_LOOK_TOKENS) & (counts <= MAX_TOKENS)
    for index in np.flatnonzero(doubtful & ~flags(scores, heads)["hate"]).tolist():
        if len(sentences := _sentences(texts[index])) > 1:
            spans[index] = sentences
    return spans


def is_worse(scores: Matrix, other: Matrix, heads: list[Head]) -> bool:
    raised = flags(np.stack([scores, other]), heads)
    return any(raised[name][0] > raised[name][1] for name in ("offensive", "hate"))


def split(text: str) -> list[Span]:
    """Sentences, of which any too long for the model is cut into short, overlapping pieces."""
    return _split_many([text], [0], lambda parts: tokenise(parts).counts)[0]


def _split_many(texts: Sequence[str], indexes: list[int], count: Count) -> dict[int, list[Span]]:
    pending = [(index, span) for index in indexes for span in _sentences(texts[index])]
    spans, most = {index: list[Span]() for index in indexes}, MAX_TOKENS
    while pending:
        counts = count([texts[index][a:b] for index, (a, b) in pending]).tolist()
        sized, pending = zip(pending, counts, strict=True), []
        for (index, span), size in sized:
            if size > most:
                pending += [(index, half) for half in _halves(texts[index], *span)]
            elif size:
                spans[index].append(span)
        most = _PIECE_TOKENS
    return {index: sorted(own) or [(0, 0)] for index, own in spans.items()}


def discount(scores: Matrix, heads: list[Head]) -> Matrix:
    """The scores of one text's passages, with the harms lowered for how many there are."""
    harms = [span.start for name, span in columns(heads).items() if name in HARMS]
    scores = scores.copy()
    scores[:, harms] = 1 / (
        1 + np.exp(_LENGTH_PENALTY * np.log(len(scores)) - logit(scores[:, harms]))
    )
    return scores


def combine(scores: Matrix, sizes: Integers, heads: list[Head]) -> Matrix:
    """Harms are as bad as the worst passage; tone and dialect are those of the text as a whole."""
    whole = np.average(scores, axis=0, weights=sizes + 1e-6).astype(np.float32)
    spans = columns(heads)
    for head in heads:
        deciding = head.name if head.name in HARMS else head.given
        if deciding:
            worst = scores[:, spans[deciding].start].argmax()
            whole[spans[head.name]] = scores[worst, spans[head.name]]
    return whole


def _sentences(text: str) -> list[Span]:
    spans: list[Span] = []
    for match in _SENTENCE.finditer(text):
        # A fragment says too little alone, so it goes with what follows.
        short = spans and spans[-1][1] - spans[-1][0] < _SHORTEST_SENTENCE
        spans.append((spans.pop()[0] if short else match.start(), match.end()))
    return spans


def _halves(text: str, start: int, end: int) -> tuple[Span, Span]:
    middle, overlap = (start + end) // 2, min(30, (end - start) // 8)
    cut = text.find(" ", middle + overlap, middle + 2 * overlap)
    resume = text.rfind(" ", middle - 2 * overlap, middle - overlap)
    return (
        (start, cut if cut >= 0 else middle + overlap),
        (resume + 1 if resume >= 0 else middle - overlap, end),
    )
