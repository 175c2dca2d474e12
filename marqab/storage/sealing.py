"""Secrets under AES-GCM: with a passphrase, through scrypt, or with the installation's key."""

import hmac
import secrets
import unicodedata
from collections.abc import Callable
from functools import partial

from marqab.errors import MarqabError

MIN_PASSPHRASE = 12
_SALT, _NONCE = 16, 12

_KeyFromSalt = Callable[[bytes], bytes]


def seal(secret: str, passphrase: str) -> str:
    if len(passphrase) < MIN_PASSPHRASE:
        raise MarqabError("The passphrase needs at least {limit} characters.", limit=MIN_PASSPHRASE)
    return _encrypt(secret, partial(_from_passphrase, passphrase))


def unseal(sealed: str, passphrase: str) -> str | None:
    """None if it was sealed with another passphrase."""
    return _decrypt(sealed, partial(_from_passphrase, passphrase))


def seal_with_key(secret: str, key: str) -> str:
    return _encrypt(secret, partial(_from_key, key))


def unseal_with_key(sealed: str, key: str) -> str | None:
    """None if it was sealed with another key."""
    return _decrypt(sealed, partial(_from_key, key))


def _encrypt(secret: str, derive: _KeyFromSalt) -> str:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    salt, nonce = secrets.token_bytes(_SALT), secrets.token_bytes(_NONCE)
    return (salt + nonce + AESGCM(derive(salt)).encrypt(nonce, secret.encode(), None)).hex()


def _decrypt(sealed: str, derive: _KeyFromSalt) -> str | None:
    from cryptography.exceptions import InvalidTag
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    data = bytes.fromhex(sealed)
    salt, nonce, box = data[:_SALT], data[_SALT : _SALT + _NONCE], data[_SALT + _NONCE :]
    try:
        return AESGCM(derive(salt)).decrypt(nonce, box, None).decode()
    except InvalidTag:
        return None


def _from_passphrase(passphrase: str, salt: bytes) -> bytes:
    from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

    typed = unicodedata.normalize("NFKC", passphrase).encode(errors="replace")
    return Scrypt(salt, length=32, n=2**17, r=8, p=1).derive(typed)


def _from_key(key: str, salt: bytes) -> bytes:
    # HKDF's extract step. The key is long and random, so it needs no stretching.
    return hmac.digest(salt, key.encode(errors="replace"), "sha256")
