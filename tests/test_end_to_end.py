"""Browser → Kafka → Faust → the real model → PostgreSQL → rates, and the same on one machine."""

import json

from kafka import KafkaConsumer, TopicPartition
from sqlalchemy import select

from marqab.storage.opening import open_store
from marqab.storage.schema import full_metadata
from tests.crawlers.standin import Site
from tests.crawlers.standin.threads import AUTHOR_IDS, HANDLES, NAMES
from tests.services.base import wait_until
from tests.stream.cluster import lag, positions, stored

TEXTS = [
    "صباح الخير يا جماعة، الجو النهارده حلو أوي",
    "شو هالأكل الطيب، يسلمو إيديكي كتير",
    "أعلنت الوزارة عن موعد الامتحانات النهائية",
    "يا حمار يا كلب يا حقير يا ابن الكلب",
    "وش رايكم نروح البر الحين، الجو زين",
    "واش كاين شي جديد فهاد الموضوع دابا",
    f"@{HANDLES[1]} كلامك صحيح مية بالمية",
]


def topic_text(settings):
    ends = {TopicPartition(settings.kafka_topic, n): p.end for n, p in positions(settings).items()}
    consumer = KafkaConsumer(bootstrap_servers=settings.kafka, auto_offset_reset="earliest")
    consumer.assign(list(ends))
    messages = [next(consumer) for _ in range(sum(ends.values()))]
    consumer.close()
    return b"".join(message.key + message.value for message in messages).decode()


def store_text(store):
    with store.read() as connection:
        rows = [connection.execute(select(t)).all() for t in full_metadata().tables.values()]
    return "\n".join(str(value) for table in rows for row in table for value in row)


def test_threads_reach_the_same_rates_both_ways_and_leave_no_name_behind(
    tmp_path, chromium, kafka, postgres_store, configure, run_marqab, start_marqab, cli
):
    worker = start_marqab("worker")
    with Site(tmp_path, chromium, language="ar") as site:
        threads = [site.add_thread(name, 30, seed=1, texts=TEXTS) for name in ("facebook", "x")]
        count = sum(len(thread.parents) for thread in threads)
        configure(browser=site.browser, pace=0)

        def collect():
            runs = [run_marqab("collect", thread.url) for thread in threads]
            return "".join(run.stdout + run.stderr for run in runs)

        def rates():
            return json.loads(cli("rates", "--by", "dialect", "--format", "json").stdout)

        logs = collect()
        wait_until(lambda: stored(postgres_store) == count and lag(kafka) == 0, "the posts")
        through_kafka = rates()
        places = {"Kafka": topic_text(kafka), "PostgreSQL": store_text(postgres_store)}

        settings = configure(kafka=None, database_url=None, home=tmp_path / "laptop")
        logs += collect()

    assert rates() == through_kafka
    assert sum(row["posts"] + row["unassessed"] for row in through_kafka) == count
    assert 0 < sum(row["offensive"] for row in through_kafka) < count / 2
    assert sum(row["posts"] > 0 for row in through_kafka) >= 3

    with open_store(settings) as store:
        places["SQLite"] = store_text(store)
    assert all("@user" in text for text in places.values())
    places["logs"] = logs + worker.log.read_text("utf-8")
    assert not any(text in places["logs"] for text in TEXTS)
    names = [name.casefold() for name in (*NAMES, *HANDLES, *AUTHOR_IDS)]
    assert not [(n, place) for place, text in places.items() for n in names if n in text.casefold()]
