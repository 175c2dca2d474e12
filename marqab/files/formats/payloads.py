"""Files that hold whole posts: tools' JSON, a browser's HAR, raw responses and saved pages."""

import base64
import json
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import partial
from itertools import chain, islice
from typing import Any

from marqab.crawlers.outcomes import Outcome, PlatformError
from marqab.crawlers.payloads import detect_platform, parse_payload
from marqab.crawlers.registry import PLATFORMS
from marqab.crawlers.shapes import Node, dig, iso_time, nodes_at, text_at
from marqab.files.fields.columns import header_score
from marqab.files.fields.dates import DateReader
from marqab.files.fields.layouts import find_layout
from marqab.files.formats import tool_exports as tools
from marqab.files.formats.decoding import Text
from marqab.files.formats.json_values import Value
from marqab.files.formats.tool_exports import Captures
from marqab.files.records import (
    FileError,
    Reading,
    ReadOptions,
    Row,
    RowError,
    capture_row,
)
from marqab.translation import Message

Expand = Callable[[Any, DateReader], Captures]
_CHUNKS = 200
_SOCIAL = (
    r"https?://(?:\w+\.)?(?:(?:facebook|instagram|twitter|x|tiktok|youtube|whatsapp)\.com|t\.me)/"
)
# A page that gives a social site as its own address, or has the markup of one's posts.
_CONVERSATION = re.compile(
    rf"""(?:canonical|og:url|saved from url=)[^<>]{{0,40}}{_SOCIAL}|<base href=["']{_SOCIAL}"""
    r"""|(?:id|class|data-testid)=["'](?:m_story_permalink_view|tgme_channel_history|chatlog"""
    r"""|primaryColumn|_a706)\b|<ytd-app\b"""
)


def read_posts(
    first: Node, values: Iterator[Value], options: ReadOptions, saved_at: datetime
) -> Reading | None:
    """A reading of `values` if the first of them is in a known shape, else None."""
    for name, matches, expand in _TOOLS:
        if matches(first):
            return _reading(name, map(_only_objects, values), expand, options, saved_at)
    has_text = header_score((key for key in first if isinstance(first[key], str)), options)[0]
    if has_text or options.text_column or find_layout(first):
        return None
    if platform := detect_platform(json.dumps(first)):
        kind, expand = f"{PLATFORMS[platform].title} payload", partial(_payload, platform=platform)
        return _reading(kind, _responses(values), expand, options, saved_at)
    error = dig(first, "errors", 0) or dig(first, "error")
    error = first if first.keys() >= {"title", "detail", "type"} else error
    if isinstance(error, dict) and not first.get("data"):
        said = error.get("message") or error.get("detail") or error.get("title")
        code = error.get("code") or error.get("status") or error.get("title")
        raise FileError(
            "it holds no posts, only the error {code} ({said}).", code=code, said=str(said)[:200]
        )
    return None


def read_page(text: Text, options: ReadOptions, saved_at: datetime) -> Reading:
    body = text.whole()
    if platform := detect_platform(body):
        kind = f"saved {PLATFORMS[platform].title} page"
        expand = partial(_payload, platform=platform)
        return _reading(kind, [(1, body)], expand, options, saved_at)
    if _CONVERSATION.search(body):
        raise FileError(
            "it is a saved page of a social site, whose posts cannot be told from their writers' "
            "names; add its address as a watch, or import a HAR file or the site's JSON export."
        )
    return _reading("saved article", [(1, body)], _article, options, saved_at)


def _reading(
    kind: str, values: Iterable[Value], expand: Expand, options: ReadOptions, saved_at: datetime
) -> Reading:
    rows = _rows(values, expand, DateReader(options), saved_at)
    first = list(islice(rows, 2))
    if len(first) == 1 and first[0].problem:
        raise FileError(first[0].problem)
    if not first and kind == "HAR":
        raise FileError(
            "it has no Facebook, X or YouTube posts; open the browser's network panel before "
            "loading the page, and save the HAR with content."
        )
    empty = Message("It holds no posts: the page was empty, or they were deleted.")
    columns = ["platform", "id", "created_at", "text"]
    return Reading(
        kind=kind, rows=chain(first, rows), columns=columns, notes=[] if first else [empty]
    )


def _rows(
    values: Iterable[Value], expand: Expand, dates: DateReader, saved_at: datetime
) -> Iterator[Row]:
    for place, value in values:
        for found in _expanded(value, expand, dates):
            if found is None or isinstance(found, RowError):
                yield Row(place, problem=found.message if found else None)
            else:
                found.captured_at = min(found.captured_at, saved_at)
                yield capture_row(place, found)


def _expanded(value: Any, expand: Expand, dates: DateReader) -> Captures:
    if isinstance(value, RowError):
        yield value
    else:
        try:
            yield from expand(value, dates)
        except PlatformError as error:
            yield RowError(error.message)


def _only_objects(found: Value) -> Value:
    place, value = found
    is_object = isinstance(value, dict | RowError)
    return found if is_object else (place, RowError("it is not a JSON object"))


def _responses(values: Iterable[Value]) -> Iterator[Value]:
    """Facebook sends one response as several documents, and a post can be spread over them."""
    chunks: list[Value] = []
    for place, value in values:
        if isinstance(value, RowError):
            yield place, value
            continue
        chunks.append((place, value))
        if dig(value, "extensions", "is_final") is not False or len(chunks) == _CHUNKS:
            yield _joined(chunks)
            chunks = []
    if chunks:
        yield _joined(chunks)


def _joined(chunks: list[Value]) -> Value:
    return chunks[0] if len(chunks) == 1 else (chunks[0][0], [value for _, value in chunks])


def _payload(value: Any, dates: DateReader, platform: str) -> Captures:
    yield from parse_payload(value, platform)


def _article(body: str, dates: DateReader) -> Captures:
    from marqab.crawlers.news.parser import parse_article

    page = parse_article(body)
    yield page.post or RowError("it is not a Facebook, X or YouTube page, and holds no article")
    yield from page.comments


def _is_har(document: Node) -> bool:
    return isinstance(document.get("log"), dict) and "entries" in document["log"]


def _har(document: Node, dates: DateReader) -> Captures:
    """Only response bodies are read. A HAR's requests hold the operator's cookies."""
    for entry in nodes_at(document, "log", "entries"):
        body = _har_body(dig(entry, "response", "content"))
        if not body.lstrip().startswith(("{", "[", "<", "for (;;);")) or not detect_platform(body):
            continue
        try:
            for capture in parse_payload(body):
                capture.captured_at = iso_time(entry.get("startedDateTime")) or capture.captured_at
                yield capture
        except PlatformError as error:
            # Most of a page's requests are not about posts at all.
            if error.outcome is not Outcome.FORMAT_CHANGED and not body.startswith("<"):
                yield RowError(error.message)


def _har_body(content: Any) -> str:
    body = text_at(content, "text") or ""
    if text_at(content, "encoding") != "base64":
        return body
    try:
        return base64.b64decode(body).decode()
    except ValueError:
        return ""


_TOOLS: tuple[tuple[str, Callable[[Node], bool], Expand], ...] = (
    ("HAR", _is_har, _har),
    ("Zeeschuimer", tools.is_zeeschuimer, tools.zeeschuimer),
    ("twarc2 or X API v2", tools.is_x_api, tools.x_api),
    ("X API v1.1", tools.is_old_tweet, tools.old_tweet),
    ("Telegram Desktop", tools.is_telegram, tools.telegram),
    ("yt-dlp", tools.is_yt_dlp, tools.yt_dlp),
)
