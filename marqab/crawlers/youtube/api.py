"""A video's comments, or a channel's videos, through the official Data API."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import httpx

from marqab.crawlers.json_api import JsonApi, key_of
from marqab.crawlers.outcomes import Outcome, PlatformError, passing_over
from marqab.crawlers.shapes import Node, dig, iso_time, nodes_at, text_at
from marqab.crawlers.target import Found
from marqab.crawlers.visit import Visit
from marqab.crawlers.youtube import parser, urls
from marqab.post import Capture
from marqab.settings import Settings

API = "https://www.googleapis.com/youtube/v3"


class YouTubeApi(JsonApi):
    title, items, page_parameter = "YouTube", "items", "pageToken"

    def __init__(self, settings: Settings) -> None:
        super().__init__(API, {"X-Goog-Api-Key": key_of(settings, "youtube_key")})

    def failure(self, found: list[Any], response: httpx.Response) -> PlatformError | None:
        is_list = text_at(found, 0, "kind") or dig(found, 0, "items") is not None
        return parser.failure(found, response.status_code) or (
            None if is_list else self.unreadable()
        )

    def next_page(self, page: Node) -> str | None:
        return text_at(page, "nextPageToken")

    def collect(self, visit: Visit) -> None:
        if visit.target.kind == "post":
            self._video(visit, visit.target.key)
        else:
            self._channel(visit)

    def look_up(self, visit: Visit, ids: Sequence[str]) -> dict[str, Capture | None]:
        """YouTube leaves out what was deleted or made private."""
        videos = [id_ for id_ in ids if urls.video_target(id_)]
        comments = [id_ for id_ in ids if id_ not in videos]
        found = self._by_id(visit, "videos", "snippet,statistics", videos)
        return found | self._by_id(visit, "comments", "snippet", comments)

    def _by_id(
        self, visit: Visit, resource: str, part: str, ids: list[str]
    ) -> dict[str, Capture | None]:
        """One id can get the whole request refused, so a refused list is halved to find it."""
        if not ids:
            return {}
        try:
            answer = self.ask(visit, resource, part=part, id=",".join(ids))
        except PlatformError as error:
            if error.outcome is not Outcome.GONE:
                raise
            if len(ids) == 1:
                # "Forbidden" may be about the key, and is no proof of a deletion.
                return dict.fromkeys(ids) if "NotFound" in error.message else {}
            half = len(ids) // 2
            first = self._by_id(visit, resource, part, ids[:half])
            return first | self._by_id(visit, resource, part, ids[half:])
        return dict.fromkeys(ids) | self._read(answer)

    def _video(self, visit: Visit, video_id: str) -> None:
        # If the video is missing, the request for its comments says why.
        with passing_over(Outcome.GONE):
            answer = self.ask(visit, "videos", part="snippet,statistics", id=video_id)
            if video := parser.parse([answer]).captures.get(video_id):
                visit.open_thread(video_id)
                visit.report.advertised = video.replies
                visit.keep([video])
        for page in self._list(
            visit, "commentThreads", "snippet,replies", 100, videoId=video_id, order="time"
        ):
            visit.open_thread(video_id)
            visit.report.ordering = "time"
            comments = self._keep(visit, page)
            visit.note_newest(comment for comment in comments if comment.parent_id == video_id)
            # Only a few replies come with their comment.
            for comment in filter(visit.unseen_replies, comments):
                with passing_over(Outcome.GONE):
                    for replies in self._list(
                        visit, "comments", "snippet", 100, parentId=comment.id
                    ):
                        self._keep(visit, replies)
            if visit.caught_up():
                break
        seen = (post for post in visit.seen.values() if post.id != video_id)
        visit.judge_thread(lacking=any(map(visit.unseen_replies, seen)))

    def _keep(self, visit: Visit, page: Node) -> list[Capture]:
        comments = list(self._read(page, visit.report.thread_id).values())
        visit.keep(comments)
        visit.report.collected = visit.comments
        return comments

    def _read(self, page: Node, video_id: str | None = None) -> dict[str, Capture]:
        captures = parser.parse([page], video_id).captures
        if nodes_at(page, "items") and not captures:
            raise self.unreadable()
        return captures

    def _channel(self, visit: Visit) -> None:
        target = visit.target
        by = "id" if "/channel/" in target.url else "forUsername"
        by = "forHandle" if target.key.startswith("@") else by
        answer = self.ask(visit, "channels", None, part="contentDetails", **{by: target.key})
        uploads = text_at(answer, "items", 0, "contentDetails", "relatedPlaylists", "uploads")
        if not uploads:
            raise PlatformError(Outcome.GONE, "YouTube has no channel with that name.")
        for page in self._list(visit, "playlistItems", "contentDetails", 50, playlistId=uploads):
            for item in nodes_at(page, "items"):
                if video := urls.video_target(text_at(item, "contentDetails", "videoId") or ""):
                    published = iso_time(dig(item, "contentDetails", "videoPublishedAt"))
                    visit.list_post(video.key, published, Found(video))
            if visit.listed_enough:
                break
        visit.judge_list()

    def _list(
        self, visit: Visit, resource: str, part: str, size: int, **query: str
    ) -> Iterator[Node]:
        return self.pages(
            visit,
            partial(self.ask, visit, resource, None, part=part, maxResults=str(size), **query),
        )
