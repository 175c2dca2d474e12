"""Backups that either database can restore.

A backup is a ZIP file. It holds `manifest.json`, and for each table its raw rows as lines of JSON.
With a passphrase, the manifest has the pseudonym key and the whole ZIP file is encrypted.
"""

import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import msgspec
from sqlalchemy import JSON, Connection, LargeBinary, Table, Text, cast, func, select
from sqlalchemy.exc import IntegrityError

from marqab.errors import MarqabError
from marqab.post import now
from marqab.pseudonyms import Pseudonymiser
from marqab.storage.keys import FINGERPRINT, checked_key, find_key, key_file, save_key
from marqab.storage.query.search import rebuild_index
from marqab.storage.schema import full_metadata, revisions
from marqab.storage.sql import copy_rows, is_postgres, raw
from marqab.storage.store import Store, get_state
from marqab.storage.upkeep.backup_encryption import decrypt, encrypting, is_encrypted
from marqab.storage.upkeep.erasure import erase_buried, scrub
from marqab.storage.write import tombstones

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


def check_destination(path: Path) -> None:
    """A slip of the hand must not put a backup in place of the database, the key or a document."""
    if path.is_file() and path.stat().st_size and not is_encrypted(path):
        try:
            with _damage_reported(path), ZipFile(path) as archive:
                _read_manifest(archive, path)
        except MarqabError:
            raise MarqabError(f"{path} exists and is not a backup: choose another name.") from None


def write_backup(
    store: Store, stream: IO[bytes], passphrase: str | None = None, progress: Progress = _quiet
) -> Manifest:
    """One moment of the store, taken beside its writers. Only a passphrase lets the key in."""
    manifest = Manifest(revisions()[-1], now().isoformat(timespec="seconds"), {}, {})
    if passphrase:
        # A machine that lacks the key must still be able to save the posts.
        with suppress(MarqabError):
            manifest.key = checked_key(store)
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
    replace: bool = False,
    progress: Progress = _quiet,
) -> Restored:
    """Fill the store in one transaction: if this raises, the store is as it was.

    What the store has forgotten stays forgotten, if the backup is its own.
    """
    tables = full_metadata().sorted_tables
    with _damage_reported(path), _opened(store, path, passphrase) as archive:
        manifest = _read_manifest(archive, path)
        with store.write(exclusive=True) as connection:
            owner, buried = get_state(connection, FINGERPRINT), tombstones.every_mark(connection)
            _empty(connection, tables, replace)
            held = [(t, manifest.columns[t.name]) for t in tables if t.name in manifest.columns]
            steps = (n for table, names in held for n in _load(connection, table, names, archive))
            if _run(steps, manifest, progress) != sum(manifest.rows.values()):
                raise BadZipFile
            rebuild_index(connection)
            wanted = get_state(connection, FINGERPRINT)
            forgotten = erase_buried(connection, buried) if wanted == owner else 0
    if forgotten:
        scrub(store)
    if manifest.key:
        _install_key(store, manifest.key)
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
def _opened(store: Store, path: Path, passphrase: str | None) -> Iterator[ZipFile]:
    with ExitStack() as stack:
        content: Path | IO[bytes] = path
        if is_encrypted(path):
            content = stack.enter_context(TemporaryFile(dir=store.settings.folder()))
            decrypt(path, passphrase or "", content)
        yield stack.enter_context(ZipFile(content))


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


def _empty(connection: Connection, tables: list[Table], replace: bool) -> None:
    for table in reversed(tables):
        worth_keeping = table.name not in _HOUSEKEEPING and not replace
        if worth_keeping and connection.execute(select(table).limit(1)).first():
            raise MarqabError(
                "This store is not empty: restore into a new one, or add --replace to erase it."
            )
        connection.execute(table.delete())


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
    if is_postgres(connection):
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
