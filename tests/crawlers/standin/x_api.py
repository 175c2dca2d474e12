"""X's API v2, which bills each post that it returns."""

import html
import json
from datetime import UTC, datetime

from tests.crawlers.standin.threads import AUTHOR_IDS, HANDLES

TOKEN = "x-token-0123456789"
_PROBLEMS = "https://api.x.com/2/problems/"
_FAULTS = {
    "limit": (429, {"x-rate-limit-reset": 4102444800}, {"type": f"{_PROBLEMS}rate-limit-exceeded"}),
    "capped": (429, {}, {"type": f"{_PROBLEMS}usage-capped"}),
    "no credit": (402, {}, {"title": "CreditsDepleted"}),
    "error": (503, {}, {"title": "Service Unavailable"}),
    "changed": (200, {}, {"rows": []}),
}
_RENAMED = {
    "note_tweet": "note_post",
    "referenced_tweets": "referenced_posts",
    "retweet_count": "repost_count",
}


def record(thread, post):
    text = f"@{HANDLES[post.parent.author]} {post.text}" if post.parent else post.text
    counts = {
        "like_count": 3,
        "reply_count": len(post.children),
        "retweet_count": 7,
        "impression_count": 90,
    }
    return {
        "id": post.id,
        "text": html.escape(text[:280], quote=False),
        **({"note_tweet": {"text": text}} if len(text) > 280 else {}),
        "author_id": AUTHOR_IDS[post.author],
        "conversation_id": thread.id,
        "created_at": datetime.fromtimestamp(post.time, UTC).isoformat(),
        "referenced_tweets": [{"type": "replied_to", "id": post.parent.id}] if post.parent else [],
        "public_metrics": counts,
    }


def _search(posts, query):
    operator, _, value = query["query"].partition(":")
    matches = {
        "conversation_id": lambda thread, post: post.parent and thread.id == value,
        "in_reply_to_tweet_id": lambda thread, post: post.parent and post.parent.id == value,
    }.get(operator, lambda thread, post: not post.parent)
    since = datetime.fromisoformat(query.get("start_time", "2000-01-01T00:00Z")).timestamp()
    found = [each for each in reversed(posts.values()) if matches(*each) and each[1].time >= since]
    start, size = int(query.get("next_token", 0)), int(query["max_results"])
    assert 10 <= size <= 100
    data = [record(*each) for each in found[start : start + size]]
    more = {"next_token": str(start + size)} if start + size < len(found) else {}
    return {**({"data": data} if data else {}), "meta": {"result_count": len(data), **more}}


def answer(site, request):
    if request.headers.get("authorization") != f"Bearer {TOKEN}":
        return 401, {}, {"title": "Unauthorized", "detail": request.headers.get("authorization")}
    if fault := site.next_fault():
        return _FAULTS[fault]
    posts = {p.id: (t, p) for t in site.listed("x")[::-1] for p in (t.root, *t.comments.values())}
    if ids := request.query.get("ids"):
        body = {"data": [record(*posts[each]) for each in ids.split(",") if each in posts]}
        missing = (each for each in ids.split(",") if each not in posts)
        body["errors"] = [
            {"resource_id": each, "type": f"{_PROBLEMS}resource-not-found"} for each in missing
        ]
    else:
        body = _search(posts, request.query)
    site.billed += len(body.get("data", ()))
    text = json.dumps(body)
    for old, new in _RENAMED.items() if site.says_post else ():
        text = text.replace(old, new)
    return 200, {}, text
