"""The record that every source yields and every sink takes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Protocol

# Rows with no platform of their own get `dataset:NAME` as theirs.
DATASET_PREFIX = "dataset:"
MAX_TEXT_LENGTH = 200_000


def now() -> datetime:
    return datetime.now(UTC)


@dataclass(slots=True, kw_only=True)
class _Record:
    """Times are aware and in UTC. `None` means "not known", never "none"."""

    platform: str
    id: str
    text: str
    parent_id: str | None = None
    thread_id: str | None = None
    created_at: datetime | None = None
    edited_at: datetime | None = None
    captured_at: datetime = field(default_factory=now)
    url: str | None = None
    # The platform cut the text short, so it must not replace a whole one.
    clipped: bool = False
    reactions: int | None = None
    replies: int | None = None
    shares: int | None = None
    views: int | None = None
    # The columns that an import was told to keep, by name. A blank cell is left out.
    kept: dict[str, str] = field(default_factory=dict)

    @property
    def key(self) -> tuple[str, str]:
        return self.platform, self.id


@dataclass(slots=True, kw_only=True)
class Capture(_Record):
    """A post as parsed, still holding names. It is never stored, sent or logged."""

    # The platform's stable id for the author where it gives one, or else the handle.
    author_id: str | None = None
    # Names of people tagged in the text, as written there.
    names: tuple[str, ...] = ()


@dataclass(slots=True, kw_only=True)
class Post(_Record):
    """A pseudonymised post. `Pseudonymiser.protect` makes one from a capture."""

    author: str | None = None
    watches: tuple[str, ...] = ()
    # Delivered by the API, or by a watch after its first pass. Only such posts raise alerts.
    live: bool = False


class Sink(Protocol):
    def send(self, posts: Sequence[Post]) -> None:
        """Return once the posts are durable, or raise. Sending a post twice is harmless."""

    def close(self) -> None: ...
