"""Turns trained weights into a model folder: calibrated, named, and knowing what it has seen."""

import hashlib
from collections import Counter
from collections.abc import Iterable

from marqab.classifiers.card import CARD_FILE, SEEN_FILE, ModelCard, text_digest
from marqab.classifiers.classifier import Classifier
from marqab.classifiers.dotless import WORDS_FILE
from marqab.classifiers.mentions import tokenise_marked
from marqab.text import is_dotless, words
from marqab.training.corpora.roles import RELABELLED, SAMPLE
from marqab.training.heads import Example
from marqab.training.measuring.evaluate import measurements
from marqab.training.measuring.identity import HARM_LABELS, IDENTITY
from marqab.training.recipe import Recipe
from marqab.training.saving.calibrate import calibrate

_WORDS = 60_000


def save_words(card: ModelCard, folded_texts: Iterable[str]) -> None:
    """The commonest words, by which dotless spellings are read."""
    counts = Counter(word for text in folded_texts for word in words(text))
    arabic = (w for w, _ in counts.most_common() if "ء" <= w[0] <= "ي" and not is_dotless(w))
    common = [word for word, _ in zip(arabic, range(_WORDS), strict=False)]
    (card.folder / WORDS_FILE).write_text("\n".join(common), encoding="utf-8")


def save_seen(card: ModelCard, rows: list[Example], earlier: Iterable[bytes] = ()) -> None:
    digests = {text_digest(row["text"]) for row in rows}.union(earlier)
    (card.folder / SEEN_FILE).write_bytes(b"".join(sorted(digests)))
    card.trained_on = dict(Counter(card.trained_on) + Counter(row["corpus"] for row in rows))


def tune(card: ModelCard, dev: list[Example], recipe: Recipe) -> None:
    """Calibrates and measures the int8 model as it is saved, since that is what users run."""
    card.save()
    classifier = Classifier(card.folder, "cpu")
    natural = [row for row in dev if "functionality" not in row]
    fitting = tokenise_marked([row["text"] for row in natural]).fitting
    rows = [natural[i] for i in fitting if natural[i]["corpus"] not in (SAMPLE, RELABELLED)]
    calibrate(
        card.heads, classifier.logits([row["text"] for row in rows]), rows, recipe.harmless_limits
    )
    classifier.card = card
    results = classifier.classify((row["text"] for row in natural), experimental=True)
    measured = measurements(list(zip(natural, results, strict=True)), [*card.thresholds, IDENTITY])
    card.validated = {flag: sorted(measured[flag]) for flag in card.thresholds}
    card.measured = {flag: measured[flag] for flag in HARM_LABELS}


def seal(card: ModelCard, name: str) -> None:
    """Saves the card under a version that changes with any weight or threshold."""
    digest = hashlib.sha256(repr(card.heads).encode())
    for path in sorted(card.folder.iterdir()):
        if path.is_file() and path.name != CARD_FILE:
            digest.update(path.read_bytes())
    card.name = f"{name}@{digest.hexdigest()[:8]}"
    card.save()
