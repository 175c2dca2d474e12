"""The pseudonym key. The store holds only its fingerprint."""

import os
import secrets
from collections.abc import Iterable
from pathlib import Path

from marqab.errors import MarqabError
from marqab.pseudonyms import Pseudonymiser
from marqab.settings import Settings
from marqab.storage.collection.watches import public_names
from marqab.storage.state_keys import FINGERPRINT
from marqab.storage.store import Store, get_state, set_state


def key_file(settings: Settings) -> Path:
    return settings.home.expanduser() / "pseudonym.key"


def find_key(settings: Settings) -> str | None:
    if settings.pseudonym_key:
        return settings.pseudonym_key.get_secret_value()
    path = key_file(settings)
    return (path.read_text("utf-8-sig").strip() or None) if path.exists() else None


def save_key(settings: Settings, key: str) -> str:
    settings.folder()
    descriptor = os.open(key_file(settings), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    with os.fdopen(descriptor, "w", encoding="utf-8") as file:
        file.write(key + "\n")
        file.flush()
        os.fsync(descriptor)
    return key


def pseudonymiser_for(store: Store, public: Iterable[str] = ()) -> Pseudonymiser:
    """It leaves the watched accounts unmasked, so that every source gives the same text.

    Raises if this process has another key than the one that the store was filled with.
    """
    return Pseudonymiser(checked_key(store), [*public, *public_names(store)])


def checked_key(store: Store) -> str:
    """This process's key. The first one used with a store is the only one that it accepts."""
    expected = store.get_state(FINGERPRINT) or _adopt_key(store)
    key = find_key(store.settings)
    if key is None or Pseudonymiser(key).fingerprint != expected:
        raise MarqabError(
            "This store was filled with another pseudonym key, which is not here: set "
            "MARQAB_PSEUDONYM_KEY to that key, or put its file at {path}.",
            path=key_file(store.settings),
        )
    return key


def _adopt_key(store: Store) -> str:
    with store.write(exclusive=True) as connection:
        if get_state(connection, FINGERPRINT) is None:
            key = find_key(store.settings) or save_key(store.settings, secrets.token_hex(32))
            set_state(connection, FINGERPRINT, Pseudonymiser(key).fingerprint)
        return get_state(connection, FINGERPRINT)
