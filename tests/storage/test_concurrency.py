import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor

from marqab.storage.keys import pseudonymiser_for
from marqab.storage.locks import release_lease, take_lease
from marqab.storage.opening import open_store
from marqab.storage.query import events
from marqab.storage.query.filters import Filters
from marqab.storage.query.posts import iter_posts
from marqab.storage.query.rates import totals
from marqab.storage.query.subjects import save_subject
from marqab.storage.write import writing
from marqab.storage.write.recount import check_rollups
from marqab.storage.write.writing import Written
from marqab.stream.process import Processor
from marqab.stream.recovery import Recovery
from tests.storage.samples import WordModel, at, post, put

POSTS, WORKERS = 240, 4


def test_racing_workers_neither_deadlock_nor_count_twice(store):
    def work(seed):
        draw = random.Random(seed)
        sightings = [
            post(n, text, created_at=at(n * 7), captured_at=at(seen), watches=(f"w{seed}",))
            for n in range(POSTS)
            for seen, text in ((60, "calm"), (70, "hate origin" if n % 3 == 0 else "calm gulf"))
        ]
        draw.shuffle(sightings)
        # A store of its own, as another process would have.
        with open_store(store.settings) as own:
            process = Processor(own, WordModel()).process
            return sum((process(sightings[i : i + 60]) for i in range(0, 2 * POSTS, 60)), Written())

    with ThreadPoolExecutor(WORKERS) as pool:
        results = pool.map(work, range(WORKERS))
        save_subject(store, "Origin", ["origin"])
        written = sum(results, Written())

    assert written.new == POSTS
    for filters in (Filters(), Filters(watches=("w0",)), Filters(watches=("w1", "w3"))):
        assert (totals(store, filters)["posts"], totals(store, filters)["hate"]) == (POSTS, 80)
    assert totals(store, Filters(subjects=("Origin",)))["posts"] == 80
    assert check_rollups(store).wrong == 0


def test_a_frozen_writer_is_cut_off_and_holds_up_no_other(postgres_store, monkeypatch):
    store, frozen, thawed = postgres_store, threading.Event(), threading.Event()
    announce = writing._announce

    def freeze_once(*arguments):
        announce(*arguments)
        if not frozen.is_set():
            frozen.set()
            thawed.wait(120)

    monkeypatch.setattr(writing, "_announce", freeze_once)
    monkeypatch.setattr("marqab.storage.store.FROZEN_AFTER", "2s")
    patiently = Recovery(Processor(store), threading.Event()).patiently
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(patiently, put, store, post(1))
        frozen.wait(60)
        patiently(put, store, post(2))
        assert totals(store, Filters())["posts"] == 1
        thawed.set()
    assert (first.result().new, totals(store, Filters())["posts"]) == (1, 2)


def test_the_cursor_skips_no_post_whose_id_commits_late(postgres_store, monkeypatch):
    store, numbered, overtaken = postgres_store, threading.Event(), threading.Event()
    keep_versions = writing.keep_versions

    def slow_once(*arguments):
        if not numbered.is_set():
            numbered.set()
            overtaken.wait(60)
        keep_versions(*arguments)

    put(store, post("warm-up"))
    cursor = events.latest_cursor(store)
    monkeypatch.setattr(writing, "keep_versions", slow_once)
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(put, store, post("slow"), dialect="gulf")
        numbered.wait(60)
        put(store, post("quick"))
        first, cursor = events.posts_since(store, cursor)
        overtaken.set()
        slow.result()
    second, cursor = events.posts_since(store, cursor)

    assert [found["id"] for found in first + second] == ["quick", "slow"]
    assert second[0]["pk"] < first[0]["pk"]
    assert events.posts_since(store, cursor) == ([], cursor)


def test_the_cursor_resumes_inside_a_batch_and_repeats_an_edited_post(store, processor):
    processor.process([post(n, "hate" if n % 2 else "calm") for n in range(5)])
    processor.process([post(0, "calm", reactions=3), post(2, "hate now", edited_at=at(9))])

    first, _ = events.posts_since(store, events.START, limit=3)
    rest, cursor = events.posts_since(store, first[-1]["cursor"])
    hate, _ = events.posts_since(store, events.START, filters=Filters(labels=("hate",)))

    assert [found["id"] for found in first + rest] == ["0", "1", "2", "3", "4", "2"]
    assert [found["id"] for found in hate] == ["1", "3", "2"]
    assert cursor == events.latest_cursor(store)


def test_an_import_runs_beside_another_process_that_reads_and_writes(
    sqlite_store, start_marqab, tmp_path
):
    file = tmp_path / "rows.jsonl"
    file.write_text("".join(json.dumps({"text": f"نص {n}"}) + "\n" for n in range(3000)))
    put(sqlite_store, post("first"))
    long_export = iter_posts(sqlite_store, Filters())
    next(long_export)

    importing, written = start_marqab("import", file), 1
    while importing.poll() is None:
        written += put(sqlite_store, post(written)).new
        threading.Event().wait(0.05)
    long_export.close()

    assert importing.returncode == 0, importing.log.read_text()
    total = totals(sqlite_store, Filters())
    assert total["posts"] + total["unassessed"] == 3000 + written


def test_several_processes_can_open_a_new_store_at_once(settings, postgres_url, configure):
    def fingerprint(_):
        with open_store(settings) as store:
            return pseudonymiser_for(store).fingerprint

    for url in (None, postgres_url):
        configure(database_url=url)
        with ThreadPoolExecutor(4) as pool:
            assert len(set(pool.map(fingerprint, range(4)))) == 1


def test_a_lease_has_one_holder_until_it_is_released_or_runs_out(store):
    assert take_lease(store, "job", "a", 60)
    assert take_lease(store, "job", "a", 60)
    assert not take_lease(store, "job", "b", 60)
    release_lease(store, "job", "a")
    assert take_lease(store, "job", "b", -1)
    assert take_lease(store, "job", "a", 60)
