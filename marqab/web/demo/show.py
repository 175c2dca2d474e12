"""Fills a store with the sample's history, then keeps it coming, with one surge."""

import threading
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

from marqab.alerts.evaluator import Evaluator
from marqab.alerts.lifecycle.recording import resolve
from marqab.alerts.rules import change_rule
from marqab.post import Post, now
from marqab.settings import Settings
from marqab.storage.collection.tags import set_tags
from marqab.storage.query.filters import time_zone
from marqab.storage.query.subjects import save_subject
from marqab.storage.reporting.events import save_event
from marqab.storage.reporting.examples import save_example
from marqab.storage.reporting.themes import save_theme
from marqab.storage.review.incidents import mark_incident
from marqab.storage.store import Store
from marqab.stream.direct import DirectSink
from marqab.stream.process import Processor
from marqab.web.demo.sample import (
    CURIOUS,
    HEATED,
    HOSTILE,
    RESENTFUL,
    SAMPLE,
    SUBJECTS,
    Conversation,
)

HOUR = timedelta(hours=1)
HISTORY_HOURS, CAMPAIGN_HOURS_AGO, JOBS_HOURS_AGO, DEBATE_HOURS_AGO = 64, 52, 38, 23
CAMPAIGN_POSTS, JOBS_POSTS = 70, (50, 60, 30, 20)
# Posts in each hour of a story. The centre's last hour ends as the demo starts.
DEBATE_POSTS, CENTRE_POSTS = (90, 260, 200, 70), (40, 90, 150)
CALM_SECONDS, SURGE_SECONDS, TAIL_SECONDS = 8, 30, 600
_SURGE_POSTS_A_SECOND = 6
_SECONDS_A_POST = 3


class Show:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._sink = DirectSink(Processor(store))
        self._talk = Conversation()

    def fill(self) -> None:
        talk, end = self._talk, now()
        for name, spellings in SUBJECTS.items():
            save_subject(self._store, name, spellings)
        for source in talk.sources:
            set_tags(self._store, source.watch, [source.tag])
        # So that the surge is the one alert to watch for.
        change_rule(self._store, "pile-on", {"enabled": False})
        # From a whole hour, or the chart would open on a sliver with a huge interval.
        start = end.replace(minute=0, second=0, microsecond=0) - HISTORY_HOURS * HOUR
        posts = list(talk.history(start, HISTORY_HOURS - CAMPAIGN_HOURS_AGO + 1))
        pasted = start + (HISTORY_HOURS - CAMPAIGN_HOURS_AGO) * HOUR
        posts += talk.campaign(pasted, CAMPAIGN_POSTS)
        example = posts[-1]
        posts += talk.history(pasted + HOUR, CAMPAIGN_HOURS_AGO)
        laid_off = start + (HISTORY_HOURS - JOBS_HOURS_AGO) * HOUR
        posts += talk.story(talk.jobs, SAMPLE["jobs_headlines"], laid_off, JOBS_POSTS, RESENTFUL)
        self._sink.send([post for post in posts if post.captured_at <= end])
        self._prepare_report(example, laid_off, end - DEBATE_HOURS_AGO * HOUR)
        self._replay_debate(end - DEBATE_HOURS_AGO * HOUR)
        began, headlines = end - len(CENTRE_POSTS) * HOUR, SAMPLE["centre_headlines"]
        self._sink.send(list(talk.story(talk.centre, headlines, began, CENTRE_POSTS, CURIOUS)))

    def stream(self, store: Store, settings: Settings, stop: threading.Event) -> None:
        """A service for `serve`."""
        for posts in self._seconds():
            self._send_live(posts)
            if stop.wait(1):
                return

    def _prepare_report(self, example: Post, laid_off: datetime, debated: datetime) -> None:
        """What an analyst would have added."""
        store, zone = self._store, time_zone(self._store.settings.timezone)
        save_theme(store, "They take our jobs", "وظائفنا")
        for moment, title in ((laid_off, "Layoffs at the mill"), (debated, "Televised debate")):
            save_event(store, moment.astimezone(zone).date().isoformat(), title)
        pk = mark_incident(store, example.platform, example.id, "reported")["pk"]
        quoted = "اطردوا اللاجئين [شتيمة] من مدينتنا"
        save_example(store, pk, quoted, "Throw the [slur] refugees out of our city")

    def _replay_debate(self, start: datetime) -> None:
        """Yesterday's alert, which the real detector raises and resolves on yesterday's clock."""
        talk, headlines = self._talk, SAMPLE["debate_headlines"]
        self._send_live(talk.story(talk.debate, headlines, start, DEBATE_POSTS, HEATED))
        evaluator = Evaluator(self._store)
        for hours in (1, len(DEBATE_POSTS)):
            evaluator.check_window(start + hours * HOUR)
        resolve(self._store, start + (len(DEBATE_POSTS) + 3) * HOUR)

    def _send_live(self, posts: Iterable[Post]) -> None:
        posts = list(posts)
        for post in posts:
            post.live = True
        self._sink.send(posts)

    def _seconds(self) -> Iterator[list[Post]]:
        """Each second's posts, without end."""
        talk = self._talk
        for _ in range(CALM_SECONDS):
            yield [talk.usual(now())]
        for _ in range(SURGE_SECONDS):
            yield [talk.post(talk.centre, HOSTILE, now()) for _ in range(_SURGE_POSTS_A_SECOND)]
        for _ in range(TAIL_SECONDS // _SECONDS_A_POST):
            yield [talk.post(talk.centre, HOSTILE, now())]
            yield [talk.usual(now())]
            yield from [[]] * (_SECONDS_A_POST - 2)
        while True:
            yield [talk.usual(now())]
            yield from [[]] * (_SECONDS_A_POST - 1)
