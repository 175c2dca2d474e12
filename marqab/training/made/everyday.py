"""Model-written rows from `everyday.csv`: harmless comments that are worded as harm often is.

A few are veiled threats and calm hate in the same wording. `{}` in a text stands for any group.
"""

import csv
from pathlib import Path
from random import Random

from marqab.text import normalise_many
from marqab.training.heads import Example
from marqab.training.made.groups import definite, random_group
from marqab.training.made.rows import HARMLESS, hate_on, made_row

_FILE = Path(__file__).with_name("everyday.csv")
_HARMFUL_TURNS = 7


def everyday_rows(count: int, random: Random) -> list[Example]:
    with _FILE.open(encoding="utf-8", newline="") as file:
        lines = list(csv.DictReader(file))
    turns = [1 if line["harm"] == "none" else _HARMFUL_TURNS for line in lines]
    return [_row(line, random) for line in random.choices(lines, turns, k=count)]


def _row(line: dict[str, str], random: Random) -> Example:
    group = random_group(random)
    text = line["text"].replace("{}", definite(group, random, line["language"]))
    labels: dict[str, Example] = {
        "none": {**HARMLESS},
        "threat": {"offensive": 1, "hate": 0, "violence": 1},
        "hate": hate_on(group),
    }
    return made_row(normalise_many([text])[0], **labels[line["harm"]])
