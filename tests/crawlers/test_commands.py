"""`collect`, `login` and `watch` as a person runs them."""

import json
import re
import time
from pathlib import Path

import pytest

from marqab.crawlers.payloads import parse_payload
from marqab.crawlers.profiles import signed_in
from marqab.crawlers.recording import Recorder, replay
from marqab.crawlers.shapes import documents, walk
from marqab.crawlers.urls import parse_target
from marqab.jobs.collecting import Collection
from marqab.jobs.trial_visit import MOST_REQUESTS
from marqab.storage.schema import full_metadata
from tests.crawlers.conftest import Shelf, stored_parents
from tests.crawlers.standin import Thread, facebook, graph, shell, x_api, youtube
from tests.crawlers.standin.news import article, comment, rss
from tests.crawlers.standin.threads import AUTHOR_IDS, HANDLES, NAMES

PRIVATE = (*NAMES, *HANDLES, *AUTHOR_IDS, shell.SECRET, youtube.KEY, x_api.TOKEN, graph.PAGE_TOKEN)


def leaks(text):
    return [secret for secret in PRIVATE if secret in text or json.dumps(secret)[1:-1] in text]


@pytest.mark.parametrize("platform", ["facebook", "x", "youtube"])
def test_a_recording_names_nobody_and_replays_to_the_same_posts(
    site, sqlite_store, cli, tmp_path, platform
):
    thread = site.add_thread(platform, 25)
    done = cli("collect", thread.url, "--record", "saved.jsonl")
    assert "Collected 25 of 25 advertised comments (100%)." in done.stdout
    assert "Thread 1:" in done.stderr
    assert not leaks((tmp_path / "saved.jsonl").read_text("utf-8") + done.stdout + done.stderr)
    lines = cli("collect", "--replay", "saved.jsonl").stdout.split("\n")[:-1]
    replayed = {post["id"]: post["parent_id"] for post in map(json.loads, lines)}
    assert replayed == stored_parents(sqlite_store)


def test_recordings_of_real_captures_name_nobody_and_replay(shared, tmp_path):
    for platform, files in {"facebook": "*", "x": "[!e]*", "youtube": "api_*"}.items():
        for path in sorted((shared / "captures" / platform).glob(files)):
            found = documents(body := path.read_text("utf-8"))
            with (saved := tmp_path / "saved.jsonl").open("w", encoding="utf-8") as file:
                Recorder(file).add(platform, found, 200)
            [replayed], posts = replay(saved), parse_payload(body)
            facts = [[(c.id, c.parent_id, c.created_at) for c in s] for s in (replayed, posts)]
            assert facts[0] == facts[1], path.name
            keys = ("name", "screen_name", "displayName", "authorDisplayName")
            names = {str(node[key]) for node in walk(found) for key in keys if key in node}
            names |= {post.author_id for post in posts if post.author_id}
            kept = {str(v) for node in walk(documents(saved.read_text())) for v in node.values()}
            assert not {name for name in names & kept if len(name) > 6}, path.name


def test_an_anonymous_recording_keeps_a_threads_shape_and_none_of_its_ids(tmp_path):
    thread = Thread("facebook", 1, 20, 0)
    nodes = [facebook.comment_node(thread, comment) for comment in thread.comments.values()]
    with (saved := tmp_path / "saved.jsonl").open("w", encoding="utf-8") as file:
        Recorder(file, anonymous=True).add("facebook", [facebook.story(thread), *nodes], 200)
    [posts] = replay(saved)
    ids = {post.id for post in posts}
    assert len(ids) == 21 and ids.isdisjoint(thread.parents) and not leaks(saved.read_text())
    assert sum(post.parent_id in ids for post in posts) == 20


def test_a_hashtags_threads_are_opened_by_links_that_are_never_stored(site, sqlite_store, cli):
    thread = site.add_thread("facebook", 5)
    cli("watch", "add", "facebook:#لبنان")
    cli("collect", "--watches", "--until-idle")
    assert stored_parents(sqlite_store) == thread.parents
    assert f"/{HANDLES[0]}/posts/{thread.id}" in site.paths
    with sqlite_store.read() as connection:
        rows = [connection.execute(t.select()).all() for t in full_metadata().tables.values()]
    assert not leaks(str([value for table in rows for row in table for value in row]))


def test_a_feed_is_collected_past_a_deleted_article_and_twice_changes_nothing(
    site, sqlite_store, cli
):
    site.pages["/feed"] = rss({"/deleted": time.time(), "/story": time.time() - 60})
    site.pages["/story"] = article(comment(1, "تعليق"), count=2)
    for _ in range(2):
        rows = json.loads(cli("collect", f"{site.address}/feed", "--format", "json").stdout)
        assert [row["outcome"] for row in rows] == ["complete", "gone", "partial"]
        assert (rows[2]["coverage"], len(stored_parents(sqlite_store))) == ("50%", 2)


def test_a_checkpoint_fails_with_advice_and_stops_later_commands_until_resumed(site, cli):
    site.state, address = "checkpoint", site.add_thread("facebook", 0).url
    for _ in range(2):
        done = cli("collect", address, check=False)
        assert (done.returncode, done.stdout) == (1, "")
        assert "marqab watch resume --platform facebook" in done.stderr
    assert site.paths.count("/checkpoint/1/") == 1
    assert "facebook is paused (checkpoint)" in cli("watch", "list").stderr
    cli("watch", "resume", "--platform", "facebook")
    assert "paused" not in cli("watch", "list").stderr


def test_a_sign_in_needs_no_automation_and_is_kept_in_a_profile_closed_to_others(
    site, settings, sqlite_store, configure, cli, tmp_path
):
    (spy := tmp_path / "spy.sh").write_text(
        f'#!/bin/sh\necho "$@" >> flags\nexec {site.browser} "$@"'
    )
    spy.chmod(0o700)
    configure(browser=spy)
    # The person closes the window as soon as the site has loaded.
    cookie = {"set-cookie": f"c_user={shell.SECRET}; Max-Age=3600; Secure"}
    site.pages["home"] = 200, cookie, "<script>close()</script>"
    done = cli("login", "facebook")
    assert "suspend the account" in done.stderr
    assert signed_in(settings, "facebook") and not leaks(done.stderr)
    assert (settings.home / "browser" / "facebook").stat().st_mode & 0o077 == 0
    list(Collection(sqlite_store, Shelf(), parse_target(site.add_thread("facebook", 0).url)).run())
    assert "c_user=" in site.cookies
    by_hand, collecting = (tmp_path / "flags").read_text().splitlines()
    assert not re.search("remote-debugging|automation|headless", by_hand)
    # Under different keychains the cookies would be lost on macOS.
    keychains = [
        set(re.findall(r"--\S*(?:keychain|password-store)\S*", f)) for f in (by_hand, collecting)
    ]
    assert keychains[0] == keychains[1] != set()


def test_with_no_screen_x_points_to_a_laptop_or_the_api(site, cli, monkeypatch):
    monkeypatch.setattr("marqab.crawlers.browser.has_screen", lambda: False)
    for command in (["collect", "@dailynews"], ["login", "x"], ["browse", "x"]):
        said = cli(*command, check=False).stderr
        assert "no screen" in said and "collect --server" in said and "API" in said


@pytest.mark.parametrize(
    ("platform", "fault", "failed"),
    [
        ("youtube", None, None),
        ("youtube", "suspended", "set-up"),
        ("x", "expired", "access"),
    ],
)
def test_doctor_names_the_step_that_fails_and_records_nothing_that_leads_to_anyone(
    site, settings, cli, platform, fault, failed
):
    thread, site.state = site.add_thread(platform, 200), fault
    done = cli("doctor", "--collect", f"{platform}:@dailynews", "--format", "json", check=False)
    steps = {row["check"]: row["status"] for row in json.loads(done.stdout)}
    assert [step for step in steps if steps[step] == "failed"] == [failed] * bool(failed)
    assert (done.returncode, "thread more" in steps) == (bool(failed), not failed)
    assert len(site.times) <= 2 * MOST_REQUESTS
    assert not [path for path in settings.home.glob("*") if path.name != "browser"]
    saved = Path("marqab-doctor.jsonl").read_text("utf-8")
    assert not leaks(saved) and thread.id[-9:] not in saved and "\\u06" not in saved
    if not failed:
        replayed = cli("collect", "--replay", "marqab-doctor.jsonl").stdout
        assert replayed.count("\n") > 10 and thread.id not in replayed


def test_watches_are_added_listed_paused_and_removed(cli):
    def listed():
        rows = json.loads(cli("watch", "list", "--format", "json").stdout)
        return [(row["name"], row["status"], row["revisit_seconds"]) for row in rows]

    assert cli("watch", "add", "#لبنان", "--priority", "high").stdout == "x-لبنان\n"
    assert listed() == [("x-لبنان", "waiting", 300)]
    cli("watch", "pause", "x-لبنان")
    assert "paused" in cli("watch", "list").stdout
    cli("watch", "remove", "x-لبنان")
    assert listed() == []


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["collect"], "Give one of"),
        (["collect", "x.com/home"], "not a form that Marqab collects"),
        (["collect", "--replay", "missing.jsonl"], "missing.jsonl"),
        (["collect", "--replay", __file__], "not a file from"),
        (["collect", "--server", "marqab.example"], "Set MARQAB_TOKEN"),
        (["watch", "pause", "missing"], "no watch named"),
    ],
)
def test_bad_input_gets_one_sentence(sqlite_store, cli, arguments, words):
    done = cli(*arguments, check=False)
    assert (done.returncode, done.stderr.count("\n"), words in done.stderr) == (1, 1, True)


def test_a_wrong_labels_file_says_which_key(site, configure, cli, tmp_path):
    (tmp_path / "labels.toml").write_text('[facebook.ar]\nreplys = ["ردود"]', "utf-8")
    configure(labels_file="labels.toml")
    assert "[facebook.ar]" in cli("collect", "facebook.com/a/posts/1", check=False).stderr
