"""A report as plain blocks, which the HTML template and the DOCX writer both lay out.

Any text in a block may be a `Message`, which is translated when it is laid out.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

ISOLATE, END_ISOLATE = "\u2068", "\u2069"
# Invisible letters, by whether they read from the right.
MARKS = {False: "\u200e", True: "\u200f"}
# What XML cannot hold, and what would reorder the text around it.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def plain(text: str) -> str:
    return _UNSAFE.sub("", text)


def apart(text: str) -> str:
    """A name or a quotation that keeps its own direction inside a sentence."""
    return f"{ISOLATE}{plain(text)}{END_ISOLATE}"


@dataclass(frozen=True)
class Cell:
    text: str
    # The page that lists the posts behind it. A file has no links.
    link: str | None = None
    # In small print below it.
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Paragraph:
    text: str
    # `own` is the analyst's text, which may be in another language than the report.
    style: Literal["body", "own", "note", "warning", "heading"] = "body"


@dataclass(frozen=True)
class Bullets:
    items: Sequence[Cell]


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    # The columns' widths, relative to each other.
    widths: Sequence[float]
    # The columns at which another list begins, unrelated to the rows of the one before.
    divided_at: Sequence[int] = ()


@dataclass(frozen=True)
class Figure:
    title: str
    svg: str
    # The parameters by which it is downloaded.
    chart: str
    theme: str | None = None


@dataclass(frozen=True)
class Quotation:
    text: str
    source: Cell


Block = Paragraph | Bullets | Table | Figure | Quotation


@dataclass(frozen=True)
class Section:
    id: str
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    language: str
    title: str
    # What it covers, as names and values.
    facts: Sequence[tuple[str, str]]
    sections: Sequence[Section]

    @property
    def figures(self) -> list[Figure]:
        return [b for section in self.sections for b in section.blocks if isinstance(b, Figure)]
