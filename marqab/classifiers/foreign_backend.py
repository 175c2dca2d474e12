"""Runs a classifier that Marqab did not train: its classes decide offensive and hate.

Dialect and every other label still come from the bundled model.
"""

from collections.abc import Sequence

import numpy as np

from marqab.classifiers.backend import Backend
from marqab.classifiers.card import ModelCard, columns
from marqab.classifiers.foreign import class_meanings, has_independent_classes
from marqab.classifiers.scores import Matrix, logit
from marqab.classifiers.tokens import Tokens


class ForeignBackend:
    chunk_size = 4096

    def __init__(self, card: ModelCard, bundled: Backend, encoder: Backend) -> None:
        meanings = np.array(class_meanings(card.folder))
        self._offensive, self._hate = meanings != "normal", meanings == "hate"
        self._independent = has_independent_classes(card.folder)
        self._bundled, self._spans = bundled, columns(card.heads)
        self._encoder = encoder

    def logits(self, texts: Sequence[str], tokens: Tokens) -> Matrix:
        logits, own = self._bundled.logits(texts, tokens), self._encoder.logits(texts, tokens)
        if self._independent:
            classes = np.exp(-np.logaddexp(0, -own))
        else:
            classes = np.exp(own - np.logaddexp.reduce(own, axis=1, keepdims=True))
        join = np.max if self._independent else np.sum
        offensive = join(classes * self._offensive, axis=1, keepdims=True)
        hate = join(classes * self._hate, axis=1, keepdims=True)
        logits[:, self._spans["offensive"]] = logit(offensive)
        logits[:, self._spans["hate"]] = logit(hate / np.maximum(offensive, 1e-6))
        return logits
