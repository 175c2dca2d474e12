"""Matching an import's rows with those of earlier imports, and recording them in turn."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sqlalchemy import Connection

from marqab.files.fields.identity import Survey
from marqab.files.fields.twins import Earlier, Twins
from marqab.files.formats.chats import is_named_after_chat
from marqab.jobs.older_datasets import record_older_datasets
from marqab.post import Post
from marqab.storage.columns import EPOCH
from marqab.storage.keys import pseudonymiser_for
from marqab.storage.store import Store
from marqab.storage.write import imports as records
from marqab.storage.write.datasets import Dataset, Stored, dataset_for, dataset_names
from marqab.storage.write.imports import Fingerprints, PostKey
from marqab.translation import Message


def name_to_store(store: Store, file: str) -> str:
    """The file's name, with a keyed digest in place of the person or group that a chat is with."""
    if not is_named_after_chat(path := Path(file)):
        return path.name
    return f"whatsapp-{pseudonymiser_for(store).pseudonym('chat', path.stem)[:8]}{path.suffix}"


class History:
    """Creating it chooses the file's dataset. A `place` counts only the rows that are posts."""

    def __init__(self, store: Store, found: Survey, file: str, chosen: str | None) -> None:
        self._store, self._file, self._rows = store, name_to_store(store, file), found.fingerprints
        record_older_datasets(store)
        self.twins = Twins(found)
        self._added = [np.zeros(0, np.uint64)]
        self.platforms: set[str] = set()
        self.number: int | None = None
        self._seen_until = EPOCH
        self._numbers: list[int] = []
        # Those that the first release made.
        self.older_datasets: list[str] = []
        # For each watch, the posts that are under it only because earlier imports put them there.
        self._given: dict[str, set[int]] = {}
        with store.read() as connection:
            known = dataset_names(connection)
            for earlier in self._earlier(connection, chosen):
                self.twins.compare(earlier)
            self.twins.finish()
            self._find_posts(connection)
        self._imported = np.unique(np.concatenate(self._added))
        stem, chosen = Path(self._file).stem, chosen or self.twins.home
        self._dataset = (
            dataset_for(store, found.digests, stem, chosen) if len(self._rows) else Dataset("")
        )
        self.dataset = self._dataset.name
        # In a renumbered sheet, a new row's number may be the id of an older, stored row.
        self.ignores_ids = self.twins.is_renumbered and self.dataset in known

    def twin_of(self, place: int) -> PostKey | None:
        return (
            self._posts.get(int(self.twins.keys[place])) if self.twins.is_adopted[place] else None
        )

    def is_loose(self, place: int) -> bool:
        return bool(self._rows["loose"][place])

    def is_erased(self, place: int) -> bool:
        return bool(self._erased) and int(self.twins.keys[place]) in self._erased

    @property
    def taken(self) -> set[int]:
        return self._posts.keys() | self._erased

    def warnings(self, new: int) -> Iterator[str]:
        """`new` is how many posts the file added."""
        doubts = self.twins.doubted_datasets
        if self._dataset.resembles and not self.twins.keys.any():
            doubts.add(self._dataset.resembles)
        if (self.twins.is_adopted & ~self._rows["loose"]).any():
            yield Message(
                "Rows that were imported before with no platform or id stay as they were stored. "
                "To change that, remove their dataset and import this file again."
            )
        for other in sorted(doubts - {self.dataset}) if new else ():
            yield Message(
                'Some rows have the texts of rows in the dataset "{other}", and were counted as '
                "new posts. If they are the same posts, undo one of the imports, or import this "
                "file into that dataset.",
                other=other,
                cli=f'See `marqab dataset remove` and --dataset "{other}".',
            )

    def fingerprints(
        self, places: range, posts: dict[int, Post], new: set[PostKey]
    ) -> Fingerprints:
        """A batch's record. A row with no post here is the twin of an erased one."""
        rows = self._rows[places.start : places.stop].copy()
        rows["key"] = self.twins.keys[places.start : places.stop]
        rows["loose"] |= self.twins.is_adopted[places.start : places.stop]
        at = [place - places.start for place in posts]
        rows["key"][at] = np.array([records.key_digest(*p.key) for p in posts.values()], np.uint64)
        rows["added"][at] = [post.key in new for post in posts.values()]
        # As `np.isin`, which would sort every imported key again for each batch.
        imported, keys = self._imported, rows["key"]
        rows["added"] |= imported.searchsorted(keys, "right") > imported.searchsorted(keys)
        return rows

    def record(
        self, connection: Connection, rows: Fingerprints, posts: list[Post], new: int
    ) -> None:
        """Call it before the batch is sent, so that whatever is stored can be undone."""
        if posts:
            latest = max(post.captured_at for post in posts)
            self._seen_until = max(self._seen_until, latest)
            self.platforms.update(post.platform for post in posts)
        elif not self.number:
            return
        self.number = self.number or records.start_record(
            connection, self.dataset, self._file, self._seen_until
        )
        records.add_fingerprints(connection, self.number, rows)
        facts = {"posts": new, "platforms": self.platforms, "seen_until": self._seen_until}
        records.change_record(connection, self.number, **facts)

    def record_watches(
        self, connection: Connection, posts: list[Post], stored: dict[PostKey, Stored]
    ) -> None:
        """Note the watches that an undo takes back: all but those a post has from elsewhere."""
        given = defaultdict(list)
        for post in posts:
            for watch in post.watches:
                key = records.key_digest(*post.key)
                had_it = post.key in stored and watch in stored[post.key].watches
                if had_it and watch not in self._given:
                    self._given[watch] = records.given_keys(connection, watch, self._numbers)
                if not had_it or key in self._given[watch]:
                    given[watch].append(key)
        if self.number:
            records.add_watches(connection, self.number, given)

    def finish(self) -> None:
        if self.number:
            with self._store.write(exclusive=True) as connection:
                records.finish_record(connection, self.number, self.dataset)

    def _earlier(self, connection: Connection, chosen: str | None) -> Iterator[Earlier]:
        for each in records.read_imports(connection):
            self._numbers.append(each.number)
            rows = records.read_fingerprints(connection, each.number)
            self._added.append(rows["key"][rows["added"]])
            is_chosen = each.dataset == chosen
            is_namesake = is_chosen or Path(each.file).stem == Path(self._file).stem
            earlier = Earlier(each.dataset, rows, is_namesake, is_chosen, each.platforms)
            if earlier.is_rebuilt:
                self.older_datasets.append(each.dataset)
            yield earlier

    def _find_posts(self, connection: Connection) -> None:
        """A twin that is neither stored nor erased was never sent, or is still in Kafka."""
        wanted = set(self.twins.keys[self.twins.is_adopted].tolist()) - {0}
        stored = records.stored_keys(connection, self.twins.platforms) if wanted else ()
        self._posts = {key: (post.platform, post.id) for key, post in stored if key in wanted}
        self._erased = wanted & records.erased_keys(connection) if wanted else set()
