"""From the secret that a request presents to the caller behind it."""

import asyncio
import logging
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta
from time import monotonic

from marqab.post import now
from marqab.storage.access.accounts import get_account
from marqab.storage.access.credentials import Credential, Kind, find_credential, mark_used
from marqab.storage.store import Store
from marqab.web.access.scopes import OWN_ACCOUNT, ROLE_SCOPES, Caller

# A revocation from another process, such as the command line, takes this long to be noticed.
REMEMBER_SECONDS = 1.0
MARK_USED_EVERY = timedelta(minutes=5)
SESSION_IDLE_LIMIT = timedelta(days=7)
# Addresses end up in logs and histories, so a token that travels in one can do little.
SCOPES_IN_ADDRESS = frozenset({"feed", "classify"})

log = logging.getLogger(__name__)
_readers, _writer = ThreadPoolExecutor(2, "callers"), ThreadPoolExecutor(1, "callers")


class Callers:
    """Remembers callers briefly, which keeps the database off the path of a busy client."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: dict[tuple[Kind, str], Future[Caller | None]] = {}
        self._since = monotonic()
        self._marking: set[int] = set()

    async def identify(self, kind: Kind, secret: str, in_address: bool = False) -> Caller | None:
        if monotonic() - self._since > REMEMBER_SECONDS:
            self.forget()
        if (look_up := self._known.get((kind, secret))) is None:
            look_up = self._known[kind, secret] = _readers.submit(self._look_up, kind, secret)
        if not look_up.done():
            await asyncio.shield(asyncio.wrap_future(look_up))
        if (caller := look_up.result()) and in_address:
            return replace(caller, scopes=caller.scopes & SCOPES_IN_ADDRESS)
        return caller

    def forget(self) -> None:
        """Call after any change to an account or a credential."""
        self._known, self._since = {}, monotonic()

    def _look_up(self, kind: Kind, secret: str) -> Caller | None:
        credential = find_credential(self._store, secret, kind)
        if credential is None or _is_abandoned(credential):
            return None
        self._note_use(credential)
        account = get_account(self._store, credential.account_id)
        allowed, is_token = ROLE_SCOPES[account.role], kind == "token"
        return Caller(
            account_id=account.id,
            name=account.name,
            role=account.role,
            scopes=allowed & set(credential.scopes) if is_token else allowed | {OWN_ACCOUNT},
            has_password=account.has_password,
            credential_id=credential.id,
            token=credential.label if is_token else None,
        )

    def _note_use(self, credential: Credential) -> None:
        recent = credential.used_at and now() - credential.used_at < MARK_USED_EVERY
        if not recent and credential.id not in self._marking:
            # Not waited for: on SQLite a write may have to queue behind an import.
            self._marking.add(credential.id)
            _writer.submit(self._mark_used, credential.id)

    def _mark_used(self, credential_id: int) -> None:
        try:
            mark_used(self._store, credential_id)
        except Exception as error:
            log.warning("Could not record a credential's use: %s", type(error).__name__)
        finally:
            self._marking.discard(credential_id)


def _is_abandoned(credential: Credential) -> bool:
    last_seen = credential.used_at or credential.created_at
    return credential.kind == "session" and now() - last_seen > SESSION_IDLE_LIMIT
