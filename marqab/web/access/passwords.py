"""Passwords, hashed with Argon2id."""

import secrets
import threading
import unicodedata
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError

from marqab.errors import MarqabError
from marqab.storage.access.accounts import Account

MIN_PASSWORD_LENGTH = 10

_hasher = PasswordHasher()
# Each hash takes 64 MB, so a burst of sign-ins must queue.
_hashing = threading.Semaphore(2)


def hash_password(password: str, name: str) -> str:
    if len(password) < MIN_PASSWORD_LENGTH:
        raise MarqabError("Choose a password of at least 10 characters.")
    if len(set(password)) < 5 or password.casefold() == name or password in "01234567890":
        raise MarqabError("That password is too easy to guess; try a few unrelated words.")
    with _hashing:
        return _hasher.hash(_canonical(password))


def is_password(account: Account | None, password: str) -> bool:
    """Takes as long for a name that does not exist, so that timing reveals no names."""
    with _hashing:
        try:
            known = account and account.password_hash
            return _hasher.verify(known or _decoy(), _canonical(password))
        except VerifyMismatchError:
            return False


def _canonical(password: str) -> str:
    # Keyboards differ in how they compose accents and hamza.
    return unicodedata.normalize("NFKC", password)


@cache
def _decoy() -> str:
    return _hasher.hash(secrets.token_urlsafe())
