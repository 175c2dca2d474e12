"""What every rule has, and the three things that a kind of rule can look at."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, ClassVar, NamedTuple

from msgspec.structs import replace
from pydantic import Field

from marqab.alerts.definitions import Definition, Name, Text
from marqab.alerts.detection.counts import time_of
from marqab.alerts.detection.sweep import Extract, Sweep
from marqab.alerts.kinds.finding import MAIN_THREADS, Finding, Sign, main_groups
from marqab.alerts.phrases import Phrases
from marqab.storage.alerts.posts import EVERY_POST, Condition, Membership, Scope, Sighting
from marqab.storage.store import Store


@dataclass(frozen=True)
class Option:
    """Marks a field as an option. The form and the command line are made from these."""

    label: str
    # For a choice: each value with its name.
    choices: Callable[[Phrases], Mapping[str, str]] | None = None
    # What leaving it empty means, or how to fill it in.
    hint: str | None = None
    # On the command line, where that is not `--NAME`.
    flag: str | None = None


class Rule(Definition):
    """With no watch, tag or subject, a rule follows every watch, each on its own."""

    # What pages call the kind, and what they say raises it.
    label: ClassVar[str]
    purpose: ClassVar[str]
    findings: ClassVar[tuple[type[Finding], ...]]
    # Whether its open alerts are shown in red.
    urgent: ClassVar[bool] = False
    # Whether a new store has a rule of this kind, named after it.
    built_in: ClassVar[bool] = True

    name: Name
    kind: str
    enabled: bool = True
    watch: Text | None = None
    tag: Text | None = Field(default=None, description="All watches with this tag, as one stream.")
    subject: Text | None = Field(default=None, description="The posts that mention this subject.")
    skip: tuple[Text, ...] = Field(default=(), max_length=1000, description="Watches to leave out.")

    @classmethod
    def options(cls) -> dict[str, Option]:
        fields = cls.model_fields.items()
        return {name: x for name, field in fields for x in field.metadata if isinstance(x, Option)}

    @classmethod
    def limits(cls, option: str) -> dict[str, Any]:
        """The `min` and `max` of a number."""
        marks = cls.model_fields[option].metadata
        bounds = (("min", "ge"), ("max", "le"))
        return {name: getattr(x, own) for name, own in bounds for x in marks if hasattr(x, own)}

    @property
    def scope(self) -> Scope:
        return Scope(watch=self.watch, tag=self.tag, subject=self.subject)

    def check_names(self, store: Store) -> None:
        """Raise if one of its own options names something that the store does not have."""

    def covers(self, membership: Membership) -> bool:
        skipped = bool(membership.watches) and not self.watches_of([membership])
        return membership.within(self.scope) and not skipped

    def watches_of(self, memberships: Iterable[Membership]) -> tuple[str, ...]:
        names = {name for membership in memberships for name in membership.watches}
        return tuple(sorted(n for n in names if n not in self.skip and self.watch in (None, n)))


class Match(NamedTuple):
    post: Sighting
    # Matches with one key, in one watch, add up to one finding.
    key: str
    # The fields that are the finding's own.
    fields: dict[str, Any]


class PostRule(Rule):
    """Looks at each live post once, as soon as it is stored."""

    def candidates(self) -> Condition:
        """Which posts need to be read at all."""
        return EVERY_POST

    def find(self, posts: Sequence[Sighting]) -> Iterator[Match]:
        raise NotImplementedError

    def signs(
        self,
        posts: Sequence[Sighting],
        memberships: Mapping[int, Membership],
        seen_at: datetime | None = None,
    ) -> Iterator[Sign]:
        """One for each post in each of its watches. With no `seen_at`, it is seen when written."""
        covered = {id for id in {post.scope for post in posts} if self.covers(memberships[id])}
        for post, key, fields in self.find([post for post in posts if post.scope in covered]):
            time = min(post.time, seen_at or post.time)
            for watch in self.watches_of([memberships[post.scope]]) or ("",):
                finding = self.findings[0](
                    **fields,
                    key=f"{key}/{watch}",
                    rule=self.name,
                    scope=self.scope,
                    watches=(watch,) if watch else (),
                    threads=(post.thread,),
                    onset=time,
                    start=time,
                    last=seen_at or time,
                    count=1,
                )
                yield Sign(finding, (post.pk,))


class WindowRule(Rule):
    """Looks at the whole of the last day, every few seconds."""

    # Whether it finds nothing until a watch has learnt its usual rate.
    needs_baseline: ClassVar[bool] = False

    def signs(self, sweep: Sweep) -> Iterator[Sign]:
        raise NotImplementedError

    def rate_sign(
        self, sweep: Sweep, whole: Extract, make: Callable[[Extract, dict[str, Any]], Finding]
    ) -> Sign:
        """For a finding about a rate. `make` adds its own fields to those that it is given."""

        def finding(part: Extract) -> Finding:
            watch, cells = part.scope.watch, sweep.cells
            fields = {
                "rule": self.name,
                "scope": part.scope,
                "watches": (watch,) if watch else self.watches_of(sweep.members(part.hateful)),
                "threads": cells.largest_threads(part.hateful, MAIN_THREADS),
                "against": main_groups(part.posts),
                "onset": time_of(part.start),
                "start": time_of(part.start),
                "last": time_of(part.last + 1),
                "count": cells.size(part.hateful),
                "total": cells.size(part.rows),
                "seen_since": sweep.window.whole_since,
            }
            return make(part, fields)

        found = finding(whole)
        portions = tuple(map(finding, sweep.by_watch(whole, found.watches)))
        return Sign(replace(found, portions=portions), tuple(post.pk for post in whole.posts))

    def streams(self, memberships: Mapping[int, Membership]) -> dict[Scope, list[int]]:
        """Each stream of posts that has its own baseline, with the `scope` values of its posts."""
        streams: dict[Scope, list[int]] = {}
        alike: dict[Membership, list[int]] = defaultdict(list)
        for id, membership in memberships.items():
            alike[membership].append(id)
        for membership, ids in alike.items():
            if self.covers(membership):
                each = [Scope(watch=name) for name in self.watches_of([membership]) or ("",)]
                for scope in each if self.scope == Scope() else [self.scope]:
                    streams.setdefault(scope, []).extend(ids)
        return streams


class StatusRule(Rule):
    """Looks at the state of collection, twice a minute."""

    def check(self, store: Store, now: datetime, reported: Sequence[Finding]) -> Iterator[Finding]:
        """Everything that is true now. `reported` are the findings that have not ended."""
        raise NotImplementedError

    def replay(self, store: Store, since: datetime, until: datetime) -> Iterator[Finding]:
        """What it would have found in the period, as far as the store can tell."""
        raise NotImplementedError
