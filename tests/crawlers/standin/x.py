"""X's side: timelines of entries and cursors, with adverts and recommendations among them."""

import html
import json
import time

from tests.crawlers.standin import shell
from tests.crawlers.standin.threads import AUTHOR_IDS, HANDLES, NAMES, Thread

PAGE, SEARCH_PAGE, REPLIES_SHOWN = 30, 20, 5
PRIVATE_WORDS = "رسالة خاصة"
# The Arabic and French for "probable spam" are in no labels file: only the payload names them.
LABELS = {
    "en": {"replies": "Show replies", "spam": "Show probable spam", "gate": "Show"},
    "ar": {"replies": "عرض الردود", "spam": "إظهار الرسائل المزعجة المحتملة", "gate": "إظهار"},
    "fr": {"replies": "Voir les réponses", "spam": "Afficher le spam probable", "gate": "Afficher"},
}


def _error(code, message):
    return {"errors": [{"code": code, "message": message, "tracing": {}}], "data": {}}


FAULTS = {
    "expired": (401, {}, _error(32, "Could not authenticate you")),
    "checkpoint": (200, {}, _error(326, "This account is temporarily locked")),
    "forbidden": (403, {}, ""),
    "error": (200, {}, {"errors": [{"message": "LoadShed"}]}),
    "changed": (200, {}, {"data": {"conversation": {"rows": [{"words": "نص"}]}}}),
    "cut": (200, {"content-length": 9999}, '{"data":'),
}


def user(number, shape):
    names = {"screen_name": HANDLES[number], "name": NAMES[number]}
    shapes = [{"legacy": names}, {"core": names, "legacy": {}}, {"core": names}]
    return {"__typename": "User", "rest_id": AUTHOR_IDS[number], **shapes[shape % 3]}


def tweet(thread, post):
    text = f"@{HANDLES[post.parent.author]} {post.text}" if post.parent else post.text
    legacy = {
        "full_text": html.escape(text[:280], quote=False),
        "created_at": time.strftime("%a %b %d %H:%M:%S +0000 %Y", time.gmtime(post.time)),
        "conversation_id_str": thread.id,
        "in_reply_to_status_id_str": post.parent and post.parent.id,
        "reply_count": len(post.children) + (0 if post.parent else thread.withheld),
        "favorite_count": 3,
        "retweet_count": 7,
    }
    node = {"__typename": "Tweet", "rest_id": post.id, "legacy": legacy, "views": {"count": "90"}}
    node["core"] = {"user_results": {"result": user(post.author, int(post.id))}}
    node["core"]["user_results"]["result"]["privacy"] = {"protected": thread.private}
    if len(text) > 280:
        node["note_tweet"] = {"note_tweet_results": {"result": {"text": text}}}
    wrapped = {"__typename": "TweetWithVisibilityResults", "tweet": node}
    results = {"result": wrapped if int(post.id) % 7 == 0 else node}
    return {
        "tweet_results": results,
        "hasModeratedReplies": bool(thread.hidden and not post.parent),
    }


def _item(entry_id, content, section="HighQuality"):
    details = {"details": {"conversationDetails": {"conversationSection": section}}}
    return {"entryId": entry_id, "item": {"itemContent": content, "clientEventInfo": details}}


def _entry(entry_id, content):
    return {"entryId": entry_id, "content": {"itemContent": content}}


def _cursor(kind, value, label=None):
    shown = {"displayTreatment": {"actionText": label}} if label else {}
    return {"cursorType": kind, "value": f"{value}/==", **shown}


def _module(site, thread, post, section):
    name = f"conversationthread-{post.id}"
    items = [_item(f"{name}-tweet", tweet(thread, p), section) for p in [post, *post.children[:1]]]
    if len(post.children) > 1:
        more = _cursor("ShowMore", f"replies:{post.id}", LABELS[site.language]["replies"])
        items.append(_item(f"{name}-cursor-showmore", more))
    return {"entryId": name, "content": {"items": items}}


def _strangers(thread):
    """They claim the conversation's id, so that only their place gives them away."""
    other = tweet(thread, thread.root)["tweet_results"]["result"]
    other = other.get("tweet", other) | {"rest_id": "404"}
    content = {"tweet_results": {"result": other}}
    advert = _item("conversationthread-1-promoted-tweet-404", content | {"promotedMetadata": {}})
    related = _item("tweetdetailrelatedtweets-1-tweet-404", content)
    broken = _item("conversationthread-2-tweet", {"tweet_results": {}})
    return {"entryId": "conversationthread-1", "content": {"items": [advert, related, broken]}}


def detail(site, thread, focal, cursor, newest_first=False):
    part, _, place = cursor.removesuffix("/==").partition(":")
    if part == "replies":
        replies = thread.comments[place].children[1:REPLIES_SHOWN]
        items = [_item(f"more-{reply.id}", tweet(thread, reply)) for reply in replies]
        return [{"type": "TimelineAddToModule", "moduleItems": items}]
    if part == "hidden":
        entries = [_module(site, thread, post, "Other") for post in thread.hidden]
        return [{"type": "TimelineAddEntries", "entries": entries}]
    shown = [post for post in focal.children if post not in thread.hidden]
    shown = shown[::-1] if newest_first else shown
    spam = [post for post in shown if post.spam]
    parts = {"good": [post for post in shown if not post.spam][: site.ceiling]}
    parts |= {"spam": spam[1:], "gate": spam[:1]}
    start = min(int(place), PAGE) if site.loops else int(place)
    section = {"good": "HighQuality", "spam": "LowQuality", "gate": "AbusiveQuality"}[part]
    entries = [_module(site, thread, post, section) for post in parts[part][start : start + PAGE]]
    if cursor == "good:0":
        above = [post for post in (thread.root, focal.parent, focal) if post]
        entries[:0] = [_entry(f"tweet-{p.id}", tweet(thread, p)) for p in dict.fromkeys(above)]
        entries.append(_strangers(thread))
    if start + PAGE < len(parts[part]):
        entries.append(
            {"entryId": "cursor", "content": _cursor("Bottom", f"{part}:{start + PAGE}")}
        )
    elif part == "good" and parts["spam"]:
        more = _cursor("ShowMoreThreads", "spam:0", LABELS[site.language]["spam"])
        entries.append(_entry("cursor-showmorethreads", more))
    elif part != "gate" and parts["gate"]:
        entries.append(_entry("cursor-prompt", _cursor("ShowMoreThreadsPrompt", "gate:0")))
    end = {"type": "TimelineTerminateTimeline", "direction": "Top"}
    return [{"type": "TimelineAddEntries", "entries": entries}, end]


def timeline(site, cursor):
    """A search never runs out of cursors."""
    start = int(cursor.removesuffix("/==").partition(":")[2])
    threads = site.listed("x")[start : start + SEARCH_PAGE]
    entries = [_entry(f"tweet-{thread.id}", tweet(thread, thread.root)) for thread in threads]
    more = {"entryId": "cursor", "content": _cursor("Bottom", f"list:{start + SEARCH_PAGE}")}
    replace = {"type": "TimelineReplaceEntry", "entry": more}
    return [{"type": "TimelineAddEntries", "entries": entries}, replace]


def _beside(site, operation):
    """What the app asks for on every page: the home feed, trends, and something that is broken."""
    if operation == "HomeTimeline":
        own = Thread("x", 999, 0, 0)
        entries = [_entry(f"tweet-{own.id}", tweet(own, own.root))]
        return 200, {}, {"data": {"home": {"instructions": [{"entries": entries}]}}}
    if operation == "Suggestions":
        return 200, {}, {"data": {"topics": {"instructions": [], "full_text": PRIVATE_WORDS}}}
    return 404, {}, _error(34, "Sorry, that page does not exist")


def answer(site, request):
    if "Headless" in request.headers["user-agent"] or site.state == "forbidden":
        return 403, {}, ""
    if request.path.startswith("/i/jf/"):
        return 200, {}, "<p>Enter your phone or e-mail"
    if site.state == "sent to sign in":
        return 302, {"location": "/i/jf/onboarding/web?mode=login"}, ""
    if "/graphql/beside/" in request.path:
        return _beside(site, request.path.rpartition("/")[2])
    if not request.path.startswith("/i/api/graphql/"):
        if site.state == "signed out":
            return 200, {}, '<article data-tweet-id="1">A post</article>'
        config = {"labels": LABELS[site.language] | site.labels, "clumsy": site.clumsy}
        config |= {"operations": site.operations, "alwaysRanks": site.always_ranks}
        return shell.page("x.js", site.language, config)
    fault = site.next_fault()
    if time.time() >= site.window_ends:
        site.window_ends, site.window_used = int(time.time()) + 2, 0
    site.window_used += site.window if fault == "limit" else 1
    left = site.window - site.window_used
    limits = {"x-rate-limit-remaining": max(0, left), "x-rate-limit-reset": site.window_ends}
    if fault == "limit" or left < 0:
        site.refusals += 1
        return 429, limits, "Rate limit exceeded"
    if fault in FAULTS:
        return FAULTS[fault]
    variables = json.loads(request.query["variables"])
    cursor = variables.get("cursor") or ("hidden:0" if variables.get("hidden") else "good:0")
    if not (focal := variables.get("focalTweetId")):
        return 200, limits, {"data": {"timeline": {"instructions": timeline(site, cursor)}}}
    if not (thread := site.threads.get(str(int(focal) - (int(focal) - 2**60 - 1) % 10**6))):
        return 200, limits, _error(144, "No status found with that ID.")
    newest_first = variables["rankingMode"] == "Recency"
    found = {
        "instructions": detail(
            site, thread, thread.comments.get(focal, thread.root), cursor, newest_first
        )
    }
    return 200, limits, {"data": {"threaded_conversation_with_injections_v2": found}}
