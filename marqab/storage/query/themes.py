"""Groups the terms that mark hateful posts into themes, by the posts that use them together."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from marqab.storage.query.terms import Terms

Uses = NDArray[np.bool_]

_MOST_TERMS, _MOST_CLAUSES, _PAIRED_TERMS = 500, 6, 8
# The mean cosine, over posts, between the terms of two clusters that are joined.
_LEAST_LIKENESS = 0.2
_FEWEST_TEXTS = 5
# Of the posts that a clause finds, the share that must be at the theme's core.
_LEAST_PRECISION = 0.6


class Cluster(NamedTuple):
    # The surest first.
    keys: list[str]
    # A post is in the theme if it has all the terms of any one of these.
    clauses: list[tuple[str, ...]]


def clusters(terms: Terms, markers: Sequence[str]) -> list[Cluster]:
    """Those with most posts at their core come first. `markers` are keys, the surest first."""
    keys = list(markers[:_MOST_TERMS])
    places = {key: place for place, key in enumerate(keys)}
    uses = np.zeros((len(keys), len(terms.of_text)), bool)
    for text, used in enumerate(terms.of_text):
        uses[[places[key] for key in used if key in places], text] = True
    ranked = []
    for members in _joined(uses):
        own = {keys[place]: uses[place] for place in members}
        # Posts that have two of the terms, so that one common word cannot swell a theme.
        core = uses[members].sum(0) >= 2
        if core.sum() < _FEWEST_TEXTS:
            own, core = {keys[members[0]]: uses[members[0]]}, uses[members[0]]
        if core.sum() >= _FEWEST_TEXTS and (clauses := list(_clauses(own, core))):
            # One word alone is a topic; several that go together are more often a story.
            ranked.append((core.sum() * min(len(own), 4), core, Cluster(list(own), clauses)))
    kept, taken = [], np.zeros(len(terms.of_text), bool)
    for _, core, cluster in sorted(ranked, key=lambda entry: -entry[0]):
        # Otherwise each way of wording one story would be a theme of its own.
        if 2 * (core & taken).sum() <= core.sum():
            kept.append(cluster)
            taken |= core
    return kept


def _joined(uses: Uses) -> list[list[int]]:
    """Average-link clustering of the rows."""
    vectors = uses.astype(np.float32)
    vectors /= np.sqrt(vectors.sum(1, keepdims=True))
    likeness = vectors @ vectors.T
    np.fill_diagonal(likeness, -np.inf)
    groups = {place: [place] for place in range(len(uses))}
    while len(groups) > 1:
        kept, gone = sorted(divmod(int(likeness.argmax()), len(uses)))
        if likeness[kept, gone] < _LEAST_LIKENESS:
            break
        weights = len(groups[kept]), len(groups[gone])
        likeness[kept] = likeness[:, kept] = np.average(likeness[[kept, gone]], 0, weights)
        likeness[gone] = likeness[:, gone] = -np.inf
        groups[kept] += groups.pop(gone)
    return [sorted(group) for group in groups.values()]


def _clauses(uses: dict[str, Uses], core: Uses) -> Iterator[tuple[str, ...]]:
    """The few terms, or pairs of terms, that find most of the core and little else."""
    finds: dict[tuple[str, ...], Uses] = {(key,): own for key, own in uses.items()}
    pairs = combinations(list(uses)[:_PAIRED_TERMS], 2)
    candidates = finds | {(a, b): uses[a] & uses[b] for a, b in pairs}
    precise = {
        clause: own
        for clause, own in candidates.items()
        if (own & core).sum() >= _LEAST_PRECISION * own.sum()
    }
    left = core.copy()
    for _ in range(_MOST_CLAUSES if precise else 0):
        best = max(precise, key=lambda clause: (precise[clause] & left).sum())
        if not (precise[best] & left).any():
            return
        yield best
        left &= ~precise[best]
