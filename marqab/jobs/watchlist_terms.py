"""The terms of a lexicon that can go on a watchlist without matching ordinary posts."""

from collections import Counter
from collections.abc import Sequence

from marqab.alerts.detection.terms import Watchlist
from marqab.errors import MarqabError
from marqab.review.lexicon import Term
from marqab.storage.review.sampling import ordinary_texts
from marqab.storage.store import Store

ORDINARY_POSTS = 4000
# How many times commoner a term must be in posts with the label than in others.
LEAST_LIFT = 3
MOST_ORDINARY_SHARE = 0.01
# A term in this many posts with the label, and in none without, may be one that the model misses.
CONVINCING = 10


def fit_for_watchlist(
    store: Store, terms: Sequence[Term], inside: Sequence[str], outside: Sequence[str]
) -> list[Term]:
    """They are tried as a watchlist matches them, with prefixes and endings.

    `inside` and `outside` are the decided texts with the label and without it.
    """
    decided = {*inside, *outside}
    ordinary = [text for text in ordinary_texts(store, ORDINARY_POSTS) if text not in decided]
    watchlist = Watchlist(tuple(term.term for term in terms))
    ours, theirs, usual = (
        Counter(term for found in watchlist.find(texts) for term in found)
        for texts in (inside, outside, ordinary)
    )

    def is_fit(term: str) -> bool:
        elsewhere = max(theirs[term] / len(outside), usual[term] / max(1, len(ordinary)))
        is_rare = usual[term] <= max(1, MOST_ORDINARY_SHARE * len(ordinary))
        is_convincing = ours[term] >= CONVINCING and not theirs[term]
        return ours[term] / len(inside) > LEAST_LIFT * elsewhere and (is_rare or is_convincing)

    if fit := [term for term in terms if is_fit(term.term)]:
        return fit
    raise MarqabError("Every word that stands out is common in other posts too: label more posts.")
