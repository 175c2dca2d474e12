"""The store from Python: `marqab.open()`, and its posts and figures as pandas DataFrames."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from marqab.errors import MarqabError, require_extra
from marqab.facets import FACETS, PARAMETER_OF, STEPS, kept_entry
from marqab.jobs.exporting import as_table
from marqab.jobs.rates import RateReport, flattened
from marqab.settings import Settings, load_settings
from marqab.storage.opening import open_store
from marqab.storage.query.campaigns import FEWEST_POSTS, Campaign, find_campaigns
from marqab.storage.query.choices import check_names
from marqab.storage.query.filters import Filters, parse_time, time_zone
from marqab.storage.query.narratives import MarkingTerm, Narratives, Theme
from marqab.storage.query.posts import iter_posts
from marqab.storage.store import Store

if TYPE_CHECKING:
    from pandas import DataFrame

# A filter goes by its name on the command line or in the API.
_FIELDS = {name: field for field, own in PARAMETER_OF.items() for name in (field, own)}
_TIMES = ("created_at", "edited_at", "start", "end", "first", "last")
_DTYPES = {int: "Int64", float: "float64"}


def open(home: str | Path | None = None, *, database_url: str | None = None) -> "Data":
    """The store in that data folder or database; by default, the one that the commands use."""
    settings = load_settings()
    if home is not None or database_url is not None:
        settings = Settings(home=Path(home or settings.home), database_url=database_url)
    return Data(open_store(settings, create=False))


class Data:
    """Each method takes the command line's filters, such as `watch="vote"` and `since="30d"`.

    A list means any of its values, `where={"region": "Beirut"}` chooses by a kept column, and
    `timezone` is the zone of dates and of the times that come back.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    def posts(self, **filters: Any) -> "DataFrame":
        """A row for each post, with the columns of `marqab export`."""
        chosen, zone = self._filters(filters)
        rows, kinds = as_table(self._store, iter_posts(self._store, chosen))
        frame = _frame(([row.get(name) for name in kinds] for row in rows), list(kinds), zone)
        # So that `posts[posts.hate]` works with no posts, and with flags that a model left out.
        flags = [name for name, kind in kinds.items() if kind is bool]
        frame = frame.astype({name: "boolean" if frame[name].hasnans else bool for name in flags})
        return frame.astype({name: _DTYPES[k] for name, k in kinds.items() if k in _DTYPES})

    def rates(self, by: str | Sequence[str] = "dialect", **filters: Any) -> "DataFrame":
        """The rows of `marqab rates`. `by` is a split, a step of time, `total`, or two of them."""
        chosen, zone = self._filters(filters)
        splits = [by] if isinstance(by, str) else list(by)
        report = RateReport(self._store, chosen, zone)
        rows, steps = list(map(flattened, report.by(*splits))), [n for n in splits if n in STEPS]
        # With no rows there are still the usual columns.
        usual = [
            *(name for name in splits if name not in (*steps, "total")),
            *["start", "end"] * len(steps),
        ]
        columns = [n for row in rows for n in row] or [*usual, *flattened(report.total())]
        frame = _frame(rows, list(dict.fromkeys(columns)), zone)
        for step in steps:
            frame.insert(0, step, frame["start"])
        shares = (n for n in frame if n.endswith(("_rate", "_share", "low", "high")))
        return frame.astype({name: float for name in shares if name not in splits})

    def campaigns(self, min_posts: int = FEWEST_POSTS, **filters: Any) -> "DataFrame":
        """The clusters of near-identical posts, the largest first."""
        chosen, zone = self._filters(filters)
        found = find_campaigns(self._store, chosen, min_posts)
        rows = (
            {"partial": False} | dict(c) for c in found.largest(self._store, len(found.members))
        )
        return _frame(rows, list(Campaign.__annotations__), zone)

    def terms(self, limit: int = 15, **filters: Any) -> "DataFrame":
        """The words, phrases and hashtags that mark the hateful posts."""
        chosen, zone = self._filters(filters)
        rows = Narratives(self._store, chosen, zone).terms(limit)
        return _frame(rows, list(MarkingTerm.__annotations__), zone)

    def themes(self, **filters: Any) -> "DataFrame":
        """The hateful posts, grouped by the terms that they use together."""
        chosen, zone = self._filters(filters)
        rows = Narratives(self._store, chosen, zone).themes()
        return _frame(rows, list(Theme.__annotations__), zone)

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _filters(self, given: dict[str, Any]) -> tuple[Filters, tzinfo]:
        require_extra("pandas")
        zone = time_zone(str(given.pop("timezone", None) or self._store.settings.timezone))
        if unknown := [name for name in given if name not in _FIELDS]:
            names = [*(facet.name for facet in FACETS), "search", "thread", "since", "until"]
            raise MarqabError(
                "There is no {kind} named {name!r}: choose from {choices}.",
                kind="filter",
                name=unknown[0],
                choices=names,
            )
        fields = {_FIELDS[name]: _value(_FIELDS[name], own, zone) for name, own in given.items()}
        filters = Filters(**fields)
        check_names(self._store, filters)
        return filters, zone


def _value(field: str, value: Any, zone: tzinfo) -> Any:
    if value is None:
        return None
    if field in ("since", "until"):
        if isinstance(value, datetime):
            return value if value.tzinfo else value.replace(tzinfo=zone)
        text = value.isoformat() if isinstance(value, date) else str(value)
        return parse_time(text, zone, end=field == "until")
    if field in ("search", "thread_id"):
        return str(value)
    if isinstance(value, Mapping):
        return [kept_entry(name, each) for name, own in value.items() for each in _several(own)]
    return _several(value)


def _several(value: Any) -> list[str]:
    is_one = isinstance(value, str) or not isinstance(value, Iterable)
    if not (values := list(map(str, [value] if is_one else value))):
        raise ValueError("A filter's list is empty. To choose every post, leave it out.")
    return values


def _frame(rows: Iterable[Any], columns: list[str], zone: tzinfo) -> "DataFrame":
    import pandas

    frame = pandas.DataFrame(list(rows), columns=columns)
    for name in frame.columns.intersection(_TIMES):
        frame[name] = pandas.to_datetime(frame[name], utc=True).dt.tz_convert(zone)
    return frame
