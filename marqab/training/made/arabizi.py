"""Spells Arabic in Latin letters and digits, as one of many writers might."""

from random import Random

# For each letter, the spellings used in the Maghreb and those used further east.
_LETTERS = {
    "ا": ("a", "a a a e"),
    "ب": ("b", "b"),
    "ت": ("t", "t"),
    "ث": ("th t", "s th t"),
    "ج": ("j j dj", "j g"),
    "ح": ("7 h", "7 7 h"),
    "خ": ("kh kh 5", "kh 5"),
    "د": ("d", "d"),
    "ذ": ("d dh", "z d th"),
    "ر": ("r", "r"),
    "ز": ("z", "z"),
    "س": ("s s ss", "s"),
    "ش": ("ch", "sh sh ch"),
    "ص": ("s", "s"),
    "ض": ("d dh", "d"),
    "ط": ("t", "t t 6"),
    "ظ": ("d dh", "z"),
    "ع": ("3 3 3 a", "3"),
    "غ": ("gh", "gh gh 8"),
    "ف": ("f", "f"),
    "ق": ("9 9 k q g", "2 2 k q"),
    "ك": ("k", "k"),
    "ل": ("l", "l"),
    "م": ("m", "m"),
    "ن": ("n", "n"),
    "ه": ("h", "h"),
    "و": ("ou ou o", "ou o o u oo"),
    "ي": ("i", "i i e ee"),
    "ء": ("a", "2"),
    "گ": ("g", "g"),
    "ڤ": ("v", "v"),
    "چ": ("tch", "ch"),
    "پ": ("p", "p"),
}
_SPELLINGS = [{letter: ways[side].split() for letter, ways in _LETTERS.items()} for side in (0, 1)]
_ARTICLES = (("l", "l", "el", "el ", "al"), ("el ", "el", "l", "l ", "al", "il "))
_WORDS = {"الله": "allah", "والله": "wallah", "علي": "3la", "اللي": "li", "انت": "enta", "و": "w"}
_GLIDES = {"و": "w", "ي": "y"}
_LONG_VOWELS = "اوي"


def transliterate(folded: str, random: Random) -> str:
    side = random.randrange(2)
    return " ".join(_word(word, side, random) for word in folded.split())


def _word(word: str, side: int, random: Random) -> str:
    if word in _WORDS:
        return _WORDS[word]
    if word.startswith("وال") and len(word) > 5:
        return random.choice(("w", "w ")) + _word(word[1:], side, random)
    if word.startswith("ال") and len(word) > 3:
        return random.choice(_ARTICLES[side]) + _letters(word[2:], side, random)
    return _letters(word, side, random)


def _letters(word: str, side: int, random: Random) -> str:
    spelt, consonants = "", 0
    for index, letter in enumerate(word):
        following = word[index + 1 : index + 2]
        if letter not in _LETTERS:
            spelt += letter
        elif letter == "ه" and not following and index > 1:
            spelt += "h" if word[-2] in _LONG_VOWELS and random.random() < 0.5 else "a"
        elif letter in _GLIDES and (index == 0 or following == "ا" or word[index - 1] == "ا"):
            spelt += _GLIDES[letter]
            spelt += "" if following in _LONG_VOWELS else random.choice(("a", "e", ""))
        else:
            spelt += random.choice(_SPELLINGS[side][letter])
            consonants = 0 if letter in _LONG_VOWELS else consonants + 1
            # Arabic leaves out short vowels; Maghrebi speech drops many of them too.
            chance = (0.45, 0.7)[side] if index == 0 or consonants > 1 else 0.35
            if consonants and following not in _LONG_VOWELS and random.random() < chance:
                spelt, consonants = spelt + random.choice("aaaaeeeio"), 0
    return spelt
