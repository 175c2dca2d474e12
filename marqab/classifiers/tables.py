"""The vectors of n-grams and of glosses, which are looked up outside the graphs.

A table is stored in parts, side by side. A part of unsigned bytes holds two 4-bit numbers in each.
"""

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from marqab.classifiers.card import ModelCard
from marqab.classifiers.dictionary import Dictionary
from marqab.classifiers.scores import Matrix
from marqab.classifiers.tokens import Tokens

TABLE_FILE = "ngrams.safetensors"


class WordTables:
    def __init__(self, card: ModelCard) -> None:
        stored, self._bits = load_file(card.folder / TABLE_FILE), card.network["bits"]
        self.table, self.scale = _joined(stored, "table"), stored["scale"]
        self.dictionary = Dictionary()
        self.meanings, self.meaning_scale = np.zeros((1, 0), np.int8), np.zeros(0, np.float32)
        if "meanings" in stored:
            self.dictionary = Dictionary(stored["keys"], stored["glosses"])
            self.meanings = _joined(stored, "meanings")
            self.meaning_scale = stored["meanings.scale"]

    def vectors(self, tokens: Tokens) -> Matrix:
        """One for each distinct word."""
        scales = self.scale / np.sqrt(tokens.word_sizes, dtype=np.float32)[:, None]
        spelt = tokens.word_sums(self.table, self._bits) * scales
        meant = self.meanings[self.dictionary.look_up(tokens)] * self.meaning_scale
        return np.concatenate([spelt, meant], axis=1)


def _joined(stored: dict[str, np.ndarray], name: str) -> NDArray[np.int8]:
    pieces: list[np.ndarray] = []
    for part in (stored[key] for key in (name, f"{name}.rest") if key in stored):
        signed = part.view(np.int8)
        pieces += [signed >> 4, signed << 4 >> 4] if part.dtype == np.uint8 else [part]
    return np.concatenate(pieces, axis=1)
