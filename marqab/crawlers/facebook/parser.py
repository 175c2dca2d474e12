"""Facebook posts and comments, found by shape in any payload."""

import base64
import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from marqab.crawlers.facebook.urls import post_url
from marqab.crawlers.shapes import (
    Cursor,
    Node,
    Parsed,
    containers,
    count_at,
    dig,
    id_at,
    nodes_at,
    text_at,
    unix_time,
)
from marqab.crawlers.target import Audience, Target
from marqab.post import Capture

# The starts of Relay ids: base64 of "comment:", "feedback:" and "S:_".
COMMENT, FEEDBACK, STORY = "Y29tbWVudD", "ZmVlZGJhY2s6", "Uzpf"
_RELAY_ID = re.compile(r"(?:comment|feedback):(\d+)(?:_(\d+))?")
_GROUP = re.compile(r"facebook\.com/groups/([\w.-]+)/")
# A shared post is someone else's, and the rest are side panels or composer state.
_NOT_OURS = {"attached_story", "highlight_units", "plugins", "extensions"}
_FEEDS = ("timeline_list_feed_units", "group_feed", "topic_deep_dive", "serpResponse")
# What a permalink, a photo or a video calls the post that it is about.
_SUBJECTS = ("node_v2", "creation_story")
_STORY_KEYS = {
    *("post_id", "message", "creation_time", "publish_time", "actors", "reaction_count"),
    *("comment_rendering_instance", "permalink_url", "wwwURL"),
    *("share_count", "video_view_count", "privacy_scope", "target_group"),
}
# Stands for the post of a comment list that does not say whose it is.
UNNAMED = ""


@dataclass(slots=True)
class Story:
    """What a response says about one post. None means that it does not say."""

    post_id: str | None = None
    message: Node | None = None
    time: datetime | None = None
    author: str | None = None
    reactions: int | None = None
    shares: int | None = None
    views: int | None = None
    advertised: int | None = None
    link: str | None = None
    is_subject: bool | None = None
    in_feed: bool | None = None
    audience: Audience = Audience.UNSTATED
    # Of its comments: the next page, empty at the end; the ordering; the menu's titles by token.
    cursor: str | None = None
    ordering: str | None = None
    orderings: dict[str, str] | None = None

    def learn(self, audience: Audience = Audience.UNSTATED, **facts: Any) -> None:
        self.audience = max(self.audience, audience)
        for name, value in facts.items():
            if getattr(self, name) is None:
                setattr(self, name, value)

    @property
    def group(self) -> str | None:
        return match[1] if (match := _GROUP.search(self.link or "")) else None


@dataclass(slots=True)
class FacebookPage(Parsed):
    """Its cursors are the feed's, with an empty value at the end."""

    stories: dict[str, Story] = field(default_factory=dict)
    is_feed: bool = False

    def subject(self, key: str, listed: bool = True) -> str | None:
        """The post that an address is about, among the others that a signed-in page holds."""

        def evidence(post_id: str) -> tuple[bool, ...]:
            # A pfbid, a photo's id and a video's are not the post's.
            story = self.stories[post_id]
            linked = bool(key) and key in re.split(r"\W", story.link or "")
            return (
                post_id == key,
                linked,
                bool(story.is_subject),
                listed and story.cursor is not None,
            )

        best = max(filter(None, self.stories), key=evidence, default=None)
        return best if best and any(evidence(best)) else None


def relay_ids(value: Any) -> tuple[str | None, str | None]:
    """The post id and comment id inside a comment's or a feedback's id."""
    try:
        match = _RELAY_ID.fullmatch(base64.b64decode(value + "==").decode())
    except (ValueError, TypeError):
        return None, None
    return (match[1], match[2]) if match else (None, None)


def comment_capture(node: Node) -> Capture | None:
    """One Comment node, or None if it has no id."""
    post_id, comment_id = relay_ids(node.get("id"))
    if not (comment_id := id_at(node, "legacy_fbid") or comment_id):
        return None
    # The preferred body can be a translation.
    original = dig(node, "preferred_body", "translation_type") == "ORIGINAL"
    body = node.get("body") or (node["preferred_body"] if original else None)
    parent = dig(node, "comment_direct_parent")
    parent_id = relay_ids(dig(parent, "id"))[1] or id_at(parent, "legacy_fbid")
    return Capture(
        platform="facebook",
        id=comment_id,
        text=text_at(body, "text") or "",
        parent_id=parent_id or (None if node.get("depth") else post_id),
        thread_id=post_id,
        created_at=unix_time(node.get("created_time")),
        url=post_url(post_id, comment_id) if post_id else None,
        reactions=_reactions(node.get("feedback")),
        replies=count_at(node, "feedback", "replies_fields", "total_count"),
        author_id=id_at(node, "author", "id"),
        names=(*_tagged(body), *filter(None, [text_at(parent, "author", "name")])),
    )


def _reactions(feedback: Any) -> int | None:
    # The display string is exact only below a thousand.
    shown = count_at(feedback, "reactors", "count_reduced")
    edges = nodes_at(feedback, "top_reactions", "edges")
    if edges and (shown is None or shown >= 1000):
        return sum(count_at(edge, "reaction_count") or 0 for edge in edges)
    return shown


def _tagged(message: Any) -> tuple[str, ...]:
    text, names = text_at(message, "text") or "", []
    for tag in nodes_at(message, "ranges"):
        start, length = count_at(tag, "offset"), count_at(tag, "length")
        kind = text_at(tag, "entity", "__typename") or "User"
        if start is not None and length and ("User" in kind or "Profile" in kind):
            names.append(text[start : start + length])
    return tuple(names)


def overheard(target: Target, name: str, documents: list[Any], threads: set[str]) -> list[Capture]:
    page = parse(documents)
    stories = page.stories
    # A signed-in page also holds the home feed, and that has lists of comments too.
    opened = {post_id for post_id, story in stories.items() if story.in_feed}
    if target.kind == "post" or (target.kind == "link" and target.key in stories):
        subject = None if threads else page.subject(target.key, listed=False)
        opened = {subject} if subject else set()
    threads.update(opened)
    return [post for post in page.captures.values() if post.thread_id in threads]


def audiences(documents: list[Any]) -> dict[str, Audience]:
    return {
        post_id: max(story.audience, Audience.MEMBERS) if story.group else story.audience
        for post_id, story in parse(documents).stories.items()
    }


def parse(documents: list[Any]) -> FacebookPage:
    return _Reader().read(documents)


class _Reader:
    """A post is scattered over many objects, so its facts are gathered under each id it has."""

    def __init__(self) -> None:
        self.page = FacebookPage()
        self.comments = Parsed()
        self.parts: defaultdict[str, Story] = defaultdict(Story)
        self.feed_items = 0

    def read(self, documents: list[Any]) -> FacebookPage:
        stack: list[tuple[str, Any, str | None, bool]] = [("", documents, None, False)]
        while stack:
            key, value, story, in_feed = stack.pop()
            if isinstance(value, list):
                stack.extend((key, inner, story, in_feed) for inner in reversed(value))
            elif isinstance(value, dict) and not value.get("sponsored_data"):
                story = self._visit(key, value, story)
                in_feed = in_feed or key in _FEEDS or _is_feed_chunk(value)
                if in_feed and story and story in self.parts:
                    self.parts[story].in_feed = True
                # A hashtag's list, and a search's, lie some way below the key that names them.
                above_feed = key in _FEEDS and not _is_list(value)
                for name, inner in containers(value):
                    if name not in _NOT_OURS:
                        stack.append((key if above_feed else name, inner, story, in_feed))
        return self._finished_page()

    def _visit(self, key: str, node: Node, outer: str | None) -> str | None:
        """Note what the node holds, and return the story that its members describe."""
        relay_id, story = text_at(node, "id") or "", outer
        if relay_id.startswith(COMMENT) or "legacy_fbid" in node:
            self._note_comment(node)
            return None
        if relay_id.startswith(FEEDBACK):
            post_id, comment_id = relay_ids(relay_id)
            story = None if comment_id else story or post_id
        elif relay_id.startswith(STORY):
            story = relay_id
        elif "post_id" in node and node.keys() & {"comet_sections", "message", "actors"}:
            story = id_at(node, "post_id")
        elif media_story := text_at(node, "creation_story", "id"):
            self.parts[media_story].learn(time=unix_time(node.get("created_time")))
        if story:
            self._note_story(story, node, key in _SUBJECTS and not outer)
        if "comments" in node or "selected_intent" in node or "selectable_intents" in node:
            self._note_comment_list(story, node)
        self._note_feed(key, node)
        return story

    def _note_comment(self, node: Node) -> None:
        # Other objects carry a comment's id and little else.
        if "created_time" not in node or not node.keys() & {"body", "preferred_body"}:
            return
        if capture := comment_capture(node):
            self.comments.add(capture)
        else:
            self.page.unreadable += 1

    def _note_story(self, story: str, node: Node, is_subject: bool) -> None:
        if is_subject or not _STORY_KEYS.isdisjoint(node):
            self.parts[story].learn(
                post_id=id_at(node, "post_id"),
                message=node["message"] if text_at(node, "message", "text") else None,
                time=unix_time(node.get("creation_time") or node.get("publish_time")),
                author=id_at(node, "actors", 0, "id"),
                reactions=count_at(node, "reaction_count", "count"),
                advertised=count_at(node, "comment_rendering_instance", "comments", "total_count"),
                link=text_at(node, "permalink_url") or text_at(node, "wwwURL"),
                shares=count_at(node, "share_count", "count"),
                views=count_at(node, "video_view_count"),
                is_subject=is_subject or None,
                audience=_audience(node),
            )

    def _note_comment_list(self, story: str | None, node: Node) -> None:
        listed = node["comments"] if _is_list(node.get("comments")) else {}
        self.page.recognised |= bool(listed)
        post_id = relay_ids(dig(listed, "edges", 0, "node", "id"))[0]
        menu = nodes_at(node, "selectable_intents")
        titles = [(text_at(each, "intent_token"), text_at(each, "title")) for each in menu]
        self.parts[story or post_id or UNNAMED].learn(
            post_id=post_id,
            advertised=count_at(listed, "total_count"),
            cursor=_next_page(listed),
            ordering=text_at(node, "selected_intent", "intent_token"),
            orderings={token: title for token, title in titles if token and title} or None,
        )

    def _note_feed(self, key: str, node: Node) -> None:
        # A feed's cursor comes in a late chunk of its own, which only its path identifies.
        if isinstance(path := node.get("path"), list) and _is_list(node.get("data")):
            names = [] if "edges" in path else [name for name in path if name in _FEEDS]
            key, node = next(iter(names), ""), node["data"]
        self.page.recognised |= key == "replies_connection"
        if key in _FEEDS and _is_list(node):
            self.page.recognised = self.page.is_feed = True
            self.feed_items += sum(
                not dig(edge, "node", "sponsored_data") for edge in nodes_at(node, "edges")
            )
            if (cursor := _next_page(node)) is not None:
                self.page.cursors.append(Cursor("feed", cursor))

    def _finished_page(self) -> FacebookPage:
        page = self.page
        for name, part in self.parts.items():
            if not (post_id := part.post_id or name).startswith(STORY):
                facts = {name: getattr(part, name) for name in Story.__dataclass_fields__}
                page.stories.setdefault(post_id, Story()).learn(**facts)
        for post_id, story in page.stories.items():
            if post_id and (story.message or story.time):
                page.add(_post_capture(post_id, story))
        page.captures.update(self.comments.captures)
        page.recognised |= bool(page.captures)
        page.unreadable += 0 if page.captures else self.feed_items
        return page


def _audience(story: Node) -> Audience:
    scope, group = story.get("privacy_scope"), story.get("target_group")
    stated = {
        text_at(scope, "icon_image", "name"),
        text_at(scope, "selected_option", "privacy_row_input", "base_state"),
        text_at(scope, "privacy_scope_renderer", "privacy_row_input", "base_state"),
        text_at(group, "visibility"),
    } - {None}
    if stated:
        return Audience.PUBLIC if stated <= {"everyone", "EVERYONE", "OPEN"} else Audience.PRIVATE
    return Audience.MEMBERS if group else Audience.UNSTATED


def _is_feed_chunk(node: Node) -> bool:
    return isinstance(path := node.get("path"), list) and any(name in _FEEDS for name in path)


def _is_list(node: Any) -> bool:
    return isinstance(node, dict) and ("edges" in node or "page_info" in node)


def _next_page(listed: Node) -> str | None:
    if not (info := listed.get("page_info")):
        return None
    return str(dig(info, "end_cursor")) if dig(info, "has_next_page") else ""


def _post_capture(post_id: str, story: Story) -> Capture:
    return Capture(
        platform="facebook",
        id=post_id,
        text=text_at(story.message, "text") or "",
        thread_id=post_id,
        created_at=story.time,
        url=post_url(post_id),
        reactions=story.reactions,
        replies=story.advertised,
        shares=story.shares,
        views=story.views,
        author_id=story.author,
        names=_tagged(story.message),
    )
