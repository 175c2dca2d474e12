"""What the classifier needs of whatever runs a model."""

from collections.abc import Sequence
from typing import Protocol

from marqab.classifiers.scores import Matrix
from marqab.classifiers.tokens import Tokens


class Backend(Protocol):
    chunk_size: int

    def logits(self, texts: Sequence[str], tokens: Tokens) -> Matrix:
        """A row for each text; that of an empty or over-long text means nothing."""
