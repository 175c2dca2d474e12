"""A report as a DOCX file, made with real styles so that an editor can restyle it."""

import re
from collections.abc import Iterator, Sequence
from io import BytesIO
from typing import IO, Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Cm, Pt, RGBColor

from marqab.post import now
from marqab.translation import translate
from marqab.web.pages.post_text import direction
from marqab.web.report.document import (
    END_ISOLATE,
    ISOLATE,
    MARKS,
    Block,
    Bullets,
    Cell,
    Document,
    Figure,
    Paragraph,
    Quotation,
    Table,
    apart,
    plain,
)
from marqab.web.report.drawing import as_png

_TEXT_CM, _FONT = 17, "Arial"
_INK, _MUTED, _ACCENT, _WARNING = "17262B", "59686D", "0D6270", "806300"
_LOCALES = {"en": "en-GB", "fr": "fr-FR", "ar": "ar-SA"}
# Size in points, colour, whether it is bold, and the space before and after.
_STYLES = {
    "Normal": (10.5, _INK, False, 0, 6),
    "Title": (22, _ACCENT, True, 0, 10),
    "Heading 1": (15, _ACCENT, True, 18, 6),
    "Heading 2": (11.5, _INK, True, 12, 4),
    "List Bullet": (10.5, _INK, False, 0, 4),
    "Quote": (11.5, _INK, False, 8, 2),
    "Note": (8.5, _MUTED, False, 2, 4),
    "Warning": (9.5, _WARNING, True, 2, 6),
    "Table Heading": (8.5, _MUTED, True, 3, 3),
    "Table Text": (9.5, _INK, False, 2, 1),
    "Table Note": (7.5, _MUTED, False, 0, 1),
}
_PARAGRAPHS = {"note": "Note", "warning": "Warning", "heading": "Heading 2"}
_ARABIC = "\u0600-\u06ff\u0750-\u077f\ufb50-\ufdff\ufe70-\ufefc"
# A stretch of the other script, by whether the text around it is Arabic.
_FOREIGN = {
    True: re.compile(rf"([A-Za-zÀ-ɏ](?:[^{_ARABIC}]*[A-Za-zÀ-ɏ\d])?)"),
    False: re.compile(rf"([{_ARABIC}](?:[^A-Za-zÀ-ɏ]*[{_ARABIC}])?)"),
}
_ISOLATES = re.compile(f"([{ISOLATE}{END_ISOLATE}])")
# A table with so few rows is not split between pages.
_KEPT_TOGETHER = 9
# Of a table's width. Any less, and one-word headings break.
_NARROWEST = 0.14


def write_docx(document: Document, stream: IO[bytes]) -> None:
    writer = _Writer(document.language)
    writer.file.core_properties.title = document.title[:255]
    writer.paragraph(apart(document.title), "Title")
    for name, value in document.facts:
        writer.paragraph(f"{translate(document.language, name)} · {value}", "Note")
    for section in document.sections:
        writer.paragraph(section.title, "Heading 1")
        for block in section.blocks:
            writer.block(block)
    writer.file.save(stream)


class _Writer:
    def __init__(self, language: str) -> None:
        self.language, self.is_rtl = language, language == "ar"
        self.file = docx.Document()
        facts = self.file.core_properties
        facts.author = facts.last_modified_by = facts.comments = ""
        facts.created = facts.modified = now()
        self._set_styles()
        self._set_page()
        self._ids = {style.name: style.style_id for style in self.file.styles} | {"Normal": None}

    def block(self, block: Block) -> None:
        match block:
            case Paragraph(text, "own"):
                self.paragraph(text, "Normal", is_rtl=_is_rtl(text))
            case Paragraph(text, style):
                self.paragraph(text, _PARAGRAPHS.get(style, "Normal"))
            case Bullets(items):
                for item in items:
                    self.paragraph(item.text, "List Bullet")
            case Quotation(text, source):
                for line, name in ((text, "Quote"), *((note, "Normal") for note in source.notes)):
                    self.paragraph(line, name, _is_rtl(line)).paragraph_format.keep_with_next = True
                self.paragraph(source.text, "Note")
            case Figure(title, svg):
                picture = self.file.add_picture(BytesIO(as_png(svg)), Cm(_TEXT_CM))
                picture._inline.docPr.set("descr", plain(translate(self.language, title)))
            case Table():
                self._table(block)

    def paragraph(self, text: str, style: str, is_rtl: bool | None = None) -> Any:
        return self._fill(self.file.add_paragraph(), text, style, is_rtl)

    def _fill(self, paragraph: Any, text: str, style: str, is_rtl: bool | None = None) -> Any:
        # By its id, since python-docx searches all the styles each time that it is given a name.
        is_rtl, paragraph._p.style = self.is_rtl if is_rtl is None else is_rtl, self._ids[style]
        if is_rtl:
            _child(paragraph._p.get_or_add_pPr(), "bidi")
        for piece, piece_is_rtl in _runs(translate(self.language, text), is_rtl):
            paragraph.add_run(piece).font.rtl = piece_is_rtl or None
        return paragraph

    def _table(self, block: Table) -> None:
        table = self.file.add_table(0, len(block.header), "Table Grid")
        table.autofit, table.table_direction = False, self.is_rtl or None
        for column, share in zip(table.columns, _shares(block.widths), strict=True):
            column.width = Cm(_TEXT_CM * share)
        lines = [list(map(Cell, block.header)), *block.rows]
        for number, line in enumerate(lines):
            row = table.add_row()
            _child(row._tr.get_or_add_trPr(), "cantSplit")
            for box, cell in zip(row.cells, line, strict=True):
                style = "Table Text" if number else "Table Heading"
                first = self._fill(box.paragraphs[0], self._in_cell(cell.text), style)
                if number < len(lines) - 1 and (not number or len(lines) <= _KEPT_TOGETHER):
                    first.paragraph_format.keep_with_next = True
                for note in cell.notes:
                    self._fill(box.add_paragraph(), self._in_cell(note), "Table Note")
        for box in (box for place in block.divided_at for box in table.columns[place].cells):
            edges = _child(box._tc.get_or_add_tcPr(), "tcBorders")
            _child(edges, "left", val="single", sz="12", color=_MUTED)
        _child(table.rows[0]._tr.get_or_add_trPr(), "tblHeader")
        self.paragraph("", "Table Note")

    def _in_cell(self, text: str) -> str:
        """Bare figures read from the left in every language."""
        shown = translate(self.language, text)
        return shown if any(map(str.isalpha, shown)) else apart(shown)

    def _set_styles(self) -> None:
        styles = self.file.styles
        for name, (size, colour, is_bold, before, after) in _STYLES.items():
            style = (
                styles[name] if name in styles else styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
            )
            # Made afresh, since the template's theme fonts would win over a named one.
            style.element._remove_rPr()
            font, spacing = style.font, style.paragraph_format
            font.name, font.size, font.color.rgb = _FONT, Pt(size), RGBColor.from_string(colour)
            font.bold = font.cs_bold = is_bold
            # Arabic takes its font, size and language from settings of its own.
            style.element.rPr.rFonts.set(qn("w:cs"), _FONT)
            _child(style.element.rPr, "szCs", val=str(round(2 * size)))
            latin = _LOCALES["en" if self.is_rtl else self.language]
            _child(style.element.rPr, "lang", val=latin, bidi=_LOCALES["ar"])
            spacing.space_before, spacing.space_after = Pt(before), Pt(after)
            spacing.line_spacing = 1.1
        for edge in list(borders := styles["Table Grid"].element.find(f".//{qn('w:tblBorders')}")):
            edge.set(qn("w:color"), "D5D3CC")
            if edge.tag in map(qn, ("w:left", "w:right", "w:insideV")):
                borders.remove(edge)

    def _set_page(self) -> None:
        page = self.file.sections[0]
        page.page_width, page.page_height = Cm(21), Cm(29.7)
        page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Cm(2)
        footer = page.footer.paragraphs[0]
        footer.style, footer.alignment = "Note", WD_ALIGN_PARAGRAPH.CENTER
        _child(_child(footer._p, "fldSimple", instr="PAGE"), "r")


def _shares(widths: Sequence[float]) -> list[float]:
    """Narrow columns are widened at the cost of the others."""
    spare = [max(width / sum(widths) - _NARROWEST, 0) for width in widths]
    return [_NARROWEST + (1 - _NARROWEST * len(widths)) * own / sum(spare) for own in spare]


def _child(parent: Any, tag: str, **attributes: str) -> Any:
    child = OxmlElement(f"w:{tag}", {qn(f"w:{name}"): value for name, value in attributes.items()})
    parent.append(child)
    return child


def _is_rtl(text: str) -> bool:
    if (first := text.lstrip(ISOLATE)[:1]) in MARKS.values():
        return first == MARKS[True]
    return any(map(str.isalpha, text)) and direction(text) == "rtl"


def _runs(text: str, is_rtl: bool) -> Iterator[tuple[str, bool]]:
    """Pieces of one direction each. Word knows no isolates, so marks stand at their edges."""
    parts, directions = _ISOLATES.split(text), [is_rtl]
    for place, part in enumerate(parts):
        outer = directions[-1]
        if part == ISOLATE:
            directions.append(_is_rtl(_isolated(parts[place + 1 :])))
        elif part == END_ISOLATE:
            directions = directions[:-1] or directions
        else:
            for number, piece in enumerate(_FOREIGN[outer].split(plain(part))):
                yield from [(piece, outer != bool(number % 2))] if piece else []
        if (inner := directions[-1]) != outer:
            yield from ((MARKS[each], each) for each in (outer, inner))


def _isolated(parts: list[str]) -> str:
    """The text up to the end of the isolate that has just begun."""
    depth, found = 1, []
    for part in parts:
        depth += (part == ISOLATE) - (part == END_ISOLATE)
        if not depth:
            break
        found.append(part)
    return "".join(found)
