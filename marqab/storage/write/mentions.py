"""Which subjects a text mentions."""

from collections import defaultdict
from functools import lru_cache

from sqlalchemy import Connection, select

from marqab.storage.columns import pack
from marqab.storage.query.words import phrases
from marqab.storage.tables import subjects


class Mentions:
    def __init__(self, spellings: tuple[tuple[str, tuple[str, ...]], ...]) -> None:
        self._by_first_word: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for name, spelt in spellings:
            for phrase in phrases((name, *spelt)):
                for form, needle in zip(phrase.forms, phrase.needles, strict=True):
                    self._by_first_word[form].append((needle, name))

    def find(self, words: str) -> str:
        """The packed names of the subjects in a post's folded words."""
        if not self._by_first_word:
            return ""
        starts = self._by_first_word.keys() & words.split()
        found = [n for s in starts for needle, n in self._by_first_word[s] if needle in words]
        return pack(found) if found else ""


_compiled = lru_cache(maxsize=4)(Mentions)


def load_mentions(connection: Connection) -> Mentions:
    rows = connection.execute(select(subjects).order_by(subjects.c.name))
    return _compiled(tuple((row.name, row.spellings) for row in rows))
