"""Posts and results for tests that write straight to the store."""

from datetime import UTC, datetime, timedelta

from marqab.post import Post
from marqab.storage.write.writing import write_posts

NOON = datetime(2026, 3, 10, 12, tzinfo=UTC)


def at(minutes=0, **more):
    return NOON + timedelta(minutes=minutes, **more)


def post(id="1", text="نص عادي", **fields):
    defaults = {"platform": "x", "created_at": NOON, "captured_at": at(60)}
    return Post(id=str(id), text=text, **(defaults | fields))


def result(label="normal", dialect="levantine", categories=None, model="test@1", **more):
    offensive, hate = label in ("abusive", "hate"), label == "hate"
    return {
        "text": "",
        "label": label,
        "offensive": offensive,
        "hate": hate,
        "vulgar": False,
        "violence": False,
        "categories": ["religion"] * hate if categories is None else list(categories),
        "groups": [],
        "language": "ar",
        "dialect": dialect,
        "script": "arabic",
        "scores": {"offensive": 0.1 + 0.8 * offensive, "hate": 0.05 + 0.8 * hate, "violence": 0.01},
        "dialect_scores": {dialect: 0.9},
        "model": model,
        **more,
    }


def put(store, *posts, **labels):
    """Store the posts, all with the same result."""
    return write_posts(store, posts, [result(**labels)] * len(posts))


class WordModel:
    """Reads the labels from the text itself, as in `hate gulf origin`."""

    def __init__(self, name="words@1"):
        self.name = name
        self.seen = []

    def classify(self, texts):
        self.seen += texts
        return [self._result(text.split()) | {"text": text} for text in texts]

    def _result(self, words):
        def among(*choices):
            return [choice for choice in choices if choice in words]

        label = [*among("hate", "abusive", "unassessed"), "normal" if words else "unassessed"][0]
        dialect = [*among("gulf", "egyptian"), "levantine"][0]
        categories = among("origin", "religion", "ideology") if label == "hate" else []
        return result(label, dialect, categories, self.name, vulgar="vulgar" in words)
