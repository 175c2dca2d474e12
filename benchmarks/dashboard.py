"""The dashboard's speed, over HTTP against a real `marqab serve`, on both databases.

While 500 posts a second are pushed in through the model, it times the overview's queries and
searches on a big store, a month's campaigns and themes, and then how soon 100 viewers see each post
while their overviews redraw.
Last, with the store quiet, it sets single-text classify requests from 32 clients against the
batch rate, and `gains.py` shows what each rollup tier and the search planner save.
`features.py` times each feature through each interface, on real comments.
"""

import argparse
import asyncio
import random
import re
import secrets
import sys
import tempfile
from collections import defaultdict
from collections.abc import Awaitable
from contextlib import ExitStack
from itertools import count, cycle
from pathlib import Path
from time import perf_counter
from urllib.parse import urlencode

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks import features, fill, gains
from benchmarks.http_load import Connection, run, serving
from marqab.classifiers.classifier import Classifier
from marqab.post import now
from marqab.settings import Settings
from marqab.storage.opening import open_store
from marqab.storage.query.filters import Filters
from marqab.storage.query.rates import totals
from marqab.web.access import team

PARTS = ("queries", "stories", "stream", "classify", "gains", "features")
OVERVIEW_MS, SEARCH_MS, SHOWN_MS, CLASSIFY_SHARE = 300, 500, 1000, 0.5
POSTS_A_SECOND, PUSHES_A_SECOND, VIEWERS, CLIENTS, BATCH = 500, 5, 100, 32, 1000
OVERVIEW = (
    *(f"overview/{name}?" for name in ("totals", "timeline", "threads", "terms", "gaps")),
    *(f"rates?by={by}&" for by in ("dialect", "platform", "watch", "subject", "tag")),
    *(
        f"rates?by={by}&"
        for by in ("group", "language", "region", "watch&by=region", "week&by=group")
    ),
    "posts?sort=engagement&",
    "posts?label=hate&sort=engagement&",
    "posts?label=hate&",
)
# By name: the address, and whether it is asked for as the page's script does for the rest of it.
PAGES = {
    "the overview, as first shown": ("/?", False),
    "the overview, in full": ("/?", True),
    "the page of posts": ("/posts?", False),
    "the page of breakdowns": ("/rates?by=watch&by=region&", False),
}
# For a month: the address, and the target in milliseconds.
STORIES = {
    "campaigns": ("/api/v1/campaigns?", 10_000),
    "themes": ("/api/v1/narratives/themes?", 10_000),
    "terms": ("/api/v1/narratives/terms?", 10_000),
    "peaks": ("/api/v1/narratives/peaks?", 10_000),
    "the report, as DOCX": ("/api/v1/report?format=docx&", None),
}
REDRAW = "X-Redraw: 1\r\n"
_PUSH_NUMBER = re.compile(rb"push-\w+-(\d+)-")


class Bench:
    def __init__(self, port: int, token: str, seconds: float) -> None:
        self.port, self.token, self.seconds = port, token, seconds
        self.texts = [post.text for post, _ in fill.made_up(20_000, now(), 1, seed=7)]
        self.stored_at: dict[int, float] = {}
        self.misses: list[str] = []

    def connect(self) -> Connection:
        return Connection(self.port, self.token)

    def report(self, name: str, figure: str, met: bool = True) -> None:
        print(f"  {name:<34}{figure}{'' if met else '   MISSED'}", flush=True)
        self.misses += [] if met else [name]

    def report_times(self, name: str, seconds: list[float], limit_ms: int | None) -> None:
        if not seconds:
            return self.report(name, "none within the time", met=False)
        median, high = np.percentile(seconds, [50, 95]) * 1000
        target = f"target {limit_ms}, " if limit_ms else ""
        figure = f"median {median:4.0f} ms, 95% {high:4.0f} ms ({target}n={len(seconds)})"
        self.report(name, figure, not limit_ms or high <= limit_ms)

    async def under_ingest(self, work: Awaitable[None]) -> None:
        self.stored_at.clear()
        pushing, start = asyncio.create_task(self._push()), perf_counter()
        await work
        rate = len(self.stored_at) * POSTS_A_SECOND / PUSHES_A_SECOND / (perf_counter() - start)
        if not pushing.cancel():
            pushing.result()
        self.report("coming in meanwhile", f"{rate:.0f} posts/s", rate >= 0.9 * POSTS_A_SECOND)

    async def _push(self) -> None:
        texts, run_id, start = cycle(self.texts), secrets.token_hex(4), perf_counter()
        # A machine that cannot keep up then shows a low rate, and not a backlog without end.
        room = asyncio.Semaphore(PUSHES_A_SECOND)

        async def push(number: int) -> None:
            posts = [
                {"platform": "x", "id": f"push-{run_id}-{number}-{each}", "text": next(texts)}
                | {"created_at": now().isoformat(), "thread_id": f"live-{each % 20}"}
                for each in range(POSTS_A_SECOND // PUSHES_A_SECOND)
            ]
            body = {"posts": posts, "watch": fill.WATCHES[number % len(fill.WATCHES)]}
            async with self.connect() as connection:
                await connection.call(connection.prepare("/api/v1/posts", body))
            self.stored_at[number] = perf_counter()
            room.release()

        async with asyncio.TaskGroup() as pushes:
            for number in count():
                await asyncio.sleep(start + number / PUSHES_A_SECOND - perf_counter())
                await room.acquire()
                pushes.create_task(push(number))

    async def queries(self) -> None:
        times, draw = defaultdict(list), random.Random(1)
        async with self.connect() as connection:
            # A page's first request compiles its templates.
            for address, _ in PAGES.values():
                await connection.call(connection.prepare(f"{address}since=24h"))
            end = perf_counter() + self.seconds
            while perf_counter() < end:
                view = urlencode(a_view(draw))
                searches = [f"posts?{urlencode({'q': a_search(draw)})}&" for _ in range(2)]
                for path in (*OVERVIEW, *searches, *PAGES):
                    address, is_redraw = PAGES.get(path, (f"/api/v1/{path}", False))
                    request = connection.prepare(address + view, headers=REDRAW * is_redraw)
                    start = perf_counter()
                    await connection.call(request)
                    times["search" if path in searches else path].append(perf_counter() - start)
        for name, seconds in times.items():
            limit = {"search": SEARCH_MS, "the overview, in full": None}.get(name, OVERVIEW_MS)
            self.report_times(name.rstrip("?&"), seconds, limit)

    async def stories(self) -> None:
        async with self.connect() as connection:
            for name, (address, limit) in STORIES.items():
                seconds = []
                for view in ("since=30d", f"since=30d&watch={fill.WATCHES[1]}"):
                    start = perf_counter()
                    await connection.call(connection.prepare(address + view))
                    seconds.append(perf_counter() - start)
                figure = "all posts {:.1f} s, one watch {:.1f} s".format(*seconds)
                self.report(f"a month: {name}", figure, not limit or 1000 * max(seconds) <= limit)

    async def stream(self) -> None:
        seen: list[tuple[int, float]] = []
        redraws: list[float] = []

        async def follow(address: str) -> None:
            async with self.connect() as connection:
                async for chunk in connection.chunks(connection.prepare(address)):
                    if numbers := _PUSH_NUMBER.findall(chunk):
                        seen.append((min(map(int, numbers)), perf_counter()))

        async def redraw(address: str, pause: float) -> None:
            """As the page's script does it."""
            async with self.connect() as connection:
                while True:
                    await asyncio.sleep(pause)
                    start = perf_counter()
                    await connection.call(connection.prepare(address, headers=REDRAW))
                    redraws.append(perf_counter() - start)
                    pause = min(60, max(3, 10 * redraws[-1]))

        async def view(number: int) -> None:
            # Half see everything, and the rest are spread over ten different filters.
            query = "since=7d" + f"&watch={fill.WATCHES[number % 10]}" * (number % 20 >= 10)
            if number % 11:
                page = redraw(f"/?{query}", self.seconds / 2 * number / VIEWERS)
                await asyncio.gather(follow(f"/posts/live?{query}"), page)
            else:
                await follow(f"/api/v1/events?{query}")

        viewers = [asyncio.create_task(view(number)) for number in range(VIEWERS)]
        await asyncio.sleep(self.seconds / 2)
        connected = sum(viewer.cancel() for viewer in viewers)
        self.report("overviews redrawn meanwhile", str(len(redraws)))
        delays = [max(0, at - self.stored_at.get(number, at)) for number, at in seen]
        self.report("viewers still connected", str(connected), connected == VIEWERS)
        self.report_times("stored to shown", delays, SHOWN_MS)

    async def classify(self) -> None:
        batches = [self.texts[start : start + BATCH] for start in range(0, len(self.texts), BATCH)]
        batch = BATCH * await self._requests_a_second([{"texts": each} for each in batches], 1)
        single = await self._requests_a_second([{"text": text} for text in self.texts], CLIENTS)
        library = _library_rate(self.texts)
        self.report("classify, in the library", f"{library:.0f} texts/s")
        self.report(f"classify, {BATCH} a request", f"{batch:.0f} texts/s")
        shares = f"{single / batch:.2f} of that, {single / library:.2f} of the library's"
        met = single >= CLASSIFY_SHARE * batch
        self.report(f"classify, {CLIENTS} clients, 1 each", f"{single:.0f} texts/s: {shares}", met)

    async def _requests_a_second(self, bodies: list[dict], clients: int) -> float:
        requests = cycle([self.connect().prepare("/api/v1/classify", body) for body in bodies])

        async def client(end: float) -> int:
            async with self.connect() as connection:
                for done in count(1):
                    await connection.call(next(requests))
                    if perf_counter() > end:
                        return done

        await client(0)
        start = perf_counter()
        done = await asyncio.gather(*(client(start + self.seconds / 6) for _ in range(clients)))
        return sum(done) / (perf_counter() - start)


def a_view(draw: random.Random) -> dict[str, str]:
    """A period, a time zone and up to two of the overview's filters, as people choose them."""
    choices = {
        "watch": fill.WATCHES,
        "tag": fill.TAGS,
        "subject": fill.SUBJECTS,
        "platform": fill.PLATFORMS,
        "dialect": ("levantine", "egyptian", "iraqi"),
        "category": ("religion", "origin", "gender"),
        "group": fill.GROUPS[:5],
        "where": [f"region={region}" for region in fill.REGIONS],
    }
    view = {name: draw.choice(choices[name]) for name in draw.sample([*choices], draw.randrange(3))}
    since, zone = draw.choice(("24h", "7d", "30d", None)), draw.choice(("UTC", "Asia/Beirut"))
    return view | ({"since": since} if since else {"period": "all"}) | {"tz": zone}


def a_search(draw: random.Random) -> str:
    """One or two words, from the commonest to those that no post has."""
    words = fill.vocabulary()
    ranks = (int(len(words) ** draw.random()) - 1 for _ in range(draw.choice((1, 1, 2))))
    return " ".join(words[rank] for rank in ranks)


def _library_rate(texts: list[str]) -> float:
    classifier = Classifier(device="cpu")
    classifier.classify(texts[:BATCH])
    start = perf_counter()
    classifier.classify(texts)
    return len(texts) / (perf_counter() - start)


def prepare(settings: Settings, posts: int) -> str:
    """Fill the store unless it has posts already, and return a token."""
    with open_store(settings) as store:
        if posts and not totals(store, Filters())["posts"]:
            fill.fill(store, posts)
        counts = totals(store, Filters())
        name = "PostgreSQL" if store.is_postgres else "SQLite"
        print(f"{name}, {counts['posts'] + counts['unassessed']:,} posts", flush=True)
        scopes = ("read", "push", "classify", "export", "manage")
        return team.make_token(store, team.owner(store), "benchmark", scopes, 1)[1]


def measure(
    home: Path, url: str | None, parts: list[str], options: argparse.Namespace
) -> list[str]:
    posts = options.posts * (parts != ["classify"])
    token = prepare(Settings(home=home, database_url=url), posts)
    start = perf_counter()
    with serving(home, url) as (port, server):
        ready = perf_counter() - start
        bench = Bench(port, token, options.seconds)
        bench.report("ready after", f"{ready:.1f} s")
        for part in (part for part in parts if part != "gains"):
            work = getattr(bench, part)()
            run(work if part == "classify" or options.quiet else bench.under_ingest(work))
        bench.report("server's memory", f"{server.memory_info().rss / 2**20:.0f} MB")
    if "gains" in parts:
        with open_store(Settings(home=home, database_url=url)) as store:
            bench.misses += gains.report(store)
    return bench.misses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, default=5_000_000)
    parser.add_argument("--seconds", type=float, default=60, help="for the queries")
    parser.add_argument("--database", choices=("sqlite", "postgres"), action="append")
    parser.add_argument("--part", choices=PARTS, action="append")
    parser.add_argument("--home", type=Path, help="a folder in which to keep the filled store")
    parser.add_argument("--url", help="a PostgreSQL database of its own, to keep the filled store")
    parser.add_argument("--quiet", action="store_true", help="push no posts during the queries")
    parser.add_argument("--usual", type=int, default=10_000, help="a month's posts, for features")
    parser.add_argument("--feature", action="append", default=[], help="part of a feature's name")
    parser.add_argument("--cpu", action="store_true", help="time the features by CPU, not clock")
    options, misses = parser.parse_args(), []
    for database in options.database or ("sqlite", "postgres"):
        with ExitStack() as stack:
            home = options.home or Path(stack.enter_context(tempfile.TemporaryDirectory()))
            url = options.url if database == "postgres" else None
            if database == "postgres" and not url:
                from tests.services.postgres import Postgres

                url = stack.enter_context(Postgres(durable=True, shared_buffers="1GB")).url
            parts = options.part or list(PARTS)
            if under_load := [part for part in parts if part != "features"]:
                misses += measure(home, url, under_load, options)
            if "features" in parts:
                print(database, flush=True)
                clock = features.cpu_time if options.cpu else perf_counter
                misses += features.report(home, url, options.usual, options.feature, clock)
    sys.exit(f"Missed: {', '.join(misses)}" if misses else 0)


if __name__ == "__main__":
    main()
