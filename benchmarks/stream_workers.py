"""The two workers that `stream.py` compares with the model's time taken out."""

import asyncio
import sys
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1]))

import faust
from msgspec.structs import asdict
from sqlalchemy import MetaData, Table, select
from sqlalchemy.orm import Session, registry

from benchmarks.fill import made_up
from marqab.copies import wording_of
from marqab.labels import Result
from marqab.post import Post, now
from marqab.settings import load_settings
from marqab.storage.opening import open_store
from marqab.storage.query.words import fold_words
from marqab.storage.store import Store
from marqab.storage.tables import arrivals
from marqab.storage.write.derived import derive
from marqab.storage.write.mentions import load_mentions
from marqab.storage.write.rollups import update_rollups
from marqab.storage.write.rows import PostRow, set_result, to_row
from marqab.stream.logs import configure_logging
from marqab.stream.message import unpack
from marqab.stream.process import Processor
from marqab.stream.worker import run_worker


class InstantModel:
    name = "made-up@1"

    def __init__(self) -> None:
        self._results = cycle([result for _, result in made_up(2000, now(), 1)])

    def classify(self, texts: Sequence[str]) -> list[Result]:
        return [next(self._results) for _ in texts]


class OrmPost:
    def __init__(self, row: PostRow) -> None:
        for name, value in asdict(row).items():
            if name != "pk":
                setattr(self, name, value)


class Peer:
    """The usual recipe: a `take()` agent that adds ORM objects and commits.

    It reads the same messages, writes the same rows, index entries and rollups, and borrows
    Marqab's own routine for the rollups. It has no tombstones or edits to look for.
    """

    def __init__(self, store: Store, model: InstantModel) -> None:
        self.store, self.model, self.batches = store, model, 0
        self.table = Table("posts", MetaData(), autoload_with=store.engine)
        registry().map_imperatively(OrmPost, self.table)

    def write(self, posts: list[Post]) -> None:
        with Session(self.store.engine) as session, session.begin():
            rows = self._new_rows(session, posts)
            added = [OrmPost(row) for row in rows]
            session.add_all(added)
            session.flush()
            update_rollups(session.connection(), [], rows)
            self.batches += 1
            arrival = {"number": self.batches, "posts": [each.pk for each in added]}
            session.execute(arrivals.insert().values(**arrival, stored_at=now()))

    def _new_rows(self, session: Session, posts: list[Post]) -> list[PostRow]:
        columns = self.table.c
        these = columns.id.in_([post.id for post in posts])
        known = set(map(tuple, session.execute(select(columns.platform, columns.id).where(these))))
        rows = [to_row(post) for post in posts if post.key not in known]
        texts, mentions = [row.text for row in rows], load_mentions(session.connection())
        for row, result, words in zip(
            rows, self.model.classify(texts), fold_words(texts), strict=True
        ):
            set_result(row, result)
            row.words, row.subjects = words, mentions.find(words)
            row.wording = wording_of(words)
            derive(row)
        return rows

    async def run(self, messages_a_batch: int) -> None:
        settings = self.store.settings
        app = faust.App(
            settings.kafka_group,
            broker=f"kafka://{settings.kafka}",
            datadir=settings.folder("peer"),
            stream_recovery_delay=0,
            topic_disable_leader=True,
            web_enabled=False,
        )

        @app.agent(app.topic(settings.kafka_topic, value_serializer="raw", key_serializer="raw"))
        async def store_posts(stream: Any) -> None:
            async for values in stream.take(messages_a_batch, within=settings.batch_seconds):
                self.write([post for value in values for post in unpack(value)[0]])

        @app.on_partitions_assigned.connect
        async def joined(*_: Any, **__: Any) -> None:
            print("Joined the group.", file=sys.stderr, flush=True)

        await app.start()
        await asyncio.Event().wait()


if __name__ == "__main__":
    configure_logging("text")
    opened = open_store(load_settings())
    if sys.argv[1] == "peer":
        asyncio.run(Peer(opened, InstantModel()).run(int(sys.argv[2])))
    else:
        run_worker(Processor(opened, InstantModel()))
