"""Each way in which a Faust worker can drop messages or stall, on a real broker."""

import json
import signal
import time
from contextlib import contextmanager, suppress

import httpx
import psutil
import pytest
from sqlalchemy import make_url

from marqab.storage.collection.dead_letters import count_dead_letters, list_dead_letters
from marqab.storage.collection.heartbeats import pipeline_status
from marqab.storage.query.posts import find_post
from tests.services.base import free_port, wait_until
from tests.services.postgres import execute
from tests.storage.samples import post
from tests.stream.cluster import lag, send, send_raw, stored


def numbered(start, stop):
    return [post(number, f"كلام سري {number}") for number in range(start, stop)]


def health(port):
    with suppress(httpx.TransportError):
        return httpx.get(f"http://127.0.0.1:{port}/healthz", trust_env=False).status_code


@contextmanager
def holding(settings):
    """The model blocks for as long as this is open."""
    hold = settings.folder() / "hold"
    hold.touch()
    yield lambda: wait_until(hold.with_name("holding").exists, "a batch to reach the model")
    hold.unlink()


@contextmanager
def outage(server_url, url):
    name = make_url(url).database
    execute(server_url, f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    sessions = f"pg_stat_activity WHERE datname = '{name}'"
    execute(server_url, f"SELECT pg_terminate_backend(pid) FROM {sessions}")
    yield
    execute(server_url, f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")


def test_bad_records_are_set_aside_and_block_nothing(kafka, postgres_store, start_worker, tmp_path):
    send_raw(kafka, [b"{not json", None, b'{"version":9}', b'{"version":1,"posts":[{"id":1}]}'])
    longest = post("longest", "\x01😀" * 100_000)
    send(kafka, [*numbered(0, 100), post("p", "poison كلام سري"), longest, post("n", "a\0\ud800")])
    port = free_port()
    worker = start_worker("--port", port, MARQAB_LOG_FORMAT="json")

    wait_until(lambda: lag(kafka) == 0, "the offsets to be committed")

    assert stored(postgres_store) == 102
    assert find_post(postgres_store, "x", "longest")["text"] == longest.text
    letters = list_dead_letters(postgres_store)
    origins = {letter["origin"] or letter["post_id"] for letter in letters}
    assert origins == {"p", *(f"{kafka.kafka_topic}/0/{offset}" for offset in range(4))}
    metrics = httpx.get(f"http://127.0.0.1:{port}/metrics", trust_env=False).text
    assert 'marqab_posts_processed_total{outcome="new"} 102.0' in metrics
    assert 'marqab_posts_processed_total{outcome="dead_letter"} 5.0' in metrics
    assert "marqab_batch_seconds_count" in metrics
    assert health(port) == 200
    lines = [json.loads(line) for line in worker.log.read_text().splitlines()]
    assert any(line["level"] == "warning" for line in lines)
    assert "سري" not in str(lines)
    assert {path.suffix for path in tmp_path.iterdir()} == {"", ".log"}
    listening = [c for c in psutil.Process(worker.pid).net_connections() if c.status == "LISTEN"]
    assert [tuple(connection.laddr) for connection in listening] == [("127.0.0.1", port)]


def test_a_failing_model_stops_the_worker_and_loses_nothing(kafka, sqlite_store, start_worker):
    """On a new group's first batch, and again after a commit."""
    broken = kafka.folder() / "broken"
    broken.touch()
    send(kafka, numbered(0, 240))
    assert start_worker().wait(90) == 1
    broken.unlink()
    assert lag(kafka) == kafka.kafka_partitions

    worker = start_worker()
    wait_until(lambda: lag(kafka) == 0, "the first posts")
    broken.touch()
    send(kafka, numbered(240, 480))

    assert worker.wait(90) == 1
    worker.says("the device is lost")
    assert (stored(sqlite_store), count_dead_letters(sqlite_store)) == (240, 0)
    assert lag(kafka) == kafka.kafka_partitions


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_lets_the_batch_in_hand_commit(kafka, sqlite_store, start_worker, number):
    send(kafka, numbered(0, 1))
    with holding(kafka) as batch_in_model:
        worker = start_worker()
        batch_in_model()
        worker.send_signal(number)
        worker.says("Stopping")
        assert lag(kafka) == 1

    assert worker.wait(60) == 0
    assert (stored(sqlite_store), lag(kafka)) == (1, 0)
    assert pipeline_status(sqlite_store).workers == 0


def test_a_later_batch_is_not_acknowledged_before_an_earlier_one(
    kafka, configure, sqlite_store, start_worker
):
    configure(kafka_partitions=1)
    worker = start_worker()
    send(kafka, numbered(0, 1))
    wait_until(lambda: lag(kafka) == 0, "the first post")
    with holding(kafka) as batch_in_model:
        send(kafka, numbered(1, 2))
        batch_in_model()
        # A known text skips the model, so this batch overtakes the one that is held.
        send(kafka, [post(0, "كلام سري 0", reactions=5)])
        wait_until(lambda: find_post(sqlite_store, "x", "0")["reactions"], "the later batch")
        time.sleep(1.5)
        worker.kill()
    assert lag(kafka) == 2


def test_a_database_outage_is_waited_out_and_fails_the_health_check(
    kafka, postgres_store, postgres_server, postgres_url, start_worker
):
    port = free_port()
    worker = start_worker("--port", port, "--stall-seconds", 3)
    worker.says("Joined")
    with outage(postgres_server, postgres_url):
        send(kafka, numbered(0, 300))
        wait_until(lambda: health(port) == 503, "the health check to fail")
    wait_until(lambda: lag(kafka) == 0 and health(port) == 200, "the worker to catch up")
    assert (stored(postgres_store), count_dead_letters(postgres_store)) == (300, 0)

    with outage(postgres_server, postgres_url):
        send(kafka, numbered(300, 600))
        wait_until(lambda: worker.log.read_text().count("trying again") > 1, "a retry")
        wait_until(lambda: health(port) == 503, "the health check to fail again")
        worker.terminate()
        assert worker.wait(60) == 1
    assert lag(kafka) == kafka.kafka_partitions
    assert "سري" not in worker.log.read_text()


def test_a_consumer_that_stalls_in_silence_is_ended(kafka, sqlite_store, start_worker):
    send(kafka, numbered(0, 10))
    worker = start_worker("--stall-seconds", 3, STALL="1")
    assert worker.wait(90) == 1
    worker.says("stopped taking messages")
    assert pipeline_status(sqlite_store).lag == lag(kafka) > 0


def test_a_backlog_stays_in_kafka_and_not_in_memory(kafka, sqlite_store, start_worker):
    with holding(kafka) as batch_in_model:
        worker = start_worker()
        send(kafka, numbered(0, 1))
        batch_in_model()
        process = psutil.Process(worker.pid)
        before = process.memory_info().rss
        send(kafka, [post(number, "word " * 6000) for number in range(10_000)])
        time.sleep(2)
        # The backlog is 300 MB.
        assert process.memory_info().rss - before < 120_000_000
        worker.kill()
