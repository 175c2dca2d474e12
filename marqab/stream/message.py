"""The Kafka message: `{"version": 1, "posts": [...]}`, as UTF-8 JSON.

A post's key picks its partition, and posts bound for one partition share a message, because
both Kafka clients spend far more time on a message than on a post.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple
from zlib import crc32

import msgspec

from marqab.post import Post
from marqab.storage.collection.dead_letters import Letter
from marqab.storage.columns import clean

VERSION = 1
# Room for the longest post with every character escaped.
MAX_MESSAGE_BYTES = 2 * 1024 * 1024
_FULL_MESSAGE_BYTES = 64 * 1024


class Message(NamedTuple):
    partition: int
    key: bytes
    value: bytes


class _Header(msgspec.Struct):
    version: int


class _Envelope(_Header):
    posts: list[msgspec.Raw]


_encode = msgspec.json.Encoder().encode
_decode_header = msgspec.json.Decoder(_Header).decode
_decode_envelope = msgspec.json.Decoder(_Envelope).decode
_decode_post = msgspec.json.Decoder(Post).decode
_UNREADABLE = (ValueError, RecursionError, OverflowError)


def pack(posts: Sequence[Post], partitions: int) -> Iterator[Message]:
    by_partition: dict[int, list[tuple[bytes, bytes]]] = defaultdict(list)
    for post in posts:
        key = f"{post.platform}/{post.id}".encode(errors="replace")
        by_partition[crc32(key) % partitions].append((key, _encode_post(post)))
    for partition, records in by_partition.items():
        for group in _message_sized(records):
            yield Message(partition, group[0][0], _wrap(body for _, body in group))


def unpack(value: bytes | None, origin: str | None = None) -> tuple[list[Post], list[Letter]]:
    """Never raises: what cannot be read becomes a dead letter, and costs no other post."""
    try:
        records = _records(value)
    except _UNREADABLE as error:
        return [], [Letter(value or b"", f"The message cannot be read: {error}.", origin)]
    posts, letters = [], []
    for record in records:
        try:
            posts.append(_decode_post(record))
        except _UNREADABLE as error:
            reason = f"The post cannot be read: {error}."
            letters.append(Letter(_wrap([bytes(record)]), reason, origin))
    return posts, letters


def dead_letter(post: Post, reason: str) -> Letter:
    return Letter(_wrap([_encode_post(post)]), reason, post=post)


def _records(value: bytes | None) -> list[msgspec.Raw]:
    if not value:
        raise ValueError("it is empty")
    if (version := _decode_header(value).version) != VERSION:
        raise ValueError(
            f"its format is version {version} and this Marqab reads version {VERSION}; "
            "upgrade Marqab, then replay it"
        )
    return _decode_envelope(value).posts


def _encode_post(post: Post) -> bytes:
    try:
        return _encode(post)
    except UnicodeEncodeError:
        return clean(json.dumps(msgspec.to_builtins(post), ensure_ascii=False)).encode()


def _message_sized(records: list[tuple[bytes, bytes]]) -> Iterator[list[tuple[bytes, bytes]]]:
    start = size = 0
    for index, (_, body) in enumerate(records):
        if size and size + len(body) > _FULL_MESSAGE_BYTES:
            yield records[start:index]
            start, size = index, 0
        size += len(body)
    yield records[start:]


def _wrap(bodies: Iterable[bytes]) -> bytes:
    return b'{"version":%d,"posts":[%b]}' % (VERSION, b",".join(bodies))
