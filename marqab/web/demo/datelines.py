"""Makes many different posts of a few lines, so that the one campaign is the planted one."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import combinations
from random import Random

from marqab.copies import wording_of
from marqab.storage.query.words import fold_words

_TRIES = 40


class Datelines:
    """`parts` has lists of places, landmarks and weathers, by language."""

    def __init__(self, parts: Mapping[str, Sequence[Sequence[str]]], random: Random) -> None:
        self._parts, self._random = parts, random
        self._used: set[object] = set()

    def added_to(self, line: str, dialect: str) -> str:
        """Two posts of one line share one part at most, unless the choices have run out."""
        lists = self._parts.get(dialect, self._parts["arabic"])
        for _ in range(_TRIES):
            chosen = list(map(self._random.choice, lists))
            marks: list[object] = [(line, *pair) for pair in combinations(chosen, 2)]
            if self._used.isdisjoint(marks):
                marks.append(wording_of("".join(map(_folded, (line, *chosen)))))
                if marks[-1] not in self._used:
                    break
        self._used.update(marks)
        return f"{line}\n📍 {' · '.join(chosen)}"


@cache
def _folded(text: str) -> str:
    return fold_words([text])[0]
