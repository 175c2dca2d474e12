"""Makes posts from the bundled sample's lines."""

import random
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import count, cycle
from math import cos, tau
from pathlib import Path

from marqab.post import Post
from marqab.web.demo.datelines import Datelines

SAMPLE = tomllib.loads(Path(__file__).with_name("sample.toml").read_text("utf-8"))
SUBJECTS = {
    "Refugees and migrants": ["لاجئين", "لاجئون", "مهاجرين", "مهاجرون", "نازحين", "laji2in"],
    "Women": ["نساء", "نسوان", "ستات", "عيالات", "حريم", "nsa"],
    "Prices": ["أسعار", "غلاء", "إيجارات", "as3ar"],
}

# How often each kind of line is drawn.
Mood = Mapping[str, float]
USUAL: Mood = {"ordinary": 89, "rude": 5.5, "origin": 1.5, "identity": 1.5, "political": 2.5}
HEATED: Mood = {**USUAL, "rude": 12, "political": 32}
CURIOUS: Mood = {**USUAL, "ordinary": 45, "centre": 44}
HOSTILE: Mood = {**CURIOUS, "rude": 10, "origin": 55}
RESENTFUL: Mood = {**USUAL, "jobs": 90}

_DIALECT_WEIGHTS = {"msa": 4, "egyptian": 5, "levantine": 5, "gulf": 3, "maghrebi": 4, "iraqi": 2}
_OTHER_WEIGHT = 0.35
_REGIONS = ("Capital", "North", "South")
_POSTS_AN_HOUR = 80
_HOURS_A_HEADLINE = 4
_WRITERS = 5000


@dataclass
class Source:
    watch: str
    platform: str
    tag: str
    hashtags: Sequence[str] = ()
    # The threads that are drawing comments, each as the ids of its posts.
    threads: list[list[str]] = field(default_factory=list)


class Conversation:
    """Three watches, and stories about jobs, a debate and a plan for a reception centre."""

    def __init__(self, seed: int = 0) -> None:
        self._random = random.Random(seed)
        self._ids = map(str, count(1))
        self._headlines = cycle(SAMPLE["headlines"])
        self._decks: dict[tuple[str, str], list[str]] = {}
        self._datelines = Datelines(SAMPLE["datelines"], self._random)
        hashtags = Source("Election hashtags", "x", "politics", SAMPLE["hashtags"])
        page = Source("City news page", "facebook", "media")
        channel = Source("Evening debate", "youtube", "media")
        self.sources, self._outlets = (hashtags, page, channel), (page, channel)
        self.jobs = Source(page.watch, page.platform, page.tag)
        self.debate = Source(channel.watch, channel.platform, channel.tag)
        self.centre = Source(hashtags.watch, "x", hashtags.tag, SAMPLE["centre_hashtags"])

    def history(self, start: datetime, hours: int) -> Iterator[Post]:
        """Busiest in the evening."""
        for hour in range(hours):
            began = start + timedelta(hours=hour)
            if hour % _HOURS_A_HEADLINE == 0:
                for outlet in self._outlets:
                    yield self._open_thread(outlet, next(self._headlines), began)
                    del outlet.threads[:-2]
            number = round(_POSTS_AN_HOUR * (1 + 0.45 * cos(tau * (began.hour - 17) / 24)))
            yield from map(self.usual, self._moments(began, number))

    def story(
        self,
        source: Source,
        headlines: Sequence[str],
        start: datetime,
        hours: Sequence[int],
        mood: Mood,
    ) -> Iterator[Post]:
        """Threads of its own, and so many posts in each hour."""
        yield from (self._open_thread(source, headline, start) for headline in headlines)
        for hour, number in enumerate(hours):
            for at in self._moments(start + timedelta(hours=hour), number):
                yield self.post(source, mood, at)

    def campaign(self, start: datetime, number: int) -> Iterator[Post]:
        """One text, pasted with small changes under two outlets' posts within an hour."""
        for at in self._moments(start, number):
            post = self.post(self._random.choice(self._outlets), USUAL, at)
            opening, ending = (
                self._random.choice(SAMPLE[f"pasted_{n}s"]) for n in ("opening", "ending")
            )
            post.text = opening + SAMPLE["pasted"] + ending
            yield post

    def usual(self, at: datetime) -> Post:
        return self.post(self._random.choices(self.sources, (5, 3, 2))[0], USUAL, at)

    def post(self, source: Source, mood: Mood, at: datetime) -> Post:
        """A post with one of the source's hashtags, or a comment in one of its threads."""
        post = self._new(source, self._text(mood), at)
        post.author = f"sample-{self._random.randrange(_WRITERS)}"
        post.kept = {"region": self._random.choice(_REGIONS)}
        # Most posts draw nothing, and a few draw a crowd.
        post.reactions = min(int(self._random.paretovariate(1.1)) - 1, _WRITERS)
        post.shares = post.reactions // self._random.randint(3, 12)
        post.views = (
            (post.reactions + 1) * self._random.randint(20, 60) if source.hashtags else None
        )
        if source.hashtags and (not source.threads or self._random.random() < 0.7):
            if post.text not in SAMPLE["unassessed"]:
                post.text += f" {self._random.choice(source.hashtags)}"
        else:
            thread = self._random.choice(source.threads)
            post.thread_id = thread[0]
            post.parent_id = self._random.choice([thread[0]] * 4 + thread[-2:])
            thread.append(post.id)
        return post

    def _moments(self, start: datetime, number: int) -> list[datetime]:
        return sorted(start + timedelta(hours=self._random.random()) for _ in range(number))

    def _text(self, mood: Mood) -> str:
        if self._random.random() < 0.02:
            return self._random.choice(SAMPLE["unassessed"])
        kind = self._random.choices(list(mood), list(mood.values()))[0]
        dialects = list(SAMPLE["dialects"])
        dialect = self._random.choices(
            dialects, [_DIALECT_WEIGHTS.get(d, _OTHER_WEIGHT) for d in dialects]
        )[0]
        if kind == "jobs":
            return self._datelines.added_to(self._random.choice(SAMPLE["jobs"]), "msa")
        # Dealt like cards, so that a line seldom shows twice on one screen.
        if not (deck := self._decks.setdefault((dialect, kind), [])):
            lines = SAMPLE["dialects"][dialect][kind]
            deck += self._random.sample(lines, len(lines))
        return self._datelines.added_to(deck.pop(), dialect)

    def _open_thread(self, source: Source, headline: str, at: datetime) -> Post:
        post = self._new(source, headline, at)
        source.threads.append([post.id])
        return post

    def _new(self, source: Source, text: str, at: datetime) -> Post:
        id = next(self._ids)
        post = Post(platform=source.platform, id=id, thread_id=id, text=text)
        post.created_at, post.captured_at, post.watches = at, at, (source.watch,)
        return post
