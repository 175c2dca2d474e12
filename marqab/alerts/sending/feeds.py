"""Alerts as an Atom feed. Readers are often hosted elsewhere, so it holds no post's text."""

import re
from collections.abc import Sequence
from datetime import datetime
from urllib.parse import urlencode
from uuid import UUID
from xml.etree.ElementTree import Element, SubElement, tostring

from marqab.alerts.lifecycle.alert import Alert
from marqab.alerts.wording import Wording

PATH = "/feeds/alerts.atom"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def atom(
    alerts: Sequence[Alert], watch: str | None, wording: Wording, site: str, now: datetime
) -> bytes:
    """With a `watch`, it shows nothing of any other."""
    alerts = [own for alert in alerts if (own := alert.limited_to([watch] if watch else []))]
    address = f"{site}{PATH}?{urlencode({'watch': watch})}" if watch else site + PATH
    feed = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    updated = max((alert.updated_at for alert in alerts), default=now)
    title = f"Marqab: {wording.quote(watch)}" if watch else "Marqab"
    _add(feed, id=address, title=title, updated=updated.isoformat())
    _add(SubElement(feed, "author"), name="Marqab")
    SubElement(feed, "link", rel="self", href=address)
    SubElement(feed, "link", href=f"{site}/alerts")
    for alert in alerts:
        _entry(SubElement(feed, "entry"), alert, wording, site)
    return tostring(feed, "utf-8", xml_declaration=True)


def _entry(entry: Element, alert: Alert, wording: Wording, site: str) -> None:
    news = "resolved" if alert.resolved_at else "opened"
    _add(
        entry,
        id=UUID(alert.uid).urn,
        title=wording.title(alert, news),
        published=alert.opened_at.isoformat(),
        updated=alert.updated_at.isoformat(),
        summary="\n".join(wording.summary(alert)),
    )
    SubElement(entry, "link", href=f"{site}/alerts/{alert.id}")
    for term in (*alert.kinds, alert.state):
        SubElement(entry, "category", term=term)


def _add(parent: Element, **texts: str) -> None:
    for tag, text in texts.items():
        SubElement(parent, tag).text = _NOT_XML.sub("", text)
