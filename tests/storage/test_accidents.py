"""A missing, read-only or full disk, and a process that is killed halfway."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import event
from sqlalchemy.exc import OperationalError

from marqab.alerts.lifecycle.erasure import erase_from_alerts
from marqab.jobs import erasing
from marqab.storage import engines
from marqab.storage.keys import key_file, pseudonymiser_for
from marqab.storage.opening import open_store
from marqab.storage.upkeep import erasure
from tests.services.base import wait_until
from tests.storage.samples import post, put
from tests.web.site import Site

PASSPHRASE = "correct horse battery"
READERS = [
    *("rates", "export", "backup saved --unencrypted", "incident list", "subject list"),
    *("watch list", "alerts list", "account list", "token list", "review list"),
    *("rollups check", "dead-letters list", "forget 1", "retention --days 1"),
    *("campaigns", "narratives", "theme list", "report -o r.html", "dataset list", "group list"),
]


def on_disk(settings):
    return b"".join(path.read_bytes() for path in settings.home.glob("marqab.db*"))


def fill(settings):
    with open_store(settings) as store:
        pseudonymiser_for(store)
        put(store, post(1, "zanzibar"), post(2))


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_no_command_that_only_reads_makes_a_store(database, request, cli, configure, tmp_path):
    if database == "postgres":
        configure(database_url=request.getfixturevalue("postgres_url"))
    for command in READERS:
        assert "There is no store" in cli(*command.split(), check=False).stderr, command
    assert list(tmp_path.iterdir()) == []


def test_a_backup_never_replaces_another_stores_or_the_last_key(cli, configure):
    settings = configure(backup_passphrase=PASSPHRASE)
    fill(settings)
    cli("backup", "saved")
    good, key = Path("saved").read_bytes(), key_file(settings).read_text().strip()

    def refusal(*options):
        said = cli("backup", "saved", *options, check=False).stderr
        assert Path("saved").read_bytes() == good
        return said

    key_file(settings).unlink()
    assert "has lost" in refusal()
    assert "may hold a key" in refusal("--unencrypted")
    assert "no pseudonym key" in cli("backup", "beside").stderr
    # As when `serve` starts before the disk is mounted.
    shutil.rmtree(settings.home)
    fill(configure(pseudonym_key=key))
    assert "another store" in refusal()
    cli("restore", "saved", "--replace")
    cli("backup", "saved")


@pytest.mark.parametrize("is_open", [False, True])
def test_a_read_only_store_is_read_and_left_untouched(is_open, settings, cli, monkeypatch):
    with open_store(settings) as store:
        put(store, post(1), post(2))
        if not is_open:
            store.close()
        before = sorted(settings.home.iterdir())
        # Permissions do not bind root, as whom tests often run.
        monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)

        assert '"posts": 2' in cli("rates", "--format", "json").stdout
        assert "Saved 2 posts" in cli("backup", "saved", "--unencrypted").stderr
        assert "surge" in cli("alerts", "rule", "list").stdout
        assert "read-only" in cli("forget", "1", check=False).stderr
        assert sorted(settings.home.iterdir()) == before


@pytest.fixture
def fill_disk(monkeypatch):
    """SQLite reports a database at its page limit exactly as it does a full disk."""
    return lambda: monkeypatch.setattr(engines, "_PRAGMAS", (*engines._PRAGMAS, "max_page_count=1"))


def test_a_full_disk_is_named_by_import_and_by_health(settings, cli, fill_disk):
    fill(settings)
    fill_disk()
    Path("posts.txt").write_text("".join(f"نص عادي رقم {n}\n" for n in range(300)), "utf-8")
    assert "disk is full" in cli("import", "posts.txt", check=False).stderr

    with open_store(settings) as store, closing(Site(settings, store)) as site:
        assert site.client(None).get("/healthz").status_code == 200
        with pytest.raises(OperationalError):
            put(store, *map(post, range(300)))
        health = site.client(None).get("/healthz")
        assert health.status_code == 503 and "disk is full" in health.text


@pytest.mark.parametrize("finisher", ["forget", "serve"])
def test_an_erasure_that_stopped_after_its_commit_is_finished(finisher, sqlite_store, cli):
    store = sqlite_store
    put(store, post(1, "zanzibar"), post(2))
    erasure.erase(store, erase_from_alerts, {("x", "1")})
    assert b"zanzibar" in on_disk(store.settings)

    if finisher == "forget":
        assert "Finished an erasure" in cli("forget", "1").stdout
        assert cli("forget", "1", check=False).returncode == 1
    else:
        stop = threading.Event()
        service = threading.Thread(target=erasing.run, args=(store, store.settings, stop))
        service.start()
        wait_until(lambda: not erasure.is_scrub_owed(store), "the scrub")
        stop.set()
        service.join()
    assert b"zanzibar" not in on_disk(store.settings)


def test_a_scrub_that_finds_the_disk_full_says_so_and_stays_owed(sqlite_store):
    put(sqlite_store, post(1, "zanzibar"))

    @event.listens_for(sqlite_store.engine, "before_cursor_execute")
    def run_out_of_space(_connection, _cursor, statement, *_):
        if "optimize" in statement:
            full = sqlite3.OperationalError("database or disk is full")
            full.sqlite_errorcode = sqlite3.SQLITE_FULL
            raise OperationalError(statement, None, full)

    logged = []
    with pytest.raises(Exception, match="erased, but the disk is too full"):
        erasing.forget(sqlite_store, [("x", "1")], audit=logged.append)
    assert logged == [1] and erasure.is_scrub_owed(sqlite_store)


WRITER = """
import os, sys
from pathlib import Path
from marqab.files.output.replacing import replacing
if sys.argv[2] == "named":
    vars(os).pop("O_TMPFILE", None)
with replacing(Path("out.csv")) as stream:
    stream.write(b"secret")
    stream.flush()
    os.kill(os.getpid(), int(sys.argv[1]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has files with no name")
@pytest.mark.parametrize(("name", "draft"), [("SIGKILL", "nameless"), ("SIGTERM", "named")])
def test_a_killed_export_leaves_nothing_and_spoils_nothing(name, draft, tmp_path):
    Path("out.csv").write_text("earlier")
    command = [sys.executable, "-c", WRITER, str(getattr(signal, name).value), draft]
    assert subprocess.run(command).returncode in (-signal.SIGKILL, 128 + signal.SIGTERM)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [
        ("out.csv", "earlier")
    ]


def test_an_old_sqlite_is_refused_at_once_with_the_cure(cli, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    assert "Install a newer Python" in cli("migrate", check=False).stderr
