"""Facebook's side: Relay payloads, in the HTML first and then one document a line."""

import base64
import json
import re

from tests.crawlers.standin import shell
from tests.crawlers.standin.threads import AUTHOR_IDS, HANDLES, NAMES

FILTERED, NEWEST = "RANKED_FILTERED_INTENT_V1", "REVERSE_CHRONOLOGICAL_UNFILTERED_INTENT_V1"
ALL = "RANKED_UNFILTERED_CHRONOLOGICAL_REPLIES_INTENT_V1"
LIST = "comment_rendering_instance_for_feed_location"
PAGE, FEED_PAGE = 10, 3
LABELS = {
    "en": {
        "orderings": ["Most relevant", "Newest", "All comments"],
        "more": "View more comments",
        "replies": ["View 1 reply", "View all 2 replies", "View all # replies"],
        "moreReplies": "View more replies",
        "actions": ["Like", "Reply", "Share"],
        "open": "Comment",
    },
    "ar": {
        # The last is in no labels file: only the payload names it.
        "orderings": ["الأكثر ملاءمة", "الأحدث", "التعليقات كافة"],
        "more": "\u200fعرض المزيد من التعليقات\u200f",
        "replies": ["عرض رد واحد", "عرض ردّين", "عرض كل الردود البالغ عددها \u200f#\u200f"],
        "moreReplies": "عرض المزيد من الردود",
        "actions": ["أعجبني", "رد", "مشاركة"],
        "open": "تعليق",
    },
    "fr": {
        "orderings": ["Plus pertinents", "Plus récents", "Tous les commentaires"],
        "more": "Voir plus de commentaires",
        "replies": ["Voir 1\xa0réponse", "Voir les 2\xa0réponses", "Voir les #\xa0réponses"],
        "moreReplies": "Voir plus de réponses",
        "actions": ["J’aime", "Répondre", "Partager"],
        "open": "Commenter",
    },
}
LOGIN_FORM = '<html><script type="application/json">{"caa_login_form_data":{}}</script></html>'
# It stands for a deleted post, and also for a temporary block.
ERROR_PAGE = '<script type="application/json">["CometErrorRoot.react"]</script>'
FAULTS = {
    "limit": (200, {}, {"errors": [{"message": "Rate limit exceeded", "code": 1675004}]}),
    "expired": (200, {}, 'for (;;);{"error":1357001,"errorSummary":"Log in to continue"}'),
    "checkpoint": (200, {}, {"redirect": "/checkpoint/1501092823525282/"}),
    "error": (200, {}, {"errors": [{"message": "A server error occurred", "code": 1675030}]}),
    "changed": (200, {}, {"data": {"node": {"remarks": [{"words": "نص"}]}}}),
    "cut": (200, {"content-length": 9999}, '{"data":'),
}
FAULTS["signed out"] = FAULTS["limit"]


def relay_id(text):
    return base64.b64encode(text.encode()).decode()


def author(number):
    link = f"https://www.facebook.com/{HANDLES[number]}"
    return {"__typename": "User", "id": AUTHOR_IDS[number], "name": NAMES[number], "url": link}


def comment_node(thread, comment):
    def reference(other):
        return {"id": relay_id(f"comment:{thread.id}_{other.id}"), "author": author(other.author)}

    # A reply opens with the name of the person replied to.
    name = NAMES[comment.parent.author] if comment.depth else ""
    tags = [{"offset": 0, "length": len(name), "entity": {"__typename": "User"}}] if name else []
    body = {"text": f"{name} {comment.text}".lstrip(), "ranges": tags}
    return reference(comment) | {
        "legacy_fbid": comment.id,
        "depth": comment.depth,
        "created_time": comment.time,
        "body": body,
        "preferred_body": {"text": "A translation", "translation_type": "MACHINE"},
        "comment_direct_parent": reference(comment.parent) if comment.depth else None,
        "comment_action_links": [{"comment": reference(comment) | {"created_time": 1}}] * 4,
        "feedback": {
            "id": relay_id(f"feedback:{thread.id}_{comment.id}"),
            "replies_fields": {"total_count": len(comment.children)},
            "replies_connection": {"edges": [], "page_info": {"has_next_page": False}},
            "reactors": {"count_reduced": "1.2K"},
            "top_reactions": {"edges": [{"reaction_count": 1200}, {"reaction_count": 34}]},
            "plugins": [{"post_id": comment.id}],
        },
    }


def connection(nodes, start, total, size=PAGE):
    more = start + size < total
    info = {"has_next_page": more, "end_cursor": f"at:{start + size}" if more else None}
    return {"edges": [{"node": node} for node in nodes], "page_info": info}


def comment_list(site, thread, ordering, start):
    start = min(start, PAGE) if site.loops else start
    top = [c for c in thread.root.children if not (c.spam and ordering == FILTERED)]
    top = top[::-1] if ordering == NEWEST else top
    nodes = [comment_node(thread, comment) for comment in top[start : start + PAGE]]
    titles = zip((FILTERED, NEWEST, ALL), LABELS[site.language]["orderings"], strict=True)
    intents = {token: {"intent_token": token, "title": title} for token, title in titles}
    listed = {
        "selected_intent": intents[ordering],
        "selectable_intents": list(intents.values()),
        "comments": connection(nodes, start, len(top)) | {"total_count": thread.advertised},
    }
    feedback = relay_id(f"feedback:{thread.id}")
    return {"id": feedback, LIST: listed}


def story(thread, comments=None):
    story_id = relay_id(f"S:_I{AUTHOR_IDS[0]}:{thread.id}")
    total = {"comment_rendering_instance": {"comments": {"total_count": thread.advertised}}}
    total["share_count"] = {"count": 7}
    sections = {
        "content": {"story": {"id": story_id, "message": {"text": thread.root.text}}},
        "timestamp": {"story": {"creation_time": thread.root.time}},
        "metadata": {
            "story": {
                "id": story_id,
                "privacy_scope": {
                    "icon_image": {"name": "friends" if thread.private else "everyone"}
                },
            }
        },
        "feedback": {"story": {"id": story_id, "summary": total, "list": comments}},
    }
    node = {"id": story_id, "post_id": thread.id, "actors": [author(0)], "comet_sections": sections}
    return node | {"permalink_url": f"https://web.facebook.com/{HANDLES[0]}/posts/{thread.id}"}


def feed(site, start):
    """The first post comes with the answer, the others as chunks, and the cursor last."""
    threads, path = site.listed("facebook"), ["node", "timeline_list_feed_units"]
    stories = [story(thread) for thread in threads[start : start + FEED_PAGE]]
    advert = {"id": relay_id("S:_I1:1"), "post_id": "1", "sponsored_data": {"ad_id": "1"}}
    info = connection([], start, len(threads), FEED_PAGE)["page_info"]
    reels = {"page_info": {"has_next_page": False}}
    return [
        {"data": {"node": {path[1]: {"edges": [{"node": node} for node in stories[:1]]}}}},
        *({"path": [*path, "edges", 1], "data": {"node": node}} for node in stories[1:]),
        {"path": [*path, "edges", 3], "data": {"node": advert | {"message": {"text": "إعلان"}}}},
        {"path": ["node", "reels_widget"], "data": reels},
        {"path": path, "data": {"page_info": info}, "extensions": {"is_final": True}},
    ]


def answer(site, request):
    if request.path == "/api/graphql/":
        return FAULTS[fault] if (fault := site.next_fault()) else _graphql(site, request.query)
    if request.path.startswith("/checkpoint"):
        return 200, {}, "<p>Confirm that it is you"
    if site.state == "checkpoint":
        return 302, {"location": "/checkpoint/1/"}, ""
    if site.state == "blocked":
        return 200, {}, '<div role="dialog"><h2>You’re Temporarily Blocked</h2></div>'
    if site.state == "blocked with an error page":
        return 200, {}, f"{ERROR_PAGE}<span>تم حظرك مؤقتًا</span>"
    if site.state == "blocked everywhere" or (
        site.state == "blocked in silence" and request.path != "/"
    ):
        return 200, {}, ERROR_PAGE
    if re.match(r"/61\d{12}", request.path):
        return 200, {}, ERROR_PAGE
    if site.state == "expired":
        return 200, {}, LOGIN_FORM
    if request.path.startswith("/share/"):
        return 302, {"location": f"/dailynews/posts/{request.path.split('/')[-2]}"}, ""
    return _html(site, request)


def _html(site, request):
    config = {"labels": LABELS[site.language] | site.labels, "endless": site.endless}
    config |= {"clumsy": site.clumsy, "walled": site.walled}
    if request.path == "/":
        home = [
            {"node": story(t, comment_list(site, t, FILTERED, 0))} for t in site.listed("facebook")
        ]
        results = [{"data": {"viewer": {"news_feed": {"edges": home}}}}]
    elif not (number := re.search(r"1\d{18}|123456789", f"{request.path} {request.query}")):
        results = feed(site, 0)
    elif thread := site.threads.get(number[0]):
        config |= {"post": thread.id, "reel": "/reel/" in request.path}
        comments = None if config["reel"] else comment_list(site, thread, FILTERED, 0)
        # A signed-in page also holds posts from the home feed behind it.
        others = [
            story(other, comment_list(site, other, FILTERED, 0))
            for other in site.listed("facebook")[:2]
            if other is not thread
        ]
        results = [{"data": {"home": others}}, {"data": {"node_v2": story(thread, comments)}}]
        results = results[config["reel"] :]
    else:
        return 200, {}, ERROR_PAGE
    entries = [
        ["RelayPrefetchedStreamCache", "next", [], ["adp", {"__bbox": {"result": r}}]]
        for r in results
    ]
    config["USER_ID"] = "0" if site.state == "signed out" else AUTHOR_IDS[3]
    return shell.page("facebook.js", site.language, config, [{"require": entries}])


def _graphql(site, query):
    start = int(query.get("cursor", "at:0")[3:])
    thread = site.threads.get(query.get("post"))
    if not thread:
        lines = feed(site, start)
    elif parent := thread.comments.get(query.get("comment")):
        nodes = [comment_node(thread, reply) for reply in parent.children[start : start + PAGE]]
        replies = connection(nodes, start, len(parent.children))
        lines = [{"data": {"node": {"replies_connection": replies}}}, {"label": "x", "data": {}}]
    else:
        node = comment_list(site, thread, query["ordering"], start)
        if site.clumsy:
            listed = {"comments": node[LIST]["comments"]}
            node = {LIST: listed}
        lines = [{"data": {"node": node}, "errors": [{"message": "A field failed", "code": 1}]}]
    return 200, {}, "\r\n".join(json.dumps(line, ensure_ascii=False) for line in lines)
