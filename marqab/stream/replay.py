"""Trying dead letters again, straight into the store."""

import threading
from collections.abc import Iterable
from typing import NamedTuple

from marqab.storage.collection.dead_letters import (
    drop_dead_letters,
    keep_dead_letters,
    read_dead_letter,
)
from marqab.stream.message import unpack
from marqab.stream.process import Processor
from marqab.stream.recovery import Recovery


class Replayed(NamedTuple):
    stored: int
    failed: int


def replay(processor: Processor, numbers: Iterable[int]) -> Replayed:
    """A letter is removed only after its posts are committed or set aside anew."""
    give_up = threading.Event()
    give_up.set()
    recovery, store = Recovery(processor, give_up), processor.store
    stored = failed = 0
    for number in numbers:
        old = read_dead_letter(store, number)
        posts, letters = unpack(old.payload, old.origin)
        if posts:
            _, refused = recovery.sift(posts)
            stored += len(posts) - len(refused)
            letters += refused
        failed += len(letters)
        keep_dead_letters(store, letters)
        if not any((new.payload, new.origin) == (old.payload, old.origin) for new in letters):
            drop_dead_letters(store, [number])
    return Replayed(stored, failed)
