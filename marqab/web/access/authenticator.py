"""Codes from an authenticator app. Its secret is sealed, so a copy of the store gives no codes."""

import hmac
import time

import pyotp

from marqab.errors import MarqabError
from marqab.storage.access.accounts import Account, spend_totp_step, update_account
from marqab.storage.keys import checked_key, find_key
from marqab.storage.sealing import seal_with_key, unseal_with_key
from marqab.storage.store import Store

STEP_SECONDS = 30


def new_secret(store: Store, account: Account) -> tuple[str, str]:
    """The account's new secret, and the address that an app reads from a QR code."""
    secret = pyotp.random_base32()
    update_account(store, account.id, totp_secret=seal_with_key(secret, checked_key(store)))
    return secret, pyotp.TOTP(secret).provisioning_uri(account.name, issuer_name="Marqab")


def spend_code(store: Store, account: Account, code: str) -> bool:
    """Whether the code is current, allowing for one step of drift. Each works once."""
    if account.totp_secret is None:
        return False
    # An Arabic keyboard types Arabic-Indic digits, and apps show a space in the middle.
    digits = "".join(str(int(character)) for character in code if character.isdecimal())
    codes = pyotp.HOTP(_unsealed(store, account.totp_secret))
    current = int(time.time()) // STEP_SECONDS
    steps = [s for s in range(current - 1, current + 2) if hmac.compare_digest(codes.at(s), digits)]
    return bool(steps) and spend_totp_step(store, account.id, steps[-1])


def _unsealed(store: Store, sealed: str) -> str:
    if (secret := unseal_with_key(sealed, find_key(store.settings) or "")) is None:
        raise MarqabError(
            "Your code cannot be checked, because the store's pseudonym key is not on this "
            "server. Put the key back, or have an admin reset your account.",
            cli="See `marqab account reset`.",
        )
    return secret
