"""The forms of a YouTube address."""

import re
from urllib.parse import SplitResult, quote

from marqab.crawlers.target import Target, is_under, path_parts, query_of

HOME = "https://www.youtube.com"
_VIDEO = re.compile(r"[A-Za-z0-9_-]{11}")


def from_url(url: SplitResult) -> Target | None:
    match path_parts(url):
        case [video] if is_under(url, "youtu.be"):
            return video_target(video)
        case ["watch"]:
            return video_target(query_of(url).get("v", "").partition("?")[0])
        # As long as a video's id, and no video.
        case ["embed", "videoseries" | "live_stream"]:
            return None
        case ["shorts" | "live" | "embed" | "v" | "watch", video] | [_, "shorts", video]:
            return video_target(video)
        case ["channel" | "user" as form, name, *_]:
            return Target("youtube", "channel", f"{HOME}/{form}/{quote(name)}", name)
        # The API cannot look such a name up, and the same @handle may be someone else's.
        case ["c", *_]:
            return None
        case [handle, *_]:
            return from_words(handle)
    return None


def from_words(words: str) -> Target | None:
    if not words.startswith("@") or " " in words or words == "@":
        return None
    return Target("youtube", "channel", f"{HOME}/@{quote(words[1:].lower())}", words)


def video_url(video_id: str, comment_id: str | None = None) -> str:
    return f"{HOME}/watch?v={video_id}" + (f"&lc={comment_id}" if comment_id else "")


def video_target(video_id: str) -> Target | None:
    valid = _VIDEO.fullmatch(video_id)
    return Target("youtube", "post", video_url(video_id), video_id) if valid else None
