"""Alerts in words, in English, French or Arabic. The sentences are in `wording.toml`."""

import tomllib
from collections.abc import Callable
from datetime import datetime, tzinfo
from functools import cache
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode

import msgspec

from marqab.labels import ARABIC_DIALECTS, CATEGORIES
from marqab.storage.alerts.alerts import Alert, Finding, Scope
from marqab.storage.query.rates import share

MOST_FINDINGS = 5
MOST_NAMES = 3
_SHARES = ("usual", "limit")
_SCORES = ("score", "confidence")


class Wording:
    """`quote` is applied to every name that a person typed."""

    def __init__(self, language: str, zone: tzinfo, quote: Callable[[str], str] = str) -> None:
        self._language, self._zone, self.quote = language, zone, quote
        self._comma = "، " if language == "ar" else ", "

    def say(self, section: str, key: str, **values: Any) -> str:
        return _sentences()[section][key][self._language].format(**values)

    def title(self, alert: Alert) -> str:
        lead = alert.findings[0]
        political = lead.reason == "surge" and lead.figures["political"] > lead.count / 2
        like = (finding for finding in alert.findings if finding.reason == lead.reason)
        watches = tuple(sorted({watch for finding in like for watch in finding.watches}))
        section = "political_surge" if political else lead.reason
        return self.say(
            section, "title", scope=self.scope(lead.scope, watches), rule=self.quote(lead.rule)
        )

    def detail(self, finding: Finding) -> str:
        sentence = self.say(finding.reason, "detail", **self._values(finding))
        sentence = self._in_series(finding, sentence)
        others = [part for part in finding.parts if part != finding.series]
        if finding.reason == "surge" and others:
            parts = self._comma.join(self.say("series", part) for part in others)
            return f"{sentence} {self.say('surge', 'parts', parts=parts)}"
        return sentence

    def brief(self, finding: Finding) -> tuple[str, str]:
        """For a list: the figure to lead with, if there is one, and a line."""
        if finding.reason != "surge":
            return "", self.detail(finding)
        line = self._in_series(finding, self.say("surge", "brief", **self._values(finding)))
        return self.percent(finding.count / (finding.total or 1)), line

    def summary(self, alert: Alert) -> list[str]:
        lines = [f"{self.detail(f)} {self.period(f)}" for f in alert.findings[:MOST_FINDINGS]]
        more = len(alert.findings) - MOST_FINDINGS
        return lines + [self.say("message", "more", count=more)] * (more > 0)

    def period(self, finding: Finding, *times: str) -> str:
        """`times` are its start and end as a page writes them."""
        start, last = times or (self.time(finding.start), self.time(finding.last))
        key = "moment" if start == last else "since" if finding.kind == "silence" else "period"
        return self.say("message", key, start=start, last=last, zone=self._zone)

    def scope(self, scope: Scope, watches: tuple[str, ...] = ()) -> str:
        for part in ("subject", "tag"):
            if name := getattr(scope, part):
                return self.say("scope", part, name=self.quote(name))
        names = [self.quote(name) for name in watches or (scope.watch,) if name]
        shown = names[:MOST_NAMES] + ["…"] * (len(names) > MOST_NAMES)
        return self._comma.join(shown) or self.say("scope", "unwatched")

    def time(self, moment: datetime) -> str:
        return self._figure(f"{moment.astimezone(self._zone):%Y-%m-%d %H:%M}")

    def number(self, value: float, digits: int = 0) -> str:
        text = f"{value:,.{digits}f}"
        return text.replace(",", "\u202f").replace(".", ",") if self._language == "fr" else text

    def percent(self, value: float) -> str:
        sign = "\u202f%" if self._language == "fr" else "%"
        return self._figure(self.number(100 * value, 1) + sign)

    def rate(self, part: int, whole: int) -> str:
        rate = self.percent(part / (whole or 1))
        return self.say("message", "rate", rate=rate, interval=self._interval(part, whole))

    def _interval(self, part: int, whole: int) -> str:
        _, low, high = (self.percent(value or 0) for value in share(part, whole))
        return self.say("message", "interval", low=low, high=high)

    def _in_series(self, finding: Finding, sentence: str) -> str:
        if finding.series == "all":
            return sentence
        series = self.say("series", finding.series)
        return self.say("surge", "in_series", series=series, sentence=sentence)

    def _figure(self, text: str) -> str:
        # Amid Arabic, a date's parts and a percent sign would otherwise change places.
        return f"\u2066{text}\u2069" if self._language == "ar" else text

    def _values(self, finding: Finding) -> dict[str, str]:
        figures = finding.figures
        numbers = {**figures, "count": finding.count, "total": finding.total or 0}
        numbers["identity"] = finding.count - figures.get("political", 0)
        values = {name: self.number(x, 2 * (name in _SCORES)) for name, x in numbers.items()}
        values |= {name: self.percent(figures[name]) for name in _SHARES if name in figures}
        values["scope"] = self.scope(finding.scope, finding.watches)
        if finding.total:
            values["rate"] = self.rate(finding.count, finding.total)
            values["interval"] = self._interval(finding.count, finding.total)
        return values


def posts_path(finding: Finding) -> str | None:
    """The dashboard's list of all the posts behind a finding, where a filter can name them."""
    if finding.reason not in ("surge", "thread"):
        return None
    query = {name: value for name, value in vars(finding.scope).items() if value}
    query |= {
        "label": "hate",
        "since": finding.start.isoformat(),
        "until": finding.last.isoformat(),
    }
    if finding.reason == "thread":
        query["platform"], query["thread"] = finding.threads[0].split("/", 1)
    elif finding.series in (*ARABIC_DIALECTS, *CATEGORIES):
        query["category" if finding.series in CATEGORIES else "dialect"] = finding.series
    return f"/posts?{urlencode(query)}"


def as_json(alert: Alert, wording: Wording, site: str = "", terms: bool = True) -> dict[str, Any]:
    """For programs. A watchlist's terms are words of the posts, and so can be left out."""
    findings = msgspec.to_builtins(alert.findings)
    for values, finding in zip(findings, alert.findings, strict=True):
        path = posts_path(finding)
        values |= {"detail": wording.detail(finding), "posts_url": path and site + path}
        values["period"] = wording.period(finding)
        if finding.kind == "watchlist" and not terms:
            values["parts"] = []
        del values["key"]
    names = ("id", "uid", "state", "kinds", "watches", "opened_at", "updated_at", "resolved_at")
    head = msgspec.to_builtins({name: getattr(alert, name) for name in names})
    url = f"{site}/alerts/{alert.id}" if alert.id else None
    return head | {"title": wording.title(alert), "url": url, "findings": findings}


@cache
def _sentences() -> dict[str, Any]:
    return tomllib.loads(files("marqab.alerts").joinpath("wording.toml").read_text("utf-8"))
