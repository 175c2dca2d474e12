"""`marqab doctor` and the server's `/metrics`."""

import json

from prometheus_client.parser import text_string_to_metric_families

from marqab.jobs.watches import add_watch
from marqab.post import now
from marqab.storage.collection.coverage import record_coverage, record_run
from marqab.storage.collection.dead_letters import Letter, keep_dead_letters
from marqab.storage.collection.heartbeats import beat
from marqab.storage.collection.pauses import pause_platform
from marqab.storage.keys import pseudonymiser_for
from marqab.stream.direct import DirectSink
from marqab.stream.process import Processor
from tests.services.base import free_port
from tests.storage.samples import WordModel, post
from tests.stream.cluster import send
from tests.web.site import any_site  # noqa: F401


def doctor(run_marqab):
    done = run_marqab("doctor", "--format", "json", check=False)
    found = {
        each["check"]: f"{each['status']} {each['detail']}" for each in json.loads(done.stdout)
    }
    return done.returncode, found


def test_doctor_passes_a_new_installation(chromium, run_marqab):
    lines = run_marqab("doctor").stdout.splitlines()
    assert all(line.startswith(("ok", "note")) for line in lines)
    assert any("marqab login facebook" in line for line in lines)
    assert any(line.startswith("ok      browser") for line in lines)


def test_doctor_says_how_to_fix_each_broken_part(configure, run_marqab, tmp_path):
    configure(database_url=f"postgresql://me:secret@127.0.0.1:{free_port()}/marqab")
    configure(kafka=f"127.0.0.1:{free_port()}", model=tmp_path, browser=tmp_path / "none")
    code, found = doctor(run_marqab)
    assert code == 1
    for check, cure in {"store": "DATABASE_URL", "broker": "KAFKA", "browser": "BROWSER"}.items():
        assert found[check].startswith("failed")
        assert f"MARQAB_{cure}" in found[check]
    assert found["model"].startswith("failed")
    assert "secret" not in str(found)


def test_doctor_finds_what_keeps_posts_from_arriving(
    kafka, sqlite_store, configure, run_marqab, tmp_path
):
    send(kafka, [post()])
    pseudonymiser_for(sqlite_store)
    pause_platform(sqlite_store, "x", "checkpoint", "X asked for a check.")
    configure(pseudonym_key="another", browser=tmp_path / "none")
    _, found = doctor(run_marqab)
    assert "1 messages waiting" in found["broker"]
    assert found["workers"].startswith("failed None is running")
    assert found["pseudonyms"].startswith("failed")
    assert found["x"].startswith("failed X asked for a check.")


def test_metrics_show_the_store_the_workers_and_the_collectors(any_site):  # noqa: F811
    store = any_site.store
    store.settings.kafka = "127.0.0.1:1"
    DirectSink(Processor(store, WordModel())).send([post(1), post(2, "")])
    keep_dead_letters(store, [Letter(b"", "Empty.")])
    beat(store, "one", lag=7, stalled=True)
    watch = add_watch(store, store.settings, "https://x.com/i/status/5").name
    with store.write() as connection:
        thread = {"platform": "x", "outcome": "complete", "gaps": 0, "sections": {}}
        for number, (advertised, collected) in enumerate([(10, 8), (None, 50), (2, 3)]):
            counts = {"advertised": advertised, "collected": collected}
            record_coverage(connection, {**thread, **counts, "thread_id": str(number)})
        run = {"ok": False, "outcome": "login_wall", "posts": 0, "requests": 1}
        record_run(connection, watch=watch, started_at=now(), **run)

    families = text_string_to_metric_families(any_site.script("metrics").get("/metrics").text)
    found = {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}

    expected = {
        ("marqab_posts",): 2,
        ("marqab_dead_letters",): 1,
        ("marqab_workers",): 1,
        ("marqab_lag_messages",): 7,
        ("marqab_worker_stalled",): 1,
        ("marqab_coverage_threads", "complete", "x"): 3,
        ("marqab_coverage_comments_advertised", "complete", "x"): 12,
        ("marqab_coverage_comments_collected", "complete", "x"): 10,
        ("marqab_collector_visits", "login_wall", "x"): 1,
    }
    assert {key: found.get(key) for key in expected} == expected
    assert found["marqab_batch_seconds_count",] >= 1
    assert any_site.client(None).get("/metrics", follow_redirects=False).status_code == 401
    assert any_site.script("read").get("/metrics").status_code == 403
