"""Joins the scores of each text's passages into the text's own, for a whole batch at once."""

from itertools import chain, islice

import numpy as np

from marqab.classifiers.card import Head, columns
from marqab.classifiers.passages import HARMS, Span
from marqab.classifiers.results import Scored, labels, records
from marqab.classifiers.scores import Matrix, flags, logit
from marqab.classifiers.tokens import MAX_TOKENS, Integers
from marqab.labels import Passage

# The highest of many harmless scores drifts upwards with their number. This much of the log of
# that number, taken off the logit, keeps few harmless articles flagged.
_LENGTH_PENALTY = 0.05


def join_passages(
    whole: Scored, parts: Scored, spans: dict[int, list[Span]], heads: list[Head]
) -> None:
    """Changes `whole` where a text is too long for the model, or its passages are worse than it.

    `parts` has a row for each span, text after text.
    """
    texts, numbers = np.array([*spans]), np.array([len(own) for own in spans.values()])
    starts, owners = numbers.cumsum() - numbers, np.arange(len(texts)).repeat(numbers)
    places = columns(heads)
    scores, harms = parts.scores.copy(), [places[name].start for name in HARMS]
    penalties = _LENGTH_PENALTY * np.log(numbers)[owners, None]
    scores[:, harms] = 1 / (1 + np.exp(penalties - logit(scores[:, harms])))
    worst = {name: np.lexsort((-scores[:, places[name].start], owners))[starts] for name in HARMS}

    # Harms are as bad as the worst passage; tone and dialect are those of the text as a whole.
    joined = _means(scores, parts.counts + 1e-6, starts)
    for head in heads:
        if (deciding := head.name if head.name in HARMS else head.given) in worst:
            joined[:, places[head.name]] = scores[worst[deciding], places[head.name]]

    before, after = flags(whole.scores[texts], heads), flags(joined, heads)
    worse = (after["offensive"] > before["offensive"]) | (after["hate"] > before["hate"])
    worse &= np.logical_or.reduceat(flags(parts.scores, heads)["offensive"], starts)
    taken = worse | (whole.counts[texts] > MAX_TOKENS)
    whole.scores[texts[taken]] = joined[taken]
    forms = parts.forms[worst["hate"]]
    named = taken & forms.any(1)
    whole.forms[texts[named]] = forms[named]
    shown = {index: spans[index] for index in texts[taken].tolist()}
    passages = iter(_passages([*chain(*shown.values())], scores[taken[owners]], heads))
    whole.passages = {index: list(islice(passages, len(own))) for index, own in shown.items()}


def _means(scores: Matrix, weights: Matrix, starts: Integers) -> Matrix:
    sums = np.add.reduceat(scores * weights[:, None], starts)
    return (sums / np.add.reduceat(weights, starts)[:, None]).astype(np.float32)


def _passages(spans: list[Span], scores: Matrix, heads: list[Head]) -> list[Passage]:
    rounded, places = scores.astype(np.float64).round(4), columns(heads)
    harms = records({name: rounded[:, places[name].start].tolist() for name in HARMS})
    named = labels(flags(rounded, heads), np.ones(len(spans), bool))
    return [
        {"start": start, "end": end, "label": label, "scores": own}
        for (start, end), label, own in zip(spans, named, harms, strict=True)
    ]
