"""What each Kafka worker last said about itself, for alerts, metrics and `doctor`."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import BigInteger, Boolean, Column, Table, select

from marqab.post import now
from marqab.storage.sql import upsert
from marqab.storage.store import Store
from marqab.storage.tables import Key, UtcTime, metadata

_MISSED = timedelta(seconds=60)
_FORGOTTEN = timedelta(days=1)

heartbeats = Table(
    "worker_heartbeats",
    metadata,
    Column("worker", Key, primary_key=True),
    Column("seen_at", UtcTime, nullable=False),
    Column("running", Boolean, nullable=False),
    Column("stalled", Boolean, nullable=False),
    # Of the whole group, in messages.
    Column("lag", BigInteger, nullable=False),
)


@dataclass(frozen=True, slots=True)
class PipelineStatus:
    workers: int
    # Messages waiting, when a worker last looked. A message holds one post or many.
    lag: int
    last_seen: datetime
    stalled: bool


def beat(store: Store, worker: str, lag: int, stalled: bool = False, running: bool = True) -> None:
    row = {"worker": worker, "seen_at": now(), "running": running, "stalled": stalled, "lag": lag}
    with store.write() as connection:
        upsert(connection, heartbeats, row)
        connection.execute(heartbeats.delete().where(heartbeats.c.seen_at < now() - _FORGOTTEN))


def pipeline_status(store: Store) -> PipelineStatus | None:
    """None if no worker has ever run."""
    with store.read() as connection:
        rows = connection.execute(select(heartbeats).order_by(heartbeats.c.seen_at)).all()
    if not rows:
        return None
    alive = [row for row in rows if row.running and row.seen_at > now() - _MISSED]
    return PipelineStatus(len(alive), rows[-1].lag, rows[-1].seen_at, any(r.stalled for r in alive))
