"""A whole alert in words, or as JSON. Each kind's own sentences are in its module."""

from collections.abc import Iterable
from typing import Any
from urllib.parse import urlencode

import msgspec

from marqab.alerts.kinds.finding import MOST_GROUPS, Finding, union
from marqab.alerts.lifecycle.alert import Alert
from marqab.alerts.phrases import Phrases
from marqab.storage.alerts.posts import Scope
from marqab.translation import N_, Message, at

MOST_FINDINGS = 5
_HEADLINES = {"updated": N_("Update: {title}"), "resolved": N_("Resolved: {title}")}
# Programs get these fields in every finding, whatever its kind.
_DEFAULTS: dict[str, Any] = {
    "total": None,
    "figures": {},
    "series": "all",
    "parts": [],
    "model": None,
}
_INTERNAL = ("key", "portions", "withheld", "seen_since")


class Wording(Phrases):
    def title(self, alert: Alert, news: str = "opened") -> str:
        """What is happening, where, and against whom."""
        lead = self.lead(alert)
        like = [finding for finding in alert.findings if finding.reason == lead.reason]
        current = [finding for finding in like if finding.ended == lead.ended]
        watches = tuple(sorted({watch for finding in current for watch in finding.watches}))
        title = lead.title(self, self.scope(lead.scope, watches))
        against = union((), (group for finding in current for group in finding.against))
        if groups := [self.group(id) for id in against[:MOST_GROUPS]]:
            title = Message("{title}, against {groups}", title=title, groups=groups)
        return self.say(Message(_HEADLINES[news], title=title) if news in _HEADLINES else title)

    def lead(self, alert: Alert) -> Finding:
        return min(alert.findings, key=lambda finding: finding.ended)

    def detail(self, finding: Finding) -> str:
        if finding.withheld:
            return self.say(Message("Its figures count other watches too, and are not shown."))
        return self.joined(finding.detail(self))

    def brief(self, alert: Alert) -> tuple[str, str]:
        """For a list: the figure to lead with, if there is one, and a line."""
        figure, line = self.lead(alert).brief(self)
        return figure, self.joined(line)

    def period(self, finding: Finding, *times: str) -> str:
        """`times` are its start and end as a page writes them."""
        start, last = times or (self.time(finding.start), self.time(finding.last))
        return self.say(finding.period(start=start, last=last, zone=str(self.zone)))

    def summary(self, alert: Alert) -> list[str]:
        """A line for each finding. Where they differ from watch to watch, it says which."""
        watches: dict[str, tuple[str, ...]] = {}
        for finding in sorted(alert.findings, key=lambda finding: finding.ended):
            line = f"{self.detail(finding)} {self.period(finding)}"
            if finding.ended and not alert.resolved_at:
                line = self.say(Message(_HEADLINES["resolved"], title=line))
            watches[line] = union(watches.get(line, ()), finding.watches)
        lines = [
            line if set(own) == set(alert.watches) else self._in_watches(line, own)
            for line, own in list(watches.items())[:MOST_FINDINGS]
        ]
        if (more := len(watches) - MOST_FINDINGS) > 0:
            lines.append(self.say(Message("Further findings: {count:,}.", count=more)))
        return lines

    def _in_watches(self, line: str, watches: tuple[str, ...]) -> str:
        return self.say(at(self.scope(Scope(), watches), line))

    def joined(self, sentences: Iterable[str]) -> str:
        return " ".join(map(self.say, sentences))


def posts_path(finding: Finding) -> str | None:
    """The dashboard's list of all the posts behind a finding, where a filter can name them."""
    query = finding.posts_query()
    return f"/posts?{urlencode(query)}" if query else None


def as_json(alert: Alert, wording: Wording, site: str = "", words: bool = True) -> dict[str, Any]:
    """For programs. Without `words`, it holds none from any post."""
    findings = []
    for finding in alert.findings if words else (each.without_words() for each in alert.findings):
        path = posts_path(finding)
        fields = {name: x for name, x in finding.stored().items() if name not in _INTERNAL}
        said = {"detail": wording.detail(finding), "period": wording.period(finding)}
        if finding.withheld:
            fields |= {"count": None, "total": None, "figures": {}, "parts": []}
        findings.append(_DEFAULTS | fields | said | {"posts_url": path and site + path})
    names = ("id", "uid", "state", "kinds", "watches", "opened_at", "updated_at", "resolved_at")
    head = msgspec.to_builtins({name: getattr(alert, name) for name in names})
    url = f"{site}/alerts/{alert.id}" if alert.id else None
    return head | {"title": wording.title(alert), "url": url, "findings": findings}
