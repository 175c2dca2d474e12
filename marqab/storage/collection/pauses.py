"""What holds a platform back: pauses, the last hour's requests and this month's bill."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Column, Integer, Table, func, select

from marqab.post import now
from marqab.storage import sql
from marqab.storage.collection.columns import MessageText
from marqab.storage.store import Store, get_state, set_state
from marqab.storage.tables import CleanText, UtcTime, metadata

EVERYONE = ""
_HOUR = timedelta(hours=1)

pauses = Table(
    "collection_pauses",
    metadata,
    Column("platform", CleanText, primary_key=True),
    # A missing sign-in stops one collector; a checkpoint or a rate limit stops them all.
    Column("collector", CleanText, primary_key=True),
    Column("outcome", CleanText, nullable=False),
    Column("message", MessageText, nullable=False),
    Column("since", UtcTime, nullable=False),
    # Null: until a person resumes the platform.
    Column("until", UtcTime),
)

spending = Table(
    "request_spending",
    metadata,
    Column("platform", CleanText, primary_key=True),
    Column("minute", UtcTime, primary_key=True),
    Column("requests", Integer, nullable=False),
)


@dataclass(frozen=True, slots=True)
class Pause:
    platform: str
    collector: str
    outcome: str
    message: str
    since: datetime
    until: datetime | None


def pause_platform(
    store: Store,
    platform: str,
    outcome: str,
    message: str,
    until: datetime | None = None,
    collector: str = EVERYONE,
) -> None:
    """A pause is only ever lengthened, so that a rate limit cannot lift a checkpoint."""
    values = {"outcome": outcome, "message": message, "since": now(), "until": until}
    shorter = pauses.c.until.is_not(None) if until is None else pauses.c.until < until
    with store.write() as connection:
        insert = sql.insert(connection, pauses).values(
            platform=platform, collector=collector, **values
        )
        key = list(pauses.primary_key)
        connection.execute(
            insert.on_conflict_do_update(index_elements=key, set_=values, where=shorter)
        )


def lift_pauses(store: Store, platform: str, collector: str | None = None) -> None:
    query = pauses.delete().where(pauses.c.platform == platform)
    with store.write() as connection:
        connection.execute(query.where(pauses.c.collector == collector) if collector else query)


def read_pauses(store: Store) -> list[Pause]:
    """The pauses in force, those for every collector first."""
    query = select(pauses).where(pauses.c.until.is_(None) | (pauses.c.until > now()))
    with store.read() as connection:
        rows = connection.execute(query.order_by(pauses.c.collector, pauses.c.platform))
        return [Pause(**row) for row in rows.mappings()]


def pause_for(store: Store, platform: str, collector: str = EVERYONE) -> Pause | None:
    held = (pause for pause in read_pauses(store) if pause.platform == platform)
    return next((pause for pause in held if pause.collector in (EVERYONE, collector)), None)


def spend(store: Store, platform: str, requests: int) -> None:
    minute = now().replace(second=0, microsecond=0)
    with store.write() as connection:
        row = {"platform": platform, "minute": minute, "requests": requests}
        connection.execute(
            sql.insert(connection, spending)
            .values(row)
            .on_conflict_do_update(
                index_elements=list(spending.primary_key),
                set_={"requests": spending.c.requests + requests},
            )
        )
        old = (spending.c.platform == platform) & (spending.c.minute < minute - _HOUR)
        connection.execute(spending.delete().where(old))


def spent(store: Store, platform: str, within: timedelta = _HOUR) -> int:
    start = now().replace(second=0, microsecond=0) - within
    recent = (spending.c.platform == platform) & (spending.c.minute >= start)
    with store.read() as connection:
        return connection.scalar(select(func.sum(spending.c.requests)).where(recent)) or 0


def reserve_posts(store: Store, platform: str, posts: int, most: int) -> int:
    """Add posts to this month's bill, up to `most` in all, and return how many were added."""
    with store.write(exclusive=True) as connection:
        bought = get_state(connection, _bill(platform), 0)
        added = max(-bought, min(posts, max(0, most - bought)))
        set_state(connection, _bill(platform), bought + added)
    return added


def posts_bought(store: Store, platform: str) -> int:
    return store.get_state(_bill(platform), 0)


def _bill(platform: str) -> str:
    return f"posts bought {platform} {now():%Y-%m}"
