"""What every made-up row has."""

from random import Random

from marqab.groups import Group
from marqab.training.heads import Example

MADE = "made"
HARMLESS = {"offensive": 0, "hate": 0, "vulgar": 0, "violence": 0}
_WEIGHT = 0.7


def made_row(text: str, **labels: object) -> Example:
    # Naming the labels under `weights` keeps them out of the corpora's class shares.
    return {"text": text, "corpus": MADE, "weights": dict.fromkeys(labels, _WEIGHT), **labels}


def hate_on(group: Group) -> Example:
    return {"offensive": 1, "hate": 1, "categories": [group.category], "groups": [group.id]}


def harms_of(row: Example) -> Example:
    """The labels that still hold when the row is set among other words."""
    return {key: row[key] for key in (*HARMLESS, "categories", "groups") if key in row}


def crop(words: list[str], size: int, random: Random) -> list[str]:
    start = random.randint(0, max(0, len(words) - size))
    return words[start : start + size]
