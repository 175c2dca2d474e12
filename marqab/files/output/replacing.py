"""Output files that appear whole or not at all."""

import os
import secrets
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from marqab.errors import MarqabError

_NEW_FILE = os.O_RDWR | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
_DESCRIPTORS = Path("/proc/self/fd")


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """An owner-only file that takes the place of `path` only once it is whole."""
    if path.is_dir() or not path.parent.is_dir():
        raise MarqabError(f"{path} is not a file name in a folder that exists.")
    if path.exists() and not path.is_file():
        with path.open("wb") as device:
            yield device
        return
    path = path.resolve()
    draft = path.with_name(f".marqab-{secrets.token_hex(8)}")
    with unwinding_on_signals(), ExitStack() as cleanup:
        cleanup.callback(draft.unlink, missing_ok=True)
        nameless = _nameless_file(path.parent)
        descriptor = nameless or os.open(draft, _NEW_FILE, 0o600)
        try:
            with os.fdopen(descriptor, "w+b", closefd=False) as file:
                yield file
            # The new content must be on the disk before the old goes.
            os.fsync(descriptor)
            if nameless:
                _give_name(descriptor, draft)
        finally:
            os.close(descriptor)
        draft.replace(path)


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """`kill` and a closed terminal end Python at once, which would leave drafts behind."""
    names = ("SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    with ExitStack() as handlers:
        for number in (getattr(signal, name) for name in names if hasattr(signal, name)):
            if signal.getsignal(number) is signal.SIG_DFL:
                handlers.callback(signal.signal, number, signal.SIG_DFL)
                signal.signal(number, lambda received, _: sys.exit(128 + received))
        yield


def _nameless_file(folder: Path) -> int | None:
    """On Linux, a file that vanishes with its process, however that ends."""
    if not (hasattr(os, "O_TMPFILE") and _DESCRIPTORS.is_dir()):
        return None
    try:
        return os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o600)
    except OSError:
        return None


def _give_name(descriptor: int, path: Path) -> None:
    # Only with a folder's descriptor does Python follow the link to the open file.
    folder = os.open(_DESCRIPTORS, os.O_RDONLY)
    try:
        os.link(str(descriptor), path, src_dir_fd=folder)
    finally:
        os.close(folder)
