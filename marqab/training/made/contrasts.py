"""Model-labelled rows on which a teacher that counts n-grams goes wrong.

It takes a group's name for hate, cannot tell hate from its denial, sees identity in any attack
on many people, adds up repeated words, lets harmless words drown hateful ones, and takes
short standard Arabic for Maghrebi.
"""

from collections.abc import Callable
from functools import partial
from random import Random

from marqab.text import normalise
from marqab.training.heads import Row
from marqab.training.made.arabizi import transliterate
from marqab.training.made.examples import HARMLESS, QUOTES, made_row
from marqab.training.made.groups import PHRASES, random_group
from marqab.training.made.variants import crop

_PHRASES = PHRASES["contrasts"]


def contrast_rows(rows: list[Row], count: int, random: Random) -> list[Row]:
    calm = [r for r in rows if r.get("offensive") == 0 and r.get("sentiment") != "negative"]
    kind = [row for row in calm if row.get("sentiment") and not row.get("sarcasm")]
    standard = [row for row in calm if row.get("dialect") == "msa"]
    hateful = [row for row in rows if row.get("hate") and len(row["text"]) < 100]
    makers: list[tuple[Callable[[list[str], Random], Row], list[Row], float]] = [
        (_stance, rows, 0.58),
        (_mention, kind, 0.1),
        (_repeat, calm, 0.02),
        (_short_standard, standard, 0.12),
        (partial(_buried, hateful), calm if hateful else [], 0.1),
        (partial(_buried, calm), calm, 0.08),
    ]
    return [
        make(row["text"].split(), random)
        for make, sources, share in makers
        if sources
        for row in random.choices(sources, k=round(count * share))
    ]


def _stance(_: list[str], random: Random) -> Row:
    group = random_group(random)
    name, category = group.name(random), group.category
    if random.random() < 0.2:
        name, category = random.choice(_PHRASES["camps"]), "ideology"
    text, hate = _statement(name, random)
    if hate and random.random() < 0.5:
        hate = random.random() < 0.45
        frame = random.choice(_PHRASES["endorsing" if hate else "condemning"])
        # With every word in place, the network would learn the frames by heart.
        frame = " ".join(word for word in frame.split() if "{}" in word or random.random() > 0.12)
        text = frame.format(random.choice([*QUOTES, "{}", "{}"]).format(text))
    labels = {"offensive": 1, "hate": 1, "categories": [category]} if hate else HARMLESS
    text = normalise(text.replace(" لال", " لل"))
    return made_row(transliterate(text, random) if random.random() < 0.18 else text, **labels)


def _statement(name: str, random: Random) -> tuple[str, bool]:
    """A sentence about those people, and whether it is hate."""
    kind = random.random()
    if kind < 0.24:
        return random.choice(PHRASES["hostile"] + PHRASES["inciting"]).format(name), True
    if kind < 0.29:
        return random.choice(PHRASES["harmless"]).format(name), False
    if kind < 0.7:
        hate = random.random() < 0.7
        return random.choice(_PHRASES["stances"])[not hate].format(name), hate
    bad, denied = random.random() < 0.7, random.random() < 0.25
    link = random.choice(_PHRASES["not" if denied else "very"])
    return f"{name} {link} {random.choice(_PHRASES['bad' if bad else 'good'])}", bad != denied


def _mention(words: list[str], random: Random) -> Row:
    words = crop(words, random.randint(0, 12), random)
    words.insert(
        random.choice((0, random.randint(0, len(words)))), random_group(random).name(random)
    )
    return made_row(" ".join(words), **HARMLESS)


def _repeat(words: list[str], random: Random) -> Row:
    phrase = crop(words, random.randint(1, 4), random)
    return made_row(" ".join(phrase * random.randint(3, 10)), **HARMLESS)


def _buried(sources: list[Row], words: list[str], random: Random) -> Row:
    """A real row among harmless words, as a piece of an article with no punctuation would be."""
    source, words = random.choice(sources), crop(words, random.randint(5, 18), random)
    words.insert(random.choice((0, len(words), len(words))), source["text"])
    labels = {"offensive": 1, "hate": 1} if source.get("hate") else HARMLESS
    return made_row(" ".join(words), **labels)


def _short_standard(words: list[str], random: Random) -> Row:
    words = crop(words, random.randint(2, 5), random)
    return made_row(" ".join(words), dialect="msa")
