"""Template filters for a post's text: an excerpt, marked words, and its direction."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from markupsafe import Markup

from marqab.masking import EMAIL, PHONE, USER
from marqab.storage.query.queries import parse_query, wanted_phrases
from marqab.storage.query.words import WRITTEN_WORD, fold_words

_HANDLE_OR_LINK = re.compile(rf"@\w+|https?://\S+|{re.escape(EMAIL)}|{re.escape(PHONE)}", re.ASCII)
_MANY_MASKS = re.compile(rf"{USER}\b(?:\s+{USER}\b){{2,}}")
_ARABIC, _LATIN = re.compile("[\u0621-\u06d3]+"), re.compile("[A-Za-zÀ-ÿ]+")


def excerpt(text: str | None, length: int) -> str:
    """The start of the text. A reply to many people would otherwise show only their masks."""
    text = _MANY_MASKS.sub(lambda run: f"{USER} ×{run[0].count(USER)}", text or "")
    return text if len(text) <= length else text[:length].rsplit(" ", 1)[0] + "…"


def highlight(text: str, words: Sequence[Mapping[str, Any]] | None, offset: int = 0) -> Markup:
    """The text, escaped, with each word's span marked. `offset` is where the text starts."""
    parts, done = [], 0
    for word in sorted(words or (), key=lambda word: word["start"]):
        start, end = word["start"] - offset, word["end"] - offset
        if done <= start < end <= len(text):
            parts += [text[done:start], Markup("<mark>%s</mark>") % text[start:end]]
            done = end
    marked = Markup().join([*parts, text[done:]])
    # Or, in Arabic text, the sign would jump to the other end of the mask.
    return marked.replace(USER, Markup("<bdi>%s</bdi>") % USER)


def search_hits(text: str, search: str | None) -> list[dict[str, int]]:
    """Where the text has the words searched for, in any spelling that the search finds."""
    sought = wanted_phrases(parse_query(search or ""))
    wanted = {word for p in sought for word in (*p.forms, *p.rest)}
    words = list(WRITTEN_WORD.finditer(text)) if wanted else []
    folded = fold_words([word[0] for word in words]) if words else []
    hits = (word for word, plain in zip(words, folded, strict=True) if wanted & {*plain.split()})
    return [{"start": word.start(), "end": word.end()} for word in hits]


def direction(text: str) -> str:
    """`dir="auto"` goes by the first letter, and so turns round an Arabic reply to `@user`."""
    words = _HANDLE_OR_LINK.sub("", text)
    return "rtl" if 2 * len(_ARABIC.findall(words)) > len(_LATIN.findall(words)) else "auto"
