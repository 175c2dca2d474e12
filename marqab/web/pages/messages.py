"""Errors and notes that other packages word in English, put into the reader's language.

In `locales/LANGUAGE/messages.po`, `{}` stands for a name, a number or words that are left out.
"""

import re
from functools import cache

from babel.messages.pofile import read_po

from marqab.translation import LOCALES, Message, translate, translations

_LONGEST = 2500
# An aside that names a command-line option means nothing on a page.
_OPTION_HINT = re.compile(r" \((?:see )?--[a-z-]+\)")


def translate_message(language: str, message: str) -> str:
    """A message that is not in the catalogue stays in English."""
    if isinstance(message, Message) and (
        message.values or message.cli or translations(language).gettext(message.id) != message.id
    ):
        return translate(language, message)
    message = _OPTION_HINT.sub("", message)
    if len(message) > _LONGEST or not (translated := _translated(language, message)):
        return message
    # Without this mark, a sentence that begins with a Latin name is laid out from the left.
    return f"\u200f{translated}" if language == "ar" else translated


def _translated(language: str, message: str, places: int = 2) -> str | None:
    # A file's name, a row or both may come first.
    place, _, rest = message.partition(": ")
    if places and rest and (after := _translated(language, rest, places - 1)):
        return f"{_sentence(language, place) or _isolated(place)}: {after}"
    return _sentence(language, message)


def _sentence(language: str, sentence: str) -> str | None:
    for pattern, wording in _patterns(language):
        if found := pattern.fullmatch(sentence):
            return wording.format(*map(_isolated, found.groups()))
    return None


@cache
def _patterns(language: str) -> list[tuple[re.Pattern[str], str]]:
    """The most exact first."""
    paths = (LOCALES / language).glob("messages.po")
    entries = [entry for path in paths for entry in read_po(path.open("rb")) if entry.id]
    entries.sort(key=lambda entry: -len(entry.id))
    return [(_pattern(str(entry.id)), str(entry.string)) for entry in entries]


def _pattern(english: str) -> re.Pattern[str]:
    fixed = map(re.escape, english.removesuffix(".").split("{}"))
    return re.compile("(.+?)".join(fixed) + r"\.?")


def _isolated(text: str) -> str:
    return f"\u2068{text}\u2069"
