import json
import stat
import sys
import zipfile
from functools import partial

import pytest
from sqlalchemy import JSON, Boolean, Float, Integer, LargeBinary, String, select

from marqab.alerts.lifecycle.erasure import erase_from_alerts
from marqab.errors import MarqabError
from marqab.settings import Settings
from marqab.storage.access.accounts import add_account, list_accounts
from marqab.storage.access.audit_log import record
from marqab.storage.access.credentials import issue, list_credentials, revoke
from marqab.storage.alerts import outbox
from marqab.storage.collection.dead_letters import dead_letters
from marqab.storage.keys import key_file, pseudonymiser_for
from marqab.storage.opening import open_store
from marqab.storage.query import events
from marqab.storage.query.filters import Filters
from marqab.storage.query.posts import iter_posts
from marqab.storage.query.rates import totals
from marqab.storage.query.subjects import save_subject
from marqab.storage.schema import full_metadata
from marqab.storage.sql import raw
from marqab.storage.upkeep.backup import restore_backup, write_backup
from marqab.storage.upkeep.erasure import erase
from marqab.storage.write.recount import check_rollups
from tests.storage.samples import at, post, put

restore = partial(restore_backup, erase_from_alerts=erase_from_alerts)
PASSPHRASE = "correct horse battery"
ALL = Filters()


@pytest.fixture
def elsewhere(tmp_path):
    """Opens a store as another machine would, with a data folder of its own."""
    opened = []

    def open_(url=None):
        settings = Settings(home=tmp_path / f"home-{len(opened)}", database_url=url)
        opened.append(open_store(settings))
        return opened[-1]

    yield open_
    for store in opened:
        store.close()


def back_up(store, path, passphrase=None, **options):
    with path.open("wb") as stream:
        write_backup(store, stream, passphrase, **options)
    return path


def contents(store):
    with store.read() as connection:
        return {
            table.name: connection.execute(select(table).order_by(*table.primary_key)).all()
            for table in full_metadata().sorted_tables
        }


def furnish(store):
    pseudonymiser_for(store)
    save_subject(store, "Port", ["المرفأ"])
    put(store, post(1, "انفجار المرفأ\n\t\\N \u2028", watches=("a",)), post(2, created_at=None))
    put(store, post(2, "edited", edited_at=at(1), created_at=None), label="hate")
    samples = {bytes: b"\0\xff", str: "x", int: 1}
    with store.write() as connection:
        letter = {c.name: samples[raw(c).type.python_type] for c in dead_letters.c}
        connection.execute(dead_letters.insert().values(letter | {"failed_at": at()}))


def test_a_store_moves_to_postgres_and_back_unchanged(elsewhere, postgres_url, tmp_path):
    first, postgres, last = elsewhere(), elsewhere(postgres_url), elsewhere()
    furnish(first)

    restore(postgres, back_up(first, tmp_path / "one"))
    restore(last, back_up(postgres, tmp_path / "two"))

    assert contents(first) == contents(postgres) == contents(last)
    for store in (postgres, last):
        cursor = events.latest_cursor(store)
        put(store, post(3, "والمرفأ"))
        assert [found["id"] for found in iter_posts(store, Filters(search="مرفا"))] == ["1", "3"]
        assert [found["id"] for found in events.posts_since(store, cursor)[0]] == ["3"]
        assert check_rollups(store).wrong == 0


def test_a_backup_is_one_moment_although_writing_goes_on(store, elsewhere, tmp_path):
    furnish(store)
    target = elsewhere()

    def write_meanwhile(done, _total):
        put(store, post(f"meanwhile {done}"))

    restore(target, back_up(store, tmp_path / "backup", progress=write_meanwhile))

    assert totals(target, ALL)["posts"] == 2 < totals(store, ALL)["posts"]
    assert check_rollups(target).wrong == 0


def test_the_key_is_only_in_an_encrypted_backup(sqlite_store, elsewhere, tmp_path):
    fingerprint = pseudonymiser_for(sqlite_store).fingerprint
    key = key_file(sqlite_store.settings).read_bytes().strip()
    plain = back_up(sqlite_store, tmp_path / "plain")
    sealed = back_up(sqlite_store, tmp_path / "sealed", PASSPHRASE)
    with zipfile.ZipFile(plain) as archive:
        assert not any(key in archive.read(name) for name in archive.namelist())
    assert b"posts.jsonl" in plain.read_bytes() and b"posts.jsonl" not in sealed.read_bytes()

    target = elsewhere()
    own_key = pseudonymiser_for(target).fingerprint
    with pytest.raises(MarqabError, match="passphrase"):
        restore(target, sealed, "another passphrase")
    assert pseudonymiser_for(target).fingerprint == own_key
    assert not restore(target, plain, PASSPHRASE).has_key
    with pytest.raises(MarqabError, match="another pseudonym key"):
        pseudonymiser_for(target)
    assert restore(target, sealed, PASSPHRASE).has_key
    assert pseudonymiser_for(target).fingerprint == fingerprint
    assert len(list(target.settings.home.glob("pseudonym*.key"))) == 2


def test_a_restore_erases_nothing_unless_told_to_or_when_it_fails(store, cli, tmp_path):
    put(store, post(1))
    cli("backup", "saved", "--unencrypted")
    put(store, post(2))
    with zipfile.ZipFile("saved") as whole, zipfile.ZipFile("damaged", "w") as damaged:
        for name in whole.namelist():
            damaged.writestr(name, b"" if name == "posts.jsonl" else whole.read(name))

    assert "--replace" in cli("restore", "saved", check=False).stderr
    assert "damaged" in cli("restore", "damaged", "--replace", check=False).stderr
    assert totals(store, ALL)["posts"] == 2
    cli("restore", "saved", "--replace")
    assert totals(store, ALL)["posts"] == 1


def test_a_changed_or_cut_encrypted_backup_is_refused(sqlite_store, tmp_path):
    whole = back_up(sqlite_store, tmp_path / "saved", PASSPHRASE).read_bytes()
    for damaged in (whole[:-1], whole[:40], whole[:500] + bytes([whole[500] ^ 1]) + whole[501:]):
        (tmp_path / "saved").write_bytes(damaged)
        with pytest.raises(MarqabError, match="damaged"):
            restore(sqlite_store, tmp_path / "saved", PASSPHRASE, replace=True)


def test_a_restore_does_not_bring_back_what_was_forgotten_since(store, elsewhere, tmp_path):
    pseudonymiser_for(store)
    put(store, post(1), post(2, author="writer"), post(3))
    saved = back_up(store, tmp_path / "saved")
    erase(store, erase_from_alerts, {("x", "1"), ("x", "4")}, {"writer"})

    assert restore(store, saved, replace=True).forgotten == 2

    put(store, post(1), post(4), post(5, author="writer"))
    assert [found["id"] for found in iter_posts(store, ALL)] == ["3"]
    assert check_rollups(store).wrong == 0
    another = elsewhere()
    erase(another, erase_from_alerts, {("x", "3")})
    assert restore(another, saved, replace=True).posts == 3


def test_a_backup_is_private_and_replaces_only_another_backup(
    sqlite_store, cli, configure, tmp_path
):
    assert "MARQAB_BACKUP_PASSPHRASE" in cli("backup", "saved", check=False).stderr
    configure(backup_passphrase=PASSPHRASE)
    cli("backup", tmp_path / "saved", "--unencrypted")
    cli("backup", tmp_path / "saved")
    assert not zipfile.is_zipfile("saved")
    cli("backup", tmp_path / "saved")

    assert sys.platform == "win32" or stat.S_IMODE((tmp_path / "saved").stat().st_mode) == 0o600
    database = sqlite_store.engine.url.database
    assert "is not a backup" in cli("backup", database, check=False).stderr


def test_a_restore_without_the_key_says_what_is_lost(sqlite_store, cli):
    pseudonymiser_for(sqlite_store)
    cli("backup", "saved", "--unencrypted")
    key_file(sqlite_store.settings).unlink()
    assert "authenticators must be set up again" in cli("restore", "saved", "--replace").stderr
    assert "no backup file missing" in cli("restore", "missing", check=False).stderr


def test_a_newer_backup_is_refused(sqlite_store, tmp_path):
    with zipfile.ZipFile(tmp_path / "newer", "w") as archive:
        archive.writestr("manifest.json", json.dumps({"revision": "9999"}))

    with pytest.raises(MarqabError, match="newer Marqab"):
        restore(sqlite_store, tmp_path / "newer")


def test_every_column_has_a_type_that_a_backup_can_carry():
    carried = (Integer, Float, Boolean, String, JSON, LargeBinary)
    columns = [column for table in full_metadata().sorted_tables for column in table.c]
    assert [str(column) for column in columns if not isinstance(raw(column).type, carried)] == []


def test_a_restore_keeps_todays_channels_and_a_team_that_the_backup_lacks(store, tmp_path):
    for name in ("removed", "narrowed"):
        outbox.insert_channel(store, {"name": name, "include_text": True})
    saved = back_up(store, tmp_path / "saved")
    outbox.delete_channel(store, "removed")
    outbox.update_channel(store, {"name": "narrowed"})
    lina = add_account(store, "lina", "admin")
    restore(store, saved, replace=True)
    with store.read() as connection:
        assert outbox.read_channels(connection) == [{"name": "narrowed"}]
    assert list_accounts(store) == [lina]


def test_a_spare_machine_learns_of_a_revocation_from_a_newer_backup(store, elsewhere, tmp_path):
    token, _ = issue(store, "token", add_account(store, "lina", "admin").id, None)
    restore(spare := elsewhere(), back_up(store, tmp_path / "monday"))
    assert len(list_credentials(spare, "token")) == 1
    revoke(store, token)
    record(store, "lina", "token.revoke")
    restore(spare, back_up(store, tmp_path / "tuesday"), replace=True)
    assert list_credentials(spare, "token") == []
