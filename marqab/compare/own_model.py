"""Marqab's own model as one of the systems. It is tested as it is, with no training."""

import numpy as np

from marqab.classifiers.classifier import Classifier
from marqab.compare.tasks import Task, classes_of
from marqab.errors import MarqabError
from marqab.labels import Result
from marqab.review.design import Floats, Integers


def answers(model: str, task: Task, tested: Integers, device: str) -> tuple[Integers, Floats]:
    """The tested rows that the model did not learn from, and its probabilities for them."""
    classifier = Classifier(model or None, device)
    is_new = [not classifier.card.was_trained_on(task.rows[row]["text"]) for row in tested]
    rows = tested[np.array(is_new, bool)]
    if len(set(task.truth[rows])) < len(task.classes):
        raise MarqabError("Marqab's model learnt from these test rows, so they cannot test it.")
    if learnt := len(tested) - len(rows):
        task.notes.append(
            f"Test rows that Marqab's model learnt from, left out for it: {learnt:,}."
        )
    results = classifier.classify([task.rows[row]["text"] for row in rows], experimental=True)
    scores = [_scores(result) for result in results]
    if unknown := [name for name in task.classes if name not in scores[0]]:
        raise MarqabError(f"Marqab's model has no score for the class {unknown[0]!r}.")
    soft = np.array([[own[name] for name in task.classes] for own in scores]) + 1e-9
    soft /= soft.sum(1, keepdims=True)
    # Its own thresholds decide the class, and its scores order the rows within that.
    decided = classes_of([dict(result) for result in results], task.label)
    chosen = np.array([[name == own for name in task.classes] for own in decided]) + soft
    return rows, chosen / chosen.sum(1, keepdims=True)


def _scores(result: Result) -> dict[str, float]:
    flags = result["scores"]
    labels = {
        "normal": 1 - flags["offensive"],
        "abusive": max(flags["offensive"] - flags["hate"], 0),
    }
    opposites = {f"not_{flag}": 1 - score for flag, score in flags.items()}
    return flags | opposites | labels | result["dialect_scores"]
