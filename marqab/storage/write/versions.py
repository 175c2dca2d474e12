"""The texts that a post had before its current one."""

from collections import defaultdict
from collections.abc import Mapping

from sqlalchemy import Connection, delete, select

from marqab.storage.sql import among, copy_rows, raw
from marqab.storage.tables import versions
from marqab.storage.write.rows import Version


def keep_versions(connection: Connection, seen: Mapping[int, tuple[str, list[Version]]]) -> None:
    """For each post, given its current text and the versions just seen, keep each other text."""
    if not seen:
        return
    these = among(versions.c.post, seen)
    known: dict[int, list[Version]] = defaultdict(list)
    for post, _, clipped, edited, captured, text in connection.execute(
        select(*map(raw, versions.c)).where(these)
    ):
        known[post].append((not clipped, edited or 0, captured, text))
    rows = [
        (post, number, not whole, edited or None, captured, text)
        for post, (current, offered) in seen.items()
        for number, (whole, edited, captured, text) in enumerate(
            _latest_of_each(known[post] + offered, current)
        )
    ]
    connection.execute(delete(versions).where(these))
    copy_rows(connection, versions, versions.c.keys(), rows)


def drop_versions(connection: Connection, pks: list[int]) -> None:
    connection.execute(delete(versions).where(among(versions.c.post, pks)))


def _latest_of_each(offered: list[Version], current: str) -> list[Version]:
    latest = {version[3]: version for version in sorted(offered) if version[3] not in ("", current)}
    return sorted(latest.values(), key=lambda version: version[1:])
