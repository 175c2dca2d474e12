"""The figures that the overview and the report share."""

from dataclasses import replace
from datetime import UTC, date, datetime, time, tzinfo
from typing import Any

from marqab.facets import STEPS
from marqab.post import now
from marqab.storage.collection.coverage import Gap, collection_gaps
from marqab.storage.collection.tags import tags_by_watch
from marqab.storage.collection.watches import Watch, read_watches
from marqab.storage.columns import MICROSECOND
from marqab.storage.query.filters import Filters
from marqab.storage.query.rate import Rate
from marqab.storage.query.timeline import best_step, time_span
from marqab.web.pages.charts import KINDS, Trend
from marqab.web.pages.view import View

_MOST_STEPS, _FEWEST_STEPS = 170, 20
# With fewer posts in a step, its interval is too wide to show anything.
_POSTS_A_STEP = 100


def headline_figures(view: View) -> dict[str, Any]:
    total, watches = view.rates.total(), watches_in(view)
    return {"view": view, "total": total, "watches": watches, "trend": _trend(view, total, watches)}


def watches_in(view: View) -> list[Watch]:
    """The collected watches that can add posts to this view."""
    filters, tags = view.filters, tags_by_watch(view.store)
    return [
        watch
        for watch in read_watches(view.store)
        if watch.name in (filters.watches or [watch.name])
        and watch.platform in (filters.platforms or [watch.platform])
        and (not filters.tags or set(filters.tags).intersection(tags.get(watch.name, ())))
    ]


def gaps_in(view: View, watches: list[Watch], since: datetime | None) -> list[Gap]:
    names = {watch.name for watch in watches}
    gaps = collection_gaps(view.store, since, view.filters.until) if names else []
    return [gap for gap in gaps if gap.watch in names]


def period_before(filters: Filters, zone: tzinfo) -> Filters | None:
    """It ends where the period starts, and has as many whole months, or days, or else hours."""
    since, until = filters.since, min(filters.until or now(), now())
    if since is None or not datetime.fromtimestamp(0, UTC) < since < until:
        return None
    first, end = since.astimezone(zone), until.astimezone(zone)
    if not all(moment.astimezone(UTC) == _midnight(moment.date(), zone) for moment in (first, end)):
        start = since - (until - since)
    elif first.day == end.day == 1:
        year, month = divmod(2 * _month_number(first) - _month_number(end), 12)
        start = _midnight(date(year, month + 1, 1), zone)
    else:
        start = _midnight(first.date() - (end.date() - first.date()), zone)
    return replace(filters, since=start, until=since)


def _midnight(day: date, zone: tzinfo) -> datetime:
    return datetime.combine(day, time(), zone).astimezone(UTC)


def _month_number(day: date) -> int:
    return 12 * day.year + day.month - 1


def _trend(view: View, total: Rate, watches: list[Watch]) -> Trend | None:
    filters = view.filters
    if not (span := time_span(view.store, filters)):
        return None
    # Up to the present while collecting, so that a collector that has stopped leaves a gap.
    end = max(span[1], now()) if filters.since or watches else span[1]
    since, until = filters.since or span[0], min(filters.until or end, end)
    steps = min(max(total["posts"] // _POSTS_A_STEP, _FEWEST_STEPS * 2), _MOST_STEPS)
    step = best_step(since, until, steps)
    if (until - since).total_seconds() < _FEWEST_STEPS * STEPS["quarter"] / 4:
        step = "minute"
    if filters.until and until < filters.until:
        view = replace(view, filters=replace(filters, until=until + MICROSECOND))
    rows = view.rates.by(step)
    if rows[-1]["end"] < until:
        quiet = replace(filters, since=rows[-1]["end"], until=until)
        rows += replace(view, filters=quiet).rates.by(step)
    kinds = KINDS if total["validated"] else ("offensive",)
    return Trend(rows, step, gaps_in(view, watches, since), kinds)
