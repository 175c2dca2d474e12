"""Long work that a page starts and then watches. Its state is in the store, for every server."""

import logging
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Literal

from sqlalchemy.exc import OperationalError

from marqab.errors import MarqabError
from marqab.storage.locks import release_lease, take_lease
from marqab.storage.store import Store
from marqab.stream.logs import kind_of
from marqab.translation import Message, pack, unpack

BEAT_SECONDS = 1.0
# With no sign of life for this long, the process that ran the work has ended.
SILENCE_SECONDS = 45

Progress = Callable[[int, int], None]
log = logging.getLogger(__name__)


@dataclass
class Task:
    action: str
    state: Literal["running", "done", "stopped", "failed"] = "running"
    done: int = 0
    total: int = 0
    problem: str = ""


class _Stopped(Exception):
    pass


def start_task(store: Store, name: str, action: str, work: Callable[[Progress], object]) -> Task:
    """One task of a name runs at a time. It can be stopped whenever it reports progress."""
    holder = secrets.token_hex(8)
    if not take_lease(store, name, holder, SILENCE_SECONDS):
        raise MarqabError("That work is already under way: wait for it, or stop it.")
    store.set_state(f"stop:{name}", None)
    _save(store, name, task := Task(action))
    threading.Thread(
        target=_watch, args=[store, name, holder, replace(task), work], daemon=True
    ).start()
    return task


def read_task(store: Store, name: str) -> Task | None:
    if (saved := store.get_state(f"task:{name}")) is None:
        return None
    is_silent = time.time() - saved.pop("beat") > SILENCE_SECONDS
    task = Task(**saved | {"problem": unpack(saved["problem"])})
    return replace(task, state="stopped") if is_silent and task.state == "running" else task


def stop_task(store: Store, name: str) -> None:
    store.set_state(f"stop:{name}", True)


def _watch(
    store: Store, name: str, holder: str, task: Task, work: Callable[[Progress], object]
) -> None:
    stop = threading.Event()
    worker = threading.Thread(target=_run, args=[task, work, stop], daemon=True)
    worker.start()
    while worker.is_alive():
        # A busy database delays the news, and is no reason to give up the work.
        with suppress(OperationalError):
            take_lease(store, name, holder, SILENCE_SECONDS)
            _save(store, name, replace(task, state="running"))
            if store.get_state(f"stop:{name}"):
                stop.set()
        worker.join(BEAT_SECONDS)
    _save(store, name, task)
    release_lease(store, name, holder)


def _run(task: Task, work: Callable[[Progress], object], stop: threading.Event) -> None:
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
        task.state, task.problem = (
            "failed",
            Message("Something went wrong; the server's log says what."),
        )


def _save(store: Store, name: str, task: Task) -> None:
    facts = {"problem": pack(task.problem), "beat": time.time()}
    store.set_state(f"task:{name}", asdict(task) | facts)
