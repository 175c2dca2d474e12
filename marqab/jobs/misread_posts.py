"""Putting right the posts that the first release stored from a file under the wrong keys.

It read a WhatsApp chat as one post a line, Telegram's page as one article, CrowdTangle's own
numbers as ids, and every Facepager row as Facebook's. When such a file is imported again, each
of those posts takes its right key, and so keeps its watches, reviews and notes.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace
from sqlalchemy import Connection, select, union

from marqab.alerts.lifecycle.erasure import erase_from_alerts
from marqab.crawlers.news.urls import article_id
from marqab.files.fields.identity import line_digest
from marqab.files.records import Reading, Row
from marqab.post import DATASET_PREFIX, Post
from marqab.pseudonyms import Pseudonymiser
from marqab.storage.review.incidents import incidents
from marqab.storage.review.tables import items
from marqab.storage.sql import among
from marqab.storage.store import Store
from marqab.storage.tables import posts
from marqab.storage.upkeep.erasure import owe_scrub, scrub
from marqab.storage.upkeep.undoing import undo
from marqab.storage.write import tombstones
from marqab.storage.write.changes import Change, apply_changes, load_rows, with_keys
from marqab.storage.write.imports import PostKey, read_imports
from marqab.storage.write.rows import PostRow

# Every such page has this title, from which an article's id was made.
_TELEGRAM_PAGE = ("news", article_id("Exported Data"))


@dataclass(frozen=True)
class _Misread:
    # None for a line that is no post, such as a notice of who joined.
    post: Post | None
    keys: list[PostKey]


class MisreadPosts:
    """Give `note` every row in the file's order, and call `put_right` before each batch is sent."""

    def __init__(
        self, store: Store, reading: Reading, pseudonymiser: Pseudonymiser, datasets: Sequence[str]
    ) -> None:
        """`datasets` are those that the first release made."""
        self._store, self._kind, self._pseudonymiser = store, reading.kind, pseudonymiser
        self._datasets, self._is_chat = datasets, reading.kind == "WhatsApp chat"
        self._occurrences: Counter[int] = Counter()
        self._noted: list[_Misread] = []
        self._changed: set[str] = set()

    def note(self, row: Row, post: Post | None, written_id: str = "") -> None:
        keys = [key for line in row.lines for key in self._keys_of(line)] if self._datasets else []
        if post and self._kind == "Telegram Desktop HTML":
            keys = [_TELEGRAM_PAGE]
        elif post and self._kind == "CrowdTangle API":
            keys = [(post.platform, str(row.values.get("id")))]
        elif post and self._kind == "Facepager" and not post.platform.startswith(DATASET_PREFIX):
            keys = [("facebook", written_id)]
        elif post and written_id != self._pseudonymiser.safe_id(written_id):
            # The upgrade renamed such a post, but could not rename the mark of an erased one.
            keys = [(post.platform, written_id)]
        if keys and not (post and post.key in keys):
            self._noted.append(_Misread(post, keys))

    def put_right(self) -> set[PostKey]:
        """Returns the keys of the posts that were moved."""
        noted, self._noted = self._noted, []
        if not noted:
            return set()
        keys = {key for each in noted for key in each.keys}
        keys.update(each.post.key for each in noted if each.post)
        with self._store.write(exclusive=True) as connection:
            stored = {row.key: row for row in load_rows(connection, with_keys(keys), lock=True)}
            erased = tombstones.buried_keys(connection, keys - {_TELEGRAM_PAGE})
            known = stored.keys() | erased
            noted = [self._narrowed(each, known) for each in noted]
            buried = (each.post for each in noted if not erased.isdisjoint(each.keys))
            tombstones.bury(connection, [post.key for post in buried if post])
            allowed = tombstones.unburied(connection, [each.post for each in noted if each.post])
            moved, surplus = self._plan(noted, stored, {post.key for post in allowed})
            surplus = _not_worked_on(connection, surplus)
            if moved or surplus:
                erase_from_alerts(connection, {row.pk: row.key for row in surplus})
                apply_changes(connection, changed=moved, removed=surplus)
                owe_scrub(connection)
        self._changed.update(row.platform for row in [*surplus, *(old for old, _ in moved)])
        return {new.key for _, new in moved}

    def finish(self) -> None:
        """A dataset that has lost all its posts goes too, since it is named after the chat."""
        for name in self._datasets:
            if (home := f"{DATASET_PREFIX}{name}") in self._changed:
                with self._store.read() as connection:
                    has_posts = connection.scalar(
                        select(posts.c.pk).filter_by(platform=home).limit(1)
                    )
                    own = [each for each in read_imports(connection) if each.dataset == name]
                if not has_posts and all(each.platforms == (home,) for each in own):
                    undo(self._store, erase_from_alerts, own, name)
        if self._changed:
            scrub(self._store)

    def _keys_of(self, line: str) -> list[PostKey]:
        if not line.strip():
            return []
        self._occurrences[digest := line_digest(line, self._pseudonymiser)] += 1
        id = f"{digest:016x}-{self._occurrences[digest]}"
        return [(f"{DATASET_PREFIX}{name}", id) for name in self._datasets]

    def _narrowed(self, each: _Misread, known: set[PostKey]) -> _Misread:
        """Only a message's first line, with its time and sender, shows which dataset holds it."""
        if not self._is_chat:
            return each
        homes = {key[0] for key in each.keys[: len(self._datasets)] if key in known}
        return _Misread(each.post, [key for key in each.keys if key[0] in homes])

    def _plan(
        self, noted: list[_Misread], stored: dict[PostKey, PostRow], allowed: set[PostKey]
    ) -> tuple[list[Change], list[PostRow]]:
        moved, surplus = [], []
        for each in noted:
            post, found = each.post, [stored[key] for key in each.keys if key in stored]
            if post and not self._is_chat:
                found = [row for row in found if row.cleared or post.text[:20] in row.text]
            for row in found:
                del stored[row.key]
                if (
                    post
                    and post.key in allowed
                    and post.key not in stored
                    and row.key != _TELEGRAM_PAGE
                ):
                    right = stored[post.key] = replace(row, platform=post.platform, id=post.id)
                    if self._is_chat:
                        # It then takes the row's text, and keeps no version that names the sender.
                        right.text = right.words = ""
                    moved.append((row, right))
                else:
                    surplus.append(row)
        return moved, surplus


def _not_worked_on(connection: Connection, rows: list[PostRow]) -> list[PostRow]:
    """An incident or a reviewed post stays, or the team's work would go with it."""
    pks = [row.pk for row in rows]
    uses = (select(column).where(among(column, pks)) for column in (incidents.c.post, items.c.post))
    worked_on = set(connection.scalars(union(*uses)))
    return [row for row in rows if row.pk not in worked_on]
