"""Turns trained weights into a model folder: calibrated, named, and knowing what it has seen."""

import hashlib
from collections import Counter
from collections.abc import Iterable

from marqab.classifiers.card import CARD_FILE, SEEN_FILE, ModelCard, text_digest
from marqab.classifiers.classifier import Classifier
from marqab.classifiers.dotless import WORDS_FILE
from marqab.classifiers.tokens import tokenise
from marqab.text import is_dotless, words
from marqab.training.heads import Row
from marqab.training.measuring.evaluate import validated
from marqab.training.recipe import Recipe
from marqab.training.saving.calibrate import calibrate

_WORDS = 60_000


def save_words(card: ModelCard, folded_texts: Iterable[str]) -> None:
    """The commonest words, by which dotless spellings are read."""
    counts = Counter(word for text in folded_texts for word in words(text))
    arabic = (w for w, _ in counts.most_common() if "ء" <= w[0] <= "ي" and not is_dotless(w))
    common = [word for word, _ in zip(arabic, range(_WORDS), strict=False)]
    (card.folder / WORDS_FILE).write_text("\n".join(common), encoding="utf-8")


def save_seen(card: ModelCard, rows: list[Row], earlier: Iterable[bytes] = ()) -> None:
    digests = {text_digest(row["text"]) for row in rows}.union(earlier)
    (card.folder / SEEN_FILE).write_bytes(b"".join(sorted(digests)))
    card.trained_on = dict(Counter(card.trained_on) + Counter(row["corpus"] for row in rows))


def tune(card: ModelCard, dev: list[Row], recipe: Recipe) -> None:
    """Calibrates the int8 model as it is saved, since that is what users run."""
    card.save()
    natural = [row for row in dev if "functionality" not in row]
    rows = [natural[index] for index in tokenise([row["text"] for row in natural]).fitting]
    texts, classifier = [row["text"] for row in rows], Classifier(card.folder, "cpu")
    logits = classifier.backend.logits(texts, tokenise(texts))
    calibrate(card.heads, logits, rows, recipe.ordinary_limits)
    classifier.card = card
    pairs = list(zip(rows, classifier.classify(texts), strict=True))
    card.validated = {
        flag: [name for name in names if name not in recipe.unvalidated.get(flag, ())]
        for flag, names in validated(pairs, list(card.thresholds)).items()
    }


def seal(card: ModelCard, name: str) -> None:
    """Saves the card under a version that changes with any weight or threshold."""
    digest = hashlib.sha256(repr(card.heads).encode())
    for path in sorted(card.folder.iterdir()):
        if path.is_file() and path.name != CARD_FILE:
            digest.update(path.read_bytes())
    card.name = f"{name}@{digest.hexdigest()[:8]}"
    card.save()
