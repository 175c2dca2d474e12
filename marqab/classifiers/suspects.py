"""Chooses the texts that the second reader reads. It costs twice what the first networks do."""

from marqab.classifiers.card import Head, columns
from marqab.classifiers.scores import Matrix
from marqab.classifiers.tokens import Integers

# Below this logit of offence, the second reader's vote could hardly raise a flag.
_SUSPECT_FROM = -2.5


def suspects(logits: Matrix, read: Integers, heads: list[Head]) -> Integers:
    """Those of the `read` texts whose first logits leave room for harm."""
    return read[logits[read, columns(heads)["offensive"].start] > _SUSPECT_FROM]
