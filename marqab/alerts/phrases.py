"""Names, numbers and times as an alert's sentences write them, in English, French or Arabic."""

from collections.abc import Callable
from datetime import datetime, tzinfo
from functools import cached_property

from marqab.storage.alerts.posts import Scope
from marqab.storage.groups import group_names
from marqab.storage.store import Store
from marqab.translation import Message, translate

MOST_NAMES = 3


class Phrases:
    """`quote` is applied to every name that a person typed."""

    def __init__(
        self, store: Store, language: str, zone: tzinfo, quote: Callable[[str], str] = str
    ) -> None:
        self._store, self.language, self.zone, self.quote = store, language, zone, quote

    @cached_property
    def group_names(self) -> dict[str, str]:
        return group_names(self._store, self.language)

    def say(self, message: str) -> str:
        return translate(self.language, message)

    def scope(self, scope: Scope, watches: tuple[str, ...] = ()) -> str:
        names = [self.quote(name) for name in watches or (scope.watch,) if name]
        shown = names[:MOST_NAMES] + ["…"] * (len(names) > MOST_NAMES)
        if scope.subject:
            pool = Message("mentions of {name}", name=self.quote(scope.subject))
        elif scope.tag:
            pool = Message("watches tagged {name}", name=self.quote(scope.tag))
        else:
            comma = "، " if self.language == "ar" else ", "
            return comma.join(shown) or self.say(Message("posts from the API"))
        return f"{self.say(pool)} ({self.quote(scope.watch)})" if scope.watch else self.say(pool)

    def group(self, id: str) -> str:
        return self.quote(self.group_names.get(id, id))

    def time(self, moment: datetime) -> str:
        return f"{moment.astimezone(self.zone):%Y-%m-%d %H:%M}"

    def number(self, value: float, digits: int = 0) -> str:
        text = f"{value:,.{digits}f}"
        return text.replace(",", "\u202f").replace(".", ",") if self.language == "fr" else text

    def percent(self, value: float, digits: int = 1) -> str:
        text = self.number(100 * value, digits) + ("\u202f%" if self.language == "fr" else "%")
        # Amid Arabic, the sign would otherwise change places with the number.
        return f"\u2066{text}\u2069" if self.language == "ar" else text

    def rate(self, rate: float | None, low: float | None, high: float | None) -> Message:
        """Takes what `intervals.share` gives."""
        interval = self.interval(low, high)
        return Message("{rate}, {interval}", rate=self.percent(rate or 0), interval=interval)

    def interval(self, low: float | None, high: float | None) -> Message:
        ends = {"low": self.percent(low or 0), "high": self.percent(high or 0)}
        return Message("{level} interval {low}–{high}", level=self.percent(0.95, 0), **ends)

    def kinds_of_hate(self, hate: int, political: int) -> Message:
        return Message(
            "On identity: {identity:,}. Political hostility: {political:,}.",
            identity=hate - political,
            political=political,
        )
