"""Meta's Graph API, for the Page `dailynews` and its Instagram account."""

import time

from tests.crawlers.standin.threads import AUTHOR_IDS, HANDLES, NAMES

PAGE_TOKEN, USER_TOKEN = "page-token-0123456789", "user-token-0123456789"
PAGE = {
    "id": "4",
    "username": "DailyNews",
    "instagram_business_account": {"id": "5", "username": "dailynews"},
}
_SIZE, _REPLIES_SHOWN = 25, 2


def _error(code, subcode=None, headers=None):
    error = {"message": f"Bad token {PAGE_TOKEN}", "code": code, "error_subcode": subcode}
    return 400, headers or {}, {"error": error}


def _time(post):
    return time.strftime("%Y-%m-%dT%H:%M:%S+0000", time.gmtime(post.time))


def _paged(records, start=0, size=_SIZE):
    paging = {"cursors": {"after": str(start + size)}}
    if start + size < len(records):
        paging["next"] = f"https://graph.facebook.com/next?access_token={PAGE_TOKEN}"
    return {"data": records[start : start + size], "paging": paging}


def _post(thread):
    own = {"id": f"4_{thread.id}", "message": thread.root.text, "created_time": _time(thread.root)}
    return own | {
        "comments": {"summary": {"total_count": thread.advertised}},
        "shares": {"count": 7},
    }


def _comment(thread, comment):
    name = NAMES[comment.parent.author] if comment.depth else ""
    record = {"id": f"{thread.id}_{comment.id}", "message": f"{name} {comment.text}".lstrip()}
    record |= {
        "created_time": _time(comment),
        "like_count": 1,
        "comment_count": len(comment.children),
    }
    if name:
        record["parent"] = {"id": f"{thread.id}_{comment.parent.id}"}
        record["message_tags"] = [{"name": name, "type": "user"}]
    return record


def _medium(thread):
    link = f"https://www.instagram.com/p/Code{thread.id[-7:]}/"
    record = {"id": thread.id, "caption": thread.root.text, "timestamp": _time(thread.root)}
    return record | {"permalink": link, "comments_count": thread.advertised}


def _remark(comment):
    record = {"id": comment.id, "text": comment.text, "timestamp": _time(comment)}
    record |= {"username": HANDLES[comment.author], "from": {"id": AUTHOR_IDS[comment.author]}}
    return (
        record
        if comment.depth
        else record | {"replies": _paged(_replies(comment), 0, _REPLIES_SHOWN)}
    )


def _replies(top):
    return [_remark(each) for reply in top.children for each in (reply, *reply.children)]


def _found(site, node, edge):
    thread = site.threads.get(node.removeprefix("4_"))
    match edge, thread and thread.platform:
        case ["posts"], _:
            return [_post(each) for each in site.listed("facebook")]
        case ["media"], _:
            return [_medium(each) for each in site.listed("instagram")]
        case ["comments"], "facebook":
            return [_comment(thread, each) for each in reversed(thread.comments.values())]
        case ["comments"], "instagram":
            return [_remark(top) for top in reversed(thread.root.children)]
        case ["replies"], _:
            return next(
                _replies(t.comments[node]) for t in site.threads.values() if node in t.comments
            )
    return thread and (_post if thread.platform == "facebook" else _medium)(thread)


def answer(site, request):
    token = request.headers.get("authorization", "").removeprefix("Bearer ")
    node, *edge = request.path.split("/")[2:]
    if token == USER_TOKEN and edge == ["accounts"]:
        return 200, {}, _paged([PAGE | {"access_token": PAGE_TOKEN}])
    if token != PAGE_TOKEN:
        return _error(190, 463)
    if node == "me":
        return _error(100) if edge else (200, {}, PAGE)
    if site.next_fault():
        usage = '{"4": [{"call_count": 100, "estimated_time_to_regain_access": 19}]}'
        return _error(80001, headers={"x-business-use-case-usage": usage})
    if (found := _found(site, node, edge)) is None:
        return _error(10) if node.startswith("4_") else _error(100, 33)
    return 200, {}, _paged(found, int(request.query.get("after", 0))) if edge else found
