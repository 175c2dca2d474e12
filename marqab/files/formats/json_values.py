"""JSON and JSON Lines as a stream of values, so that a large file is never held whole."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

import msgspec

from marqab.files.formats.decoding import Text
from marqab.files.records import MAX_DOCUMENT_LENGTH, FileError, RowError, too_long
from marqab.translation import Message

Value = tuple[int, Any]

_BLOCK = 1 << 20
# A document longer than this is handed on in parts.
_WHOLE_LENGTH = 16_000_000
_BETWEEN = re.compile(r"(?:[\s,]+|//[^\n]*\n|```\w*|for \(;;\);)*")
_NOT_A_VALUE = re.compile(r"\s*(//|```|$)")
_decode_line = msgspec.json.Decoder().decode
_decoder = json.JSONDecoder(strict=False)


def is_lines(head: str, named_so: bool) -> bool:
    first, ended, rest = head[_after_filler(head, 0) :].partition("\n")
    if first.strip() == "{" or first.startswith("["):
        return False
    return named_so or bool(ended and (first.rstrip(" ,").endswith("}") or rest.startswith("{")))


def line_values(text: Text) -> Iterator[Value]:
    """Each line's value, or a `RowError` in its place."""
    for place, line in enumerate(text.lines(MAX_DOCUMENT_LENGTH), 1):
        try:
            yield place, _decode_line(line)
        except (ValueError, RecursionError):
            if not _NOT_A_VALUE.match(line):
                yield place, _loose_value(line)


def _loose_value(line: str) -> Any:
    """What Python and people write that strict JSON forbids: NaN, raw tabs, a closing comma."""
    try:
        return _decoder.decode(
            re.sub(r",\s{0,9}\}$", "}", line.strip("\ufeff\n ,")).removeprefix("for (;;);")
        )
    except ValueError as error:
        return RowError(
            "it is not valid JSON ({error})", error=getattr(error, "msg", "a number is too long")
        )
    except RecursionError:
        return RowError("it is nested too deeply")


def _after_filler(text: str, start: int) -> int:
    match = _BETWEEN.match(text, start)
    return match.end() if match else start


class _TooLongError(Exception):
    """The value that starts here does not end within the length allowed."""


class JsonStream:
    """Gives the items of a top-level array, or each top-level object, with the line it starts on.

    An object too long to hold is given as many small ones of the same shape: each has the
    members read so far and one item of a list.
    """

    def __init__(self, stream: TextIO) -> None:
        self._stream, self._buffer, self._at = stream, "", 0
        self._line, self._counted = 1, 0

    def __iter__(self) -> Iterator[Value]:
        try:
            while character := self._peek():
                yield from self._items() if character == "[" else self._document()
        except RecursionError:
            raise FileError(
                "the JSON on line {value} is nested too deeply.", value=self._place()
            ) from None
        except _TooLongError:
            raise too_long(
                Message("the value on line {value}", value=self._place()), _WHOLE_LENGTH
            ) from None

    def _document(self, depth: int = 0) -> Iterator[Value]:
        try:
            yield self._place(), self._value()
        except _TooLongError:
            if self._peek() != "{" or depth > 3:
                raise
            yield from self._parts(depth)

    def _items(self, depth: int = 0) -> Iterator[Value]:
        self._at += 1
        while self._peek() != "]":
            yield from self._document(depth)
        self._at += 1

    def _parts(self, depth: int) -> Iterator[Value]:
        members: dict[str, Any] = {}
        self._at += 1
        while self._peek() != "}":
            key = str(self._value())
            self._at += self._peek() == ":"
            try:
                members[key] = self._value()
            except _TooLongError:
                listed = self._peek() == "["
                for place, part in self._items(depth + 1) if listed else self._document(depth + 1):
                    yield place, members | {key: [part] if listed else part}
            else:
                # Only the long list is wanted, and a short one would be repeated with each item.
                if isinstance(members[key], list):
                    del members[key]
        self._at += 1

    def _value(self) -> Any:
        self._peek()
        while True:
            try:
                value, self._at = _decoder.raw_decode(self._buffer, self._at)
                return value
            except json.JSONDecodeError as error:
                held = len(self._buffer) - self._at
                cut_short = "Unterminated" in error.msg or error.pos > len(self._buffer) - 20
                if cut_short and held > _WHOLE_LENGTH:
                    raise _TooLongError from None
                if not (cut_short and self._fill(max(held, _BLOCK))):
                    line = self._place() + error.doc.count("\n", len(error.doc) - held, error.pos)
                    raise FileError(
                        "line {line} is not valid JSON ({msg}).", line=line, msg=error.msg
                    ) from None
            except ValueError:
                raise FileError(
                    "line {value} has a number that is too long.", value=self._place()
                ) from None

    def _peek(self) -> str:
        while True:
            self._at = _after_filler(self._buffer, self._at)
            if len(self._buffer) - self._at > 100 or not self._fill(_BLOCK):
                return self._buffer[self._at : self._at + 1]

    def _fill(self, size: int) -> bool:
        if more := self._stream.read(size):
            self._place()
            self._buffer, self._at, self._counted = self._buffer[self._at :] + more, 0, 0
        return bool(more)

    def _place(self) -> int:
        self._line += self._buffer.count("\n", self._counted, self._at)
        self._counted = self._at
        return self._line
