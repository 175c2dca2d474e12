"""Silence: a collector that is blocked, a watch that has gone quiet, a worker that is behind."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

import msgspec
from msgspec.structs import replace
from pydantic import Field, model_validator

from marqab.alerts.detection.baseline import MIN_HOURS
from marqab.alerts.kinds.finding import Finding, share_any
from marqab.alerts.kinds.rule import Option, StatusRule
from marqab.alerts.phrases import Phrases
from marqab.storage.alerts.posts import Membership, Scope, busy_hours, read_memberships
from marqab.storage.collection.heartbeats import pipeline_status
from marqab.storage.collection.pauses import read_pauses
from marqab.storage.collection.tags import tags_by_watch
from marqab.storage.collection.watches import Watch, read_watches, watch_addresses
from marqab.storage.store import Store
from marqab.translation import N_, Message

MEMORY = timedelta(days=14)
# A pause counts when it is this many times the longest that the watch has had.
UNUSUAL = 1.5
# Collectors retry, and most failures pass.
FAILING_FOR = timedelta(hours=1)
# Kafka messages, each of one post or many.
MOST_WAITING = 2000


class Silence(Finding, frozen=True, kw_only=True):
    """It lasts for as long as its cause does."""

    kind = "silence"
    hold = timedelta.max

    def merged(self, new: Self) -> Self:
        return replace(new, rule=self.rule, onset=self.onset, start=self.start, last=self.last)

    def joins(self, other: Finding) -> bool:
        return share_any(self.watches, other.watches)

    def is_over(self, now: datetime, opened_at: datetime, ongoing: Collection[str]) -> bool:
        return self.key not in ongoing

    @property
    def size(self) -> int:
        return 0

    def period(self, **times: str) -> Message:
        return Message("Since {start} ({zone}).", **times)

    def help_link(self) -> tuple[Message, str] | None:
        return (Message("Sources"), "/sources") if self.watches else None


class Blocked(Silence, frozen=True, kw_only=True):
    reason = "blocked"

    platforms: tuple[str, ...] = msgspec.field(name="parts")

    def joins(self, other: Finding) -> bool:
        # One login wall blocks every watch on its platform.
        same_wall = isinstance(other, Blocked) and self.platforms == other.platforms
        return same_wall or super().joins(other)

    def title(self, words: Phrases, scope: str) -> Message:
        return Message("Collection is blocked for {scope}", scope=scope)

    def detail(self, words: Phrases) -> Sequence[Message]:
        return [
            Message(
                "The collector for {scope} cannot read its source. "
                "The Sources page says what to do.",
                scope=words.scope(self.scope),
            )
        ]


class QuietFigures(msgspec.Struct, frozen=True):
    hours: int
    longest: int


class Quiet(Silence, frozen=True, kw_only=True):
    reason = "quiet"
    # After a laptop has slept, every watch looks quiet until the collectors have been round.
    settling = timedelta(minutes=30)

    figures: QuietFigures

    def title(self, words: Phrases, scope: str) -> Message:
        return Message("{scope} has gone quiet", scope=scope)

    def detail(self, words: Phrases) -> Sequence[Message]:
        return [
            Message(
                "Hours with no new post in {scope}: {hours:,}. "
                "Its longest pause in the two weeks before, in hours: {longest:,}.",
                scope=words.scope(self.scope),
                hours=self.figures.hours,
                longest=self.figures.longest,
            )
        ]


class BehindFigures(msgspec.Struct, frozen=True):
    workers: int


class Behind(Silence, frozen=True, kw_only=True):
    """`count` is the number of messages waiting."""

    reason = "behind"
    settling = timedelta(minutes=2)
    concerns_everyone = True

    figures: BehindFigures

    def title(self, words: Phrases, scope: str) -> Message:
        return Message("The worker is behind")

    def detail(self, words: Phrases) -> Sequence[Message]:
        return [
            Message(
                "Workers running: {workers:,}. Messages waiting, when last reported: {count:,}. "
                "Rates and alerts are late until they are stored.",
                workers=self.figures.workers,
                count=self.count,
            )
        ]


class SilenceRule(StatusRule):
    label = N_("Silence")
    purpose = N_("A collector is blocked, a watch has gone quiet, or the worker is behind.")
    findings = (Blocked, Quiet, Behind)

    kind: Literal["silence"]
    hours: Annotated[int, Option(N_("Shortest pause, in hours"))] = Field(
        default=6, ge=1, le=168, description="The shortest pause that counts."
    )

    @model_validator(mode="after")
    def _has_no_subject(self) -> Self:
        if self.subject:
            raise ValueError(Message("A silence rule follows watches or a tag, not a subject."))
        return self

    def check(self, store: Store, now: datetime, reported: Sequence[Finding]) -> Iterator[Finding]:
        pauses = read_pauses(store)
        by_hand = {pause.platform for pause in pauses if pause.outcome == "paused"}
        walled = {pause.platform for pause in pauses if pause.until is None and not pause.collector}
        watches = {watch.name: watch for watch in read_watches(store)}
        resting = {w.name for w in watches.values() if w.paused or w.platform in by_hand}
        names = [name for name in self._followed(store, watches) if name not in resting]
        hours = _hours_by_watch(store, now - MEMORY) if names else {}
        if behind := self._behind(store, now):
            yield behind
        quiet = {old.scope.watch: old for old in reported if isinstance(old, Quiet)}
        for name in names:
            watch = watches.get(name)
            if watch and (watch.platform in walled or _is_blocked(watch, now)):
                yield Blocked(**self._fields(Blocked, name, now), platforms=(watch.platform,))
            elif old := _still_quiet(quiet.get(name), hours[name], now):
                yield old
            elif not behind and (found := self._quiet(name, hours[name], now)):
                yield found

    def replay(self, store: Store, since: datetime, until: datetime) -> Iterator[Finding]:
        """Only quiet watches: blocks and backlogs leave no trace in the posts."""
        by_watch = _hours_by_watch(store, since - MEMORY)
        for watch in self._followed(store, watch_addresses(store)):
            ends = [datetime.fromtimestamp(hour * 3600, UTC) for hour in by_watch[watch]]
            for end in [*(end for end in ends if since < end < until), until]:
                pairs = zip(by_watch[watch], ends, strict=True)
                before = [hour for hour, time in pairs if end - MEMORY <= time < end]
                if finding := self._quiet(watch, before, end):
                    yield finding

    def _followed(self, store: Store, collected: Iterable[str]) -> list[str]:
        """The collected watches, or the one that the rule names, which may be fed by the API."""
        tags = tags_by_watch(store)
        return [
            name
            for name in ([self.watch] if self.watch else collected)
            if self.covers(Membership((name,), frozenset(tags.get(name, ())), ()))
        ]

    def _quiet(self, watch: str, hours: Sequence[int], now: datetime) -> Quiet | None:
        current = _hour(now)
        hours = [hour for hour in hours if hour <= current]
        if len(hours) < MIN_HOURS:
            return None
        pause, longest = current - hours[-1] - 1, max(b - a - 1 for a, b in pairwise(hours))
        if pause < max(self.hours, UNUSUAL * longest):
            return None
        since = datetime.fromtimestamp((hours[-1] + 1) * 3600, UTC)
        quiet = Quiet(**self._fields(Quiet, watch, now), figures=QuietFigures(pause, longest))
        return replace(quiet, onset=since, start=since)

    def _behind(self, store: Store, now: datetime) -> Behind | None:
        status = pipeline_status(store) if store.settings.kafka else None
        if status and (not status.workers or status.stalled or status.lag > MOST_WAITING):
            figures = BehindFigures(status.workers)
            return Behind(**self._fields(Behind, None, now), count=status.lag, figures=figures)
        return None

    def _fields(self, finding: type[Silence], watch: str | None, now: datetime) -> dict[str, Any]:
        # The key has no rule in it: two rules that hear one silence raise one alert.
        return {
            "key": f"{finding.reason}/{watch or ''}",
            "rule": self.name,
            "scope": Scope(watch=watch),
            "watches": (watch,) if watch else (),
            **dict.fromkeys(("onset", "start", "last"), now),
        }


def _hours_by_watch(store: Store, since: datetime) -> dict[str, list[int]]:
    """The hours in which each watch has posts, in order."""
    hours = defaultdict(set)
    with store.read() as connection:
        memberships = read_memberships(connection)
        for scope, hour in busy_hours(connection, since):
            for watch in memberships[scope].watches:
                hours[watch].add(hour)
    return defaultdict(list, {watch: sorted(own) for watch, own in hours.items()})


def _still_quiet(reported: Quiet | None, hours: Sequence[int], now: datetime) -> Quiet | None:
    """Only a post ends a pause, even one so long that the watch's usual pace is forgotten."""
    if reported is None:
        return None
    since, current = _hour(reported.start), _hour(now)
    if any(since <= hour <= current for hour in hours):
        return None
    return replace(reported, figures=QuietFigures(current - since, reported.figures.longest))


def _hour(time: datetime) -> int:
    return int(time.timestamp()) // 3600


def _is_blocked(watch: Watch, now: datetime) -> bool:
    failing = now - (watch.last_ok_at or watch.created_at) >= FAILING_FOR
    return watch.status == "blocked" or (watch.status == "failed" and failing)
