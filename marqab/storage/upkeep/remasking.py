"""Masking, once, the handles and contact details that an earlier Marqab stored as written."""

import json
from collections.abc import Collection

from msgspec.structs import replace
from sqlalchemy import Connection, func, select

from marqab.masking import mask, mask_stored, names_someone
from marqab.pseudonyms import Pseudonymiser
from marqab.storage.collection.watches import watches
from marqab.storage.query.words import fold_words
from marqab.storage.review.decisions import checksum
from marqab.storage.review.tables import items
from marqab.storage.sql import fetch_raw
from marqab.storage.state_keys import FINGERPRINT
from marqab.storage.store import get_state, set_state
from marqab.storage.tables import posts, versions
from marqab.storage.upkeep.erasure import owe_scrub
from marqab.storage.write.changes import apply_changes, lock_rows
from marqab.storage.write.mentions import load_mentions
from marqab.storage.write.rows import PostRow

# How far the masking has got. Ids need the pseudonym key, and wait until it is here. Raise both
# when `mask` learns to find more.
_TEXTS, _IDS, _KEY = 1, 2, "masked_as"
_CHUNK = 20_000
_ID_FIELDS = ("id", "parent_id", "thread_id")
_SEARCHED = select(*posts.c["pk", "text", "url", *_ID_FIELDS])


def is_masked(connection: Connection, key: str | None) -> bool:
    done = get_state(connection, _KEY)
    return done == _IDS or (done == _TEXTS and not _with_key(connection, key))


def mask_again(connection: Connection, key: str | None) -> bool:
    """Use an exclusive write, and `scrub` after it if this returns true. Scores are kept."""
    if is_masked(connection, key):
        return False
    pseudonymiser = _with_key(connection, key)
    names = connection.scalars(select(watches.c.public_name))
    public = {name.lstrip("@").casefold() for name in names if name}
    last, changed = connection.scalar(select(func.max(posts.c.pk))) or 0, 0
    if pseudonymiser:
        changed += _mask_ids(connection, pseudonymiser)
    for first in range(0, last + 1, _CHUNK):
        changed += _mask_posts(connection, first, public)
        changed += _mask_versions(connection, first, public)
    set_state(connection, _KEY, _IDS if pseudonymiser or not last else _TEXTS)
    if changed:
        owe_scrub(connection)
    return bool(changed)


def _with_key(connection: Connection, key: str | None) -> Pseudonymiser | None:
    is_own = key and Pseudonymiser(key).fingerprint == get_state(connection, FINGERPRINT)
    return Pseudonymiser(key) if key and is_own else None


def _mask_ids(connection: Connection, pseudonymiser: Pseudonymiser) -> int:
    """Give each id with a handle in it the digest that it would get now, in its replies too."""
    query = select(*posts.c["pk", *_ID_FIELDS]).execution_options(yield_per=_CHUNK)
    naming = {
        pk: ids
        for pk, *ids in connection.execute(query)
        if any(id and pseudonymiser.safe_id(id) != id for id in ids)
    }
    own = {id for id, *_ in naming.values() if names_someone(id)}
    pks = sorted(pk for pk, ids in naming.items() if not own.isdisjoint(ids))
    for start in range(0, len(pks), _CHUNK):
        changed = []
        for row in lock_rows(connection, pks[start : start + _CHUNK]):
            safe = (id and pseudonymiser.safe_id(id) for id in naming[row.pk])
            changed.append((row, replace(row, **dict(zip(_ID_FIELDS, safe, strict=True)))))
        apply_changes(connection, changed=changed)
    return len(pks)


def _mask_posts(connection: Connection, first: int, public: Collection[str]) -> int:
    changes: dict[int, dict[str, str | None]] = {}
    chunk = _SEARCHED.where(posts.c.pk.between(first, first + _CHUNK - 1))
    for pk, text, url, id, *above in fetch_raw(connection, chunk):
        if (masked := mask_stored(text, public)) != text:
            changes[pk] = {"text": masked}
        if url and mask(url, public=public) != url:
            changes.setdefault(pk, {})["url"] = None
        for name, value in zip(("parent_id", "thread_id"), above, strict=True):
            # Where a post's own id has a handle, these are ids too, and hold its thread together.
            if value and names_someone(value) and not names_someone(id):
                changes.setdefault(pk, {})[name] = None
    changed = [(row, replace(row, **changes[row.pk])) for row in lock_rows(connection, changes)]
    mentions = load_mentions(connection)
    for old, new in changed:
        if old.text != new.text:
            (new.words,) = fold_words([new.text])
            new.subjects, new.result = mentions.find(new.words), _moved_passages(old, public)
            # A reviewer's decision is still about this text.
            reviewed = (items.c.post == old.pk) & (items.c.checksum == checksum(old.text))
            connection.execute(items.update().where(reviewed).values(checksum=checksum(new.text)))
    apply_changes(connection, changed=changed)
    return len(changed)


def _moved_passages(row: PostRow, public: Collection[str]) -> str:
    """The result, with each passage where its words are once the text is masked."""
    result, read, written = json.loads(row.result), 0, 0
    passages = result.get("passages", ())
    places = {}
    for place in sorted({each[side] for each in passages for side in ("start", "end")}):
        read, written = place, written + len(mask_stored(row.text[read:place], public))
        places[place] = written
    for passage in passages:
        passage.update(start=places[passage["start"]], end=places[passage["end"]])
    return json.dumps(result, separators=(",", ":"))


def _mask_versions(connection: Connection, first: int, public: Collection[str]) -> int:
    query = select(*versions.c["post", "number", "text"])
    query = query.where(versions.c.post.between(first, first + _CHUNK - 1))
    changed = 0
    for post, number, text in fetch_raw(connection, query):
        if (masked := mask_stored(text, public)) != text:
            this = (versions.c.post == post) & (versions.c.number == number)
            changed += connection.execute(versions.update().where(this), {"text": masked}).rowcount
    return changed
