"""The linear model over character n-grams whose logits are added to the network's.

Continued training adds one, since it learns a team's new words from a few examples.
"""

from collections.abc import Sequence

import numpy as np
from safetensors.numpy import load_file

from marqab.classifiers.backend import Backend
from marqab.classifiers.card import ModelCard, columns
from marqab.classifiers.scores import Matrix
from marqab.classifiers.tokens import Integers, Tokens

LINEAR_FILE = "linear.safetensors"


def length_scale(counts: Integers) -> Matrix:
    """What a text's sum of weights is multiplied by, so that long texts do not score higher."""
    return (1 / (4 * np.sqrt(counts + 4.0))).astype(np.float32)[:, None]


def answered_columns(card: ModelCard) -> Sequence[int]:
    spans = columns(card.heads)
    return [
        spans[name].start + value for name, size in card.linear.items() for value in range(size)
    ]


class Linear:
    def __init__(self, card: ModelCard) -> None:
        stored = load_file(card.folder / LINEAR_FILE)
        self.table, self.scales, self.bias = stored["table"], stored["scales"], stored["bias"]
        self._bits, self.columns = len(self.table).bit_length() - 1, answered_columns(card)

    def add_to(self, logits: Matrix, tokens: Tokens) -> None:
        """The sums are of whole numbers, so none depends on the rest of the batch."""
        if not len(tokens.words):
            return
        worded = np.flatnonzero(tokens.counts)
        by_word = tokens.word_sums(self.table, self._bits)
        sums = np.add.reduceat(by_word[tokens.words], tokens.starts[worded], dtype=np.int32)
        own = sums.astype(np.float32) * self.scales * length_scale(tokens.counts[worded])
        logits[worded[:, None], self.columns] += own + self.bias


class WithLinear:
    def __init__(self, card: ModelCard, network: Backend) -> None:
        self.network, self._linear, self.chunk_size = network, Linear(card), network.chunk_size

    def logits(self, texts: Sequence[str], tokens: Tokens) -> Matrix:
        logits = self.network.logits(texts, tokens)
        self._linear.add_to(logits, tokens)
        return logits
