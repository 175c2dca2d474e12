"""The words, phrases and hashtags that one set of texts uses more than another."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from math import log
from typing import Literal, NamedTuple

from marqab.function_words import is_function_word
from marqab.storage.query.words import WRITTEN_WORD, fold_words, stems

Kind = Literal["word", "phrase", "hashtag"]

# An article's first lines, and not all of it, weigh against one comment.
READ_CHARACTERS = 1000
LONGEST_PHRASE = 4
# Chi-squared at p = 0.001: among thousands of words, a weaker test would list mere chance.
LEAST_EVIDENCE = 10.83
_LEAST_POSTS, _LEAST_LIFT = 3, 2.0
_SPELLING_POSTS = 10
_HASHTAG = re.compile(r"(?<![\w&/])#([\w\u064b-\u0652]{2,100})")
_AND = re.compile(r" و(?=\S{4})")
_NOT_WORDS = re.compile(rf"https?://\S+|@\w+|\[\w+\]|{_HASHTAG.pattern}")


class Marker(NamedTuple):
    # Folded, and with no article or "and" at its start. A hashtag's begins with `#`.
    key: str
    # How many of the texts have it, and how many of the others.
    texts: int
    others: int
    lift: float


def kind_of(key: str) -> Kind:
    return "hashtag" if key.startswith("#") else "phrase" if " " in key else "word"


class Terms:
    """The terms of each of some texts. `longest` is the most words in a phrase."""

    def __init__(self, texts: Sequence[str], longest: int = LONGEST_PHRASE) -> None:
        self._texts, self._longest = texts, longest
        self.of_text = _terms_of(texts, longest)
        self.counts = Counter(chain.from_iterable(self.of_text))

    def counts_in(self, others: Sequence[str]) -> Counter[str]:
        """How many of the other texts use each term that could be a marker here."""
        wanted = {key for key, number in self.counts.items() if number >= _LEAST_POSTS}
        return Counter(chain.from_iterable(_terms_of(others, self._longest, wanted)))

    def markers(self, others: Counter[str], size: int) -> list[Marker]:
        """Those clearly commoner here than in `size` other texts, the surest first."""
        if not (size and self.of_text):
            return []
        sizes, ranked = (len(self.of_text), size), []
        for key, number in self.counts.items():
            if number < _LEAST_POSTS:
                continue
            lift = (number / sizes[0]) / ((others[key] + 0.5) / size)
            if lift >= _LEAST_LIFT and _is_telling(key):
                ranked.append((evidence((number, others[key]), sizes), key, lift))
        ranked.sort(key=lambda entry: (-entry[0], -len(entry[1]), entry[1]))
        return [
            Marker(key, self.counts[key], others[key], round(lift, 1))
            for sureness, key, lift in ranked
            if sureness >= LEAST_EVIDENCE
        ]

    def using(self, key: str) -> Iterator[int]:
        return (place for place, own in enumerate(self.of_text) if key in own)

    def as_written(self, key: str) -> str:
        """Folding is for counting; a term is shown in the spelling most used."""
        texts = [self._texts[place] for place in islice(self.using(key), _SPELLING_POSTS)]
        if kind_of(key) == "hashtag":
            spelt = [f"#{tag}" for text in texts for tag in _tags(text)]
            keys = _tag_keys(spelt)
        else:
            size = key.count(" ") + 1
            lines = (WRITTEN_WORD.findall(_NOT_WORDS.sub(" ", text)) for text in texts)
            spelt = [" ".join(own[i : i + size]) for own in lines for i in range(len(own))]
            keys = [_without_article(line) for line in fold_words(spelt)]
        found = Counter(written for written, own in zip(spelt, keys, strict=True) if own == key)
        # A search for the word without "and" finds both, but not the other way round.
        return min(found, key=lambda own: (own[0] == "و", -found[own], own), default=key)


def evidence(used: tuple[int, int], sizes: tuple[int, int]) -> float:
    """The log-likelihood ratio G² that two sets of texts use a term at different rates."""
    pooled = sum(used) / sum(sizes)
    cells = [(k, n * pooled) for k, n in zip(used, sizes, strict=True)]
    cells += [(n - k, n * (1 - pooled)) for k, n in zip(used, sizes, strict=True)]
    return 2 * sum(seen * log(seen / expected) for seen, expected in cells if seen)


def as_search(clauses: Sequence[tuple[str, ...]]) -> str:
    """A search for the posts that have all the terms of any one clause."""

    def quoted(term: str) -> str:
        return f'"{term}"' if " " in term or term.isupper() else term

    parts = (" ".join(map(quoted, clause)) for clause in clauses)
    return " OR ".join(
        f"({part})" if own[1:] and clauses[1:] else part
        for part, own in zip(parts, clauses, strict=True)
    )


def _terms_of(texts: Sequence[str], longest: int, wanted: set[str] | None = None) -> list[set[str]]:
    """`wanted` limits the words and phrases. With a phrase, it must have its beginnings."""
    folded = fold_words([_NOT_WORDS.sub(" ", text) for text in texts])
    found = [_keys(line, longest, wanted) for line in folded]
    tagged = [(i, tag) for i, text in enumerate(texts) if "#" in text for tag in _tags(text)]
    for (place, _), key in zip(tagged, _tag_keys([tag for _, tag in tagged]), strict=True):
        found[place].add(key)
    return found


def _keys(folded: str, longest: int, wanted: set[str] | None) -> set[str]:
    """As in a search, only a phrase's first word loses its article."""
    phrases, words, keys = _bare(folded).split(), folded.split(), set[str]()
    for length in range(1, longest + 1):
        keys.update(own := phrases if wanted is None else wanted.intersection(phrases))
        if length == longest or not own:
            break
        phrases = list(map(" ".join, zip(phrases, words[length:], strict=False)))
    return keys


def _without_article(folded: str) -> str:
    first, _, rest = folded.strip().partition(" ")
    return f"{_bare(f' {first}')} {rest}".strip()


def _bare(folded: str) -> str:
    return _AND.sub(" ", stems(folded))


def _tags(text: str) -> list[str]:
    return _HASHTAG.findall(text)


def _tag_keys(tags: list[str]) -> list[str]:
    return ["#" + folded.strip().replace(" ", "_") for folded in fold_words(tags)]


def _is_telling(key: str) -> bool:
    if kind_of(key) == "hashtag":
        return len(key) > 1
    words = key.split()
    # Digits are letters in Arabizi, but a number alone tells nothing.
    are_words = all(word.isalnum() and not word.isdigit() for word in words)
    return are_words and not (is_function_word(words[0]) or is_function_word(words[-1]))
