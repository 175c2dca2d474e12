"""The apostrophes that keep a spreadsheet from running a CSV cell, and their removal."""

import re
from functools import lru_cache

_LEADING = r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])"
# Excel in French and Arabic settings splits a line at semicolons, and then misses the quotes that
# hold a cell together, so a formula can also start after a semicolon or a line break.
_BREAK = r'([;\t\n]"{0,9})'
_INNER = r"""(?='{0,9} ?(?:=(?!=)|[+\-@][\w.+]{0,40}[(|!]))"""
_NEEDS_LEADING, _HAS_LEADING = re.compile(_LEADING), re.compile(f"'{_LEADING}")
_NEEDS_INNER, _HAS_INNER = re.compile(_BREAK + _INNER), re.compile(f"{_BREAK}'{_INNER}")
_NEGATIVE_NUMBER = re.compile(r"-\d+(\.\d+)?")


# Most cells of an export repeat a few labels.
@lru_cache(maxsize=256)
def guard(text: str) -> str:
    if ";" in text or "\n" in text or "\t" in text:
        text = _NEEDS_INNER.sub(r"\1'", text)
    is_formula = _NEEDS_LEADING.match(text) and not _NEGATIVE_NUMBER.fullmatch(text)
    return f"'{text}" if is_formula else text


def unguard(text: str) -> str:
    if "'" not in text:
        return text
    return _HAS_INNER.sub(r"\1", text[1:] if _HAS_LEADING.match(text) else text)
