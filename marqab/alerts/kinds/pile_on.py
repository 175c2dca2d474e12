"""Pile-on: hateful replies pour into one thread, or many authors post one hateful text."""

from collections import Counter, deque
from collections.abc import Collection, Iterator, Sequence
from datetime import timedelta
from typing import Annotated, Any, Literal, Self

import msgspec
from msgspec.structs import replace
from pydantic import Field

from marqab.alerts.detection.hot_threads import hot_threads
from marqab.alerts.detection.sweep import Extract, FittedStream, Sweep
from marqab.alerts.kinds.finding import (
    MAIN_THREADS,
    Finding,
    Loss,
    RecomputedFinding,
    Sign,
    main_groups,
    share_any,
)
from marqab.alerts.kinds.rule import Option, WindowRule
from marqab.alerts.phrases import Phrases
from marqab.copies import near_identical
from marqab.intervals import share
from marqab.labels import is_political
from marqab.storage.alerts.posts import Sighting
from marqab.translation import N_, Message

# Two people quarrelling are not a pile-on.
LEAST_AUTHORS = 3


class PileOn(RecomputedFinding, frozen=True, kw_only=True):
    kind = "pile_on"

    def joins(self, other: Finding) -> bool:
        return share_any(self.threads, other.threads)


class ThreadFigures(msgspec.Struct, frozen=True):
    # The share of hate that the thread had to reach.
    limit: float
    political: int


class ThreadFinding(PileOn, frozen=True, kw_only=True):
    reason = "thread"

    total: int
    figures: ThreadFigures

    def continues(self, old: Finding) -> bool:
        same_thread = (self.reason, self.rule, self.threads) == (old.reason, old.rule, old.threads)
        same_stream = self.scope == old.scope or self.scope.watch in old.watches
        return same_thread and same_stream and self.overlaps(old)

    def after(self, loss: Loss) -> Self | None:
        # The replies that are left carry the thread's id in any case.
        return None if loss.is_total else self

    def title(self, words: Phrases, scope: str) -> Message:
        return Message("Pile-on in a thread in {scope}", scope=scope)

    def detail(self, words: Phrases) -> Sequence[Message]:
        replies = Message(
            "{count:,} of {total:,} replies in one thread were flagged as hate ({rate}); "
            "the rule alerts from {limit} within an hour.",
            count=self.count,
            total=self.total,
            rate=words.rate(*share(self.count, self.total)),
            limit=words.percent(self.figures.limit),
        )
        return [replies, words.kinds_of_hate(self.count, self.figures.political)]

    def posts_query(self) -> dict[str, str]:
        platform, thread = self.threads[0].split("/", 1)
        return self.hate_in_period() | {"platform": platform, "thread": thread}


class CampaignFigures(msgspec.Struct, frozen=True):
    authors: int
    needed: int
    political: int


class CampaignFinding(PileOn, frozen=True, kw_only=True):
    reason = "copies"

    figures: CampaignFigures

    def given(self, keys: Collection[str]) -> Self:
        # It is named after its first post, which the window may since have left behind.
        known = (key for key in keys if key.rpartition("/")[0] == f"copies/{self.rule}")
        return replace(self, key=min(known, default=self.key))

    def after(self, loss: Loss) -> Self | None:
        if loss.is_total:
            return None
        count, old = max(self.count - loss.erased, 1), self.figures
        figures = CampaignFigures(min(old.authors, count), old.needed, min(old.political, count))
        return replace(self, count=count, figures=figures, threads=loss.spared(self.threads))

    def title(self, words: Phrases, scope: str) -> Message:
        return Message("One hateful text from many authors in {scope}", scope=scope)

    def detail(self, words: Phrases) -> Sequence[Message]:
        copies = Message(
            "Near-identical posts flagged as hate: {count:,}. Authors: {authors:,}; "
            "the rule alerts from {needed:,} within an hour.",
            count=self.count,
            authors=self.figures.authors,
            needed=self.figures.needed,
        )
        return [copies, words.kinds_of_hate(self.count, self.figures.political)]


class PileOnRule(WindowRule):
    label = N_("Pile-on")
    purpose = N_(
        "Hateful replies pour into one thread, or many authors post the same hateful text."
    )
    findings = (ThreadFinding, CampaignFinding)

    kind: Literal["pile_on"]
    replies: Annotated[int, Option(N_("Hateful replies in an hour"))] = Field(
        default=10, ge=3, le=100_000, description="Hateful replies in an hour."
    )
    authors: Annotated[int, Option(N_("Authors of one text in an hour"))] = Field(
        default=5, ge=2, le=100_000, description="Authors of one text in an hour."
    )

    def signs(self, sweep: Sweep) -> Iterator[Sign]:
        for fitted in sweep.streams_in(self.streams(sweep.memberships)):
            for hot in hot_threads(fitted.counts, fitted.baseline, self.replies):
                yield from self._thread(sweep, fitted, *hot)
        covered = {id for id, membership in sweep.memberships.items() if self.covers(membership)}
        posts = [post for post in sweep.window.hateful if post.scope in covered and post.author]
        for copies in near_identical([post.text for post in posts]):
            for burst in _bursts([posts[index] for index in copies], self.authors):
                yield self._campaign(sweep, burst)

    def _thread(
        self, sweep: Sweep, fitted: FittedStream, thread: int, start: int, last: int, limit: float
    ) -> Iterator[Sign]:
        cells, scope = sweep.cells, fitted.stream.scope
        key = f"thread/{self.name}/{cells.threads[thread]}/{scope.watch or ''}"

        def make(part: Extract, fields: dict[str, Any]) -> Finding:
            figures = ThreadFigures(limit, cells.political(part.hateful))
            return ThreadFinding(**fields, key=key, model=fitted.stream.model, figures=figures)

        rows = fitted.rows[cells.thread[fitted.rows] == thread]
        whole = sweep.extract(scope, rows, start, last, "all")
        authors = {post.author or post.pk for post in whole.posts}
        if len(authors) >= min(LEAST_AUTHORS, len(whole.posts)):
            yield self.rate_sign(sweep, whole, make)

    def _campaign(self, sweep: Sweep, burst: list[Sighting]) -> Sign:
        def finding(posts: list[Sighting], watches: tuple[str, ...]) -> Finding:
            threads = Counter(post.thread for post in posts).most_common(MAIN_THREADS)
            political = sum(is_political(list(post.categories)) for post in posts)
            return CampaignFinding(
                key=f"copies/{self.name}/{burst[0].pk}",
                rule=self.name,
                scope=self.scope,
                watches=watches,
                threads=tuple(thread for thread, _ in threads),
                against=main_groups(posts),
                onset=posts[0].time,
                start=posts[0].time,
                last=posts[-1].time,
                count=len(posts),
                model=posts[-1].model,
                figures=CampaignFigures(len({p.author for p in posts}), self.authors, political),
            )

        members = {post.pk: sweep.memberships[post.scope] for post in burst}
        whole = finding(burst, self.watches_of(members.values()))
        portions = tuple(
            finding([post for post in burst if watch in members[post.pk].watches], (watch,))
            for watch in whole.watches
        )
        return Sign(replace(whole, portions=portions), tuple(members))


def _bursts(posts: list[Sighting], authors: int) -> list[list[Sighting]]:
    """The runs of hours in each of which so many authors wrote. `posts` are in order of time."""
    hour: deque[int] = deque()
    writers: Counter[str | None] = Counter()
    spans: list[list[int]] = []
    for index, post in enumerate(posts):
        hour.append(index)
        writers[post.author] += 1
        while post.time - posts[hour[0]].time > timedelta(hours=1):
            gone = posts[hour.popleft()].author
            writers[gone] -= 1
            if not writers[gone]:
                del writers[gone]
        if len(writers) < authors:
            continue
        if spans and posts[hour[0]].time - posts[spans[-1][1]].time <= PileOn.hold:
            spans[-1][1] = index
        else:
            spans.append([hour[0], index])
    return [posts[first : last + 1] for first, last in spans]
