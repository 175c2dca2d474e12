"""The YouTube Data API, which sends only a few replies with their comment."""

from datetime import UTC, datetime

from tests.crawlers.standin.threads import AUTHOR_IDS, NAMES

KEY = "youtube-key-0123456789"


def _error(status, reason):
    return status, {}, {"error": {"code": status, "errors": [{"reason": reason}]}}


def _time(post):
    return datetime.fromtimestamp(post.time, UTC).isoformat()


def comment(post, top=None):
    snippet = {"textOriginal": post.text, "publishedAt": _time(post), "updatedAt": _time(post)}
    snippet["authorChannelId"] = {"value": AUTHOR_IDS[post.author]}
    snippet |= {"authorDisplayName": NAMES[post.author], **({"parentId": top.id} if top else {})}
    return {"kind": "youtube#comment", "id": post.id, "snippet": snippet}


def _replies(top):
    return [comment(post, top) for reply in top.children for post in (reply, *reply.children)]


def thread(clip, top):
    replies = _replies(top)
    snippet = {"videoId": clip.id, "topLevelComment": comment(top)}
    snippet["totalReplyCount"] = len(replies)
    return {"id": top.id, "snippet": snippet, "replies": {"comments": replies[:2]}}


def video(clip):
    snippet = {"title": clip.root.text, "publishedAt": _time(clip.root), "channelId": "UC1"}
    counts = {"commentCount": str(clip.advertised), "viewCount": "90"}
    return {"kind": "youtube#video", "id": clip.id, "snippet": snippet, "statistics": counts}


def _items(site, resource, query):
    videos = site.listed("youtube")
    if resource == "videos":
        return [video(clip) for clip in videos if clip.id in query["id"].split(",")]
    if resource == "channels":
        channel = {"contentDetails": {"relatedPlaylists": {"uploads": "UU1"}}}
        return [channel] if query.get("forHandle") == "@dailynews" else []
    if resource == "playlistItems":
        details = ({"videoId": v.id, "videoPublishedAt": _time(v.root)} for v in videos)
        return [{"contentDetails": each} for each in details]
    if resource == "commentThreads":
        clip = site.threads[query["videoId"]]
        return [thread(clip, top) for top in reversed(clip.root.children)]
    if ids := query.get("id"):
        return [
            comment(v.comments[each])
            for each in ids.split(",")
            for v in videos
            if each in v.comments
        ]
    parent = query["parentId"]
    return next(_replies(v.comments[parent]) for v in videos if parent in v.comments)


def answer(site, request):
    if request.headers.get("x-goog-api-key") != KEY:
        return _error(400, "keyInvalid")
    if site.state == "suspended":
        status, headers, body = _error(403, "forbidden")
        body["error"]["message"] = (
            f"Permission denied: Consumer 'api_key:{KEY}' has been suspended."
        )
        return status, headers, body
    if fault := site.next_fault():
        return _error(503 if fault == "backendError" else 403, fault)
    if (clip := request.query.get("videoId")) and clip not in site.threads:
        return _error(404, "videoNotFound")
    items = _items(site, request.path.rpartition("/")[2], request.query)
    start, size = int(request.query.get("pageToken", 0)), 50 if "id" in request.query else 20
    start = min(start, size) if site.loops else start
    more = {"nextPageToken": str(start + size)} if start + size < len(items) else {}
    return 200, {}, {"kind": "youtube#ListResponse", "items": items[start : start + size], **more}
