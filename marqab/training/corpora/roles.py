"""The public corpora that have a part of their own to play."""

from collections.abc import Sequence

from marqab.training.heads import Row

# These measure models, so no model may learn from them.
TEST_ONLY = ("hatecheck", "qadi")
# Everyday posts in every dialect, whose vulgar writers were filtered out.
ORDINARY = "qadi"


def by_corpus(rows: Sequence[Row]) -> dict[str, list[int]]:
    members: dict[str, list[int]] = {}
    for index, row in enumerate(rows):
        members.setdefault(row["corpus"], []).append(index)
    return members
