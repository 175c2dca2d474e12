"""What every finding has, and the life cycle that a kind gets unless it says otherwise."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from operator import attrgetter
from typing import Any, ClassVar, NamedTuple, Self

import msgspec
from msgspec.structs import replace

from marqab.alerts.detection.counts import BIN_SECONDS, QUIET
from marqab.alerts.detection.learning import Period
from marqab.alerts.phrases import Phrases
from marqab.groups import OTHER_GROUP
from marqab.storage.alerts.posts import Scope, Sighting
from marqab.translation import Message

# Late comments can reveal an event that is already over. People must still get to see it open.
SHORTEST = timedelta(minutes=30)
MAIN_THREADS, MOST_THREADS, MOST_GROUPS = 3, 5, 2


@dataclass(frozen=True)
class Loss:
    """What an erasure does to one finding."""

    # How many of the posts behind it are erased, and how many are left.
    erased: int
    left: int
    # Every erased post, as the id of the thread that it would open.
    threads: Collection[str]

    @property
    def is_total(self) -> bool:
        return bool(self.erased and not self.left)

    def spared(self, threads: Iterable[str]) -> tuple[str, ...]:
        return tuple(thread for thread in threads if thread not in self.threads)


class Finding(msgspec.Struct, frozen=True, kw_only=True):
    """One thing that one rule saw. It is stored as JSON, so a new field needs a default."""

    # The kind of rule that finds it, and its own name among all findings.
    kind: ClassVar[str]
    reason: ClassVar[str]
    # How long after its last sign it is over.
    hold: ClassVar[timedelta]
    # How long it must last before it raises an alert.
    settling: ClassVar[timedelta] = timedelta()
    # Whether it is sent even to the channels that are limited to some watches.
    concerns_everyone: ClassVar[bool] = False

    # Later sightings of the same thing have the same key.
    key: str
    rule: str
    scope: Scope = Scope()
    watches: tuple[str, ...] = ()
    # The threads that it is mostly about, each as `platform/id`.
    threads: tuple[str, ...] = ()
    # The groups that it is mostly against.
    against: tuple[str, ...] = ()
    # When it began. `count` is for `start` to `last`, at most about a day.
    onset: datetime
    start: datetime
    last: datetime
    count: int = 0
    ended: bool = False
    # If it pools watches: the same finding in each one alone, for readers who follow only that.
    portions: tuple["Finding", ...] = ()
    # Its figures count watches that the reader does not follow, and so are not to be shown.
    withheld: bool = False

    def given(self, keys: Collection[str]) -> Self | None:
        """Itself, knowing the `keys` of the findings that rest on its posts. None drops it."""
        return self

    def continues(self, old: "Finding") -> bool:
        """Whether it is a later sighting of `old`."""
        return self.key == old.key and self.overlaps(old) and not old.ended

    def recounts(self, old: "Finding") -> bool:
        """Whether this later sighting has every post that belongs to `old`."""
        return False

    def merged(self, new: Self) -> Self:
        """Itself, brought up to date by a later sighting."""
        return new

    def joins(self, other: "Finding") -> bool:
        """Whether it shares an alert with `other`, which is of its kind and overlaps it."""
        return False

    def overlaps(self, other: "Finding") -> bool:
        return self.onset - other.last <= other.hold and other.onset - self.last <= self.hold

    def is_over(self, now: datetime, opened_at: datetime, ongoing: Collection[str]) -> bool:
        """`ongoing` has the key of everything that a `StatusRule` still finds."""
        return now - self.last >= self.hold and now - opened_at >= SHORTEST

    def facts(self) -> set[str]:
        """A channel is sent an update when an alert gains one of these."""
        return {f"{self.key}@{watch}" for watch in self.watches or ("",)}

    @property
    def size(self) -> int:
        """A channel is sent an update when this doubles."""
        return self.count

    def unusual_period(self) -> Period | None:
        """The hours that it keeps out of a baseline."""
        return None

    def after(self, loss: Loss) -> Self | None:
        """What is left of it after an erasure."""
        return replace(self, threads=loss.spared(self.threads))

    def title(self, words: Phrases, scope: str) -> Message:
        """What is happening in `scope`."""
        raise NotImplementedError

    def detail(self, words: Phrases) -> Sequence[Message]:
        """A few sentences with its figures."""
        raise NotImplementedError

    def brief(self, words: Phrases) -> tuple[str, Sequence[Message]]:
        """For a list: the figure to lead with, if there is one, and a line."""
        return "", self.detail(words)

    def period(self, **times: str) -> Message:
        """`times` has its `start`, `last` and `zone` in words."""
        if times["start"] == times["last"]:
            return Message("At {start} ({zone}).", **times)
        return Message("From {start} to {last} ({zone}).", **times)

    def stats(self, words: Phrases) -> Sequence[tuple[Message, str]]:
        """The large figures on its page, each after its label."""
        return ()

    def quoted_words(self) -> tuple[str, ...]:
        """Words of the posts. A message has them only if its channel may include text."""
        return ()

    def without_words(self) -> Self:
        return self

    def posts_query(self) -> dict[str, str] | None:
        """The filters that list all the posts behind it, if any can."""
        return None

    def help_link(self) -> tuple[Message, str] | None:
        """The label and path of a page that helps to deal with it."""
        return None

    def stored(self) -> dict[str, Any]:
        fields = msgspec.to_builtins(self) | {"portions": [each.stored() for each in self.portions]}
        return {"kind": self.kind, "reason": self.reason} | fields


class CountedFinding(Finding, frozen=True, kw_only=True):
    """It reports each post once, as it comes, and so `count` adds up."""

    hold = timedelta(hours=6)

    def given(self, keys: Collection[str]) -> Self | None:
        return None if self.key in keys else self

    def merged(self, new: Self) -> Self:
        return replace(
            self,
            threads=union(self.threads, new.threads)[:MOST_THREADS],
            against=union(self.against, new.against)[:MOST_GROUPS],
            onset=min(self.onset, new.onset),
            start=min(self.start, new.start),
            last=max(self.last, new.last),
            count=self.count + new.count,
        )

    def after(self, loss: Loss) -> Self | None:
        if loss.is_total:
            return None
        return replace(self, count=self.count - loss.erased, threads=loss.spared(self.threads))


class RecomputedFinding(Finding, frozen=True, kw_only=True):
    """Each look at the last day finds it whole again, even after it has ended."""

    hold = timedelta(seconds=QUIET * BIN_SECONDS)

    model: str | None = None
    # What `count` is out of, if it is a rate.
    total: int | None = None
    # The look that found it had every post from this time on.
    seen_since: datetime | None = None

    def continues(self, old: Finding) -> bool:
        return self.key == old.key and self.overlaps(old)

    def recounts(self, old: Finding) -> bool:
        return self.seen_since is not None and self.seen_since <= old.onset

    def merged(self, new: Self) -> Self:
        if new.recounts(self):
            onset, revised = new.onset, _extent(new) != _extent(self)
        else:
            # As the window moves on it sees less of an old event, which is no reason to revise it.
            onset = min(self.onset, new.onset)
            revised = new.last > self.last or new.count > self.count
        if not revised:
            return self
        # A watch that has been told of it must still hear of its end.
        left = tuple(old for old in self.portions if not share_any(old.watches, new.watches))
        watches = tuple(sorted({*self.watches, *new.watches}))
        return replace(
            new, key=self.key, onset=onset, watches=watches, portions=new.portions + left
        )

    def hate_in_period(self) -> dict[str, str]:
        """A `posts_query` for the hate in its scope and period."""
        period = {"since": self.start.isoformat(), "until": self.last.isoformat()}
        scope = {name: value for name, value in vars(self.scope).items() if value}
        return scope | {"label": "hate"} | period


class Sign(NamedTuple):
    """A finding, with the `pk` of each post behind it."""

    finding: Finding
    posts: tuple[int, ...] = ()


_extent = attrgetter("start", "last", "count", "total")


def main_groups(posts: Sequence[Sighting]) -> tuple[str, ...]:
    """The groups that a third or more of the posts attack, the most attacked first."""
    attacked = Counter(group for post in posts for group in post.groups if group != OTHER_GROUP)
    return tuple(name for name, n in attacked.most_common(MOST_GROUPS) if 3 * n >= len(posts))


def union(old: Iterable[str], new: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*old, *new)))


def share_any(one: Iterable[str], other: Iterable[str]) -> bool:
    return not set(one).isdisjoint(other)
