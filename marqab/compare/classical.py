"""scikit-learn's classifiers over n-grams of words or characters."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.naive_bayes import GaussianNB
from tokenizers import Tokenizer

from marqab.compare.classical_graph import FIRST_CHARACTER, MARGIN_SCALE, classical_graph
from marqab.compare.lessons import Lesson
from marqab.compare.recipes import FEATURES, System
from marqab.compare.tokens import encode, learn_tokenizer
from marqab.errors import MarqabError
from marqab.review.design import Floats

_LONGEST = 5000
_ROWS_AT_ONCE = 500


@dataclass
class Classical:
    tokenizer: Tokenizer
    vectoriser: Any
    estimator: Any

    def probabilities(self, texts: Sequence[str]) -> Floats:
        counts = self.vectoriser.transform(_spelt(self.tokenizer, texts))
        if isinstance(self.estimator, GaussianNB):
            parts = [self.estimator.predict_proba(dense) for _, dense in _dense_parts(counts)]
            return np.concatenate(parts)
        if hasattr(self.estimator, "predict_proba"):
            return self.estimator.predict_proba(counts)
        margins = self.estimator.decision_function(counts)
        if margins.ndim == 1:
            margins = np.column_stack([np.zeros_like(margins), margins])
        return softmax(MARGIN_SCALE * margins, axis=1)

    def export(self, graph: Path) -> None:
        graph.write_bytes(classical_graph(self.vectoriser, self.estimator).SerializeToString())


def fit(system: System, lesson: Lesson) -> Classical:
    tokenizer, vectoriser, counts = _features(
        tuple(lesson.texts), system.variant, system.recipe.most_features
    )
    estimator = _estimator(system, lesson.seed)
    if isinstance(estimator, GaussianNB):
        for rows, dense in _dense_parts(counts):
            estimator.partial_fit(dense, lesson.truth[rows], range(len(lesson.classes)))
    else:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            estimator.fit(counts, lesson.truth)
    return Classical(tokenizer, vectoriser, estimator)


# Counting n-grams takes longer than fitting most classifiers, so systems in a row share the work.
@lru_cache(maxsize=len(FEATURES))
def _features(texts: tuple[str, ...], name: str, most: int) -> tuple[Tokenizer, Any, Any]:
    features = FEATURES[name]
    tokenizer = learn_tokenizer(texts, features.unit, _LONGEST)
    vectoriser = (TfidfVectorizer if features.tfidf else CountVectorizer)(
        analyzer="char",
        lowercase=False,
        ngram_range=features.ngrams,
        max_features=most,
        dtype=np.float64,
    )
    try:
        return tokenizer, vectoriser, vectoriser.fit_transform(_spelt(tokenizer, texts))
    except ValueError:
        raise MarqabError(f"The texts are too short for the features {name}.") from None


def _estimator(system: System, seed: int) -> Any:
    module, name = system.recipe.estimator.split(".")
    estimator = getattr(import_module(f"sklearn.{module}"), name)(**system.recipe.arguments)
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=seed)
    return estimator


def _spelt(tokenizer: Tokenizer, texts: Sequence[str]) -> list[str]:
    """Each text's tokens, less the one that starts them all."""
    rows = (np.array(ids[1:], np.uint32) + FIRST_CHARACTER for ids in encode(tokenizer, texts))
    return [row.tobytes().decode("utf-32-le") for row in rows]


def _dense_parts(counts: Any) -> Iterator[tuple[slice, Any]]:
    for start in range(0, counts.shape[0], _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        yield rows, counts[rows].toarray()
