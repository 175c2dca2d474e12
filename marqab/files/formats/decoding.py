"""Bytes to lines of text."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TextIO

from charset_normalizer import CharsetMatch, from_bytes

from marqab.files.records import MAX_DOCUMENT_LENGTH, MAX_LINE_LENGTH, FileError, too_long
from marqab.translation import Message

HEAD_BYTES = 65_536
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1256", "cp1252"]
# Arabic after a trip through the wrong code page, and as Python, R and Excel escape it.
_GARBLED = re.compile(
    "(?:[ØÙ][^\0-\x7f]){3}|(?:[طظ][^\0-\x7f\u0621-\u064a].{0,6}){3}|[Á-í]{5}"
    r"|(?:\\xd[89]\\x..|\\u06..|<U\+06..>|&#1[56]\d\d;){3}"
)
_LOST = re.compile(r"\?{2,} \?{2,}")
_ARABIC = re.compile("[\u0621-\u064a]")


@dataclass
class Text:
    """A text file, and a look at its start that consumes nothing."""

    stream: TextIO
    head: str

    def lines(self, limit: int = MAX_LINE_LENGTH) -> Iterator[str]:
        while line := self.stream.readline(limit):
            if len(line) == limit:
                raise too_long(Message("a line"), limit)
            yield line

    def whole(self) -> str:
        if len(body := self.stream.read(MAX_DOCUMENT_LENGTH)) == MAX_DOCUMENT_LENGTH:
            raise too_long(Message("the page"), MAX_DOCUMENT_LENGTH)
        return body


def open_text(source: io.BufferedReader, encoding: str | None) -> Text:
    encoding = encoding or _encoding(_sample(source))
    try:
        # Bytes that do not decode are kept as surrogates, so that only their row is rejected.
        errors = "replace" if "16" in encoding else "surrogateescape"
        name = "utf-8-sig" if re.sub(r"\W|_", "", encoding.lower()) == "utf8" else encoding
        head = source.peek(HEAD_BYTES)[:HEAD_BYTES].decode(name, "replace")
        stream = io.TextIOWrapper(source, name, errors, newline=None)
    except LookupError:
        raise FileError(
            "{encoding} is not a known encoding.",
            "encoding",
            encoding=encoding,
            cli="See --encoding.",
        ) from None
    if head.startswith("\ufeff"):
        stream.read(1)
    return Text(stream, re.sub("\r\n?", "\n", head.removeprefix("\ufeff")))


def check_legible(texts: Sequence[str]) -> None:
    """Refuse Arabic that was spoilt in saving, which would else be scored as another language."""
    texts = [text for text in texts if text]
    # Arabizi and French come through any code page whole, so they say nothing either way.
    arabic = [text for text in texts if _GARBLED.search(text) or _ARABIC.search(text)]
    garbled = sum(_GARBLED.search(text) is not None for text in arabic)
    if garbled * 2 > min(len(texts), max(len(arabic), 4)):
        raise FileError(
            "its Arabic is garbled; choose an encoding (utf-8 or windows-1256), or save it "
            "again from the original as CSV UTF-8.",
            "encoding",
            cli="See --encoding.",
        )
    lost = sum(_LOST.search(text) is not None for text in texts)
    if lost > 1 and lost * 2 > len(texts) and not any(map(_ARABIC.search, texts)):
        raise FileError(
            "its Arabic was turned into question marks when it was saved; save it again from "
            "the original as CSV UTF-8 or XLSX."
        )


def _encoding(sample: bytes) -> str:
    found = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=9, preemptive_behaviour=False)
    return max(found, key=_likeliness).encoding if found else "utf_8"


def _likeliness(match: CharsetMatch) -> tuple[bool, bool, bool]:
    # The library ranks by how like prose a reading is, which a few emoji or insults are not.
    is_utf8, text = match.encoding == "utf_8" and match.multi_byte_usage > 0, str(match)
    return is_utf8, "\n" in text, re.search(f"{_ARABIC.pattern}{{2}}", text) is not None


def _sample(source: io.BufferedReader) -> bytes:
    """The first block that says something of the encoding, ending on a whole character."""
    block = source.peek(HEAD_BYTES)[:HEAD_BYTES]
    if source.seekable():
        blocks = iter(lambda: source.read(HEAD_BYTES), b"")
        block = next((each for each in blocks if not each.isascii()), block)
        source.seek(0)
    end = len(block)
    while end >= 4096 and (block[end - 1] > 0x7F or 0xD8 <= block[end - 2] <= 0xDB):
        end -= 2
    return block[:end]
