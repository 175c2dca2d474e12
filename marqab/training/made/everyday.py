"""Model-written rows from `everyday.csv`: harmless comments that are worded as harm often is.

`{}` in a text stands for any group.
"""

import csv
from pathlib import Path
from random import Random

from marqab.text import normalise_many
from marqab.training.heads import Example
from marqab.training.made.groups import definite, random_group
from marqab.training.made.rows import HARMLESS, made_row

_FILE = Path(__file__).with_name("everyday.csv")


def everyday_rows(count: int, random: Random) -> list[Example]:
    with _FILE.open(encoding="utf-8", newline="") as file:
        lines = random.choices(list(csv.DictReader(file)), k=count)
    texts = [
        line["text"].replace("{}", definite(random_group(random), random, line["language"]))
        for line in lines
    ]
    return [made_row(text, **HARMLESS) for text in normalise_many(texts)]
