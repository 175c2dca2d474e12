"""Links and ids as other tools write them, brought to the collectors' own form."""

import re
from urllib.parse import urlsplit

from marqab.crawlers.facebook.parser import COMMENT, relay_ids
from marqab.crawlers.registry import PLATFORMS, owner_of
from marqab.crawlers.target import is_under, query_of
from marqab.files.fields.columns import fold
from marqab.post import DATASET_PREFIX, Capture

_PLATFORMS = {
    fold(name): platform
    for platform, names in {
        **{p.name: ",".join((p.name, *p.aliases, *p.domains)) for p in PLATFORMS.values()},
        "telegram": "تلغرام,تيليغرام,تليجرام,تيليجرام",
        "tiktok": "tiktok,تيك توك",
    }.items()
    for name in names.split(",")
}
_PAIR = re.compile(r"(\d+)_(\d+)")
# On other social sites an address usually names the author, so only these forms are kept.
_SOCIAL = ("instagram.com", "tiktok.com", "t.me", "threads.net", "threads.com", "linkedin.com")
_NAMELESS = re.compile(r"/(p|reel|tv)/[\w-]+/?|/c/\d+/\d+")
_NAMES_SOMEONE = re.compile(r"/(@|%40|(u|users?|profiles?|people|members?|authors?)/)")


def platform_name(written: str) -> str:
    if written.startswith(DATASET_PREFIX):
        return written
    return _PLATFORMS.get(fold(written)) or " ".join(written.casefold().split())


def locate(url: str) -> tuple[str, str, str | None] | None:
    """The platform, post id and comment id in a link to a post on a platform that has ids."""
    try:
        parts = urlsplit(url if "://" in url else f"https://{url}")
        site = owner_of(parts)
    except ValueError:
        return None
    target = site.from_url(parts) if site.link else None
    if not (target and target.key and target.kind in ("post", "link")):
        return None
    query = query_of(parts)
    comment = query.get("reply_comment_id") or query.get("comment_id") or query.get("lc")
    return site.name, target.key, comment and (relay_ids(comment)[1] or comment)


def use_facebook_ids(capture: Capture) -> None:
    """Tools give a comment's id in base64, or joined to its post's with an underscore."""
    post, capture.id = _facebook_id(capture.id)
    capture.thread_id = post or (capture.thread_id and _facebook_id(capture.thread_id)[1])
    capture.parent_id = capture.parent_id and _facebook_id(capture.parent_id)[1]
    if post and not capture.parent_id:
        capture.parent_id = post


def _facebook_id(written: str) -> tuple[str | None, str]:
    if written.startswith(COMMENT):
        post, comment = relay_ids(written)
        return post, comment or written
    # The first half is a post's id on a comment and a page's on a post, so it is not kept.
    return None, match[2] if (match := _PAIR.fullmatch(written)) else written


def safe_link(capture: Capture, given: str) -> str | None:
    """A link to the post that does not name its author, if there can be one."""
    found = locate(given) if given else None
    if found and not (found[1].startswith("pfbid") and capture.id and capture.thread_id):
        return _rebuilt(*found)
    site = PLATFORMS.get(capture.platform)
    if site and site.replies_are_posts and capture.id.isdecimal():
        return _rebuilt(site.name, capture.id, None)
    if site and site.link and capture.id and capture.thread_id:
        comment = None if capture.id == capture.thread_id else capture.id
        return _rebuilt(capture.platform, capture.thread_id, comment)
    return _other_link(given, capture.author_id) if given else None


def _rebuilt(platform: str, post: str, comment: str | None) -> str | None:
    link = PLATFORMS[platform].link
    return link(post, comment) if link else None


def _other_link(url: str, author: str | None) -> str | None:
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    if parts.scheme not in ("http", "https") or parts.username or not url.isprintable():
        return None
    if is_under(parts, *_SOCIAL):
        return f"https://{parts.hostname}{parts.path}" if _NAMELESS.fullmatch(parts.path) else None
    if owner_of(parts).link and not parts.path.startswith("/transparency-tools/"):
        return None
    has_name = author and len(author) > 3 and author.casefold() in url.casefold()
    return None if has_name or _NAMES_SOMEONE.search(parts.path) or len(url) > 2000 else url
