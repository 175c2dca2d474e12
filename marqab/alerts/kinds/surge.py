"""Surge: hate, in all or in one dialect, category or group, is well above its usual rate."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Annotated, Any, Literal, Self

import msgspec
from pydantic import Field, field_validator

from marqab.alerts.detection.counts import BIN_SECONDS, CALM, SERIES, group_of, group_series
from marqab.alerts.detection.cusum import Surge, detect
from marqab.alerts.detection.learning import Period
from marqab.alerts.detection.sweep import Extract, FittedStream, Sweep
from marqab.alerts.kinds.finding import Finding, RecomputedFinding, Sign
from marqab.alerts.kinds.rule import Option, WindowRule
from marqab.alerts.phrases import Phrases
from marqab.errors import MarqabError
from marqab.groups import OTHER_GROUP
from marqab.intervals import share
from marqab.labels import ARABIC_DIALECTS, IDENTITY_CATEGORIES
from marqab.storage.alerts.posts import Sighting
from marqab.storage.groups import list_groups
from marqab.storage.store import Store
from marqab.translation import N_, Message, at

_CALM = timedelta(seconds=CALM * BIN_SECONDS)
_SERIES_NAMES = {
    "all": N_("All posts"),
    "msa": N_("Standard Arabic"),
    "egyptian": N_("Egyptian Arabic"),
    "levantine": N_("Levantine Arabic"),
    "gulf": N_("Gulf Arabic"),
    "maghrebi": N_("Maghrebi Arabic"),
    "iraqi": N_("Iraqi Arabic"),
    "sudanese": N_("Sudanese Arabic"),
    "yemeni": N_("Yemeni Arabic"),
    "origin": N_("Hate about origin"),
    "religion": N_("Hate about religion"),
    "ideology": N_("Hostility about ideology"),
    "gender": N_("Hate about gender"),
    "class": N_("Hate about class"),
    "disability": N_("Hate about disability"),
}


class SurgeFigures(msgspec.Struct, frozen=True):
    # None for a watch's part of a pooled surge, until that watch has learnt its own.
    usual: float | None
    baseline_posts: int
    political: int


class SurgeFinding(RecomputedFinding, frozen=True, kw_only=True):
    kind = reason = "surge"

    total: int
    # Which rate the figures are for: `all`, a dialect, a category or `group:ID`.
    series: str = "all"
    # Every series in alarm.
    parts: tuple[str, ...] = ()
    # The category of most of its posts, if there is one.
    ground: str | None = None
    # How many times its interval's variance is that of independent posts.
    design_effect: float = 1
    figures: SurgeFigures

    @property
    def is_political(self) -> bool:
        return self.figures.political > self.count / 2

    def continues(self, old: Finding) -> bool:
        if not isinstance(old, SurgeFinding) or (self.rule, self.scope) != (old.rule, old.scope):
            return False
        # Which series leads can change: a part may rise first, or be the last left in the window.
        left_over = self.series in old.parts and self.last <= old.last + self.hold
        return (old.series in self.parts or left_over) and self.overlaps(old)

    def recounts(self, old: Finding) -> bool:
        return isinstance(old, SurgeFinding) and old.series in self.parts and super().recounts(old)

    def merged(self, new: Self) -> Self:
        return super().merged(new) if self.series in new.parts else self

    def joins(self, other: Finding) -> bool:
        same_sort = isinstance(other, SurgeFinding) and self.is_political == other.is_political
        return same_sort and self.watches == other.watches

    def overlaps(self, other: Finding) -> bool:
        # The detector has already joined the rises that are one surge.
        return self.onset - other.last < _CALM and other.onset - self.last < _CALM

    def unusual_period(self) -> Period:
        return Period(self.scope, self.onset, self.last)

    def title(self, words: Phrases, scope: str) -> Message:
        if self.is_political:
            return Message("Political hostility is surging in {scope}", scope=scope)
        if self.ground and not self.against:
            what = series_name(words, self.ground)
            return Message("{what} is surging in {scope}", what=what, scope=scope)
        return Message("Hate is surging in {scope}", scope=scope)

    def detail(self, words: Phrases) -> Sequence[Message]:
        rate = words.rate(*share(self.count, self.total, self.design_effect))
        flagged: dict[str, Any] = {"count": self.count, "total": self.total, "rate": rate}
        if self.figures.usual is None:
            rise = Message("{count:,} of {total:,} posts were flagged as hate ({rate}).", **flagged)
        else:
            rise = Message(
                "{count:,} of {total:,} posts were flagged as hate ({rate}), against a usual "
                "{usual} over {earlier:,} earlier posts.",
                **flagged,
                usual=words.percent(self.figures.usual),
                earlier=self.figures.baseline_posts,
            )
        lines = [self._named(words, rise), words.kinds_of_hate(self.count, self.figures.political)]
        if others := [series_name(words, part) for part in self.parts if part != self.series]:
            lines.append(Message("Also up: {parts}.", parts=others))
        return lines

    def brief(self, words: Phrases) -> tuple[str, Sequence[Message]]:
        line = Message(
            "usually {usual} · {count:,} of {total:,} posts · {interval}",
            usual=words.percent(self.figures.usual or 0),
            count=self.count,
            total=self.total,
            interval=words.interval(*share(self.count, self.total, self.design_effect)[1:]),
        )
        return words.percent(self.count / self.total), [self._named(words, line)]

    def stats(self, words: Phrases) -> Sequence[tuple[Message, str]]:
        return [
            (Message("Flagged in this period"), words.percent(self.count / self.total)),
            (Message("Usual rate"), words.percent(self.figures.usual or 0)),
            (Message("Posts assessed"), words.number(self.total)),
        ]

    def posts_query(self) -> dict[str, str]:
        if self.series == "all":
            return self.hate_in_period()
        if group := group_of(self.series):
            return self.hate_in_period() | {"group": group}
        facet = "dialect" if self.series in ARABIC_DIALECTS else "category"
        return self.hate_in_period() | {facet: self.series}

    def _named(self, words: Phrases, sentence: Message) -> Message:
        if self.series == "all":
            return sentence
        return at(series_name(words, self.series), sentence)


def series_name(words: Phrases, series: str) -> Message:
    if group := group_of(series):
        return Message("Hate against {group}", group=words.group(group))
    return Message(_SERIES_NAMES.get(series, series))


def _sensitivities(words: Phrases) -> dict[str, str]:
    return {
        "low": Message("Low: fewer false alerts"),
        "normal": Message("Standard"),
        "high": Message("High: sooner, more false alerts"),
    }


def _series_choices(words: Phrases) -> dict[str, str]:
    groups = sorted(words.group_names.keys() - {OTHER_GROUP}, key=words.group)
    names = {name: series_name(words, name) for name in (*SERIES, *map(group_series, groups))}
    return names | {"all": Message("Only the overall rate")}


class SurgeRule(WindowRule):
    label = N_("Surge")
    purpose = N_(
        "The hate rate rises above its usual level: in all, or in one dialect, category or group."
    )
    findings = (SurgeFinding,)
    urgent = needs_baseline = True

    kind: Literal["surge"]
    sensitivity: Annotated[
        Literal["low", "normal", "high"], Option(N_("Sensitivity"), _sensitivities)
    ] = Field(default="normal", description="low, normal or high.")
    only: Annotated[
        str | None,
        Option(
            N_("Rates to follow"),
            _series_choices,
            N_("Overall, and each dialect, category and group"),
        ),
    ] = Field(default=None, description="One dialect, category or group, or `all`.")

    @field_validator("only")
    @classmethod
    def _as_series(cls, only: str | None) -> str | None:
        return only if only is None or only in SERIES or group_of(only) else group_series(only)

    def check_names(self, store: Store) -> None:
        group = group_of(self.only or "")
        if group is not None and group not in (each.id for each in list_groups(store)):
            raise MarqabError(
                "{name!r} is not one of {names}, or a group such as migrants.",
                name=group,
                names=SERIES,
            )

    def signs(self, sweep: Sweep) -> Iterator[Sign]:
        for fitted in sweep.streams_in(self.streams(sweep.memberships)):
            options = self.sensitivity, self.only, sweep.window.last
            for surge in detect(fitted.counts, fitted.baseline, *options):
                yield self._sign(sweep, fitted, surge)

    def _sign(self, sweep: Sweep, fitted: FittedStream, surge: Surge) -> Sign:
        series, scope = surge.series[0], fitted.stream.scope
        column, group = fitted.counts.series.index(series), group_of(series)

        def make(part: Extract, fields: dict[str, Any]) -> Finding:
            is_whole = part.scope == scope
            baseline = fitted.baseline if is_whole else sweep.baseline_in(fitted, part.scope)
            usual = float(baseline.rate[column]) if baseline.ready[column] else None
            earlier, correlation = int(baseline.posts[column]), float(baseline.correlation[column])
            if group:
                fields["against"] = (group,)
            return SurgeFinding(
                **fields,
                key=f"surge/{self.name}/{scope.watch or ''}/{series}",
                model=fitted.stream.model,
                series=series,
                parts=surge.series if is_whole else (series,),
                design_effect=1 + (sweep.cells.thread_size(part.rows) - 1) * correlation,
                ground=_main_ground(part.posts),
                figures=SurgeFigures(usual, earlier, sweep.cells.political(part.hateful)),
            )

        whole = sweep.extract(scope, fitted.rows, surge.start, surge.last, series)
        return self.rate_sign(sweep, whole, make)


def _main_ground(posts: Sequence[Sighting]) -> str | None:
    grounds = Counter(name for post in posts for name in post.categories)
    most = (name for name, count in grounds.most_common() if count > len(posts) / 2)
    return next((name for name in most if name in IDENTITY_CATEGORIES), None)
