"""Knowing a Telegram chat again in another export.

A message's id is `CHAT:NUMBER`. The JSON export gives the chat's id, but the HTML one only its
title, which can change and which two chats can share. So a chat is known by its messages: the
same number, written in the same second, with the same text.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta

from sqlalchemy import Connection, select

from marqab.files.formats.chats import title_id
from marqab.files.records import Row
from marqab.post import Capture
from marqab.pseudonyms import Pseudonymiser
from marqab.storage.columns import micros
from marqab.storage.keys import pseudonymiser_for
from marqab.storage.sql import among, raw
from marqab.storage.store import Store
from marqab.storage.tables import posts
from marqab.storage.write.changes import with_keys
from marqab.storage.write.tombstones import buried_keys

_PLATFORM = "telegram"
_FROM_TITLE = re.compile("[0-9a-f]{12}")

# When each message was written and a hash of its words, by its number.
Messages = dict[str, tuple[datetime, int]]


class TelegramChats:
    """Made from all of a file's rows. It then gives each message the id that it is stored under."""

    def __init__(self, store: Store, rows: Iterable[Row]) -> None:
        self._homes: dict[str, str] = {}
        # Exports that did not overlap leave parts of one chat under different ids.
        self._strays: dict[str, str] = {}
        chats = _chats(rows, pseudonymiser_for(store))
        with store.read() as connection:
            for chat, messages in chats.items():
                same = _same_chats(connection, chat, messages)
                home, *others = same or [_unshared(connection, chat, messages)]
                self._homes[chat] = home
                for other in others:
                    for number in _known_numbers(connection, other, messages):
                        self._strays[f"{chat}:{number}"] = f"{other}:{number}"

    def rename(self, capture: Capture) -> None:
        if home := self._homes.get(capture.thread_id or ""):
            capture.thread_id, capture.id = home, self._stored_id(capture.id, home)
            capture.parent_id = capture.parent_id and self._stored_id(capture.parent_id, home)

    def _stored_id(self, id: str, home: str) -> str:
        return self._strays.get(id) or f"{home}:{id.partition(':')[2]}"


def _chats(rows: Iterable[Row], pseudonymiser: Pseudonymiser) -> dict[str, Messages]:
    chats: dict[str, Messages] = defaultdict(dict)
    for row in rows:
        if (capture := row.capture) and capture.created_at:
            chat, _, number = capture.id.partition(":")
            text = pseudonymiser.mask(capture.text, capture.names)
            chats[chat][number] = capture.created_at, _words(text)
    return chats


def _same_chats(connection: Connection, chat: str, messages: Messages) -> list[str]:
    """The stored chats that this one is, first the one that has most of its messages."""
    times = {micros(written) for written, _ in messages.values()}
    query = select(*posts.c["id", "created_at", "text"])
    query = query.where(among(raw(posts.c.created_at), times), posts.c.platform == _PLATFORM)
    agreeing: Counter[str] = Counter()
    for id, written, text in connection.execute(query):
        other, _, number = id.partition(":")
        if number in messages and messages[number][0] == written:
            # A few may have been edited since, and retention leaves no text to compare.
            is_same = other == chat or not text or _words(text) == messages[number][1]
            agreeing[other] += 1 if is_same else -1
    return [
        other
        for other, balance in agreeing.most_common()
        if balance >= 0 and (other == chat or any(map(_FROM_TITLE.fullmatch, (chat, other))))
    ]


def _unshared(connection: Connection, chat: str, messages: Messages) -> str:
    """The chat's own id, unless another chat of that title has these numbers on other days."""
    while _FROM_TITLE.fullmatch(chat):
        keys = [(_PLATFORM, f"{chat}:{number}") for number in messages]
        stored = connection.execute(select(*posts.c["id", "created_at"]).where(with_keys(keys)))
        gaps = [abs(at - messages[id.partition(":")[2]][0]) for id, at in stored if at]
        # The same page, read in another time zone, moves every message by the same few hours.
        if all(gap < timedelta(days=1) and not gap % timedelta(minutes=15) for gap in gaps):
            break
        chat = title_id(chat)
    return chat


def _known_numbers(connection: Connection, chat: str, numbers: Iterable[str]) -> list[str]:
    """Those that are stored under the chat, or were erased from it."""
    keys = [(_PLATFORM, f"{chat}:{number}") for number in numbers]
    ids = [*connection.scalars(select(posts.c.id).where(with_keys(keys)))]
    ids += (id for _, id in buried_keys(connection, keys))
    return [id.partition(":")[2] for id in ids]


def _words(text: str) -> int:
    """The two exports space a quotation differently."""
    return hash("".join(text.split()))
