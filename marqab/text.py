"""One spelling for each word, shared by search, watchlists and the model.

A whole batch is folded as one array of code points, which is many times faster than a regular
expression per text. Prefer `normalise_many` to a loop over `normalise`.
"""

import re
import sys
import unicodedata
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.uint32]

END, SPACE, SYMBOL, PUNCTUATION, DIGIT, ARABIC, LATIN, OTHER_LETTER = range(1, 9)

_LOOK_ALIKES = {
    "ا": "ٱٲٳٵ",
    "ت": "ٺټٽٿٹ",
    "ب": "ٻڀݐݒ",
    "ح": "ځڂڅ",
    "خ": "ݗڿ",
    "ج": "ڃڄڇ",
    "د": "ډڊڈڍ",
    "ذ": "ڋڌڎڏڐ",
    "ر": "ړڔڕږڑڒ",
    "ز": "ڗڙژ",
    "س": "ښڛݭ",
    "ش": "ڜۺ",
    "ص": "ڝ",
    "ض": "ڞۻ",
    "ظ": "ڟ",
    "غ": "ڠۼ",
    "ف": "ڢڣڥڦ",
    "ق": "ڧ",
    "ك": "کڪګڬڮػؼ",
    "ل": "ڵڶڷڸݪ",
    "م": "ݥݦ۾",
    "ن": "ڹڻڼڽݧݨ",
    "ه": "ةہھەۃۿ",
    "و": "ۄۅۆۇۈۉۊۋۏٶٷ",
    "ي": "ىیېۍێۑےؠؽؾؿٸ",
    "a": "аα",
    "c": "с",
    "e": "е",
    "i": "іı",
    "o": "оο",
    "p": "р",
    "x": "х",
    "y": "у",
    "?": "؟",
    ",": "،",
    " ": "_",
}
_PLAIN = {variant: plain for plain, variants in _LOOK_ALIKES.items() for variant in variants}
_INVISIBLE = frozenset("ـ\u3164\u115f\u1160\u2800🏻🏼🏽🏾🏿")
_SHAPES = {
    "ٮ": "بتثنيںپ",
    "ح": "جخچ",
    "د": "ذ",
    "ر": "ز",
    "س": "ش",
    "ص": "ض",
    "ط": "ظ",
    "ع": "غ",
    "ڡ": "فقٯڤڨ",
    "ك": "گڭ",
}
_SKELETON = {ord(letter): shape for shape, letters in _SHAPES.items() for letter in letters}
_WORD = re.compile(r"\w+")
_LONGEST_PILE = 500
_PILE = re.compile(rf"[^\w\s]{{{_LONGEST_PILE}}}")
_LETTER_SEPARATORS = np.isin(np.arange(128), [ord(character) for character in " .-*/|+,~"])

# Filled as characters are first met; doing all of Unicode would slow every start.
_folded = np.zeros(sys.maxunicode + 1, np.uint32)
_kinds = np.zeros(sys.maxunicode + 1, np.uint8)
_DROP = sys.maxunicode
_folded[ord("\n")], _kinds[ord("\n")] = ord("\n"), END


def normalise(text: str) -> str:
    """Lower-case the text and undo diacritics, hamza, stretching, spacing and look-alikes."""
    return normalise_many([text])[0]


def normalise_many(texts: Sequence[str]) -> list[str]:
    lines = fold(texts).tobytes().decode("utf-32-le").split("\n")
    return [line.strip() for line in lines[:-1]]


def fold(texts: Sequence[str]) -> Codes:
    """The normalised texts as code points, each text followed by a line feed."""
    lines = [_spelt_out(text).replace("\n", "  ") for text in texts]
    joined = "\n".join([*lines, ""])
    raw = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), np.uint32)
    codes = _folded.take(raw)
    if not codes.all():
        for code in np.unique(raw[codes == 0]).tolist():
            _learn(code)
        codes = _folded.take(raw)
    codes = _unstretch(codes[codes != _DROP])
    codes = _join_spaced_letters(codes)
    spaces = codes == ord(" ")
    return codes[~(spaces & shift(spaces, 1))]


def kinds(codes: Codes) -> NDArray[np.uint8]:
    """For each folded code point, which of `END` to `OTHER_LETTER` it is."""
    return _kinds.take(codes)


def words(normalised: str) -> list[str]:
    return _WORD.findall(normalised)


def is_dotless(text: str) -> bool:
    """Whether the writer left dots off letters, as people do to get past filters."""
    return "ٮ" in text or "ڡ" in text or "ٯ" in text or "ں" in text


def skeleton(normalised: str) -> str:
    """The letter shapes with no dots: equal for a word and its dotless spelling."""
    return normalised.translate(_SKELETON)


def unicode_form(form: Literal["NFC", "NFKC"], text: str) -> str:
    """`unicodedata.normalize`, which alone would take minutes to sort a huge pile of accents."""
    if len(text) > _LONGEST_PILE:
        text = _PILE.sub("\\g<0>\u034f", text)
    return unicodedata.normalize(form, text)


def _spelt_out(text: str) -> str:
    """Ligatures as their letters. ﷺ is 18, so in a text full of such signs each counts once."""
    spelt = unicode_form("NFKC", text)
    if len(spelt) <= 2 * len(text) + 100:
        return spelt
    for sign in set(text):
        if len(unicodedata.normalize("NFKC", sign)) > 2:
            before, _, after = text.partition(sign)
            text = before + sign + after.replace(sign, " ")
    return unicode_form("NFKC", text)


def _learn(code: int) -> None:
    plain = _plain(chr(code))
    if plain:
        _kinds[ord(plain)] = _kind(plain)
    _folded[code] = ord(plain) if plain else _DROP


def _plain(character: str) -> str:
    if character.isspace():
        return " "
    category = unicodedata.category(character)
    if character in _INVISIBLE or category[0] == "M" or category in ("Cc", "Cf", "Cs", "Co"):
        return ""
    if category == "Nd":
        return str(unicodedata.digit(character))
    if (category[0] == "L" and category != "Lo") or "\u0600" <= character <= "\u06ff":
        character = unicodedata.normalize("NFD", character)[0].lower()[0]
    return _PLAIN.get(character, character)


def _kind(character: str) -> int:
    if character == " ":
        return SPACE
    if character.isdigit():
        return DIGIT
    if not character.isalpha():
        return PUNCTUATION if unicodedata.category(character)[0] == "P" else SYMBOL
    script = unicodedata.name(character, "").partition(" ")[0]
    return {"ARABIC": ARABIC, "LATIN": LATIN}.get(script, OTHER_LETTER)


def shift(mask: NDArray[np.bool_], places: int) -> NDArray[np.bool_]:
    """`result[i]` is `mask[i - places]`."""
    shifted = np.zeros(len(mask), bool)
    if places > 0:
        shifted[places:] = mask[:-places]
    else:
        shifted[:places] = mask[-places:]
    return shifted


def _unstretch(codes: Codes) -> Codes:
    # Doubled letters stay: many words differ by nothing else (ممثل, مثل).
    repeats = codes[1:] == codes[:-1]
    thirds = (repeats[1:] & repeats[:-1]).nonzero()[0] + 2
    if not len(thirds):
        return codes
    kind = kinds(codes[thirds])
    thirds = thirds[(kind > SPACE) & (kind != DIGIT)]
    return np.delete(codes, [thirds - 1, thirds])


def _join_spaced_letters(codes: Codes) -> Codes:
    kind = kinds(codes)
    in_word = kind >= DIGIT
    alone = (kind > DIGIT) & ~shift(in_word, 1) & ~shift(in_word, -1)
    gaps = (alone[:-2] & alone[2:]).nonzero()[0] + 1
    if len(gaps) < 2:
        return codes
    gaps = gaps[_LETTER_SEPARATORS.take(codes[gaps], mode="clip")]
    # Two lone letters are ordinary writing, so a gap goes only beside another.
    firsts = gaps[:-1][np.diff(gaps) == 2]
    return np.delete(codes, [firsts, firsts + 2])
