"""Records for the datasets of the first release, which kept none of what it imported."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sqlalchemy import Connection, select

from marqab.files.fields.identity import stored_digests
from marqab.post import DATASET_PREFIX, Capture
from marqab.pseudonyms import Pseudonymiser
from marqab.storage.columns import EPOCH
from marqab.storage.keys import pseudonymiser_for
from marqab.storage.store import Store, get_state, set_state
from marqab.storage.tables import posts
from marqab.storage.write import imports as records
from marqab.storage.write.datasets import CONTENT_ID, dataset_names, has_id_from

_DONE = "older_datasets_recorded"
_ROWS_AT_ONCE = 5000


def record_older_datasets(store: Store) -> None:
    """It needs the pseudonym key, so the first import does it, and not the upgrade."""
    if store.get_state(_DONE):
        return
    pseudonymiser = pseudonymiser_for(store)
    with store.write(exclusive=True) as connection:
        if get_state(connection, _DONE):
            return
        recorded = {each.dataset for each in records.read_imports(connection)}
        for name in sorted(dataset_names(connection) - recorded):
            _record(connection, name, pseudonymiser)
        set_state(connection, _DONE, True)


def _record(connection: Connection, name: str, pseudonymiser: Pseudonymiser) -> None:
    rows, platforms, seen_until = bytearray(), set(), EPOCH
    for post, id in _posts_of(connection, name):
        capture = Capture(platform="", id=id, text=post.text, created_at=post.created_at)
        key = records.key_digest(post.platform, post.id)
        row = (0, *stored_digests(capture, pseudonymiser), key, True, True)
        rows += np.array(row, records.FINGERPRINT).tobytes()
        platforms.add(post.platform)
        seen_until = max(seen_until, post.last_seen)
    if len(prints := np.frombuffer(rows, records.FINGERPRINT)):
        number = records.start_record(connection, name, name, seen_until)
        records.add_fingerprints(connection, number, prints)
        facts = {"posts": len(prints), "platforms": platforms, "imported_at": seen_until}
        records.change_record(connection, number, finished=True, **facts)


def _posts_of(connection: Connection, name: str) -> Iterator[tuple[Any, str]]:
    """Each post in the order of its file, with the id that its row had, if any."""
    home = f"{DATASET_PREFIX}{name}"
    these = (posts.c.platform == home) | has_id_from(name)
    query = select(*posts.c["platform", "id", "text", "created_at", "last_seen"]).where(these)
    query = query.order_by(posts.c.pk).execution_options(yield_per=_ROWS_AT_ONCE)
    for post in connection.execute(query):
        if CONTENT_ID.fullmatch(post.id.removeprefix(f"{name}:")):
            yield post, ""
        elif post.platform == home:
            yield post, post.id
