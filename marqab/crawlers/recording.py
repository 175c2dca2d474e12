"""Responses saved with no credentials or names, for reporting and replaying a format change.

A changed format may put a name or a token anywhere, so nothing is kept unless it is known to be
safe: the keys, the numbers, the posts' own ids and times, and their text with names masked.
Requests, headers and cookies are never seen here.
"""

import json
import re
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from marqab.crawlers.facebook.parser import COMMENT, FEEDBACK, STORY
from marqab.crawlers.outcomes import PlatformError
from marqab.crawlers.payloads import parse_response
from marqab.crawlers.registry import PAYLOADS
from marqab.crawlers.shapes import walk
from marqab.errors import MarqabError
from marqab.post import Capture
from marqab.pseudonyms import Pseudonymiser

VERSION = 1
_STRUCTURE = {
    *("__typename", "type", "kind", "entryType", "itemType", "cursorType", "conversationSection"),
    *("intent_token", "actionText", "count_reduced", "created_at", "publishedAt", "updatedAt"),
    *("path", "reason", "likeCountNotliked", "replyCount", "commentCount", "likeCount"),
}
_TEXT = {"text", "full_text", "textOriginal", "content"}
_NAME = re.compile("name", re.IGNORECASE)
_ID = re.compile("id$|id_str$|ids$", re.IGNORECASE)
_LINK = re.compile(r"https?://\S+|\b[\w.+-]{1,64}@[\w-]+\.\w+")


class Recorder:
    def __init__(self, file: TextIO) -> None:
        self._file = file
        # A key that is thrown away: equal values stay equal, and none can be worked back.
        self._disguise = Pseudonymiser(secrets.token_hex())
        self._names: set[str] = set()

    def add(self, platform: str, documents: list[Any], status: int) -> None:
        if not documents and status < 400:
            return
        captures = PAYLOADS[platform].parse(documents).captures.values()
        self._ids = {id_ for c in captures for id_ in (c.id, c.parent_id, c.thread_id)}
        self._texts = {c.text for c in captures}
        self._names.update(name for c in captures for name in c.names)
        self._names.update(_names_in(documents))
        line = {"marqab_recording": VERSION, "platform": platform, "status": status}
        print(json.dumps(line | {"documents": self._clean("", documents)}), file=self._file)
        self._file.flush()

    def _clean(self, key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._key(k): self._clean(k, inner) for k, inner in value.items()}
        if isinstance(value, list):
            # Tags point into the text by position, and masking has moved everything.
            return [] if key == "ranges" else [self._clean(key, inner) for inner in value]
        if type(value) is int and (_ID.search(key) or value > 10**13):
            return int(self._digest(str(value)), 16) % 10**9
        return self._string(key, value) if isinstance(value, str) and value else value

    def _key(self, key: str) -> str:
        return self._digest(key) if re.search(r"\d{5}|\s", key) else key

    def _string(self, key: str, value: str) -> str:
        if key in _STRUCTURE or value in self._ids or value.startswith((COMMENT, FEEDBACK)):
            return value
        if key == "entryId":
            return re.sub(r"\d+", "0", value)
        if key in _TEXT and (key != "text" or value in self._texts):
            present = [name for name in self._names if name in value]
            return self._disguise.mask(_LINK.sub("LINK", value), present)
        # A story's id has its author's inside it.
        return (STORY if value.startswith(STORY) else "") + self._digest(value)

    def _digest(self, value: str) -> str:
        return self._disguise.pseudonym("", value)


def _names_in(documents: list[Any]) -> Iterator[str]:
    for node in walk(documents):
        for key, value in node.items():
            if isinstance(value, str) and len(value) > 2 and key[:1] != "_" and _NAME.search(key):
                yield value.lstrip("@")


def _responses(path: Path) -> Iterator[tuple[str, list[Any], int]]:
    """Each response's platform, documents and HTTP status."""
    with path.open("rb") as lines:
        for line in lines:
            try:
                saved = json.loads(line)
                if saved["marqab_recording"] > VERSION:
                    raise MarqabError(f"{path} was recorded by a newer Marqab; upgrade to read it.")
                yield saved["platform"], saved["documents"], saved["status"]
            except (ValueError, KeyError, TypeError):
                raise MarqabError(f"{path} is not a file from `marqab collect --record`.") from None


def replay(path: Path) -> Iterator[list[Capture] | PlatformError]:
    """What today's parsers make of each recorded response."""
    for platform, documents, status in _responses(path):
        try:
            yield parse_response(platform, documents, status)
        except PlatformError as error:
            yield error
