"""From Kafka to PostgreSQL through one worker: its rate, against a peer, when full, and its delay.

Starts its own Kafka, and a PostgreSQL with durable commits and the settings in compose.yaml.
The part `full` runs only when named, since it first fills a store with millions of posts.
"""

import argparse
import json
import os
import random
import secrets
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from statistics import median, quantiles

sys.path.insert(0, str(Path(__file__).parents[1]))

import psutil
import yaml
from sqlalchemy import func, select

from benchmarks.fill import fill, made_up
from benchmarks.stream_workers import InstantModel
from marqab.classifiers.classifier import Classifier
from marqab.files.batching import batches
from marqab.post import Post, now
from marqab.settings import Settings
from marqab.storage.opening import open_store
from marqab.storage.query.filters import Filters
from marqab.storage.query.rates import totals
from marqab.storage.sql import raw
from marqab.storage.store import Store
from marqab.storage.tables import arrivals
from marqab.storage.tables import posts as posts_table
from marqab.stream.pipeline import BATCHES_AT_ONCE
from marqab.stream.process import Processor
from marqab.stream.producer import KafkaSink
from tests.services.base import wait_until
from tests.services.kafka import Kafka
from tests.services.postgres import Postgres, execute, fresh_database
from tests.stream.cluster import ROOT, environment, positions, send

WORKERS = [sys.executable, str(ROOT / "benchmarks/stream_workers.py")]
INSTANT, REAL = [*WORKERS, "marqab"], [sys.executable, "-m", "marqab", "worker"]
PARTS = ("process", "peer", "full", "model")


@dataclass
class Bench:
    kafka: Kafka
    # A PostgreSQL on this machine.
    server: str
    home: Path
    count: int
    model: str | None
    missed: int = 0

    def posts(self, seed: int, texts: Sequence[str] = ()) -> list[Post]:
        """The last hour's posts, with the given texts or else made-up ones."""
        made = made_up(self.count, now() - timedelta(hours=1), 3600, seed)
        posts = [post for post, _ in made]
        for number, post in enumerate(posts if texts else ()):
            # Equal texts would be classified only once.
            post.text = f"{texts[number % len(texts)]} {number}"
        return posts

    @contextmanager
    def store(self) -> Iterator[Store]:
        with fresh_database(self.server) as url, self.open(url) as store:
            yield store

    def open(self, url: str) -> Store:
        values = {"kafka": self.kafka.servers, "database_url": url, "device": "cpu"}
        values |= {"model": self.model} if self.model else {}
        return open_store(Settings(home=self.home, _env_file=None, **values))

    @contextmanager
    def worker(self, store: Store, command: list[str]) -> Iterator[psutil.Popen]:
        log = self.home / "worker.log"
        with log.open("wb") as output:
            worker = psutil.Popen(command, env=environment(store.settings), stderr=output)
        try:
            wait_until(lambda: b"Joined" in log.read_bytes() or worker.poll(), "the worker to join")
            if worker.returncode:
                raise RuntimeError(log.read_text())
            yield worker
        finally:
            worker.kill()
            worker.wait()

    def drain(self, name: str, store: Store, posts: list[Post], command: list[str]) -> float:
        """Posts a second, from the worker's joining its group to the last post of a backlog."""
        new_topic(store.settings)
        send(store.settings, posts)
        if command[-1] == "peer":
            messages = sum(position.end for position in positions(store.settings).values())
            command = [*command, str(store.settings.batch_size * messages // len(posts))]
        execute(self.server, "CHECKPOINT")
        before = stored(store)
        with self.worker(store, command) as worker:
            start, used = now(), (cpu_seconds(worker), self.database_cpu())
            wait_until(lambda: time.sleep(0.2) or stored(store) >= before + len(posts), name, 3600)
            own, database = cpu_seconds(worker) - used[0], self.database_cpu() - used[1]
            memory = worker.memory_info().rss
        with store.read() as connection:
            end = connection.scalar(select(func.max(arrivals.c.stored_at)))
        rate, each = len(posts) / (end - start).total_seconds(), 1e6 / len(posts)
        print(
            f"  {name}: {rate:,.0f} posts/s; CPU a post {own * each:.0f} µs in the worker, "
            f"{database * each:.0f} µs in PostgreSQL; worker {memory / 1e6:.0f} MB",
            flush=True,
        )
        return rate

    def database_cpu(self) -> float:
        query = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'"
        server = psutil.Process(execute(self.server, query)[0][0]).parent()
        return sum(map(cpu_seconds, [server, *server.children()]))

    def report(self, name: str, figure: str, met: bool) -> None:
        self.missed += not met
        print(f"{'ok    ' if met else 'MISSED'} {name}: {figure}", flush=True)


def cpu_seconds(process: psutil.Process) -> float:
    try:
        return sum(process.cpu_times()[:4])
    except psutil.NoSuchProcess:
        return 0


def new_topic(settings: Settings) -> None:
    settings.kafka_topic = settings.kafka_group = secrets.token_hex(6)


def stored(store: Store) -> int:
    """From the list of arrivals, since counting millions of posts would disturb the run."""
    with store.read() as connection:
        return connection.scalar(select(func.sum(func.json_array_length(arrivals.c.posts)))) or 0


def process_alone(bench: Bench, rounds: int) -> None:
    """No broker and a model that costs nothing, with as many batches at once as a worker has."""
    posts = bench.posts(1, real_texts())
    for name in ("SQLite", "PostgreSQL"):
        rates = []
        for number in range(rounds):
            file = f"sqlite:///{bench.home}/{number}.db"
            with bench.open(file) if name == "SQLite" else bench.store() as store:
                process = Processor(store, InstantModel()).process
                start, used = time.perf_counter(), time.process_time()
                with ThreadPoolExecutor(BATCHES_AT_ONCE) as pool:
                    list(pool.map(process, batches(posts, store.settings.batch_size)))
                rates.append(len(posts) / (time.perf_counter() - start))
                each = (time.process_time() - used) * 1e6 / len(posts)
            print(f"  {name}: {rates[-1]:,.0f} posts/s; CPU a post {each:.0f} µs in this process")
        rate = median(rates)
        bench.report(f"process on {name}", f"{rate:,.0f} posts/s (target 30,000)", rate >= 30_000)


def against_peer(bench: Bench, rounds: int) -> None:
    posts, rates = bench.posts(seed=1), {"marqab": [], "peer": []}
    for name in list(rates) * rounds:
        with bench.store() as store:
            rates[name].append(bench.drain(name, store, posts, [*WORKERS, name]))
    own, peer = map(median, rates.values())
    print(f"{'ok    ' if own >= 10_000 else 'short '} rate: {own:,.0f} posts/s (aim 10,000)")
    bench.report("against take() and the ORM", f"{own / peer:.2f}x (target 2)", own >= 2 * peer)


def when_full(bench: Bench, full: Store, rounds: int) -> None:
    size = sum(totals(full, Filters())[name] for name in ("posts", "unassessed"))
    with full.read() as connection:
        used = connection.scalar(select(func.pg_database_size(func.current_database())))
    print(f"  on disk: {used / size:,.0f} bytes a post")
    rates: tuple[list[float], list[float]] = [], []
    for number in range(rounds):
        # Ids that no earlier run on this store has used.
        posts = bench.posts(seed=size // bench.count + number + 1)
        with bench.store() as empty:
            # For the same watches and subjects.
            fill(empty, 900)
            rates[0].append(bench.drain("nearly empty", empty, posts, INSTANT))
        rates[1].append(bench.drain(f"{size:,} stored", full, posts, INSTANT))
    kept = median(rates[1]) / median(rates[0])
    bench.report(f"rate kept with {size:,} stored", f"{kept:.0%} (target 85%)", kept >= 0.85)


def with_model(bench: Bench, rounds: int) -> None:
    posts, classifier = bench.posts(1, real_texts()), Classifier(bench.model, "cpu")
    texts, alone, piped = [post.text for post in posts], [], []
    classifier.classify(texts[:2000])
    for _ in range(rounds):
        start, used = time.perf_counter(), time.process_time()
        classifier.classify(texts)
        alone.append(len(texts) / (time.perf_counter() - start))
        each = (time.process_time() - used) * 1e6 / len(texts)
        print(f"  the classifier alone: {alone[-1]:,.0f} texts/s; CPU a text {each:.0f} µs")
        with bench.store() as store:
            piped.append(bench.drain("Kafka to SQL", store, posts, REAL))
    share = median(piped) / median(alone)
    bench.report("share of the classifier's rate", f"{share:.0%} (target 90%)", share >= 0.9)
    delays = quantiles(delays_at(bench, posts, median(piped) / 2), n=100)
    figure = f"median {delays[49]:.2f} s, 99th percentile {delays[98]:.2f} s (target 1)"
    bench.report(f"delay at {median(piped) / 2:,.0f} posts/s", figure, delays[98] < 1)


def real_texts() -> list[str]:
    files = sorted(ROOT.parent.glob("shared/corpora/dev/*.jsonl"))
    texts = [json.loads(line)["text"] for file in files for line in file.read_bytes().splitlines()]
    print(f"  texts: {'../shared/corpora/dev' if texts else 'made up'}")
    random.Random(1).shuffle(texts)
    return texts


def delays_at(bench: Bench, posts: list[Post], rate: float) -> list[float]:
    """Seconds from when each post was due to be sent to when another connection saw it."""
    posts, seen = posts[: int(rate * 20)], {}
    with bench.store() as store:
        new_topic(store.settings)
        with bench.worker(store, REAL), closing(KafkaSink(store.settings)) as sink:
            sink.send([replace(posts[0], id="warm-up")])
            wait_until(lambda: stored(store), "the first post")
            threading.Thread(target=send_steadily, args=(sink, posts, rate), daemon=True).start()
            last = 1
            while len(seen) < len(posts):
                time.sleep(0.02)
                with store.read() as connection:
                    for row in connection.execute(select(arrivals).where(arrivals.c.number > last)):
                        seen |= dict.fromkeys(row.posts, time.time())
                        last = max(last, row.number)
        with store.read() as connection:
            sent = connection.execute(select(posts_table.c.pk, raw(posts_table.c.captured_at)))
            return [seen[pk] - micros / 1e6 for pk, micros in sent if pk in seen]


def send_steadily(sink: KafkaSink, posts: list[Post], rate: float) -> None:
    """Twenty times a second, all that has come due. A post's wait for its send counts as delay."""
    start, sent = now(), 0
    while sent < len(posts):
        time.sleep(0.05)
        due = range(sent, min(len(posts), int((now() - start).total_seconds() * rate)))
        sink.send([replace(posts[n], captured_at=start + timedelta(seconds=n / rate)) for n in due])
        sent = due.stop


def compose_settings() -> dict[str, str]:
    command = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]["postgres"]["command"]
    return dict(option.removeprefix("--").split("=") for option in command[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, default=50_000, help="in each run")
    parser.add_argument("--stored", type=int, default=5_000_000, help="in the full store")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=["process", "peer", "model"])
    parser.add_argument("--filled", metavar="URL", help="a local store that fill.py has filled")
    parser.add_argument("--model", help="a folder or hub id; default: the bundled model")
    options = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("MARQAB_")]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as home, Kafka() as kafka, ExitStack() as stack:
        server = options.filled or stack.enter_context(Postgres(True, **compose_settings())).url
        bench = Bench(kafka, server, Path(home), options.posts, options.model)
        if "process" in options.parts:
            process_alone(bench, options.rounds)
        if "peer" in options.parts:
            against_peer(bench, options.rounds)
        if "model" in options.parts:
            with_model(bench, options.rounds)
        if "full" in options.parts:
            full = stack.enter_context(bench.open(server) if options.filled else bench.store())
            if not options.filled:
                fill(full, options.stored)
            when_full(bench, full, options.rounds)
    sys.exit(bench.missed > 0)


if __name__ == "__main__":
    main()
