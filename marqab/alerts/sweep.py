"""What the surge and pile-on rules find in one window."""

from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass
from datetime import timedelta
from typing import Any

import numpy as np

from marqab.alerts.detection.baseline import Baseline
from marqab.alerts.detection.counts import SERIES, bin_of, time_of
from marqab.alerts.detection.hot_threads import pile_ons
from marqab.alerts.detection.surges import Surge, detect
from marqab.alerts.detection.window import Stream, Window
from marqab.alerts.lifecycle.ledger import Sign
from marqab.alerts.rules import Rule
from marqab.copies import near_identical
from marqab.labels import is_political
from marqab.storage.alerts.alerts import Finding
from marqab.storage.alerts.posts import Membership, Sighting

SAMPLE = 200
MAIN_THREADS = 3
# Two people quarrelling are not a pile-on.
LEAST_AUTHORS = 3


@dataclass
class Sweep:
    window: Window
    memberships: Mapping[int, Membership]
    baselines: Mapping[Stream, Baseline]

    def signs(self, rules: Sequence[Rule]) -> Iterator[Sign]:
        """Surges come first, so that the pile-ons within one are filed under it."""
        groups = self.window.groups
        for rule in sorted(rules, key=lambda rule: rule.kind != "surge"):
            check = self._surges if rule.kind == "surge" else self._threads
            for stream, rows in groups.streams(rule.streams(self.memberships)):
                yield from check(rule, stream, rows)
            if rule.kind == "pile_on":
                yield from self._copies(rule)

    def _surges(self, rule: Rule, stream: Stream, rows: np.ndarray) -> Iterator[Sign]:
        counts, baseline = self.window.groups.counts(rows), self.baselines[stream]
        for surge in detect(counts, baseline, rule.sensitivity, rule.only, self.window.last):
            lead = SERIES.index(surge.series[0])
            usual = {"usual": baseline.rate[lead], "baseline_posts": baseline.posts[lead]}
            key = f"surge/{rule.name}/{astuple(stream.scope)}"
            named = {"key": key, "reason": "surge", "parts": surge.series}
            yield self._sign(rule, stream, rows, surge, usual, **named)

    def _threads(self, rule: Rule, stream: Stream, rows: np.ndarray) -> Iterator[Sign]:
        groups = self.window.groups
        found = pile_ons(groups.counts(rows), self.baselines[stream], rule.replies)
        for thread, start, last, limit in found:
            name, own = groups.threads[thread], rows[groups.thread[rows] == thread]
            period = Surge(start, start, last, ("all",))
            posts = [post for post in self._examples(stream, period) if post.thread == name]
            authors = {post.author or post.pk for post in posts}
            if len(authors) >= min(LEAST_AUTHORS, len(posts)):
                key, figures = f"thread/{rule.name}/{name}", {"limit": limit}
                sign = self._sign(rule, stream, own, period, figures, key=key, reason="thread")
                yield sign._replace(posts=_sample(posts))

    def _sign(
        self,
        rule: Rule,
        stream: Stream,
        rows: np.ndarray,
        period: Surge,
        figures: dict[str, Any],
        **identity: Any,
    ) -> Sign:
        groups = self.window.groups
        rows = groups.during(rows, period.start, period.last)
        rows, hateful = groups.in_series(rows, period.series[0])
        figures = {**figures, "political": groups.political(hateful)}
        members = [self.memberships[id] for id in np.unique(groups.scope[hateful]).tolist()]
        finding = Finding(
            **identity,
            rule=rule.name,
            kind=rule.kind,
            scope=stream.scope,
            watches=(stream.scope.watch,) if stream.scope.watch else rule.watches_of(members),
            threads=groups.largest_threads(hateful, MAIN_THREADS),
            onset=time_of(period.start),
            start=time_of(period.start),
            last=time_of(period.last + 1),
            count=groups.size(hateful),
            total=groups.size(rows),
            figures={name: float(value) for name, value in figures.items()},
            series=period.series[0],
            model=stream.model,
        )
        return Sign(finding, _sample(self._examples(stream, period)))

    def _examples(self, stream: Stream, period: Surge) -> list[Sighting]:
        series = period.series[0]
        return [
            post
            for post in self.window.hateful
            if period.start <= bin_of(post.time) <= period.last
            and self.memberships[post.scope].within(stream.scope)
            and series in ("all", post.dialect, *post.categories)
        ]

    def _copies(self, rule: Rule) -> Iterator[Sign]:
        covered = {id for id, membership in self.memberships.items() if rule.covers(membership)}
        posts = [post for post in self.window.hateful if post.scope in covered and post.author]
        for group in near_identical([post.text for post in posts]):
            if burst := _burst([posts[index] for index in group], rule.authors):
                yield Sign(self._campaign(rule, burst), _sample(burst))

    def _campaign(self, rule: Rule, posts: list[Sighting]) -> Finding:
        threads = Counter(post.thread for post in posts).most_common(MAIN_THREADS)
        return Finding(
            key=f"copies/{rule.name}/{posts[0].pk}",
            rule=rule.name,
            kind=rule.kind,
            reason="copies",
            scope=rule.scope,
            watches=rule.watches_of(self.memberships[post.scope] for post in posts),
            threads=tuple(thread for thread, _ in threads),
            onset=posts[0].time,
            start=posts[0].time,
            last=posts[-1].time,
            count=len(posts),
            figures={
                "authors": len({post.author for post in posts}),
                "needed": rule.authors,
                "political": sum(is_political(list(post.categories)) for post in posts),
            },
            model=posts[-1].model,
        )


def _burst(posts: list[Sighting], authors: int) -> list[Sighting]:
    """From the first hour in which so many authors wrote to the last such hour."""
    hour: deque[int] = deque()
    writers: Counter[str | None] = Counter()
    spans = []
    for index, post in enumerate(posts):
        hour.append(index)
        writers[post.author] += 1
        while post.time - posts[hour[0]].time > timedelta(hours=1):
            gone = posts[hour.popleft()].author
            writers[gone] -= 1
            if not writers[gone]:
                del writers[gone]
        if len(writers) >= authors:
            spans.append((hour[0], index))
    return posts[spans[0][0] : spans[-1][1] + 1] if spans else []


def _sample(posts: Sequence[Sighting]) -> tuple[int, ...]:
    return tuple(post.pk for post in posts[-SAMPLE:])
