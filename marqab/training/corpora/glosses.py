"""A dictionary from dialect, Arabizi and French words to English, which a language model wrote.

A line of `glosses.tsv` has a gloss, its classes, such as `insult`, and the folded words that mean
it. A gloss that begins with `not-` is a negated word, and one that ends with `!` is an order.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from marqab.classifiers.dictionary import Dictionary, short_keys
from marqab.classifiers.tokens import tokenise

_FILE = Path(__file__).with_name("glosses.tsv")
_COMMON_PREFIXES = ("و", "ال")
_RARER_PREFIXES = ("وال", "يا", "بال", "فال", "وبال", "كال", "هال", "لل", "ولل", "يال", "عال")
_SHORTEST_STEM = 3


@dataclass
class Gloss:
    meaning: str
    classes: list[str]
    words: list[str]

    @property
    def phrase(self) -> str:
        """The meaning in plain English."""
        return self.meaning.replace("-", " ").rstrip("!")


def bundled_glosses() -> list[Gloss]:
    """The first stands for every word that the dictionary lacks."""
    lines = (line.split("\t") for line in _FILE.read_text(encoding="utf-8").splitlines())
    return [Gloss("", [], []), *(Gloss(a, b.split(), c.split()) for a, b, c in lines)]


def dictionary_for(glosses: list[Gloss], folded_texts: Iterable[str]) -> Dictionary:
    """Adds the prefixes that the texts use, and for a word with a class, all the common ones."""
    seen = {word for text in folded_texts for word in text.split()}
    listed = {word: row for row, gloss in enumerate(glosses) for word in gloss.words}
    prefixed = {
        prefix + stem: row
        for word, row in listed.items()
        if not word.isascii() and len(stem := word.removeprefix("ال")) >= _SHORTEST_STEM
        for prefix in (*_COMMON_PREFIXES, *_RARER_PREFIXES)
        if prefix + stem in seen or (glosses[row].classes and prefix in _COMMON_PREFIXES)
    }
    known = prefixed | listed
    tokens = tokenise(list(known))
    single = tokens.counts == 1
    keys, firsts = np.unique(short_keys(tokens)[tokens.words[tokens.starts[single]]], True)
    return Dictionary(keys, np.array([*known.values()], np.uint16)[single][firsts])
