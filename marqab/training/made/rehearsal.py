"""Texts on which a model is held to its earlier answers while it learns new labels.

Users do not have the corpora that the model came from, so these stand in for them.
"""

from random import Random

from marqab.labels import ASSESSED_LANGUAGES
from marqab.training.made.frames import framed_rows
from marqab.training.made.written import written_rows

_FRAMED, _WRITTEN, _STRUNG = {"ar": 2400, "fr": 400, "en": 400}, 2000, 1600


def rehearsal_texts(common_words: list[str], random: Random) -> list[str]:
    """Hard contrasts, posts in every dialect, and strings of words, given commonest first."""
    rows = written_rows([], _WRITTEN, random)
    for language in ASSESSED_LANGUAGES:
        rows += framed_rows([], language, _FRAMED[language], random)
    sizes = [random.randint(2, 20) for _ in range(_STRUNG)] if common_words else []
    chances = [1 / (rank + 10) for rank in range(len(common_words))]
    drawn = iter(random.choices(common_words, chances, k=sum(sizes)) if sizes else ())
    return [row["text"] for row in rows] + [" ".join(next(drawn) for _ in range(n)) for n in sizes]
