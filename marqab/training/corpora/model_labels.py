"""Labels that a language model gave to rows of the public corpora, where those have none.

The corpora of abuse name no dialect, those of dialect say nothing of abuse, and none from Algeria,
Morocco or Iraq marks hate. The file holds no text: a row is known by its digest.
"""

import csv
import gzip
from pathlib import Path

from marqab.classifiers.card import text_digest
from marqab.training.heads import Example

_FILE = Path(__file__).with_name("model_labels.csv.gz")
_GUESS_WEIGHT = 0.5


def with_model_labels(rows: list[Example]) -> list[Example]:
    """A label that the corpus gave always stands."""
    with gzip.open(_FILE, "rt", encoding="utf-8", newline="") as file:
        given = {bytes.fromhex(line["digest"]): line for line in csv.DictReader(file)}
    return [
        _filled(row, line) if (line := given.get(text_digest(row["text"]))) else row for row in rows
    ]


def _filled(row: Example, line: dict[str, str]) -> Example:
    offensive = row.get("offensive", int(line["label"] != "normal" or bool(row.get("hate"))))
    hate = int(bool(offensive) and line["label"] == "hate")
    labels: Example = {"offensive": offensive, "hate": hate, "violence": int(line["violence"])}
    weights = {}
    if hate and row.get("hate", 1):
        labels["categories"] = [line["category"]]
    if line["dialect"] and "dialect" not in row:
        labels["dialect"] = line["dialect"]
        weights["dialect"] = 1.0 if int(line["sure"]) else _GUESS_WEIGHT
    # These rows were picked for looking offensive, so their share says nothing of their corpus.
    weights |= {name: 1.0 for name in ("offensive", "violence") if name not in row}
    return labels | row | {"weights": weights}
