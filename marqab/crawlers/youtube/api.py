"""A video's comments, or a channel's videos, through the official Data API."""

from collections.abc import Iterator
from typing import Any

import httpx

from marqab.crawlers.outcomes import Outcome, PlatformError, passing_over
from marqab.crawlers.shapes import dig, documents, iso_time, nodes_at, text_at
from marqab.crawlers.target import Found
from marqab.crawlers.visit import Visit
from marqab.crawlers.youtube import parser, urls
from marqab.post import Capture
from marqab.settings import Settings

API = "https://www.googleapis.com/youtube/v3"
_ATTEMPTS = _PAGES_WITH_NOTHING_NEW = 3


class YouTubeApi(httpx.Client):
    def __init__(self, settings: Settings) -> None:
        if not settings.youtube_key:
            message = (
                "Set MARQAB_YOUTUBE_KEY to a YouTube Data API key from the Google Cloud console."
            )
            raise PlatformError(Outcome.NOT_SET_UP, message)
        # In a header, because addresses end up in logs.
        headers = {"X-Goog-Api-Key": settings.youtube_key.get_secret_value().strip()}
        super().__init__(base_url=API, headers=headers, timeout=30)

    def collect(self, visit: Visit) -> None:
        youtube = YouTubeVisit(self, visit)
        youtube.video(visit.target.key) if visit.target.kind == "post" else youtube.channel()


class YouTubeVisit:
    def __init__(self, client: httpx.Client, visit: Visit) -> None:
        self.client, self.visit, self.report = client, visit, visit.report
        self.looped = False

    def video(self, video_id: str) -> None:
        # If the video is missing, the request for its comments says why.
        with passing_over(Outcome.GONE):
            answer = self._get("videos", part="snippet,statistics", id=video_id)
            if video := parser.parse([answer]).captures.get(video_id):
                self.report.thread_id, self.report.advertised = video_id, video.replies
                self.visit.keep([video])
        pages = self._pages(
            "commentThreads", "snippet,replies", 100, videoId=video_id, order="time"
        )
        for page in pages:
            self.report.thread_id, self.report.ordering = video_id, "time"
            # Only a few replies come with their comment.
            for comment in self._keep(page):
                if self.visit.unseen_replies(comment):
                    self._replies(comment.id)
        comments = (post for post in self.visit.seen.values() if post.id != video_id)
        self.visit.judge_thread(self.looped, any(map(self.visit.unseen_replies, comments)))

    def _replies(self, comment_id: str) -> None:
        with passing_over(Outcome.GONE):
            for page in self._pages("comments", "snippet", 100, parentId=comment_id):
                self._keep(page)

    def _keep(self, page: Any) -> list[Capture]:
        comments = list(parser.parse([page], self.report.thread_id).captures.values())
        if nodes_at(page, "items") and not comments:
            raise PlatformError(Outcome.FORMAT_CHANGED, "YouTube's comments could not be read.")
        self.visit.keep(comments)
        self.report.collected = self.visit.comments
        return comments

    def channel(self) -> None:
        target = self.visit.target
        by = "id" if "/channel/" in target.url else "forUsername"
        by = "forHandle" if target.key.startswith("@") else by
        answer = self._get("channels", part="contentDetails", **{by: target.key})
        uploads = text_at(answer, "items", 0, "contentDetails", "relatedPlaylists", "uploads")
        if not uploads:
            raise PlatformError(Outcome.GONE, "YouTube has no channel with that name.")
        for page in self._pages("playlistItems", "contentDetails", 50, playlistId=uploads):
            for item in nodes_at(page, "items"):
                if video := urls.video_target(text_at(item, "contentDetails", "videoId") or ""):
                    published = iso_time(dig(item, "contentDetails", "videoPublishedAt"))
                    self.visit.list_post(video.key, published, Found(video))
            if self.visit.listed_enough:
                break
        self.visit.judge_list(self.looped)

    def _pages(self, resource: str, part: str, size: int, **query: str) -> Iterator[Any]:
        tokens: set[str] = set()
        shown: set[str] = set()
        fruitless = 0
        while True:
            page = self._get(resource, part=part, maxResults=str(size), **query)
            yield page
            token = text_at(page, "nextPageToken")
            ids = {text_at(item, "id") or str(item) for item in nodes_at(page, "items")}
            fruitless = fruitless + 1 if ids <= shown else 0
            shown |= ids
            if not token or token in tokens or fruitless >= _PAGES_WITH_NOTHING_NEW:
                self.looped |= bool(token)
                return
            tokens.add(token)
            query["pageToken"] = token

    def _get(self, resource: str, **query: str) -> Any:
        for attempt in range(_ATTEMPTS):
            self.visit.host.sleep(attempt)
            try:
                return self._request(resource, query)
            except PlatformError as error:
                if error.outcome is not Outcome.UNAVAILABLE or attempt == _ATTEMPTS - 1:
                    raise
        return None

    def _request(self, resource: str, query: dict[str, str]) -> Any:
        self.visit.permit()
        self.report.requests += 1
        try:
            response = self.client.get(resource, params=query)
        except httpx.HTTPError as error:
            message = f"YouTube could not be reached ({type(error).__name__})."
            raise PlatformError(Outcome.UNAVAILABLE, message) from None
        found = documents(response.text)
        self.visit.record(found, response.status_code)
        if failure := parser.failure(found, response.status_code):
            raise failure
        if not text_at(found, 0, "kind") and dig(found, 0, "items") is None:
            raise PlatformError(Outcome.FORMAT_CHANGED, "YouTube's answer was not a list.")
        return found[0]
