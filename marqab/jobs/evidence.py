"""Everything that the store knows of chosen posts, as an evidence bundle."""

from collections.abc import Iterable
from typing import IO

from marqab.errors import MarqabError
from marqab.files.output.bundles import Record, write_bundle
from marqab.storage.query.posts import StoredPost, get_post, thread_posts
from marqab.storage.review.decisions import reviews_of
from marqab.storage.review.incidents import incidents_of, post_pk
from marqab.storage.store import Store

MAX_POSTS = 5000
CONTEXT_POSTS = 50
# Bystanders in the thread are not the subject, so their pseudonyms and labels stay out.
_CONTEXT = ("id", "parent_id", "depth", "created_at", "url", "text")


def write_evidence(store: Store, stream: IO[bytes], keys: Iterable[tuple[str, str]]) -> int:
    """Nothing is written if one of the `(platform, id)` keys is unknown."""
    keys = list(dict.fromkeys(keys))
    if not 0 < len(keys) <= MAX_POSTS:
        raise MarqabError(
            "An evidence bundle holds 1 to {limit:,} posts, not {keys:,}.",
            limit=MAX_POSTS,
            keys=len(keys),
        )
    with store.read() as connection:
        pks = [post_pk(connection, *key) for key in keys]
    return write_bundle(stream, (_record(store, pk) for pk in pks))


def _record(store: Store, pk: int) -> Record:
    post = get_post(store, pk)
    thread = thread_posts(store, post, CONTEXT_POSTS)
    with store.read() as connection:
        incident = incidents_of(connection, [pk]).get(pk)
        reviews = reviews_of(connection, [pk]).get(pk, [])
    return {
        "post": {
            name: value for name, value in post.items() if name not in ("pk", "live", "versions")
        },
        "versions": post["versions"],
        "ancestors": _ancestors(post, thread),
        "thread": [{name: member[name] for name in _CONTEXT} for member in map(dict, thread)],
        "reviews": reviews,
        "decision": post["decision"],
        "incident": incident and {n: incident[n] for n in ("status", "opened_at", "notes")},
    }


def _ancestors(post: StoredPost, thread: list[StoredPost]) -> list[str]:
    """The ids of the stored posts that this one answers, nearest first."""
    parents = {member["id"]: member["parent_id"] for member in thread if member["pk"] != post["pk"]}
    found, id = [], post["parent_id"]
    while id in parents:
        found.append(id)
        id = parents.pop(id)
    return found
