"""Undoing imports. Unlike erasure it leaves no tombstones, so the files can be imported again."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from sqlalchemy import Connection, select

from marqab.post import DATASET_PREFIX
from marqab.storage.collection.watches import watch_addresses
from marqab.storage.columns import pack, unpack
from marqab.storage.review.incidents import incidents
from marqab.storage.sql import among
from marqab.storage.store import Store
from marqab.storage.tables import posts
from marqab.storage.upkeep.erasure import owe_scrub, scrub
from marqab.storage.upkeep.erasure_traces import AlertEraser
from marqab.storage.write import imports as records
from marqab.storage.write.changes import apply_changes, lock_rows
from marqab.storage.write.datasets import CONTENT_ID, dataset_files, has_id_from
from marqab.storage.write.imports import Import

_BATCH = 2000


@dataclass(frozen=True)
class Undone:
    removed: int
    # Posts that another import or a collector also brought, and incidents.
    left: int


def undo(
    store: Store,
    erase_from_alerts: AlertEraser,
    undone: Sequence[Import],
    dataset: str | None = None,
) -> Undone:
    """Remove what these imports added and, if it is named, the rest of their dataset.

    The records go last, so after an interruption they show as unfinished and can be undone again.
    """
    with store.write() as connection:
        for each in undone:
            records.change_record(connection, each.number, finished=False)
    with store.read() as connection:
        own, collected = _own_posts(connection, undone, dataset)
        heirs = _hand_over(connection, undone, own)
    pks = sorted(pk for pk in own.values() if pk not in collected)
    removed = sum(
        _remove(store, erase_from_alerts, pks[at : at + _BATCH])
        for at in range(0, len(pks), _BATCH)
    )
    _take_back_watches(store, undone)
    with store.write(exclusive=True) as connection:
        for each in undone:
            for heir, count in heirs.items():
                records.take_over(connection, heir, each, count if each is undone[0] else 0)
            records.drop_record(connection, each.number)
        _free_names(connection, {dataset, *(each.dataset for each in undone)}, dataset)
    scrub(store)
    return Undone(removed, sum(heirs.values()) + len(own) - removed)


def _take_back_watches(store: Store, undone: Sequence[Import]) -> None:
    """Posts that stay lose a watch that neither another import nor its collector gave them."""
    numbers, lost = {each.number for each in undone}, defaultdict(set)
    collecting = watch_addresses(store)
    with store.read() as connection:
        others = {each.number for each in records.read_imports(connection)} - numbers
        given = {
            watch: records.given_keys(connection, watch, numbers)
            - records.given_keys(connection, watch, others)
            for watch in records.given_watches(connection, numbers)
        }
        platforms = {platform for each in undone for platform in each.platforms} if given else ()
        for key, post in records.stored_keys(connection, platforms, "pk", "watches", "last_seen"):
            is_seen_since = all(post.last_seen > each.seen_until for each in undone)
            for watch in post.watches:
                if key in given.get(watch, ()) and not (is_seen_since and watch in collecting):
                    lost[post.pk].add(watch)
    pks = sorted(lost)
    for at in range(0, len(pks), _BATCH):
        with store.write() as connection:
            changed = [
                (row, replace(row, watches=pack(set(unpack(row.watches)) - lost[row.pk])))
                for row in lock_rows(connection, pks[at : at + _BATCH])
            ]
            apply_changes(connection, changed=changed)


def _free_names(connection: Connection, names: set[str | None], removed: str | None) -> None:
    """Forget the files of each dataset that has nothing left, so that its name is free."""
    for name in names - {each.dataset for each in records.read_imports(connection)} - {None}:
        stored = select(posts.c.pk).where(posts.c.platform == f"{DATASET_PREFIX}{name}").limit(1)
        if name == removed or connection.scalar(stored) is None:
            connection.execute(dataset_files.delete().where(dataset_files.c.dataset == name))


def _own_posts(
    connection: Connection, undone: Sequence[Import], dataset: str | None
) -> tuple[dict[int, int], set[int]]:
    """The `pk` of each post by its key's digest, and those that were seen again since."""
    added: set[int] = set()
    for each in undone:
        rows = records.read_fingerprints(connection, each.number)
        added.update(rows["key"][rows["added"]].tolist())
    home = f"{DATASET_PREFIX}{dataset}" if dataset else ""
    platforms = {home, *(platform for each in undone for platform in each.platforms)}
    # The first release kept no records, but named the dataset in the ids that it made up.
    made_up = re.compile(rf"{re.escape(dataset or '')}:{CONTENT_ID.pattern}")
    if dataset:
        named = select(posts.c.platform).where(has_id_from(dataset))
        platforms.update(connection.scalars(named.distinct()))
    seen_until = max((each.seen_until for each in undone), default=None)
    own, collected = {}, set()
    for key, post in records.stored_keys(connection, platforms, "pk", "last_seen"):
        if post.platform == home or (dataset and made_up.fullmatch(post.id)):
            own[key] = post.pk
        elif key in added and seen_until:
            own[key] = post.pk
            if post.last_seen > seen_until:
                collected.add(post.pk)
    return own, collected


def _hand_over(
    connection: Connection, undone: Sequence[Import], own: dict[int, int]
) -> dict[int, int]:
    """Take out of `own` what other imports also have, and count it for each of them."""
    heirs = {}
    for other in records.read_imports(connection):
        if other.number not in {each.number for each in undone}:
            theirs = records.read_fingerprints(connection, other.number)["key"]
            shared = np.intersect1d(theirs, np.fromiter(own, np.uint64, len(own))).tolist()
            for key in shared:
                del own[key]
            if shared:
                heirs[other.number] = len(shared)
    return heirs


def _remove(store: Store, erase_from_alerts: AlertEraser, pks: list[int]) -> int:
    with store.write(exclusive=True) as connection:
        followed = set(
            connection.scalars(select(incidents.c.post).where(among(incidents.c.post, pks)))
        )
        rows = lock_rows(connection, set(pks) - followed)
        erase_from_alerts(connection, {row.pk: row.key for row in rows})
        apply_changes(connection, removed=rows)
        owe_scrub(connection)
    return len(rows)
