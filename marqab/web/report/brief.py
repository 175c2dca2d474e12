"""What a report is about and who it is for, with the figures that several sections share."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from marqab.counted import hate_kind
from marqab.jobs.rates import ranked
from marqab.storage.columns import MICROSECOND
from marqab.storage.groups import group_names
from marqab.storage.query.campaigns import Campaigns, find_campaigns
from marqab.storage.query.narratives import CountedTheme, Narratives, Theme
from marqab.storage.query.posts import StoredPost
from marqab.storage.query.rate import Rate, share_of, value_of
from marqab.storage.reporting.events import DatedEvent, list_events
from marqab.storage.reporting.examples import Example, list_examples
from marqab.translation import Message, translate
from marqab.web.pages.charts import Trend
from marqab.web.pages.figures import headline_figures
from marqab.web.pages.formats import GAP, Formats, starts_day
from marqab.web.pages.links import url
from marqab.web.pages.post_text import direction
from marqab.web.pages.view import View
from marqab.web.report.document import END_ISOLATE, ISOLATE, MARKS, Cell, apart

MOST_ROWS, SMALL_PAGE = 12, 100


@dataclass(frozen=True)
class Brief:
    view: View
    language: str
    # Only a page has links: a file is passed on to outsiders.
    linked: bool = False
    # False on the team's own pages, which may show words that nobody has reviewed.
    to_publish: bool = True

    @cached_property
    def formats(self) -> Formats:
        return Formats(self.language)

    @cached_property
    def figures(self) -> dict[str, Any]:
        return headline_figures(self.view)

    @property
    def total(self) -> Rate:
        return self.figures["total"]

    @property
    def trend(self) -> Trend | None:
        return self.figures["trend"]

    @cached_property
    def groups(self) -> list[Rate]:
        """Those that were attacked, the most attacked first."""
        return [row for row in self.view.rates.by("group") if row["identity"]]

    @cached_property
    def pages(self) -> list[Rate]:
        """By their share. Small ones come last, or one post among three would lead the table."""
        rows = ranked([row for row in self.view.rates.by("watch") if row["posts"]], "identity_rate")
        return sorted(rows, key=lambda row: (not row["validated"], row["posts"] < SMALL_PAGE))

    @cached_property
    def campaigns(self) -> Campaigns:
        return find_campaigns(self.view.store, self.view.filters, fewest=5)

    @cached_property
    def narratives(self) -> Narratives:
        return Narratives(self.view.store, self.view.filters, self.view.zone, self.to_publish)

    @cached_property
    def themes(self) -> list[Theme]:
        return self.narratives.themes()

    @cached_property
    def named_themes(self) -> list[CountedTheme]:
        return self.narratives.named_themes()

    @cached_property
    def examples(self) -> list[Example]:
        return list_examples(self.view.store, self.view.filters)

    @cached_property
    def events(self) -> list[DatedEvent]:
        """Those on the days of the timeline."""
        if not self.trend:
            return []
        edges = self.trend.rows[0]["start"], self.trend.rows[-1]["end"] - MICROSECOND
        first, last = (edge.astimezone(self.view.zone).date() for edge in edges)
        return [event for event in list_events(self.view.store) if first <= event.day <= last]

    @cached_property
    def _group_names(self) -> dict[str, str]:
        return group_names(self.view.store, self.language)

    def say(self, message: str) -> str:
        return translate(self.language, message)

    def link(self, path: str = "/posts", **changes: Any) -> str | None:
        return self.view.to(path, **changes) if self.linked else None

    def posts_link(
        self, label: str, row: Mapping[str, Any] | None = None, by: str = "", **more: Any
    ) -> str | None:
        """The posts behind a figure of the whole, or of a row of one split."""
        return self.view.posts(label, row, [by] if by else [], **more) if self.linked else None

    def search_link(self, search: str, **changes: Any) -> str | None:
        narratives = self.narratives
        return self.link(label=narratives.labels, q=narratives.about(search).search, **changes)

    def post_link(self, post: Mapping[str, Any]) -> str | None:
        address = url("/posts/thread", platform=post["platform"], id=post["id"])
        return f"{address}#post" if self.linked else None

    def name(self, split: str, value: str) -> str:
        if split == "group":
            return self._group_names.get(value, value)
        is_ours = split in ("dialect", "language", "platform", "script", "category", "label")
        return self.formats.name(value) if is_ours else value

    def row_name(self, row: Rate, split: str) -> str:
        return self.name(split, value_of(row, split))

    def names(self, split: str, values: Iterable[str]) -> str:
        return self.listed(self.name(split, value) for value in values)

    def listed(self, items: Iterable[str]) -> str:
        """A list that is all Arabic reads from the right, even in an English report."""
        if not (items := list(items)):
            return GAP
        scripts = {direction(item) == "rtl" for item in items}
        is_rtl = scripts == {True} or (len(scripts) > 1 and self.language == "ar")
        joined = ("، " if is_rtl else ", ").join(map(apart, items))
        return f"{ISOLATE}{MARKS[is_rtl]}{joined}{END_ISOLATE}"

    def counted(self, split: str, sizes: Mapping[str, int]) -> str:
        number = self.formats.number
        return self.listed(f"{self.name(split, k)}\u00a0({number(n)})" for k, n in sizes.items())

    def share(self, row: Mapping[str, Any], kind: str) -> str:
        _, rate, low, high = share_of(row, kind)
        return self.in_order(self.formats.percent(rate), f"({self.formats.interval(low, high)})")

    def in_order(self, *figures: str) -> str:
        """In Arabic the first is on the right, as are the words that name it."""
        if self.language == "ar":
            return MARKS[True] + " ".join(map(apart, figures))
        return " ".join(figures)

    def share_cell(self, row: Rate, kind: str, by: str = "", **more: Any) -> Cell:
        """As on every page, a rate of hate is withheld where the model was never measured."""
        flagged, rate, low, high = share_of(row, kind)
        link, number = self.posts_link(kind, row, by, **more), self.formats.number(flagged)
        if rate is None:
            return Cell(GAP)
        if kind != "offensive" and not row["validated"]:
            return Cell(Message("Not validated"), link, [number])
        notes = [f"{self.formats.interval(low, high)} · {number}"]
        if kind in (once := row.get("copies_once", {})).get("moved", ()):
            counted = self.formats.percent(share_of(once, kind).rate)
            notes.append(Message("Copies once: {share}", share=counted))
        return Cell(self.formats.percent(rate), link, notes)

    def count_cell(self, number: int | None, link: str | None = None) -> Cell:
        return Cell(self.formats.number(number), link)

    def verdict(self, post: StoredPost) -> str:
        kind = hate_kind(post["label"], post["categories"]) or post["label"]
        violence = ["violence"] if post["violence"] else []
        return self.names("label", [kind, *violence])

    def day(self, moment: datetime | None) -> str:
        if moment is None:
            return self.say(Message("No date"))
        return self.formats.day(moment.astimezone(self.view.zone))

    def moment(self, moment: datetime | None) -> str:
        gap = "، " if self.language == "ar" else " "
        clock = f"{gap}{moment.astimezone(self.view.zone):%H:%M}" if moment else ""
        return self.day(moment) + clock

    def between(self, first: datetime | None, last: datetime | None) -> str:
        if first and last and self.day(first) == self.day(last) and first != last:
            return f"{self.moment(first)} – {last.astimezone(self.view.zone):%H:%M}"
        return self.span(self.moment(first), self.moment(last))

    def period(self, start: datetime, end: datetime) -> str:
        """Whole days are named as people name them: the last is included."""
        if not all(starts_day(edge.astimezone(self.view.zone)) for edge in (start, end)):
            return self.between(start, end)
        return self.span(self.day(start), self.day(end - MICROSECOND))

    def span(self, first: str, last: str) -> str:
        return first if first == last else f"{first} – {last}"
