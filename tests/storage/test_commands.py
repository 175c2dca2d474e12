import csv
import io
import json
import stat
import sys

import pytest

from marqab.classifiers.card import ModelCard
from marqab.errors import MarqabError
from marqab.labels import HATE_DEFINITION
from marqab.storage.keys import key_file, pseudonymiser_for
from marqab.storage.tables import rollups
from tests.services.base import free_port
from tests.storage.samples import at, post, put


@pytest.fixture
def filled(sqlite_store, monkeypatch):
    card = ModelCard("test@1", "ngram", [], validated={"hate": ["levantine", "arabic"]})
    monkeypatch.setattr("marqab.jobs.rates.load_card", lambda _: card)
    put(sqlite_store, post(1, watches=("=a\x1b[2J",)), post(2, "المرفأ"), post(3, watches=("b",)))
    put(sqlite_store, post(4, created_at=at(hours=11)), label="hate", categories=["ideology"])
    put(sqlite_store, post(5), label="hate", dialect="maghrebi")
    put(sqlite_store, post(6), label="unassessed", dialect="not_arabic")
    return sqlite_store


def rows(cli, *options):
    return json.loads(cli("rates", "--format", "json", *options).stdout)


def test_rates_by_dialect_as_json(filled, cli):
    levantine, maghrebi, foreign = rows(cli)

    counts = {"dialect": "levantine", "posts": 4, "offensive": 1, "hate": 1, "hate_rate": 0.25}
    assert levantine.items() >= {**counts, "identity": 0, "political": 1, "validated": True}.items()
    assert levantine["low"] < 0.25 < levantine["high"]
    assert not maghrebi["validated"]
    assert (foreign["posts"], foreign["unassessed"], foreign["hate_rate"]) == (0, 1, None)


def test_the_table_says_what_its_figures_are(filled, cli):
    shown = " ".join(cli("rates").stdout.split())

    for words in (HATE_DEFINITION, "25.0% (4.6-69.9)", "not validated", "not true rates", "test@1"):
        assert words in shown


def test_days_and_dates_follow_the_time_zone(filled, cli):
    beirut = "--timezone", "Asia/Beirut"

    days = [(row["day"], row["posts"]) for row in rows(cli, "--by", "day", *beirut)]
    assert days == [("2026-03-10", 4), ("2026-03-11", 1)]
    assert rows(cli, "--by", "total", "--until", "2026-03-10", *beirut)[0]["posts"] == 4
    assert rows(cli, "--by", "total", "--until", "2026-03-10")[0]["posts"] == 5


def test_names_stay_text_in_a_terminal_and_a_spreadsheet(filled, cli):
    written = cli("rates", "--by", "watch", "--format", "csv").stdout.lstrip("\ufeff")

    assert [row["watch"][0] for row in csv.DictReader(io.StringIO(written))] == ["'", "b"]
    assert "\x1b" not in cli("rates", "--by", "watch").stdout


def test_subjects_and_tags_become_breakdowns(filled, cli):
    assert "in 1 stored post" in cli("subject", "add", "Port", "مرفأ", "port").stderr
    assert "replaced" not in cli("subject", "add", "Port", "ميناء", "--append").stderr
    assert "replaced: ميناء." in cli("subject", "add", "Port", "مرفأ", "port").stderr
    cli("tag", "set", "b", "media")

    assert [(row["subject"], row["posts"]) for row in rows(cli, "--by", "subject")] == [("Port", 1)]
    assert [(row["tag"], row["posts"]) for row in rows(cli, "--by", "tag")] == [("media", 1)]
    assert "مرفأ" in cli("subject", "list").stdout
    assert "media" in cli("tag", "list").stdout
    cli("subject", "remove", "Port")
    assert rows(cli, "--by", "subject") == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("rates --by author", "choose from dialect"),
        ("rates --format xml", "choose from table"),
        ("rates --dialect klingon", "not a dialect"),
        ("rates --label rude", "not a label"),
        ("rates --category relgion", "no category"),
        ("rates --watch nobody", "no watch"),
        ("rates --since 03/04/2026", "not a time"),
        ("rates --since 2026-03-02 --until 2026-03-01", "before its end"),
        ("rates --timezone Mars", "not a time zone"),
        ("tag set nobody media", "no watch"),
        ("restore missing.backup", "missing.backup"),
    ],
)
def test_bad_input_gets_one_sentence(filled, cli, arguments, message):
    done = cli(*arguments.split(), check=False)

    assert done.returncode == 1
    assert message in done.stderr
    assert done.stderr.count("\n") == 1


def test_damaged_rollups_are_found_and_rebuilt(store, cli):
    put(store, post(1), post(2, created_at=None), post(3, created_at=at(days=40)))
    before = rows(cli)
    with store.write() as connection:
        stray = connection.execute(rollups.select().limit(1)).mappings().one()
        changed = rollups.update().where(rollups.c.start < 0).values(hate=7)
        lost = rollups.delete().where(rollups.c.start > at(days=9).timestamp())
        damaged = [connection.execute(damage).rowcount for damage in (changed, lost)]
        connection.execute(rollups.insert().values({**stray, "start": 86400}))
    wrong = sum(damaged) + 1

    assert all(damaged)
    assert f" {wrong} rollups differ" in cli("rollups", "check", check=False).stderr
    assert f"corrected {wrong}" in cli("rollups", "rebuild").stdout
    assert "recount of 3 posts" in cli("rollups", "check").stdout
    assert rows(cli) == before


def test_the_key_is_private_and_another_is_refused(store, configure):
    pseudonymiser_for(store)
    path = key_file(store.settings)
    assert sys.platform == "win32" or stat.S_IMODE(path.stat().st_mode) == 0o600
    key = path.read_text().strip()

    path.unlink()
    with pytest.raises(MarqabError, match="not here"):
        pseudonymiser_for(store)
    configure(pseudonym_key="another key")
    with pytest.raises(MarqabError, match="another pseudonym key"):
        pseudonymiser_for(store)
    configure(pseudonym_key=key)
    assert pseudonymiser_for(store).fingerprint == store.get_state("key_fingerprint")


def test_a_database_that_cannot_be_opened_is_named_without_its_password(configure, cli, tmp_path):
    (tmp_path / "notes.db").write_text("not a database, " * 50)
    messages = {
        f"postgresql://me:hunter2@127.0.0.1:{free_port()}/marqab": "Cannot open the database",
        f"sqlite:///{tmp_path / 'notes.db'}": "not a database",
        "mysql://me:hunter2@127.0.0.1/marqab": "must look like",
    }
    for url, message in messages.items():
        configure(database_url=url)
        said = cli("rates", check=False).stderr
        assert message in said
        assert "hunter2" not in said
