"""Charts over time: the flagged shares with their events, and a theme's posts."""

from collections.abc import Callable, Sequence
from datetime import datetime, time
from itertools import groupby
from math import ceil

from marqab.storage.query.rate import share_of
from marqab.translation import Message
from marqab.web.pages.charts import Scale, Trend, scale
from marqab.web.report.brief import Brief
from marqab.web.report.document import Figure
from marqab.web.report.drawing import (
    COLOURS,
    INK,
    LINE,
    MUTED,
    PAPER,
    VOLUME,
    WIDTH,
    Drawing,
    shortened,
    text_width,
)

_LEFT, _RIGHT = 54, WIDTH - 16
_MOST_LABELS = 8


class _Plot:
    """One panel. Time runs from left to right in every language."""

    def __init__(self, drawing: Drawing, steps: int, top: int, bottom: int, axis: Scale) -> None:
        self.drawing, self.top, self.bottom, self.axis = drawing, top, bottom, axis
        self.step_width = (_RIGHT - _LEFT) / steps

    def x(self, place: float) -> float:
        return _LEFT + place * self.step_width

    def y(self, value: float) -> float:
        return self.bottom - min(value / self.axis.top, 1) * (self.bottom - self.top)

    def grid(self, written: Callable[[float], str]) -> None:
        for tick in self.axis.ticks:
            self.drawing.line(_LEFT, self.y(tick), _RIGHT, self.y(tick), LINE)
            self.drawing.text(_LEFT - 6, self.y(tick) + 4, written(tick), "end", 11)

    def bars(self, values: Sequence[int], colour: str) -> None:
        for place, y in enumerate(map(self.y, values)):
            width, height = 0.8 * self.step_width, self.bottom - y
            self.drawing.box(self.x(place + 0.1), y, width, height, fill=colour)

    def opens(self, place: int, link: str | None, tip: str) -> None:
        size = self.step_width, self.bottom - self.top
        self.drawing.opens(link, tip, self.x(place), self.top, *size)

    def dates(self, brief: Brief, starts: Sequence[datetime], step: str) -> None:
        has_hours = step in ("minute", "quarter", "hour")
        places: Sequence[int] = range(len(starts))
        if has_hours and len(midnights := [n for n in places if starts[n].time() == time()]) > 1:
            places = midnights
        for place in places[:: ceil(len(places) / _MOST_LABELS)]:
            at = starts[place].astimezone(brief.view.zone)
            day = brief.formats.day(at, "MMM y" if step == "month" else "d MMM")
            written = f"{at:%H:%M}" if has_hours and at.time() != time() else day
            x = min(self.x(place + (0 if has_hours else 0.5)), WIDTH - text_width(written, 11) / 2)
            self.drawing.text(x, self.bottom + 17, written, "middle", 11)


def timeline(brief: Brief) -> Figure | None:
    if not (trend := brief.trend):
        return None
    title, rows, formats = Message("Flagged share over time"), trend.rows, brief.formats
    drawing = Drawing(brief.say(title), 400)
    shares = _Plot(drawing, len(rows), 78, 275, trend.shares)
    volume = _Plot(drawing, len(rows), 312, 372, trend.volume)
    shares.grid(lambda tick: formats.percent(tick, 0))
    volume.grid(formats.number)
    keys = [(COLOURS[kind], formats.name(kind)) for kind in trend.kinds]
    for x, width, is_whole in trend.hatching(len(brief.figures["watches"])):
        left, scaled = _LEFT + x * (_RIGHT - _LEFT) / 100, width * (_RIGHT - _LEFT) / 100
        height = shares.bottom - shares.top if is_whole else 10
        drawing.box(left, shares.top, scaled, height, fill=LINE, opacity="0.7", class_="gap")
    keys += [(LINE, brief.say(Message("Not collected")))] * bool(trend.gaps)
    for kind in reversed(trend.kinds):
        _curve(shares, trend, kind)
    if sum(_counted_once(shares, trend, kind) for kind in trend.kinds):
        keys.append((PAPER, brief.say(Message("Copies counted once"))))
    _events(brief, shares, trend)
    _heading(brief, drawing, brief.say(title), keys)
    _caption(brief, drawing, 300, brief.say(Message("Posts assessed")))
    volume.bars([row["posts"] for row in rows], VOLUME)
    volume.dates(brief, [row["start"] for row in rows], trend.step)
    for place, row in enumerate(rows if brief.linked else ()):
        when = brief.period(row["start"], row["end"])
        flagged = (
            f"{formats.name(k)} {formats.percent(share_of(row, k).rate)}" for k in trend.kinds
        )
        label = "offensive" if "offensive" in trend.kinds else "hate"
        shares.opens(place, brief.posts_link(label, row, trend.step), " · ".join((when, *flagged)))
        tip = f"{when} · {formats.number(row['posts'])}"
        volume.opens(place, brief.posts_link("assessed", row, trend.step), tip)
    return Figure(title, drawing.svg(), "timeline")


def theme_chart(brief: Brief, name: str, search: str) -> Figure | None:
    if not (steps := brief.narratives.follow(search)):
        return None
    drawing, colour = Drawing(name, 230), COLOURS["identity"]
    plot = _Plot(drawing, len(steps), 62, 202, scale(max(s["hate"] for s in steps) or 1, 1))
    plot.grid(brief.formats.number)
    plot.bars([step["hate"] for step in steps], VOLUME)
    plot.bars([step["posts"] for step in steps], colour)
    plot.dates(brief, [step["start"] for step in steps], brief.narratives.step)
    keys = (colour, Message("In this theme")), (VOLUME, Message("Other hateful posts"))
    _heading(brief, drawing, name, [(tone, brief.say(text)) for tone, text in keys])
    for place, step in enumerate(steps):
        period = brief.view.period(step["start"], step["end"])
        tip = f"{brief.period(step['start'], step['end'])} · {brief.formats.number(step['posts'])}"
        plot.opens(place, brief.search_link(search, **period), tip)
    return Figure(name, drawing.svg(), "theme", name)


def _curve(plot: _Plot, trend: Trend, kind: str) -> None:
    """A step with no posts breaks the line, and a step on its own is drawn across its width."""
    for has_posts, entries in groupby(enumerate(trend.rows), lambda entry: entry[1]["posts"] > 0):
        if not has_posts:
            continue
        run = [(place, share_of(row, kind)) for place, row in entries]
        offsets = (0.15, 0.85) if len(run) == 1 else (0.5,)
        points = [(plot.x(place + offset), own) for place, own in run for offset in offsets]
        band = [(x, plot.y(own.high)) for x, own in points]
        band += [(x, plot.y(own.low)) for x, own in reversed(points)]
        plot.drawing.path(band, fill=COLOURS[kind], opacity="0.14")
        plot.drawing.path(
            [(x, plot.y(own.rate)) for x, own in points],
            fill="none",
            stroke=COLOURS[kind],
            stroke_width=2,
            stroke_linejoin="round",
            stroke_dasharray="5 3" if kind == "political" else "none",
        )


def _counted_once(plot: _Plot, trend: Trend, kind: str) -> int:
    """Rings the steps that copies moved, and returns their number."""
    steps = ((place, row.get("copies_once", {})) for place, row in enumerate(trend.rows))
    moved = [(place, once) for place, once in steps if kind in once.get("moved", ())]
    for place, once in moved:
        x, y = plot.x(place + 0.5), plot.y(share_of(once, kind).rate)
        plot.drawing.dot(x, y, 4, fill=PAPER, stroke=COLOURS[kind], stroke_width=1.5)
    return len(moved)


def _events(brief: Brief, plot: _Plot, trend: Trend) -> None:
    """Numbered, as titles would run into each other. The report lists them below the chart."""
    free_from = 0.0
    for number, event in enumerate(brief.events, 1):
        noon = datetime.combine(event.day, time(12), brief.view.zone)
        x = _LEFT + trend.x_at(noon) * (_RIGHT - _LEFT) / 100
        badge = max(x, free_from)
        free_from = badge + 19
        points = [(badge, plot.top - 12), (x, plot.top), (x, plot.bottom)]
        plot.drawing.path(points, fill="none", stroke=MUTED, stroke_dasharray="2 3")
        plot.drawing.dot(badge, plot.top - 14, 9, fill=INK)
        plot.drawing.text(badge, plot.top - 10, str(number), "middle", 11, fill=PAPER)


def _heading(brief: Brief, drawing: Drawing, title: str, keys: list[tuple[str, str]]) -> None:
    drawing.mirrored = brief.language == "ar"
    drawing.text(12, 20, shortened(title, 75), size=15, fill=INK, font_weight="bold")
    x = 12.0
    for colour, text in keys:
        edge = COLOURS["identity"] if colour == PAPER else colour
        drawing.dot(x + 5, 38, 4.5, fill=colour, stroke=edge, stroke_width=1.5)
        drawing.text(x + 16, 42, text)
        x += text_width(text) + 30
    drawing.mirrored = False


def _caption(brief: Brief, drawing: Drawing, y: int, text: str) -> None:
    is_arabic = brief.language == "ar"
    drawing.text(WIDTH - 12 if is_arabic else 12, y, text, "end" if is_arabic else "start")
