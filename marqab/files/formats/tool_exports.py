"""The JSON that twarc2, Zeeschuimer, Telegram Desktop and yt-dlp write, as captures."""

from collections.abc import Iterator
from datetime import datetime

from marqab.crawlers.payloads import parse_payload
from marqab.crawlers.shapes import (
    Node,
    count_at,
    dig,
    id_at,
    iso_time,
    nodes_at,
    text_at,
    unix_time,
)
from marqab.crawlers.x import api_parser
from marqab.crawlers.x.parser import tweet_capture
from marqab.crawlers.youtube.urls import video_url
from marqab.files.fields.dates import DateReader
from marqab.files.records import RowError
from marqab.post import Capture

# A capture, the reason why a record is not one, or None for a record with nothing to read.
Captures = Iterator[Capture | RowError | None]

_AGE_KEYS = ("time_text", "_time_text")
_TWEET_MARKS = {"edit_history_tweet_ids", "public_metrics", "referenced_tweets", "__twarc"}


def is_x_api(document: Node) -> bool:
    if "__twarc" in document or dig(document, "meta", "newest_id"):
        return True
    tweet = next(iter(_api_tweets(document)), {})
    is_marked = tweet.keys() & _TWEET_MARKS or dig(document, "meta", "result_count")
    is_marked = is_marked or dig(document, "includes", "users")
    return "text" in tweet and bool(is_marked or tweet.keys() >= {"conversation_id", "author_id"})


def x_api(document: Node, dates: DateReader) -> Captures:
    included = api_parser.included_in(document)
    retrieved = iso_time(dig(document, "__twarc", "retrieved_at"))
    tweets = _api_tweets(document)
    for tweet in tweets:
        capture = api_parser.post_capture(tweet, included)
        yield _captured(capture, retrieved) if capture else RowError("a post has no id")
    for error in () if tweets else nodes_at(document, "errors"):
        yield RowError(
            "X answered with an error ({value})", value=error.get("detail") or error.get("title")
        )


def _api_tweets(document: Node) -> list[Node]:
    return [document] if "id" in document else api_parser.records_in(document)


def is_old_tweet(document: Node) -> bool:
    return "id_str" in document and isinstance(document.get("user"), dict)


def old_tweet(document: Node, dates: DateReader) -> Captures:
    yield tweet_capture(document) or RowError("it is not a readable post")


def is_zeeschuimer(document: Node) -> bool:
    return "source_platform" in document and isinstance(document.get("data"), dict)


def zeeschuimer(document: Node, dates: DateReader) -> Captures:
    site, data = text_at(document, "source_platform") or "", document.get("data")
    milliseconds = document.get("timestamp_collected")
    collected = unix_time(milliseconds / 1000) if isinstance(milliseconds, int) else None
    if not isinstance(data, dict):
        yield RowError("it has no data")
    elif site in ("twitter.com", "x.com"):
        capture = None if data.get("promoted") else tweet_capture(data)
        yield _captured(capture, collected) if capture else RowError("it is an advert or deleted")
    elif "facebook" in site:
        yield from (_captured(each, collected) for each in parse_payload(data, "facebook"))
    else:
        yield _other_site(site, data, id_at(document, "item_id"), collected)


def _other_site(
    site: str, data: Node, item: str | None, seen: datetime | None
) -> Capture | RowError:
    """TikTok's and Instagram's posts and comments."""
    platform = site.partition(".")[0].partition("-")[0]
    if platform not in ("tiktok", "instagram", "threads") or not item:
        return RowError("Marqab does not read Zeeschuimer's {site} records", site=site[:40])
    times = (data.get(name) for name in ("create_time", "createTime", "taken_at", "created_at"))
    parents = (id_at(data, name) for name in ("reply_to_reply_id", "reply_id", "parent_comment_id"))
    counts = data | data["stats"] if isinstance(data.get("stats"), dict) else data
    capture = Capture(
        platform=platform,
        id=item,
        text=text_at(data, "text")
        or text_at(data, "desc")
        or text_at(data, "caption", "text")
        or "",
        parent_id=next((parent for parent in parents if parent not in (None, "0")), None),
        thread_id=id_at(data, "aweme_id") or id_at(data, "media_id"),
        reactions=_count(counts, "digg_count", "diggCount", "like_count", "comment_like_count"),
        replies=_count(counts, "reply_comment_total", "commentCount", "comment_count"),
        shares=_count(counts, "shareCount", "reshare_count"),
        views=_count(counts, "playCount", "play_count", "view_count"),
        created_at=next(filter(None, map(unix_time, times)), None),
        author_id=id_at(data, "user", "uid")
        or id_at(data, "user", "pk")
        or id_at(data, "author", "id"),
    )
    return _captured(capture, seen)


def _count(record: Node, *names: str) -> int | None:
    return next((found for name in names if (found := count_at(record, name)) is not None), None)


def is_telegram(document: Node) -> bool:
    is_chat = document.keys() >= {"type", "id", "messages"}
    return is_chat or document.keys() >= {"about", "chats"} or bool(dig(document, "chats", "list"))


def telegram(document: Node, dates: DateReader) -> Captures:
    for chat in nodes_at(document, "chats", "list") or [document]:
        for message in nodes_at(chat, "messages"):
            try:
                is_message = message.get("type") != "service"
                yield _message(id_at(chat, "id") or "", message, dates) if is_message else None
            except RowError as error:
                yield error


def _message(chat: str, message: Node, dates: DateReader) -> Capture:
    # Message ids start from 1 in every chat.
    if not (number := id_at(message, "id")):
        raise RowError("a message has no id")
    text, parent = message.get("text"), id_at(message, "reply_to_message_id")
    parts = text if isinstance(text, list) else [text]
    reactions = nodes_at(message, "reactions")
    tagged = [part for part in parts if text_at(part, "type") == "mention_name"]
    return Capture(
        platform="telegram",
        id=f"{chat}:{number}",
        text="".join(text_at(part) or text_at(part, "text") or "" for part in parts),
        parent_id=f"{chat}:{parent}" if parent else None,
        thread_id=chat or None,
        created_at=unix_time(message.get("date_unixtime")) or dates.read(message.get("date")),
        edited_at=unix_time(message.get("edited_unixtime")) or dates.read(message.get("edited")),
        reactions=sum(count_at(each, "count") or 0 for each in reactions) if reactions else None,
        shares=count_at(message, "forwards"),
        views=count_at(message, "views"),
        author_id=id_at(message, "from_id"),
        names=tuple(text_at(part, "text") or "" for part in tagged),
    )


def is_yt_dlp(document: Node) -> bool:
    comment = next(iter(nodes_at(document, "comments")), {})
    return "id" in document and ("extractor" in document or comment.get("parent") == "root")


def yt_dlp(document: Node, dates: DateReader) -> Captures:
    platform = (text_at(document, "extractor") or "youtube").partition(":")[0].lower()
    video = id_at(document, "id") or ""
    for comment in nodes_at(document, "comments"):
        if not (comment_id := id_at(comment, "id")):
            yield RowError("a comment has no id")
            continue
        # For YouTube, yt-dlp works the time out from "3 years ago", so it is no date to count at.
        is_estimate = platform == "youtube" and not comment.keys().isdisjoint(_AGE_KEYS)
        yield Capture(
            platform=platform,
            id=comment_id,
            text=text_at(comment, "text") or "",
            parent_id=video if comment.get("parent") == "root" else id_at(comment, "parent"),
            thread_id=video,
            created_at=None if is_estimate else unix_time(comment.get("timestamp")),
            url=video_url(video, comment_id) if platform == "youtube" else None,
            reactions=count_at(comment, "like_count"),
            author_id=id_at(comment, "author_id"),
        )


def _captured(capture: Capture, moment: datetime | None) -> Capture:
    capture.captured_at = min(moment or capture.captured_at, capture.captured_at)
    return capture
