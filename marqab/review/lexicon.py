"""The words that set one class of texts apart from the rest."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import log, sqrt

from marqab.function_words import is_function_word
from marqab.review.duplicates import wording

# The prior weighs as much as this many texts of the whole corpus.
PRIOR_TEXTS = 20
FEWEST_TEXTS = 3
SIGNIFICANT = 1.96


@dataclass(frozen=True, slots=True)
class Term:
    term: str
    log_odds: float
    z: float
    inside: int
    outside: int


def log_odds_lexicon(inside: Sequence[str], outside: Sequence[str]) -> list[Term]:
    """Normalised words and word pairs that are significantly commoner inside, surest first.

    This is the log-odds ratio with an informative prior (Monroe, Colaresi and Quinn 2008). It
    counts texts, so that one post which repeats a word cannot put it in the lexicon.
    """
    if not inside or not outside:
        return []
    ours, theirs = _texts_by_term(inside), _texts_by_term(outside)
    terms = []
    for term, count in ours.items():
        prior = PRIOR_TEXTS * (count + theirs[term]) / (len(inside) + len(outside) + 1)
        a, b = count + prior, len(inside) - count + PRIOR_TEXTS - prior
        c, d = theirs[term] + prior, len(outside) - theirs[term] + PRIOR_TEXTS - prior
        ratio = log(a * d / (b * c))
        z = ratio / sqrt(1 / a + 1 / b + 1 / c + 1 / d)
        if count >= FEWEST_TEXTS and z >= SIGNIFICANT:
            terms.append(Term(term, round(ratio, 3), round(z, 3), count, theirs[term]))
    return _without_covered_pairs(sorted(terms, key=lambda term: (-term.z, term.term)))


def _texts_by_term(texts: Sequence[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for text in texts:
        found = wording(text)
        telling = {word for word in found if word.isalnum() and not is_function_word(word)}
        pairs = (" ".join(pair) for pair in pairwise(found) if telling.issuperset(pair))
        counts.update({*telling, *pairs})
    return counts


def _without_covered_pairs(terms: list[Term]) -> list[Term]:
    """A pair is worth listing only if it says more than either of its words."""
    odds = defaultdict(float, {term.term: term.log_odds for term in terms})
    return [
        term
        for term in terms
        if " " not in term.term or all(term.log_odds > odds[word] for word in term.term.split())
    ]
