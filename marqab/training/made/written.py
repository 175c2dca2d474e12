"""Model-labelled rows from `written.csv`: posts, dialect words and insults by a language model.

They bring in what the corpora have little of: Libyan, Iraqi and other dialects, real Arabizi
spellings, replies to hate, harmless uses of harsh words, and abuse that leaves the dialect alone.
"""

import csv
from collections import defaultdict
from itertools import cycle, islice
from pathlib import Path
from random import Random

from marqab.text import normalise_many
from marqab.training.corpora.weak_labels import RARE_DIALECTS, has_arabic
from marqab.training.heads import Example
from marqab.training.made.arabizi import transliterate
from marqab.training.made.groups import named_groups, random_group, swapped
from marqab.training.made.rows import HARMLESS, crop, made_row

_FILE = Path(__file__).with_name("written.csv")
_RARE_TURNS = 3
_SHARES = {"post": 0.27, "rude": 0.08, "contrast": 0.38, "word": 0.12, "insult": 0.15}


def written_rows(rows: list[Example], count: int, random: Random) -> list[Example]:
    """About `count` rows. Words and insults are set in harmless `rows` of their own dialect."""
    maker, entries = _Maker(rows, random), _read()
    made = []
    for kind, share in _SHARES.items():
        # Every entry has its turn before any has another.
        own = entries[kind]
        turns = islice(cycle(random.sample(own, len(own))), round(count * share))
        made += [getattr(maker, kind)(*entry) for entry in turns]
    return made


def _read() -> dict[str, list[tuple[str, str]]]:
    with _FILE.open(encoding="utf-8", newline="") as file:
        lines = list(csv.DictReader(file))
    entries: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for line, text in zip(lines, normalise_many([line["text"] for line in lines]), strict=True):
        turns = _RARE_TURNS if line["dialect"] in RARE_DIALECTS else 1
        entries[line["kind"]] += [(text, line["dialect"])] * turns
    return entries


class _Maker:
    def __init__(self, rows: list[Example], random: Random) -> None:
        self._random, self._hosts = random, defaultdict(list)
        for row in rows:
            calm = row.get("offensive") == 0 and "dialect" in row
            if (calm or row.get("region") in RARE_DIALECTS) and not named_groups(row["text"]):
                dialect = row.get("dialect") or row["region"]
                self._hosts[dialect, has_arabic(row["text"])].append(row["text"])

    def post(self, text: str, dialect: str) -> Example:
        words = [word for word in text.split() if self._random.random() > 0.1]
        return made_row(" ".join(words) or text, **HARMLESS, dialect=dialect)

    def rude(self, text: str, dialect: str) -> Example:
        return made_row(text, offensive=1, hate=0, dialect=dialect)

    def contrast(self, text: str, dialect: str) -> Example:
        """A harmless post in words that hate and insults also use."""
        if self._random.random() < 0.6 and len(named_groups(text)) == 1:
            text = swapped(text, random_group(self._random), self._random)
        return self.post(text, dialect)

    def word(self, text: str, dialect: str) -> Example:
        # One such word is enough to show that a post is not in standard Arabic.
        host = self._random.choice((dialect, dialect, "msa"))
        return made_row(self._set_in(text, host, 7), **HARMLESS, dialect=dialect)

    def insult(self, text: str, dialect: str) -> Example:
        return self.rude(self._set_in(text, dialect, 14), dialect)

    def _set_in(self, text: str, dialect: str, most_words: int) -> str:
        random, arabic = self._random, has_arabic(text)
        own = self._hosts[dialect, arabic]
        host = random.choice(own or self._hosts[dialect, True] or [""])
        words = crop(host.split(), random.randint(0, most_words), random)
        if not own and not arabic:
            words = transliterate(" ".join(words), random).split()
        words.insert(random.choice((0, len(words), random.randint(0, len(words)))), text)
        return " ".join(words)
