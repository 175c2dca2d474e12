"""Looks up each word's gloss: the English word that it means, as a row of the model's meanings."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from marqab.classifiers.ngrams import MULTIPLIER
from marqab.classifiers.tokens import Integers, Tokens, find_keys

UNKNOWN = 0


def short_keys(tokens: Tokens) -> NDArray[np.uint32]:
    """Half of each distinct word's key, which is enough to tell a dictionary's words apart."""
    return (tokens.word_keys * np.uint64(MULTIPLIER) >> 32).astype(np.uint32)


@dataclass
class Dictionary:
    """`keys` are in order. By default, no word is known."""

    keys: NDArray[np.uint32] = field(default_factory=lambda: np.zeros(1, np.uint32))
    glosses: NDArray[np.uint16] = field(default_factory=lambda: np.full(1, UNKNOWN, np.uint16))

    def look_up(self, tokens: Tokens) -> Integers:
        """The gloss of each distinct word."""
        places, found = find_keys(self.keys, short_keys(tokens))
        return np.where(found, self.glosses.take(places, mode="clip"), UNKNOWN).astype(np.int64)
