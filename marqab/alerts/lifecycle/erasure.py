"""Taking erased posts out of alerts and their messages. Each kind says what is left of it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import msgspec
from sqlalchemy import Connection

from marqab.alerts.kinds.finding import Finding, Loss, share_any
from marqab.alerts.lifecycle.alert import Alert
from marqab.storage.alerts import alerts as stored
from marqab.storage.alerts import outbox
from marqab.storage.alerts.alerts import Attachment


def erase_from_alerts(connection: Connection, erased: Mapping[int, tuple[str, str]]) -> None:
    """Call it before the posts, given by `pk`, are deleted. An alert left with nothing goes too."""
    threads = {f"{platform}/{id}" for platform, id in erased.values()}
    touched = stored.alerts_resting_on(connection, erased)
    for row in stored.every_alert(connection):
        alert = Alert.parse(row)
        posts = stored.attachments_of(connection, alert.id) if alert.id in touched else []
        left = (
            _after(finding, [post for post in posts if post.key == finding.key], erased, threads)
            for finding in alert.findings
        )
        kept = replace(alert, findings=[finding for finding in left if finding])
        if not kept.findings:
            stored.delete_alert(connection, alert.id)
        elif kept != alert:
            stored.save_alert(connection, kept.stored())
        if kept != alert or posts:
            _rewrite_messages(connection, kept)


def _after(
    finding: Finding, posts: Sequence[Attachment], erased: Collection[int], threads: Collection[str]
) -> Finding | None:
    gone = sum(post.pk in erased for post in posts)
    if (left := finding.after(Loss(gone, len(posts) - gone, threads))) is None:
        return None
    portions = (
        _after(
            portion, [p for p in posts if share_any(p.watches, portion.watches)], erased, threads
        )
        for portion in finding.portions
    )
    kept = tuple(filter(None, portions))
    # A watch that has no portion left has no part in it.
    lost = {w for p in finding.portions for w in p.watches} - {w for p in kept for w in p.watches}
    watches = tuple(watch for watch in left.watches if watch not in lost)
    return msgspec.structs.replace(left, portions=kept, watches=watches)


def _rewrite_messages(connection: Connection, alert: Alert) -> None:
    """Each gets the findings as they now are. They are limited to its channel when it is sent."""
    for id, payload in outbox.messages_about(connection, alert.id):
        ended = {finding.key: finding.ended for finding in Alert.parse(payload["data"]).findings}
        kept = [f.stored() | {"ended": ended[f.key]} for f in alert.findings if f.key in ended]
        if kept:
            outbox.rewrite(connection, id, payload | {"data": payload["data"] | {"findings": kept}})
        else:
            outbox.withdraw(connection, id)
