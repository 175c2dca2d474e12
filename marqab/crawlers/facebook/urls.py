"""The forms of a Facebook address."""

import re
from urllib.parse import SplitResult, quote, urlencode, urlsplit

from marqab.crawlers.target import Target, is_under, path_parts, query_of

HOME = "https://www.facebook.com"
_NAME = re.compile(r"[\w.-]+")
_OWN_LINK = re.compile(r"https://\w+\.facebook\.com/")
_POST_ID = re.compile(r"[0-9]+|pfbid[0-9A-Za-z]+")
_OWNER_AND_POST = re.compile(r"([0-9]+)_([0-9]+)")
# Such a page has no name, and opens only by its `profile.php` address.
_NAMELESS_PAGE = re.compile(r"61[0-9]{12}")
_PAGE_TABS = {
    *("posts", "photos", "videos", "reels", "about", "timeline", "community", "live"),
    *("live_videos", "photos_by", "followers", "following", "mentions", "reviews"),
}
# Pages that stand in front of another, and the parameter that holds its address.
_FRONTS = {"/l.php": "u", "/login": "next", "/login.php": "next"}
_FRONTS |= dict.fromkeys(("/plugins/post.php", "/plugins/video.php"), "href")
_RESERVED = {
    *("login", "checkpoint", "marketplace", "events", "messages", "stories", "settings", "help"),
    *("search", "watch", "groups", "photo", "reel", "share", "hashtag", "friends", "gaming"),
    *("notifications", "pages", "people", "sharer", "ads", "policies", "privacy", "me"),
}


def from_url(url: SplitResult) -> Target | None:
    parts, query = path_parts(url), query_of(url)
    if is_under(url, "fb.watch", "fb.me"):
        short = f"https://{url.hostname}/{quote('/'.join(parts))}/"
        return Target("facebook", "link", short) if parts else None
    return _by_query(parts, query) or _post(parts) or _listing(parts)


def behind(url: SplitResult) -> str | None:
    return query_of(url).get(_FRONTS.get(url.path.rstrip("/"), ""))


def from_words(words: str) -> Target | None:
    return _listing(["hashtag", words[1:]] if words.startswith("#") else [words.lstrip("@")])


def post_url(post_id: str, comment_id: str | None = None) -> str:
    """A link made of ids alone, so that it names nobody."""
    return f"{HOME}/{post_id}" + (f"?comment_id={comment_id}" if comment_id else "")


def thread_target(post_id: str, group: str | None, page: str | None) -> Target:
    """A listed post, by an address that names its group or page but never its writer."""
    if group:
        return _target("post", post_id, "groups", group, "posts", post_id, "")
    return _page_post(page, post_id) if page else _target("post", post_id, post_id)


def _page_post(page: str, post: str) -> Target:
    if page.isdigit() and page.startswith("61"):
        return _target("post", post, "permalink.php", story_fbid=post, id=page)
    return _target("post", post, page, "posts", post)


def own_link(link: str) -> str | None:
    """A link from a payload, cleaned, if it leads to a post on this site."""
    target = from_url(urlsplit(link)) if _OWN_LINK.match(link) else None
    return target.url if target and target.kind == "post" else None


def _target(kind: str, key: str, *parts: str, **query: str) -> Target:
    address = f"{HOME}/{quote('/'.join(parts))}" + (f"?{urlencode(query)}" if query else "")
    return Target("facebook", kind, address, key)


def _by_query(parts: list[str], query: dict[str, str]) -> Target | None:
    match parts, query:
        case _, {"story_fbid": post, "id": owner}:
            return _target("post", post, "permalink.php", story_fbid=post, id=owner)
        case ["photo" | "photo.php"], {"fbid": photo}:
            return _target("post", photo, "photo/", fbid=photo)
        case ["watch" | "video" | "video.php", *_], {"v": video}:
            return _target("post", video, "watch/", v=video)
        case ["groups", group], {"multi_permalinks": posts} | {"post_id": posts}:
            return _post(["groups", group, "posts", posts.split(",")[0]])
        case ["groups", group], {"view": "permalink", "id": post}:
            return _post(["groups", group, "posts", post])
        case ["profile.php"], {"id": page} if page.isdigit():
            return _target("page", page, "profile.php", id=page)
    return None


def _post(parts: list[str]) -> Target | None:
    match parts:
        case ["groups", group, "posts" | "permalink", post, *_]:
            return _target("post", post, "groups", group, "posts", post, "")
        case ["share", "p" | "v" | "r", _]:
            return _target("post", "", *parts, "")
        case ["share", _, *_]:
            return _target("link", "", *parts, "")
        case ["reel" | "reels", reel] if reel.isdigit():
            return _target("post", reel, "reel", reel)
        case [name, "posts", *_, post] if _POST_ID.fullmatch(post):
            return _page_post(name, post)
        case [name, "photos" | "videos" as tab, *_, medium] if medium.isdigit():
            return _target("post", medium, name, tab, medium, "")
        case [number] if number.isdigit() and not _NAMELESS_PAGE.fullmatch(number):
            return _target("link", number, number)
        case [pair] if match := _OWNER_AND_POST.fullmatch(pair):
            return _post([match[1], "posts", match[2]])
    return None


def _listing(parts: list[str]) -> Target | None:
    match parts:
        case ["hashtag", tag] if " " not in tag:
            return _target("hashtag", tag, "hashtag", tag)
        case ["groups", group, *_] if group not in ("feed", "discover", "joins"):
            return _target("group", group, "groups", group, "")
        case ["people" | "pages" | "p", *_, slug] if (page := slug.rpartition("-")[2]).isdigit():
            return _target("page", page, "profile.php", id=page)
        case ["pg", name, *_]:
            return _listing([name])
        case [page, *tabs] if (
            page.isdigit() and page.startswith("61") and _PAGE_TABS.issuperset(tabs)
        ):
            return _target("page", page, "profile.php", id=page)
        case [name, *tabs] if _is_name(name) and _PAGE_TABS.issuperset(tabs):
            return _target("page", name, name)
    return None


def _is_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and name not in _RESERVED and not name.endswith(".php")
