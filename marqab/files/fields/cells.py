"""One cell as an id or a count, whatever a spreadsheet has done to it."""

import re
from collections.abc import Iterable
from typing import Any

from marqab.crawlers.shapes import count_at
from marqab.files.records import RowError, cell_text, clean_text

MAX_ID_LENGTH = 200
# Past this, a floating-point number has lost digits.
_EXACT = 2**53
_WHOLE = re.compile(r"(\d+)[.,]0+")
_EXPONENT = re.compile(r"\d([.,]\d+)?[eE]\+(\d{1,2})")
ZERO_FILLED = re.compile(r"\d{15}0+")
_GROUPED = re.compile(r"\d{1,3}([,.\s٬])\d{3}(\1\d{3}){3,}")
_LARGE_COUNT = re.compile(r"\d{1,3}(?:[,.\s٬]\d{3}){3}")
_SCALES = {"ألف": "k", "آلاف": "k", "الف": "k", "مليون": "m", "ملايين": "m"}
_PLAIN_ID = re.compile(r"[A-Za-z0-9_]{5,99}|[0-9]{1,4}")
NO_VALUE = frozenset(("", "-", "n/a", "#n/a", "nan", "null", "none"))


class RoundedError(RowError):
    """A spreadsheet kept only the first digits of an id."""


def identifier(cell: Any) -> str:
    if type(cell) is str and _PLAIN_ID.fullmatch(cell):
        return cell
    if isinstance(cell, float) and abs(cell) >= _EXACT:
        raise RoundedError
    text = _ungrouped(clean_text(cell).removeprefix("'").removeprefix('="').removesuffix('"'))
    if len(text) > MAX_ID_LENGTH:
        raise RowError(
            "its id is longer than {limit} characters", limit=MAX_ID_LENGTH, cli="(see --id-column)"
        )
    if match := _EXPONENT.fullmatch(text):
        if int(match[2]) > len(match[1] or ".") - 1 and int(match[2]) > 9:
            raise RoundedError
        text = cell_text(float(text.replace(",", "."))) if int(match[2]) < 15 else text
    text = match[1] if (match := _WHOLE.fullmatch(text)) else text
    if text.isdecimal():
        return "".join(str(int(digit)) for digit in text)
    return "" if text.lower() in NO_VALUE else text


def _ungrouped(text: str) -> str:
    """A long number without the thousands separators that a spreadsheet's format gave it."""
    return text.replace(match[1], "") if (match := _GROUPED.fullmatch(text)) else text


def are_rounded(cells: Iterable[Any]) -> bool:
    """Excel keeps 15 digits of a number and fills the rest with zeros, as few real ids end."""
    texts = {_ungrouped(cell_text(cell)) for cell in cells if type(cell) in (str, int, float)}
    long = [text for text in texts if len(text) > 15 and text.isdecimal()]
    return len(long) > 4 and all(map(ZERO_FILLED.fullmatch, long))


def reference(cell: Any) -> str | None:
    try:
        return None if not cell or cell in ("0", "root") else identifier(cell) or None
    except RowError:
        return None


def count(cell: Any) -> int | None:
    if type(cell) is not str:
        is_whole = type(cell) is int or (type(cell) is float and cell.is_integer())
        return int(cell) if is_whole and 0 <= cell < 10**12 else None
    if len(cell := cell.strip()) < 13 and cell.isdecimal():
        return int(cell)
    if _EXPONENT.fullmatch(cell):
        return count(float(cell.replace(",", ".")))
    if _LARGE_COUNT.fullmatch(cell):
        return int(re.sub(r"\D", "", cell))
    for word, letter in _SCALES.items():
        cell = cell.replace(word, letter)
    return count_at(re.sub(r"[.,]00?$", "", cell))
