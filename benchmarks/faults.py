"""Posts through every fault that a cluster meets, and kill -9 on one machine: is any lost?

Starts its own Kafka and PostgreSQL. Each fault strikes while posts are being stored.
"""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from sqlalchemy import select

from marqab.post import Post
from marqab.settings import Settings
from marqab.storage.collection.dead_letters import count_dead_letters
from marqab.storage.opening import open_store
from marqab.storage.query.filters import Filters
from marqab.storage.query.rates import totals
from marqab.storage.store import Store
from marqab.storage.tables import posts as posts_table
from marqab.storage.write.recount import check_rollups
from marqab.stream.producer import KafkaSink
from tests.services.base import wait_until
from tests.services.kafka import Kafka
from tests.services.postgres import Postgres
from tests.storage.samples import at, post
from tests.stream.cluster import STAND_IN, environment, lag, send_raw, stored

LABELS = ("normal", "normal gulf", "abusive egyptian", "hate religion", "hate gulf ideology")
UNREADABLE = [b"{not json", None, b'{"version":99}']


def make_posts(count: int) -> list[Post]:
    pick = random.Random(1).choice
    return [
        post(n, f"{pick(LABELS)} نص {n}", created_at=at(-n % 3000), watches=(pick("abc"),))
        for n in range(count)
    ]


def with_echoes(final: list[Post]) -> list[Post]:
    """Some posts are sent twice, and some come with an older version, before or after."""
    older = [replace(each, text="hate origin قديم", captured_at=at(1)) for each in final[::20]]
    sent = final + older + final[::10]
    random.Random(2).shuffle(sent)
    return sent


class Cluster:
    """Workers under a supervisor, as in compose.yaml, and the faults that can befall them."""

    def __init__(self, store: Store, kafka: Kafka, postgres: Postgres, outage: float) -> None:
        self.store, self.kafka, self.postgres, self.outage = store, kafka, postgres, outage
        self.workers: list[subprocess.Popen[bytes]] = []
        self.seconds_a_text = 0.0
        self.restarts = self.started = 0

    def join(self) -> None:
        self.started += 1
        variables = environment(self.store.settings) | {"SECONDS_A_TEXT": str(self.seconds_a_text)}
        if self.started % 2 == 0:
            # Faust without its compiled parts acknowledges differently.
            variables["NO_CYTHON"] = "1"
        log = self.store.settings.folder() / f"worker-{self.started}.log"
        with log.open("wb") as output:
            worker = subprocess.Popen([*STAND_IN, "worker"], env=variables, stderr=output)
        self.workers.append(worker)
        wait_until(lambda: b"Starting" in log.read_bytes(), "a worker to start")

    def leave(self) -> None:
        worker = self.workers.pop(0)
        worker.terminate()
        if worker.wait(60):
            raise RuntimeError("A worker did not stop cleanly.")

    def kill(self) -> None:
        worker = self.workers.pop(0)
        worker.kill()
        worker.wait()
        self.join()

    def freeze(self) -> None:
        self.workers[0].send_signal(signal.SIGSTOP)
        time.sleep(15)
        self.workers[0].send_signal(signal.SIGCONT)

    def crash_database(self) -> None:
        self.postgres.stop()
        time.sleep(self.outage)
        self.postgres.start()

    def restart_broker(self) -> None:
        self.kafka.stop()
        self.kafka.start()

    def wait(self, condition: Callable[[], bool], what: str) -> None:
        def check() -> bool:
            for worker in [each for each in self.workers if each.poll() is not None]:
                self.workers.remove(worker)
                self.restarts += 1
                self.join()
            time.sleep(0.1)
            return condition()

        wait_until(check, what, 400)

    def close(self) -> None:
        for worker in self.workers:
            worker.kill()
            worker.wait()


def run_cluster(count: int, outage: float, short: bool, home: Path) -> bool:
    with Kafka() as kafka, Postgres(durable=True) as postgres:
        batch = max(20, min(2000, count // 100))
        values = {"kafka": kafka.servers, "database_url": postgres.url, "batch_size": batch}
        store = open_store(Settings(home=home, _env_file=None, **values))
        with store, closing(Cluster(store, kafka, postgres, outage)) as cluster:
            final = make_posts(count)
            poisons = strike(cluster, with_echoes(final), short)
            print(f"Workers that stopped by themselves and were restarted: {cluster.restarts}")
            return verdict("Kafka", store, {each.id: each.text for each in final}, poisons)


def strike(cluster: Cluster, sent: list[Post], short: bool) -> int:
    """Send a share of the posts for each fault, and return the number of poison records."""
    faults = [cluster.join, cluster.crash_database, cluster.leave, cluster.kill]
    if not short:
        faults += [cluster.join, cluster.join, cluster.freeze, cluster.leave, cluster.join]
        faults += [cluster.kill, cluster.leave]
    faults.append(cluster.restart_broker)
    settings = cluster.store.settings
    # Slow enough that each share outlasts the start of its fault.
    cluster.seconds_a_text = (6 if short else 12) * len(faults) / len(sent)
    cluster.join()
    with closing(KafkaSink(settings)) as sink:
        for number, fault in enumerate(faults):
            share = [*sent[number :: len(faults)], post(f"poison{number}", "poison")]
            send_raw(settings, UNREADABLE, partition=number % settings.kafka_partitions)
            before = stored(cluster.store)
            feeder = threading.Thread(target=feed, args=(sink, share))
            feeder.start()
            cluster.wait(lambda n=before: stored(cluster.store) > n, "posts to flow")
            print(f"{before:>9,} stored: {fault.__name__.replace('_', ' ')}", flush=True)
            fault()
            feeder.join()
    cluster.wait(lambda: lag(settings) == 0, "the workers to catch up")
    return len(faults) * (len(UNREADABLE) + 1)


def feed(sink: KafkaSink, share: list[Post]) -> None:
    step = len(share) // 20 + 1
    for start in range(0, len(share), step):
        sink.send(share[start : start + step])
        time.sleep(0.05)


def run_embedded(count: int, kills: int, home: Path) -> bool:
    """An import into SQLite, killed again and again, then run to its end."""
    settings = Settings(home=home, batch_size=max(20, min(2000, count // 100)), _env_file=None)
    texts = {each.id: each.text for each in make_posts(count)}
    file = settings.folder() / "posts.jsonl"
    file.write_text("".join(json.dumps({"id": n, "text": t}) + "\n" for n, t in texts.items()))
    command, variables = [*STAND_IN, "import", str(file)], environment(settings)
    with open_store(settings) as store:
        for kill in range(kills):
            slow = variables | {"SECONDS_A_TEXT": str(4 / count)}
            enough = max(stored(store), kill * count // (kills + 1))
            importing = subprocess.Popen(command, env=slow, stdout=subprocess.DEVNULL)
            try:
                wait_until(lambda n=enough: stored(store) > n, "the import to make progress", 400)
            finally:
                importing.kill()
                importing.wait()
            print(f"{stored(store):>9,} stored: kill the import", flush=True)
        subprocess.run(command, env=variables, check=True, stdout=subprocess.DEVNULL)
        return verdict("One machine", store, texts, poisons=0)


def verdict(name: str, store: Store, expected: dict[str, str], poisons: int) -> bool:
    with store.read() as connection:
        found = connection.execute(select(posts_table.c.id, posts_table.c.text)).all()
    counted = totals(store, Filters())
    faults = {
        "lost or out of date": len(expected.items() - set(map(tuple, found))),
        "counted twice": counted["posts"] - len(expected),
        "hate miscounted": counted["hate"] - sum("hate" in text for text in expected.values()),
        "rollups unlike a recount": check_rollups(store).wrong,
        f"dead letters other than the {poisons} sent": count_dead_letters(store) - poisons,
    }
    print(f"{name}, {len(expected):,} posts:", "; ".join(f"{k} {v}" for k, v in faults.items()))
    return not any(faults.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, default=200_000)
    parser.add_argument("--outage", type=float, default=30, help="seconds without a database")
    parser.add_argument("--short", action="store_true", help="each kind of fault only once")
    parser.add_argument("--only", choices=["kafka", "embedded"])
    options = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("MARQAB_")]:
        del os.environ[name]
    passed = True
    with tempfile.TemporaryDirectory() as folder:
        if options.only != "embedded":
            passed &= run_cluster(options.posts, options.outage, options.short, Path(folder, "a"))
        if options.only != "kafka":
            passed &= run_embedded(options.posts, 2 if options.short else 5, Path(folder, "b"))
    sys.exit(not passed)


if __name__ == "__main__":
    main()
