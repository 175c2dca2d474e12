"""Keyed pseudonyms for authors and imported rows, and the step from a capture to a post."""

import hmac
from collections.abc import Iterable
from dataclasses import fields
from hashlib import blake2b
from operator import attrgetter

from marqab.masking import mask, names_someone
from marqab.post import Capture, Post

_SHARED_FIELDS = [f.name for f in fields(Post) if f.name in Capture.__dataclass_fields__]
_shared_values = attrgetter(*_SHARED_FIELDS)


class Pseudonymiser:
    """Turns captures into posts. Handles and names in `public` are left in the text."""

    def __init__(self, key: str, public: Iterable[str] = ()) -> None:
        self._key = key.encode()
        self._keyed = blake2b(key=hmac.digest(self._key, b"rows", "sha256"), digest_size=8)
        self._public = frozenset(name.lstrip("@").casefold() for name in public)

    @property
    def fingerprint(self) -> str:
        return self._digest("key fingerprint")

    def pseudonym(self, platform: str, author_id: str) -> str:
        return self._digest(f"{platform}\n{author_id}")

    def row_digest(self, *parts: str) -> int:
        """64 bits that outlast an imported row. Without the key they confirm no guess at it."""
        return int(self._digest("\0".join(("row", *parts)))[:16], 16)

    def quick_digest(self, *parts: str) -> int:
        """Like `row_digest` and several times quicker, for digests that no id derives from."""
        digest = self._keyed.copy()
        digest.update("\0".join(parts).encode(errors="replace"))
        return int.from_bytes(digest.digest())

    def mask(self, text: str, names: Iterable[str] = ()) -> str:
        return mask(text, names, self._public)

    def safe_id(self, id: str) -> str:
        """The id or, if it has a handle in it, a digest that replies can still refer to."""
        return id if id.isalnum() or not names_someone(id) else self._digest(f"id\n{id}")

    def protect(self, capture: Capture, watches: tuple[str, ...] = (), live: bool = False) -> Post:
        post = Post(**dict(zip(_SHARED_FIELDS, _shared_values(capture), strict=True)))
        post.text = self.mask(capture.text, capture.names)
        post.id = self.safe_id(capture.id)
        post.parent_id = capture.parent_id and self.safe_id(capture.parent_id)
        post.thread_id = capture.thread_id and self.safe_id(capture.thread_id)
        if capture.url and self.mask(capture.url) != capture.url:
            post.url = None
        post.kept = {name: self.mask(value) for name, value in capture.kept.items()}
        post.watches, post.live = watches, live
        if capture.author_id:
            post.author = self.pseudonym(capture.platform, capture.author_id)
        return post

    def _digest(self, message: str) -> str:
        return hmac.digest(self._key, message.encode(errors="replace"), "sha256")[:10].hex()
