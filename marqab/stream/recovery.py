"""What to do when a batch fails: wait for the database, set a record aside, or stop.

A post is blamed only if it fails alone, again and again, while a harmless one goes through. So a
failure of the model or the database never makes a dead letter.
"""

import logging
import secrets
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from typing import ParamSpec, TypeVar

from sqlalchemy import Connection, exc

from marqab.errors import MarqabError
from marqab.post import Post, now
from marqab.storage.collection.dead_letters import Letter
from marqab.storage.store import Store
from marqab.storage.write.rows import BadPostError
from marqab.storage.write.writing import Written
from marqab.stream.logs import kind_of
from marqab.stream.message import dead_letter
from marqab.stream.metrics import RETRIES
from marqab.stream.process import Processor

log = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

_TRIES_ALONE = 3
_LONGEST_PAUSE_SECONDS = 2.0
# PostgreSQL's "program limit exceeded", which a record causes, not an outage.
_LIMIT_CLASS = "54"


class HaltError(MarqabError):
    """The batch cannot be stored, through no fault of its posts. It stays in Kafka."""


class Recovery:
    """Once `give_up` is set, an outage raises `HaltError` instead of being waited out."""

    def __init__(self, processor: Processor, give_up: threading.Event) -> None:
        self.processor = processor
        self._give_up = give_up

    def patiently(self, step: Callable[P, T], *arguments: P.args, **options: P.kwargs) -> T:
        """Repeat the step for as long as the database is away."""
        for attempt in count():
            try:
                result = step(*arguments, **options)
                break
            except Exception as error:
                if not _is_outage(error):
                    raise
                self._pause(attempt, kind_of(error))
        if attempt:
            log.info("The database is back.", extra={"tries": attempt + 1})
        return result

    def sift(self, posts: Sequence[Post]) -> tuple[Written, list[Letter]]:
        """Store every post that can be stored, by halving the batch around those that cannot."""
        if len(posts) == 1:
            return self._try_alone(posts[0])
        try:
            return self.patiently(self.processor.process, posts), []
        except HaltError:
            raise
        except Exception:
            middle = len(posts) // 2
        (first, letters), (second, more) = self.sift(posts[:middle]), self.sift(posts[middle:])
        return first + second, letters + more

    def _try_alone(self, post: Post) -> tuple[Written, list[Letter]]:
        for _ in range(_TRIES_ALONE):
            try:
                return self.patiently(self.processor.process, [post]), []
            except HaltError:
                raise
            except BadPostError as error:
                return Written(), [dead_letter(post, str(error))]
            except Exception as error:
                detail = str(getattr(error, "orig", error)).partition("\n")[0][:300]
                reason = f"{kind_of(error)}: {detail}"
            self._rehearse()
        return Written(), [dead_letter(post, reason)]

    def _rehearse(self) -> None:
        """Classify and write a harmless post, and roll it back."""
        store = self.processor.store
        post = Post(
            platform="rehearsal", id=secrets.token_hex(), text="صباح الخير", created_at=now()
        )
        try:
            model = self.patiently(self.processor.classifier)
            with suppress(_RolledBack):
                rehearsal = Processor(_Rehearsal(store.engine, store.settings), model)
                self.patiently(rehearsal.process, [post])
        except HaltError:
            raise
        except Exception as error:
            # This message cannot quote collected text.
            cause = str(getattr(error, "orig", error)).partition("\n")[0].rstrip(".")
            raise HaltError(
                f"The model or the database fails on any post ({kind_of(error)}: {cause}); "
                "nothing was lost, so fix it and start again."
            ) from None

    def _pause(self, attempt: int, reason: str) -> None:
        RETRIES.labels(reason).inc()
        if attempt % 15 == 0:
            log.warning("The database does not answer; trying again.", extra={"reason": reason})
        if self._give_up.is_set():
            raise HaltError(
                "Stopped while the database did not answer; nothing was lost, so start it and "
                "try again."
            )
        # A stop cuts the pause short for one last try, since the database may be back.
        self._give_up.wait(min(0.05 * 2 ** min(attempt, 10), _LONGEST_PAUSE_SECONDS))


class _RolledBack(Exception):
    pass


class _Rehearsal(Store):
    @contextmanager
    def write(self, *, exclusive: bool = False) -> Iterator[Connection]:
        with super().write(exclusive=exclusive) as connection:
            yield connection
            raise _RolledBack


def _is_outage(error: Exception) -> bool:
    state = getattr(getattr(error, "orig", None), "sqlstate", None) or ""
    passing = (exc.OperationalError, exc.InterfaceError, exc.TimeoutError, exc.DisconnectionError)
    cut_off = isinstance(error, exc.DBAPIError) and error.connection_invalidated
    return cut_off or (isinstance(error, passing) and not state.startswith(_LIMIT_CLASS))
