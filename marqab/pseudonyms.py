"""Keyed pseudonyms for authors and imported rows, and the masking of names in text."""

import hmac
import re
from collections.abc import Iterable
from dataclasses import fields
from operator import attrgetter

from marqab.post import Capture, Post

MASK = "@user"
# Arabic words and punctuation often touch a handle, so only ASCII before it means an e-mail.
# YouTube's Arabic handles have dots and hyphens in them too.
_HANDLE = re.compile(
    r"(?<![A-Za-z0-9._%+-])[@＠]([A-Za-z0-9_](?:[A-Za-z0-9_.-]*[A-Za-z0-9_])?|\w+(?:[.-]\w+)*)"
)
_SHARED_FIELDS = [f.name for f in fields(Post) if f.name in Capture.__dataclass_fields__]
_shared_values = attrgetter(*_SHARED_FIELDS)


class Pseudonymiser:
    """Turns captures into posts. Handles and names in `public` are left in the text."""

    def __init__(self, key: str, public: Iterable[str] = ()) -> None:
        self._key = key.encode()
        self._public = frozenset(name.lstrip("@").casefold() for name in public)

    @property
    def fingerprint(self) -> str:
        return self._digest("key fingerprint")

    def pseudonym(self, platform: str, author_id: str) -> str:
        return self._digest(f"{platform}\n{author_id}")

    def row_digest(self, *parts: str) -> int:
        """64 bits that outlast an imported row. Without the key they confirm no guess at it."""
        return int(self._digest("\0".join(("row", *parts)))[:16], 16)

    def mask(self, text: str, names: Iterable[str] = ()) -> str:
        # Longest first, so that a full name is not left half masked by a shorter one.
        for name in sorted(names, key=len, reverse=True):
            if (bare := name.lstrip("@").strip()) and bare.casefold() not in self._public:
                text = re.sub(rf"@{re.escape(bare)}(?!\w)|{_whole(bare)}", MASK, text)
        return _HANDLE.sub(self._mask_handle, text) if "@" in text or "＠" in text else text

    def protect(self, capture: Capture, watches: tuple[str, ...] = (), live: bool = False) -> Post:
        post = Post(**dict(zip(_SHARED_FIELDS, _shared_values(capture), strict=True)))
        post.text = self.mask(capture.text, capture.names)
        post.kept = {name: self.mask(value) for name, value in capture.kept.items()}
        post.watches, post.live = watches, live
        if capture.author_id:
            post.author = self.pseudonym(capture.platform, capture.author_id)
        return post

    def _mask_handle(self, match: re.Match[str]) -> str:
        return match[0] if match[1].casefold() in self._public else MASK

    def _digest(self, message: str) -> str:
        return hmac.digest(self._key, message.encode(errors="replace"), "sha256")[:10].hex()


def _whole(name: str) -> str:
    # A name of several words is masked even where it touches a prefix such as و.
    return re.escape(name) if " " in name else rf"(?<![\w@]){re.escape(name)}(?!\w)"
