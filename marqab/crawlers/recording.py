"""Responses saved with no credentials or names, for reporting and replaying a format change.

A changed format may put a name or a token anywhere, so nothing is kept unless it is known to be
safe: the keys, the numbers, the posts' own ids and times, and their text with names masked.
Requests, headers and cookies are never seen here.
"""

import base64
import json
import re
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TextIO

from marqab.crawlers.outcomes import Outcome, PlatformError, http_error
from marqab.crawlers.payloads import parse_response
from marqab.crawlers.registry import PAYLOADS, PLATFORMS
from marqab.crawlers.shapes import Parsed, text_at, walk
from marqab.errors import MarqabError
from marqab.post import Capture
from marqab.pseudonyms import Pseudonymiser

VERSION = 1
_STRUCTURE = {
    *("__typename", "type", "kind", "entryType", "itemType", "cursorType", "conversationSection"),
    *("intent_token", "count_reduced", "created_at", "publishedAt", "updatedAt"),
    *("created_time", "timestamp", "visibility", "path", "reason"),
    *("likeCountNotliked", "replyCount", "commentCount", "likeCount"),
}
_TEXT = {"full_text", "textOriginal", "content"}
# These keys hold other things too, so they are kept only where a post has that very text.
_SOMETIMES_TEXT = {"text", "message", "caption"}
# These are kept only as one word or a time, since a sentence under the same key may name someone.
_WORD_OR_TIME = re.compile(r"[\w#.,:+-]*|\w{3} \w{3} [\d :+]+", re.ASCII)
_CLOCK = re.compile(r"\d\d:\d\d:\d\d")
_ERROR_CODE = re.compile("code$|^error$")
_NAME = re.compile("name", re.IGNORECASE)
_ID = re.compile("id$|id_str$|ids$", re.IGNORECASE)
_LINK = re.compile(r"https?://\S+|\b[\w.+-]{1,64}@[\w-]+\.\w+")


def can_record(platform: str) -> bool:
    return bool(_parser(platform, official=True))


def _parser(platform: str, official: bool) -> Callable[[list[Any]], Parsed] | None:
    http, payloads = PLATFORMS[platform].http, PLATFORMS[platform].payloads
    return (http.parse if http and official else None) or (payloads.parse if payloads else None)


class Recorder:
    """With `anonymous`, the posts' ids and text are disguised too, so nothing leads to a writer."""

    def __init__(self, file: TextIO, anonymous: bool = False) -> None:
        self._file, self._anonymous = file, anonymous
        # A key that is thrown away: equal values stay equal, and none can be worked back.
        self._disguise = Pseudonymiser(secrets.token_hex())
        self._names: set[str] = set()
        self._ids: set[str | None] = set()

    def add(
        self,
        platform: str,
        documents: list[Any],
        status: int,
        name: str = "",
        used: bool = True,
        official: bool = False,
    ) -> None:
        """A response that was not `used` may be someone's messages, so only its shape is kept."""
        if used and not documents and status < 400:
            return
        parse = _parser(platform, official)
        captures = parse(documents).captures.values() if parse and used else ()
        self._open = used and not self._anonymous
        self._encoded = PAYLOADS[platform].encoded_ids if platform in PAYLOADS else ()
        self._ids.update(id_ for c in captures for id_ in (c.id, c.parent_id, c.thread_id))
        self._texts = {c.text for c in captures}
        self._names.update(name for c in captures for name in c.names)
        self._names.update(_names_in(documents))
        facts = {"platform": platform, "name": name, "status": status}
        self.note(
            **facts, ignored=not used, official=official, documents=self._clean("", documents)
        )

    def note(self, **facts: Any) -> None:
        print(json.dumps({"marqab_recording": VERSION, **facts}), file=self._file, flush=True)

    def _clean(self, key: str, value: Any) -> Any:
        if isinstance(value, dict):
            cleaned = {self._key(k): self._clean(k, inner) for k, inner in value.items()}
            # The label of a cursor's button, which a labels file may need.
            if label := "cursorType" in value and text_at(value, "displayTreatment", "actionText"):
                cleaned["displayTreatment"] = {"actionText": label}
            return cleaned
        if isinstance(value, list):
            # Tags point into the text by position, and masking has moved everything.
            return [] if key == "ranges" else [self._clean(key, inner) for inner in value]
        # It may be a place on the map.
        if type(value) is float:
            return 0.0
        if type(value) is int and (_ID.search(key) or value > 10**13):
            return int(self._digest(str(value)), 16) % 10**9
        # An exact time or count of followers is enough to find an account.
        if type(value) is int and self._anonymous and not _ERROR_CODE.search(key):
            return round(value, min(0, 3 - len(str(value))))
        return self._string(key, value) if isinstance(value, str) and value else value

    def _key(self, key: str) -> str:
        return self._digest(key) if re.search(r"\d{5}|[^\w$.()-]", key, re.ASCII) else key

    def _string(self, key: str, value: str) -> str:
        if key in _STRUCTURE and _WORD_OR_TIME.fullmatch(value):
            return _CLOCK.sub("00:00:00", value) if self._anonymous else value
        if key == "entryId" and _WORD_OR_TIME.fullmatch(value):
            return re.sub(r"\d+", "0", value)
        if value.startswith(self._encoded):
            return self._reencoded(value)
        if re.fullmatch(r"[\d_]+", value) and _ID.search(key):
            return self._numbers(value)
        if self._open and value in self._ids:
            return value
        if self._open and (key in _TEXT or (key in _SOMETIMES_TEXT and value in self._texts)):
            present = [name for name in self._names if name in value]
            return self._disguise.mask(_LINK.sub("LINK", value), present)
        return self._digest(value)

    def _reencoded(self, value: str) -> str:
        """Such an id can have its author's inside it."""
        try:
            plain = base64.b64decode(value + "==").decode()
        except ValueError:
            return self._digest(value)
        plain = re.sub(r"pfbid\w+", lambda match: self._digest(match[0]), plain)
        return base64.b64encode(self._numbers(plain).encode()).decode()

    def _numbers(self, value: str) -> str:
        def disguised(number: re.Match[str]) -> str:
            kept = self._open and number[0] in self._ids
            return number[0] if kept else str(int(self._digest(number[0]), 16) % 10**15)

        return re.sub(r"\d+", disguised, value)

    def _digest(self, value: str) -> str:
        return self._disguise.pseudonym("", value)


def _names_in(documents: list[Any]) -> Iterator[str]:
    for node in walk(documents):
        for key, value in node.items():
            if isinstance(value, str) and len(value) > 2 and key[:1] != "_" and _NAME.search(key):
                yield value.lstrip("@")


def replay(path: Path) -> Iterator[list[Capture] | PlatformError]:
    """What today's parsers make of each recorded response."""
    with path.open("rb") as lines:
        for line in lines:
            try:
                saved = json.loads(line)
                if saved["marqab_recording"] > VERSION:
                    raise MarqabError(
                        "{path} was recorded by a newer Marqab; upgrade to read it.", path=path
                    )
                if "documents" in saved:
                    yield _replayed(saved)
            except PlatformError as error:
                yield error
            except (ValueError, KeyError, TypeError):
                raise MarqabError(
                    "{path} is not a file from a recorded visit.",
                    path=path,
                    cli="`marqab collect --record` makes one.",
                ) from None


def _replayed(saved: dict[str, Any]) -> list[Capture]:
    platform, documents, status = saved["platform"], saved["documents"], saved["status"]
    if saved.get("ignored"):
        raise PlatformError(Outcome.FORMAT_CHANGED, "{name} was ignored.", name=saved["name"])
    if not (saved.get("official") and (parse := _parser(platform, official=True))):
        return parse_response(platform, documents, status)
    if status >= 400:
        raise http_error(Outcome.UNAVAILABLE, PLATFORMS[platform].title, status, None)
    return list(parse(documents).captures.values())
