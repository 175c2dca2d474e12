"""New texts from old, for a small model to learn its teachers' answers on."""

from random import Random

from marqab.training.made.arabizi import transliterate
from marqab.training.made.groups import definite, named_groups, random_group, swapped
from marqab.training.made.rows import crop

_MOST_WORDS = 56
_CONFUSED = dict(zip("ذزثسضظصقكغهتدجءا", "زذسثظضسكقغاطذچاه", strict=True))
_LATIN = dict(zip("ابتحخدرزسشعفقكلمنهوي", "abt75drzs$3f9klmnhwy", strict=True))


class Variants:
    """Changes what texts say. Teachers label the outcome, so any change will do."""

    def __init__(self, texts: list[str], harmful: list[str], random: Random) -> None:
        self._texts, self._harmful, self._random = texts, harmful or texts, random

    def draw(self) -> str:
        random = self._random
        words = self._source()
        for change in random.choices(
            (list, self._crop, self._drop, self._replace, self._splice, self._join, self._swap),
            (14, 22, 14, 14, 12, 9, 15),
            k=random.choice((1, 1, 2)),
        ):
            words = change(words) or words
        return " ".join(crop(words, _MOST_WORDS, random))

    def _source(self) -> list[str]:
        texts = self._harmful if self._random.random() < 0.2 else self._texts
        return self._random.choice(texts).split() or ["."]

    def _crop(self, words: list[str]) -> list[str]:
        return crop(words, self._random.randint(1, len(words)), self._random)

    def _drop(self, words: list[str]) -> list[str]:
        share = self._random.uniform(0.1, 0.5)
        return [word for word in words if self._random.random() > share]

    def _replace(self, words: list[str]) -> list[str]:
        random = self._random
        return [random.choice(self._source()) if random.random() < 0.2 else w for w in words]

    def _splice(self, words: list[str]) -> list[str]:
        return self._crop(words) + self._crop(self._source())

    def _join(self, words: list[str]) -> list[str]:
        first, second = self._random.sample([self._crop(words), self._source()], 2)
        return first + second

    def _swap(self, words: list[str]) -> list[str]:
        text, group = " ".join(words), random_group(self._random)
        if named_groups(text):
            return swapped(text, group, self._random).split()
        words, name = self._crop(words), definite(group, self._random)
        place = self._random.randint(0, len(words))
        return [*words[:place], name, *words[place + self._random.randrange(2) :]]


def respelt(text: str, random: Random, in_arabizi: bool = True) -> str:
    """The same words as another writer might spell them. The teachers' answer stays."""
    chance = random.random()
    if in_arabizi and chance < 0.1 and not any(letter in text for letter in "پگچںکی"):
        return transliterate(text, random)
    if 0.1 < chance < 0.35:
        return "".join(
            _misspelt(w, random) if random.random() < 0.2 else f"{w} " for w in text.split()
        )
    return text


def _misspelt(word: str, random: Random) -> str:
    """The word with one slip, and the space after it unless that is the slip."""
    at = random.randrange(len(word))
    head, letter, tail = word[:at], word[at], word[at + 1 :]
    slips = [
        f"{head}{letter}{letter}{tail} ",
        f"{head}{_CONFUSED.get(letter, letter)}{tail} ",
        f"{head}{_LATIN.get(letter, letter)}{tail} ",
        f"{head}{random.choice(' .*-')}{letter}{tail} ",
        f"و{word} ",
        word,
    ]
    if len(word) > 4:
        slips += [f"{head}{tail} ", f"{head}{tail[:1]}{letter}{tail[1:]} "]
    return random.choice(slips)
