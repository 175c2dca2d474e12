"""Model-labelled rows that teach what the corpora leave out.

In the corpora a few groups draw nearly all the hate, naming them nearly always means hate, nobody
quotes hate to condemn it, and no Arabizi row says whether it is hate.
"""

from collections import Counter
from collections.abc import Callable
from random import Random

from marqab.text import normalise, words
from marqab.training.heads import Row
from marqab.training.made.arabizi import transliterate
from marqab.training.made.groups import PHRASES, any_of, named_groups, random_group, swapped

HARMLESS = {"offensive": 0, "hate": 0, "vulgar": 0, "violence": 0}
_PEOPLE, _THEM = any_of(PHRASES["people"]), any_of(PHRASES["people"] + PHRASES["them"])
QUOTES = ('"{}"', "«{}»", ": {}", "“{}”", "{}", ': "{}"')


def made_rows(rows: list[Row], count: int, seed: int) -> list[Row]:
    """About `count` rows made from real ones, whose text must be folded."""
    maker = _Maker(rows, Random(seed))
    kinds: list[tuple[Callable[[Row], Row], list[Row], float]] = [
        (maker.swap, [row for row in maker.naming if row.get("hate") == 1], 0.15),
        (maker.swap, [row for row in maker.naming if _is_harmless(row)], 0.1),
        (maker.aim_at_group, maker.attacking_people, 0.08),
        (maker.threaten_group, [row for row in rows if row.get("violence") == 1], 0.015),
        (maker.mention_group, maker.mentioning_people, 0.07),
        (maker.harmless, maker.short_harmless, 0.08),
        (maker.hostile, maker.short_harmless, 0.09),
        (maker.quote, maker.short_hateful, 0.08),
        (maker.other_language, rows, 0.1),
        (maker.mix_languages, maker.arabic, 0.03),
        (maker.arabizi, [row for row in maker.arabic if _is_harmful(row)], 0.11),
        (maker.arabizi, maker.arabic, 0.2),
    ]
    return [
        make(row) | {"made": True}
        for make, sources, share in kinds
        if sources
        for row in maker.random.choices(sources, k=round(count * share))
    ]


def doubt_foreign_rows(rows: list[Row]) -> None:
    """Takes the dialect off rows wholly in English or French, which their source gave them."""
    counts = {True: Counter[str](), False: Counter[str]()}
    latin = [(row, words(row["text"])) for row in rows if not has_arabic(row["text"])]
    for row, own in latin:
        counts[row.get("dialect") == "not_arabic"].update(own)
    for row, own in latin:
        foreign = sum(counts[True][word] * 3 >= counts[False][word] for word in own)
        if row.get("dialect") != "not_arabic" and foreign > 0.8 * len(own):
            row.pop("dialect", None)
            row["any_language"] = True


class _Maker:
    def __init__(self, rows: list[Row], random: Random) -> None:
        self.random = random
        self.arabic = [
            row for row in rows if has_arabic(row["text"]) and row.get("dialect") != "not_arabic"
        ]
        self.naming = [row for row in self.arabic if len(named_groups(row["text"])) == 1]
        unnamed = [row for row in self.arabic if not named_groups(row["text"])]
        self.attacking_people = [
            row for row in unnamed if row.get("offensive") == 1 and _THEM.search(row["text"])
        ]
        calm = [row for row in unnamed if _is_harmless(row) and row.get("sentiment") != "negative"]
        self.mentioning_people = [row for row in calm if _PEOPLE.search(row["text"])]
        self.short_harmless = [row for row in calm if len(row["text"]) < 60]
        self.short_hateful = [
            row for row in self.arabic if row.get("hate") and len(row["text"]) < 80
        ]
        self._vocabularies = {name: _common_words(name) for name in PHRASES["languages"]}
        self._foreign = [r["text"] for r in rows if r.get("language") in ("english", "french")]

    def swap(self, row: Row) -> Row:
        (old,), new = named_groups(row["text"]), random_group(self.random)
        made = row | {"text": swapped(row["text"], new, self.random)}
        if row.get("hate"):
            others = set(row.get("categories", ())) - {old.category}
            made |= {"offensive": 1, "categories": sorted({new.category, *others})}
        return made

    def aim_at_group(self, row: Row) -> Row:
        group = random_group(self.random)
        text = _THEM.sub(lambda match: (match[1] or "") + group.name(self.random), row["text"], 1)
        return made_row(text, offensive=1, hate=1, categories=[group.category], target="group")

    def threaten_group(self, row: Row) -> Row:
        group = random_group(self.random)
        address = f"يا {group.name(self.random, self.random.choice((1, 2)))}"
        text = " ".join(self.random.sample([address, row["text"]], 2))
        return made_row(text, offensive=1, hate=1, violence=1, categories=[group.category])

    def mention_group(self, row: Row) -> Row:
        name = random_group(self.random).name(self.random)
        return made_row(_PEOPLE.sub(lambda m: (m[1] or "") + name, row["text"], 1), **HARMLESS)

    def harmless(self, row: Row) -> Row:
        frames = PHRASES["literal" if self.random.random() < 0.15 else "harmless"]
        text = self.random.choice(frames).format(random_group(self.random).name(self.random))
        parts = [text.replace("لال", "لل"), row["text"]][: self.random.choice((1, 1, 2))]
        return made_row(normalise(" ".join(self.random.sample(parts, len(parts)))), **HARMLESS)

    def hostile(self, _: Row) -> Row:
        pick, chance, group = self.random.choice, self.random.random(), random_group(self.random)
        violent = self.random.random() < 0.22
        frame = pick(PHRASES["inciting" if violent else "hostile"])
        text = frame.format(group.name(self.random)).replace(" لال", " لل")
        if chance < 0.12:
            return made_row(normalise(f"{pick(PHRASES['denying'])} {text}"), **HARMLESS)
        if chance < 0.22:
            return made_row(normalise(frame.format(pick(PHRASES["things"]))), hate=0)
        labels = {"offensive": 1, "hate": 1, "vulgar": 0, "violence": int(violent)}
        return made_row(normalise(text), **labels, categories=[group.category], target="group")

    def quote(self, row: Row) -> Row:
        pick, condemns = self.random.choice, self.random.random() < 0.6
        side = "condemning" if condemns else "endorsing"
        before, after = pick(PHRASES[f"{side}_before"]), pick(PHRASES[f"{side}_after"])
        before, after = pick([(before, after), (before, ""), (pick(PHRASES["reporting"]), after)])
        quoted = pick(QUOTES).format(swapped(row["text"], random_group(self.random), self.random))
        labels = HARMLESS if condemns else {"offensive": 1, "hate": 1}
        return made_row(normalise(f"{before} {quoted} {after}"), **labels)

    def other_language(self, _: Row) -> Row:
        common = self._vocabularies[self.random.choice(PHRASES["languages"])]
        text = " ".join(self.random.choices(common, k=self.random.randint(2, 14)))
        return made_row(normalise(text), dialect="not_arabic")

    def mix_languages(self, row: Row) -> Row:
        foreign = self.random.choice(self._foreign or [""]).split()[: self.random.randint(2, 12)]
        own = self.arabizi(row) if self.random.random() < 0.5 else row
        return row | {"text": " ".join(self.random.sample([own["text"], " ".join(foreign)], 2))}

    def arabizi(self, row: Row) -> Row:
        return row | {"text": transliterate(row["text"], self.random)}


def made_row(text: str, **labels: object) -> Row:
    # Naming the labels under `weights` keeps them out of the corpora's class shares.
    return {"text": text, "corpus": "made", "weights": dict.fromkeys(labels, 0.7), **labels}


def _common_words(language: str) -> list[str]:
    import justext

    return sorted(word for word in justext.get_stoplist(language) if word.isalpha())


def has_arabic(text: str) -> bool:
    return any("ا" <= character <= "ي" for character in text)


def _is_harmless(row: Row) -> bool:
    return row.get("offensive", row.get("hate")) == 0


def _is_harmful(row: Row) -> bool:
    return bool(row.get("hate") or row.get("violence"))
