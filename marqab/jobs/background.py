"""Long work that a page starts and then watches. Its state is in the store, for every server."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from sqlalchemy.exc import OperationalError

from marqab.errors import MarqabError
from marqab.storage.store import Store, get_state, set_state
from marqab.stream.logs import kind_of
from marqab.translation import Message, pack_message, unpack_message

BEAT_SECONDS = 1.0
# With no sign of life for this long, the process that ran the work has ended.
SILENCE_SECONDS = 45

OnProgress = Callable[[int, int], None]
log = logging.getLogger(__name__)


@dataclass
class BackgroundTask:
    action: str
    state: Literal["running", "done", "stopped", "failed"] = "running"
    done: int = 0
    total: int = 0
    problem: str = ""


class _Stopped(Exception):
    pass


def start_task(
    store: Store, name: str, action: str, work: Callable[[OnProgress], object]
) -> BackgroundTask:
    """One task of a name runs at a time. It can be stopped whenever it reports progress."""
    task = BackgroundTask(action)
    with store.write(exclusive=True) as connection:
        if (last := _revived(get_state(connection, f"task:{name}"))) and last.state == "running":
            raise MarqabError("That work is already under way: wait for it, or stop it.")
        set_state(connection, f"stop:{name}", None)
        set_state(connection, f"task:{name}", _stored(task))
    threading.Thread(target=_watch, args=[store, name, replace(task), work], daemon=True).start()
    return task


def read_task(store: Store, name: str) -> BackgroundTask | None:
    return _revived(store.get_state(f"task:{name}"))


def stop_task(store: Store, name: str) -> None:
    store.set_state(f"stop:{name}", True)


def _watch(
    store: Store, name: str, task: BackgroundTask, work: Callable[[OnProgress], object]
) -> None:
    stop = threading.Event()
    worker = threading.Thread(target=_run, args=[task, work, stop], daemon=True)
    worker.start()
    while worker.is_alive():
        # A busy database delays the news, and is no reason to give up the work.
        with suppress(OperationalError):
            store.set_state(f"task:{name}", _stored(replace(task, state="running")))
            if store.get_state(f"stop:{name}"):
                stop.set()
        worker.join(BEAT_SECONDS)
    store.set_state(f"task:{name}", _stored(task))


def _run(task: BackgroundTask, work: Callable[[OnProgress], object], stop: threading.Event) -> None:
    def progress(done: int, total: int) -> None:
        task.done, task.total = done, total
        if stop.is_set():
            raise _Stopped

    try:
        work(progress)
        task.state, task.done = "done", task.total
    except _Stopped:
        task.state = "stopped"
    except MarqabError as error:
        task.state, task.problem = "failed", error.message
    except Exception as error:
        log.exception("%s failed: %s", task.action, kind_of(error))
        task.problem = Message("Something went wrong; the server's log says what.")
        task.state = "failed"


def _stored(task: BackgroundTask) -> dict[str, Any]:
    return asdict(task) | {"problem": pack_message(task.problem), "beat": time.time()}


def _revived(stored: dict[str, Any] | None) -> BackgroundTask | None:
    if stored is None:
        return None
    is_silent = time.time() - stored.pop("beat") > SILENCE_SECONDS
    task = replace(BackgroundTask(**stored), problem=unpack_message(stored["problem"]))
    return replace(task, state="stopped") if is_silent and task.state == "running" else task
