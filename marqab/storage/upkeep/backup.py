"""Backups that either database can restore.

A backup is a ZIP file. It holds `manifest.json`, and for each table its raw rows as lines of JSON.
With a passphrase, the manifest has the pseudonym key and the whole ZIP file is encrypted.
"""

import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import msgspec
from sqlalchemy import JSON, Connection, LargeBinary, Table, Text, cast, func, select
from sqlalchemy.exc import IntegrityError

from marqab.errors import MarqabError
from marqab.post import now
from marqab.pseudonyms import Pseudonymiser
from marqab.storage.access.restoring import access_kept
from marqab.storage.keys import find_key, key_file, save_key
from marqab.storage.query.search import rebuild_index
from marqab.storage.schema import full_metadata, revisions, start_again, upgrade
from marqab.storage.sql import copy_rows, is_postgres, raw
from marqab.storage.state_keys import FINGERPRINT, STORE_ID
from marqab.storage.store import Store, get_state
from marqab.storage.upkeep.backup_encryption import decrypting, encrypting, is_encrypted
from marqab.storage.upkeep.erasure import erase_buried, owe_scrub, scrub
from marqab.storage.upkeep.erasure_traces import AlertEraser
from marqab.storage.upkeep.remasking import mask_again
from marqab.storage.write import tombstones
from marqab.storage.write.recount import derive_again

_MANIFEST = "manifest.json"
_CHUNK = 2000
# Written by merely opening or starting Marqab, so they do not make a store worth keeping.
_HOUSEKEEPING = ("state", "named_leases", "worker_heartbeats")

Progress = Callable[[int, int], None]


def _quiet(done: int, total: int) -> None:
    pass


class Manifest(msgspec.Struct):
    # Of the schema.
    revision: str
    made_at: str
    columns: dict[str, list[str]]
    rows: dict[str, int]
    key: str | None = None


@dataclass(frozen=True)
class Restored:
    posts: int
    # Posts in the backup that this store has forgotten since.
    forgotten: int
    # False where this machine lacks the store's pseudonym key, and so cannot collect or import.
    has_key: bool


def check_destination(store: Store, path: Path, passphrase: str | None) -> None:
    """A new backup may replace an earlier one of this store, and only if no key is lost by it.

    `passphrase` is the new backup's.
    """
    if not (path.is_file() and path.stat().st_size):
        return
    if is_encrypted(path) and not passphrase:
        raise MarqabError(f"{path} is encrypted and may hold a key: choose another name.")
    try:
        with _damage_reported(path), _opened(path, passphrase) as archive:
            manifest = _read_manifest(archive, path)
            theirs = _read_state(archive, manifest)
    except MarqabError as error:
        problem = error if is_encrypted(path) else f"{path} exists and is not a backup."
        raise MarqabError(f"{problem} Choose another name.") from None
    # A store has no fingerprint until it takes its first post.
    has_our_key = theirs.get(FINGERPRINT) in (None, store.get_state(FINGERPRINT))
    if theirs.get(STORE_ID) != store.get_state(STORE_ID) or not has_our_key:
        raise MarqabError(
            f"{path} is the backup of another store. If it should be this one's, check that the "
            "data folder is the right one, or restore it. Otherwise choose another name."
        )
    if manifest.key and manifest.key != _own_key(store):
        raise MarqabError(
            f"{path} holds the store's pseudonym key, which this machine has lost: keep that "
            "file, and choose another name. Restoring it into a spare MARQAB_HOME writes the key."
        )


def write_backup(
    store: Store, stream: IO[bytes], passphrase: str | None = None, progress: Progress = _quiet
) -> Manifest:
    """One moment of the store, taken beside its writers. Only a passphrase lets the key in."""
    manifest = Manifest(revisions()[-1], now().isoformat(timespec="seconds"), {}, {})
    manifest.key = _own_key(store) if passphrase else None
    with (
        encrypting(stream, passphrase) if passphrase else nullcontext(stream) as content,
        store.read() as connection,
        ZipFile(content, "w", ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        tables = full_metadata().sorted_tables
        for table in tables:
            size = connection.execute(select(func.count()).select_from(table)).scalar_one()
            name, columns = str(table.name), [*map(str, table.c.keys())]
            manifest.columns[name], manifest.rows[name] = columns, size
        _run((n for table in tables for n in _dump(connection, table, archive)), manifest, progress)
        archive.writestr(_MANIFEST, msgspec.json.encode(manifest))
    return manifest


def restore_backup(
    store: Store,
    path: Path,
    passphrase: str | None = None,
    *,
    erase_from_alerts: AlertEraser,
    replace: bool = False,
    progress: Progress = _quiet,
) -> Restored:
    """Fill the store in one transaction: if this raises, the store is as it was.

    A backup of an earlier Marqab is loaded into the tables of its day, which are then migrated.
    If the backup is the store's own, what was forgotten since stays forgotten, and who may sign
    in stays as it is.
    """
    with _damage_reported(path), _opened(path, passphrase) as archive:
        manifest = _read_manifest(archive, path)
        with store.write(exclusive=True) as connection:
            owner, buried = get_state(connection, FINGERPRINT), tombstones.every_mark(connection)
            with access_kept(connection):
                _empty(connection, replace)
                _fill(connection, manifest, archive, progress)
            _resume_sequences(connection, full_metadata().sorted_tables)
            derive_again(connection)
            has_masked = mask_again(connection, manifest.key or find_key(store.settings))
            wanted = get_state(connection, FINGERPRINT)
            forgotten = (
                erase_buried(connection, erase_from_alerts, buried) if wanted == owner else 0
            )
            if replace:
                owe_scrub(connection)
    if manifest.key:
        _install_key(store, manifest.key)
    if replace or forgotten or has_masked:
        scrub(store)
    here = find_key(store.settings)
    has_key = wanted is None or (here is not None and Pseudonymiser(here).fingerprint == wanted)
    return Restored(manifest.rows.get("posts", 0) - forgotten, forgotten, has_key)


@contextmanager
def _damage_reported(path: Path) -> Iterator[None]:
    damage = (BadZipFile, EOFError, zlib.error, KeyError, ValueError, msgspec.MsgspecError)
    try:
        yield
    except (*damage, IntegrityError):
        raise MarqabError(f"{path} is not a Marqab backup, or is damaged.") from None


@contextmanager
def _opened(path: Path, passphrase: str | None) -> Iterator[ZipFile]:
    opening = decrypting(path, passphrase or "") if is_encrypted(path) else path.open("rb")
    with opening as content, ZipFile(content) as archive:
        yield archive


def _own_key(store: Store) -> str | None:
    """None if it is lost: such a machine must still be able to save the posts."""
    key = find_key(store.settings)
    return key if key and Pseudonymiser(key).fingerprint == store.get_state(FINGERPRINT) else None


def _read_state(archive: ZipFile, manifest: Manifest) -> dict[str, Any]:
    lines = archive.read("state.jsonl").splitlines()
    rows = (dict(zip(manifest.columns["state"], json.loads(line), strict=True)) for line in lines)
    return {row["key"]: json.loads(row["value"])[0] for row in rows}


def _read_manifest(archive: ZipFile, path: Path) -> Manifest:
    content = msgspec.json.decode(archive.read(_MANIFEST), type=dict[str, Any])
    if content["revision"] not in revisions():
        raise MarqabError(f"{path} was made by a newer Marqab: upgrade before you restore it.")
    return msgspec.convert(content, Manifest)


def _run(steps: Iterator[int], manifest: Manifest, progress: Progress) -> int:
    done = 0
    for done in accumulate(steps):
        progress(done, sum(manifest.rows.values()))
    return done


def _dump(connection: Connection, table: Table, archive: ZipFile) -> Iterator[int]:
    columns = [cast(c, Text) if isinstance(c.type, JSON) else raw(c) for c in table.c]
    query = select(*columns).order_by(*table.primary_key).execution_options(yield_per=_CHUNK)
    with archive.open(f"{table.name}.jsonl", "w", force_zip64=True) as file:
        for rows in connection.execute(query).partitions():
            file.write(msgspec.json.Encoder().encode_lines(map(tuple, rows)))
            yield len(rows)


def _empty(connection: Connection, replace: bool) -> None:
    for table in reversed(full_metadata().sorted_tables):
        worth_keeping = table.name not in _HOUSEKEEPING and not replace
        if worth_keeping and connection.execute(select(table).limit(1)).first():
            raise MarqabError(
                "This store is not empty: restore into a new one, or add --replace to erase it."
            )
        connection.execute(table.delete())


def _fill(connection: Connection, manifest: Manifest, archive: ZipFile, progress: Progress) -> None:
    is_older = manifest.revision != revisions()[-1]
    schema = start_again(connection, manifest.revision) if is_older else full_metadata()
    held = [table for table in schema.sorted_tables if table.name in manifest.columns]
    steps = (n for t in held for n in _load(connection, t, manifest.columns[t.name], archive))
    if _run(steps, manifest, progress) != sum(manifest.rows.values()):
        raise BadZipFile
    rebuild_index(connection)
    if is_older:
        _resume_sequences(connection, held)
        upgrade(connection)


def _load(
    connection: Connection, table: Table, names: list[str], archive: ZipFile
) -> Iterator[int]:
    kinds = tuple(bytes | None if isinstance(table.c[n].type, LargeBinary) else Any for n in names)
    decoder = msgspec.json.Decoder(tuple[kinds])  # type: ignore[valid-type]
    with archive.open(f"{table.name}.jsonl") as file:
        while chunk := file.read(1 << 22):
            rows = decoder.decode_lines(chunk + file.readline())
            copy_rows(connection, table, names, rows)
            yield len(rows)


def _resume_sequences(connection: Connection, tables: list[Table]) -> None:
    """PostgreSQL does not notice the ids of copied rows, nor how many there are."""
    for table in tables if is_postgres(connection) else ():
        if (column := table.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(table.name, column.name)
            after = func.coalesce(func.max(column), 0) + 1
            connection.execute(select(func.setval(sequence, after, False)))
        connection.exec_driver_sql(f'ANALYZE "{table.name}"')


def _install_key(store: Store, key: str) -> None:
    path = key_file(store.settings)
    if path.exists() and path.read_text("utf-8-sig").strip() != key:
        # Other backups may need it, and a key cannot be made again.
        path.rename(path.with_name(f"pseudonym-before-{now():%Y%m%dT%H%M%S%f}.key"))
    save_key(store.settings, key)
