"""Stored posts and their results, out to a file."""

from collections.abc import Iterator
from datetime import datetime
from typing import IO, Any

from marqab.counted import hate_kind
from marqab.files.batching import batches
from marqab.files.output.masking import mask_contacts
from marqab.files.output.writers import write_table
from marqab.labels import CHOICES, FLAGS
from marqab.storage.query.choices import kept_values
from marqab.storage.query.filters import Filters
from marqab.storage.query.posts import StoredPost, iter_posts
from marqab.storage.review.decisions import decisions_for
from marqab.storage.store import Store

_SCORED = ("offensive", "hate", "vulgar", "violence")
COLUMNS: dict[str, type] = {
    **dict.fromkeys(("platform", "id", "parent_id", "thread_id"), str),
    "created_at": datetime,
    **dict.fromkeys(("text", "label"), str),
    **dict.fromkeys(_SCORED, bool),
    "categories": list,
    **dict.fromkeys(("hate_kind", "dialect", "script"), str),
    **{f"{flag}_score": float for flag in _SCORED},
    **{flag: bool for flag in FLAGS if flag not in _SCORED},
    **{choice: str for choice in CHOICES if choice != "dialect"},
    "emotions": list,
    **dict.fromkeys(("model", "reviewed_label", "url", "author"), str),
    **dict.fromkeys(("watches", "subjects"), list),
    **dict.fromkeys(("reactions", "replies"), int),
    "edited_at": datetime,
    **dict.fromkeys(("clipped", "cleared"), bool),
    "groups": list,
    "language": str,
    **dict.fromkeys(("shares", "views", "interactions"), int),
}
# These change when a post is only seen again, or mean nothing outside this store.
_INTERNAL = ("pk", "first_seen", "last_seen", "live")
# A platform's id is as good as a link, and passages point into the text as it was before masking.
_IDENTIFYING = ("id", "parent_id", "thread_id", "url", "author", "watches", "passages", "kept")

Exported = dict[str, Any]


def export_posts(
    store: Store, stream: IO[bytes], filters: Filters, format: str, corpus: bool = False
) -> int:
    """Write every post that passes the filters, and return their number.

    A `corpus` is for sharing: it has no ids, links or authors, and contact details are masked.
    """
    return write_posts_table(store, stream, iter_posts(store, filters), format, corpus)


def write_posts_table(
    store: Store, stream: IO[bytes], posts: Iterator[StoredPost], format: str, corpus: bool = False
) -> int:
    if format in ("json", "jsonl"):
        return write_table(stream, _records(store, posts, corpus), None, format)
    rows, kinds = as_table(store, posts, corpus)
    return write_table(stream, rows, list(kinds), format, kinds)


def as_table(
    store: Store, posts: Iterator[StoredPost], corpus: bool = False
) -> tuple[Iterator[Exported], dict[str, type]]:
    """Flat rows, and each column's type."""
    kinds = {name: kind for name, kind in COLUMNS.items() if not (corpus and name in _IDENTIFYING)}
    with store.read() as connection:
        kept = {
            c: f"kept:{c}" if c in COLUMNS else c for c in kept_values(connection) if not corpus
        }
    return _flattened(_records(store, posts, corpus), kept), kinds | dict.fromkeys(
        kept.values(), str
    )


def _records(store: Store, posts: Iterator[StoredPost], corpus: bool) -> Iterator[Exported]:
    records = map(_exported, _with_decisions(store, posts))
    return (_for_corpus(post) for post in records if post["text"]) if corpus else records


def _with_decisions(store: Store, posts: Iterator[StoredPost]) -> Iterator[StoredPost]:
    for batch in batches(posts, 1000):
        with store.read() as connection:
            decisions = decisions_for(connection, [post["pk"] for post in batch])
        for post in batch:
            post["decision"] = decisions.get(post["pk"])
        yield from batch


def _exported(post: StoredPost) -> Exported:
    fields: Exported = {**post, "hate_kind": hate_kind(post["label"], post["categories"])}
    for name in _INTERNAL:
        del fields[name]
    return fields


def _for_corpus(post: Exported) -> Exported:
    kept = {name: value for name, value in post.items() if name not in _IDENTIFYING}
    return kept | {"text": mask_contacts(post["text"])}


def _flattened(posts: Iterator[Exported], kept: dict[str, str]) -> Iterator[Exported]:
    names = [(flag, f"{flag}_score") for flag in _SCORED]
    for post in posts:
        for flag, column in names:
            post[column] = post["scores"].get(flag)
        for column, name in kept.items():
            post[name] = post["kept"].get(column)
        post["reviewed_label"] = (post["decision"] or {}).get("label")
        yield post
