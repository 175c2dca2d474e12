"""Telling a post that always fails from a model or a database that does."""

import json
import threading

import pytest

from marqab.storage.collection.dead_letters import (
    Letter,
    count_dead_letters,
    erase_dead_letters,
    keep_dead_letters,
    list_dead_letters,
)
from marqab.stream.message import dead_letter
from marqab.stream.process import Processor
from marqab.stream.recovery import HaltError, Recovery
from tests.services.postgres import execute
from tests.storage.samples import WordModel, post
from tests.stream.cluster import stored
from tests.stream.stand_in_worker import SteeredModel

POSTS = [post(number, f"نص {number}") for number in range(20)]


def sift(store, posts, model=None):
    model = model or SteeredModel(store.settings.folder())
    return Recovery(Processor(store, model), threading.Event()).sift(posts)


def test_only_the_posts_that_always_fail_are_set_aside(store):
    bad = [post("p", "poison"), post("long", "ع" * 200_001)]
    written, letters = sift(store, [*POSTS[:7], *bad, *POSTS[7:]])
    assert [letter.post.id for letter in letters] == ["p", "long"]
    assert letters[0].reason.startswith("ValueError")
    assert written.new == stored(store) == 20


def test_a_broken_model_blames_no_post(sqlite_store):
    (sqlite_store.settings.folder() / "broken").touch()
    with pytest.raises(HaltError, match="the device is lost"):
        sift(sqlite_store, POSTS)


def test_a_model_that_fails_now_and_then_blames_no_post(sqlite_store):
    class Flaky(WordModel):
        calls = 0

        def classify(self, texts):
            self.calls += 1
            if len(texts) > 4 or self.calls % 3 == 0:
                raise MemoryError
            return super().classify(texts)

    written, letters = sift(sqlite_store, POSTS[:16], Flaky())
    assert (written.new, letters) == (16, [])


def test_a_database_that_refuses_one_row_costs_that_row(postgres_store, postgres_url):
    execute(postgres_url, "ALTER TABLE posts ADD CHECK (id <> '3')")
    _, letters = sift(postgres_store, POSTS)
    assert [letter.post.id for letter in letters] == ["3"]
    assert stored(postgres_store) == 19


@pytest.mark.parametrize(
    "damage", ["ALTER TABLE posts ADD CHECK (false)", "ALTER TABLE rollups RENAME TO gone"]
)
def test_a_database_that_refuses_every_row_blames_no_post(postgres_store, postgres_url, damage):
    execute(postgres_url, damage)
    with pytest.raises(HaltError, match="fails on any post"):
        sift(postgres_store, POSTS)


def test_a_redelivered_record_is_one_dead_letter(store):
    letters = [Letter(b"\0\xff", "Bad\0.", origin) for origin in ("t/0/1", "t/0/1", "t/0/2")]
    keep_dead_letters(store, letters)
    keep_dead_letters(store, letters)
    assert count_dead_letters(store) == 2


def test_erasing_reaches_dead_letters(store):
    keep_dead_letters(store, [dead_letter(post(n, author=f"a{n}"), "Bad.") for n in range(3)])
    with store.write() as connection:
        erase_dead_letters(connection, keys=[("x", "0")], author="a1")
    assert [row["post_id"] for row in list_dead_letters(store)] == ["2"]


def test_replay_stores_what_now_works_and_keeps_the_rest(store, cli):
    letters = [dead_letter(post(1, "صباح الخير يا جماعة"), "Old fault."), Letter(b"\x1b{", "Bad.")]
    for letter in letters:
        keep_dead_letters(store, [letter])

    replayed = cli("dead-letters", "replay", check=False)

    assert replayed.returncode == 1
    assert "Posts stored: 1." in replayed.stderr
    assert stored(store) == 1
    (left,) = json.loads(cli("dead-letters", "list", "--format", "json").stdout)
    assert "cannot be read" in left["reason"]
    assert cli("dead-letters", "show", left["id"]).stdout == "\\u001b{\n"
    assert cli("dead-letters", "drop", check=False).returncode == 1
    cli("dead-letters", "drop", left["id"])
    assert "no dead letters" in cli("dead-letters", "list").stderr
    assert "no dead letter 2" in cli("dead-letters", "replay", 2, check=False).stderr
