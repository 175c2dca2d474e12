"""An alert: the findings of one kind that make one event, and what the team has done about it."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from datetime import datetime
from typing import Any

import msgspec

from marqab.alerts.kinds.finding import Finding, share_any
from marqab.alerts.kinds.registry import parse_finding


@dataclass(kw_only=True)
class Alert:
    id: int = 0
    uid: str
    opened_at: datetime
    updated_at: datetime
    resolved_at: datetime | None = None
    acknowledged_by: str | None = None
    muted: bool = False
    findings: list[Finding]

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> "Alert":
        """From a row of the store, or from a message's `data`."""
        own = {field.name: values[field.name] for field in fields(cls)}
        alert = msgspec.convert(own | {"findings": []}, cls)
        ended = {"ended": True} if alert.resolved_at else {}
        alert.findings = [parse_finding(finding | ended) for finding in values["findings"]]
        return alert

    def stored(self) -> dict[str, Any]:
        return vars(self) | {
            "watches": self.watches,
            "findings": [f.stored() for f in self.findings],
        }

    @property
    def watches(self) -> list[str]:
        return sorted({watch for finding in self.findings for watch in finding.watches})

    @property
    def kinds(self) -> list[str]:
        """One kind. Only an alert that Marqab 0.1 raised can have more."""
        return list(dict.fromkeys(finding.kind for finding in self.findings))

    @property
    def state(self) -> str:
        if self.resolved_at:
            return "resolved"
        return "muted" if self.muted else "acknowledged" if self.acknowledged_by else "open"

    def limited_to(self, watches: Collection[str], kinds: Collection[str] = ()) -> "Alert | None":
        """As much of it as concerns a reader who follows only these. Empty means all."""
        findings = [finding for finding in self.findings if not kinds or finding.kind in kinds]
        if watches:
            findings = [own for finding in findings for own in _within(finding, watches)]
        if not findings:
            return None
        ended = all(finding.ended for finding in findings)
        resolved_at = (self.resolved_at or self.updated_at) if ended else None
        return replace(self, findings=findings, resolved_at=resolved_at)


def _within(whole: Finding, watches: Collection[str]) -> Iterator[Finding]:
    for finding in whole.portions or (whole,):
        if finding.concerns_everyone or share_any(finding.watches, watches):
            own = tuple(watch for watch in finding.watches if watch in watches)
            if own != finding.watches:
                # Marqab 0.1 pooled watches without keeping each one's part.
                finding = msgspec.structs.replace(finding, withheld=True, threads=(), watches=own)
            yield msgspec.structs.replace(finding, key=whole.key, ended=whole.ended)
