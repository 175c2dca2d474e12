"""Traces of a post that no foreign key leads to, because they are inside a document."""

import json
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import Connection, select

from marqab.storage.alerts.alerts import alert_posts, alerts
from marqab.storage.alerts.outbox import outbox
from marqab.storage.collection.dead_letters import dead_letters
from marqab.storage.sql import among

# These findings are their posts. The others are rates, of which the posts are only examples.
_POST_BY_POST = ("threat", "watchlist")
# These are about one thread, whose remaining replies carry its id in any case.
_ONE_THREAD = ("threat", "pile_on")


def erase_from_alerts(connection: Connection, erased: Mapping[int, tuple[str, str]]) -> None:
    """Call it before the posts, given by `pk`, are deleted. An alert left with nothing goes too."""
    behind = select(*alert_posts.c["alert", "key"]).where(among(alert_posts.c.post, erased))
    lost = Counter(map(tuple, connection.execute(behind)))
    threads = {f"{platform}/{id}" for platform, id in erased.values()}
    for id, findings in connection.execute(select(*alerts.c["id", "findings"])).all():
        left = (_without(finding, lost[id, finding["key"]], threads) for finding in findings)
        if (kept := [finding for finding in left if finding]) != findings:
            _replace_findings(connection, id, kept)


def erase_from_unread_letters(
    connection: Connection, keys: Collection[tuple[str, str]], authors: Collection[str]
) -> None:
    """A message that a worker could not read was kept whole, with no key beside it."""
    unread = select(*dead_letters.c["id", "payload"]).where(dead_letters.c.post_id.is_(None))
    for number, payload in connection.execute(unread).all():
        try:
            message = json.loads(payload)
            kept = [post for post in message["posts"] if not _is_erased(post, keys, authors)]
        except (ValueError, LookupError, TypeError, RecursionError):
            continue
        if kept != message["posts"]:
            rest = json.dumps(message | {"posts": kept}).encode()
            change = dead_letters.update().values(payload=rest) if kept else dead_letters.delete()
            connection.execute(change.where(dead_letters.c.id == number))


def _is_erased(post: Any, keys: Collection[tuple[str, str]], authors: Collection[str]) -> bool:
    if not isinstance(post, dict):
        return False
    platform, id, author = (str(post.get(name)) for name in ("platform", "id", "author"))
    return (platform, id) in keys or author in authors


def _without(finding: dict[str, Any], lost: int, threads: set[str]) -> dict[str, Any] | None:
    if finding["kind"] in _POST_BY_POST and lost:
        if finding["count"] <= lost:
            return None
        finding = finding | {"count": finding["count"] - lost}
    if finding["kind"] in _ONE_THREAD:
        return finding
    return finding | {"threads": [each for each in finding["threads"] if each not in threads]}


def _replace_findings(connection: Connection, alert: int, findings: list[dict[str, Any]]) -> None:
    this, its_messages = alerts.c.id == alert, outbox.c.alert == alert
    if not findings:
        connection.execute(outbox.delete().where(its_messages))
        connection.execute(alerts.delete().where(this))
        return
    connection.execute(alerts.update().where(this).values(findings=findings))
    for id, payload in connection.execute(
        select(*outbox.c["id", "payload"]).where(its_messages)
    ).all():
        payload["data"]["findings"] = findings
        connection.execute(outbox.update().where(outbox.c.id == id).values(payload=payload))
