"""An SVG drawing that needs no style sheet, and its PNG."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from marqab.errors import MarqabError
from marqab.web.pages.post_text import direction
from marqab.web.report.document import plain

WIDTH = 760
INK, MUTED, LINE, VOLUME, PAPER = "#17262b", "#59686d", "#e2e0d9", "#b4c3c6", "#ffffff"
COLOURS = {"identity": "#b8440b", "political": "#2563b0", "offensive": "#806300"}
# Each has both Arabic and Latin letters, and one or another comes with every system.
_FONTS = "'Segoe UI', Arial, 'DejaVu Sans', 'Noto Sans', 'Noto Sans Arabic', sans-serif"
_PIXELS_A_UNIT = 2.5
_LETTER_WIDTH = 0.58


class Drawing:
    """With `mirrored`, what is placed from the left is drawn from the right."""

    def __init__(self, title: str, height: float, mirrored: bool = False) -> None:
        self.mirrored = mirrored
        self.root = self.add(
            Element("root"),
            "svg",
            xmlns="http://www.w3.org/2000/svg",
            viewBox=f"0 0 {WIDTH} {height:g}",
            width=WIDTH,
            height=height,
            font_family=_FONTS,
            direction="ltr",
        )
        self.add(self.root, "title").text = plain(title)
        self.add(self.root, "rect", width=WIDTH, height=height, fill=PAPER)

    def add(self, parent: Element, tag: str, **given: Any) -> Element:
        attributes = {
            name.strip("_").replace("_", "-"): f"{v:.1f}" if isinstance(v, float) else str(v)
            for name, v in given.items()
        }
        return SubElement(parent, tag, attributes)

    def x(self, x: float) -> float:
        return WIDTH - x if self.mirrored else x

    def line(self, x1: float, y1: float, x2: float, y2: float, colour: str, **more: Any) -> None:
        self.add(
            self.root, "line", x1=self.x(x1), y1=y1, x2=self.x(x2), y2=y2, stroke=colour, **more
        )

    def box(
        self, x: float, y: float, width: float, height: float, parent: Any = None, **more: Any
    ) -> Element:
        left, parent = min(self.x(x), self.x(x + width)), self.root if parent is None else parent
        return self.add(parent, "rect", x=left, y=y, width=width, height=height, **more)

    def dot(self, x: float, y: float, radius: float, **more: Any) -> None:
        self.add(self.root, "circle", cx=self.x(x), cy=y, r=radius, **more)

    def path(self, points: Iterable[tuple[float, float]], **more: Any) -> None:
        steps = " ".join(f"{self.x(x):.1f},{y:.1f}" for x, y in points)
        self.add(self.root, "path", d=f"M{steps}", **more)

    def text(
        self, x: float, y: float, text: str, anchor: str = "start", size: int = 12, **more: Any
    ) -> None:
        if self.mirrored:
            anchor = {"start": "end", "end": "start"}.get(anchor, anchor)
        more = {"fill": MUTED, "font_size": size, "text_anchor": anchor} | more
        text = plain(text)
        is_arabic = direction(text) == "rtl" and any(map(str.isalpha, text))
        # An embedding, since renderers disagree on what `direction` does to the anchor.
        written = f"\u202b{text}\u202c" if is_arabic else text
        self.add(self.root, "text", x=self.x(x), y=y, **more).text = written

    def opens(self, link: str | None, tip: str, x: float, y: float, *size: float) -> None:
        """Makes an area lead to its posts."""
        if link:
            anchor = self.add(self.root, "a", href=link, aria_label=plain(tip))
            self.add(anchor, "title").text = plain(tip)
            self.box(x, y, size[0], size[1], anchor, fill=PAPER, fill_opacity="0")

    def svg(self) -> str:
        return tostring(self.root, "unicode")


def text_width(text: str, size: int = 12) -> float:
    """About right for the widest of the fonts."""
    return len(text) * size * _LETTER_WIDTH


def shortened(text: str, most: int) -> str:
    text = re.sub(r"\s+", " ", text)
    return text if len(text) <= most else f"{text[: most - 1].rstrip()}…"


def as_png(svg: str) -> bytes:
    if not _has_fonts():
        raise MarqabError("Charts need a font with Arabic letters, such as DejaVu Sans or Noto.")
    return _rendered(svg, _PIXELS_A_UNIT)


def _rendered(svg: str, zoom: float) -> bytes:
    from resvg_py import svg_to_bytes

    return svg_to_bytes(svg_string=svg, zoom=zoom)


@cache
def _has_fonts() -> bool:
    """Without one, the labels would be left out in silence."""
    blank, written = Drawing("", 20), Drawing("", 20)
    written.text(0, 15, "مرقب")
    return _rendered(blank.svg(), 1) != _rendered(written.svg(), 1)
