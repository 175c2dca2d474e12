"""Charts that rank groups and pages by their share of hate on identity."""

from collections.abc import Sequence

from marqab.storage.query.rate import Rate, share_of
from marqab.translation import Message
from marqab.web.pages.charts import scale
from marqab.web.report.brief import MOST_ROWS, Brief
from marqab.web.report.document import Figure
from marqab.web.report.drawing import COLOURS, INK, LINE, WIDTH, Drawing, shortened

_LEFT, _RIGHT, _TOP, _ROW = 280, WIDTH - 30, 56, 26


def groups(brief: Brief) -> Figure | None:
    return _ranking(brief, "groups", Message("Groups attacked"), brief.groups, "group")


def pages(brief: Brief) -> Figure | None:
    return _ranking(brief, "pages", Message("Hate on identity by page"), brief.pages, "watch")


def _ranking(brief: Brief, chart: str, title: str, rows: Sequence[Rate], by: str) -> Figure | None:
    if not (rows := [row for row in rows if row["validated"]][:MOST_ROWS]):
        return None
    shares, formats = [share_of(row, "identity") for row in rows], brief.formats
    # From the rates, so that the huge interval of a tiny page cannot squeeze the rest.
    axis = scale(min(1.4 * max(own.rate for own in shares), 1) or 0.01, 0.001, 5)
    bottom = _TOP + _ROW * len(rows)
    drawing = Drawing(brief.say(title), bottom + 26, mirrored=brief.language == "ar")

    def x(share: float) -> float:
        return _LEFT + min(share / axis.top, 1) * (_RIGHT - _LEFT)

    drawing.text(12, 20, brief.say(title), size=15, fill=INK, font_weight="bold")
    drawing.text(12, 40, brief.say(Message("Flagged share of all posts, with its 95% interval")))
    for tick in axis.ticks:
        drawing.line(x(tick), _TOP, x(tick), bottom, LINE)
        written = formats.percent(tick, 1 if axis.ticks[1] < 0.01 else 0)
        drawing.text(x(tick), bottom + 16, written, "middle", 11)
    for place, (row, own) in enumerate(zip(rows, shares, strict=True)):
        y, name = _TOP + _ROW * place, brief.row_name(row, by)
        drawing.text(_LEFT - 62, y + 17, shortened(name, 30), "end", fill=INK)
        drawing.box(_LEFT, y + 5, x(own.rate) - _LEFT, 16, fill=COLOURS["identity"], opacity="0.8")
        drawing.line(x(own.low), y + 13, x(own.high), y + 13, INK, stroke_width=1.5)
        drawing.text(_LEFT - 8, y + 17, formats.percent(own.rate), "end", fill=INK)
        link = brief.posts_link("identity", row, by)
        drawing.opens(link, name, 0, y, WIDTH, _ROW)
    return Figure(title, drawing.svg(), chart)
