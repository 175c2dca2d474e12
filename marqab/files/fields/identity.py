"""Stable ids for rows that have no platform or no id of their own."""

from array import array
from collections import Counter
from dataclasses import dataclass, field
from datetime import timedelta

from marqab.files.records import Reading
from marqab.masking import LONE_HANDLE, USER, mask_names
from marqab.post import DATASET_PREFIX, Capture
from marqab.pseudonyms import Pseudonymiser
from marqab.text import unicode_form
from marqab.translation import Message


@dataclass
class Survey:
    """What a first pass over a file finds."""

    # One digest a row, and 0 for a row that is empty or rejected.
    digests: array = field(default_factory=lambda: array("Q"))
    needs_dataset: bool = False


def survey(reading: Reading, pseudonymiser: Pseudonymiser) -> Survey:
    found = Survey()
    for row in reading:
        capture = None if row.problem or not row.text else row.capture
        digest = (pseudonymiser.row_digest(capture.id, _content(capture)) or 1) if capture else 0
        found.digests.append(digest)
        found.needs_dataset |= capture is not None and not (capture.platform and capture.id)
    return found


class Keys:
    """Gives each capture of one file its `(platform, id)`, the same every time it is read."""

    def __init__(self, dataset: str | None, pseudonymiser: Pseudonymiser, reading: Reading) -> None:
        self._dataset, self._pseudonymiser, self._reading = dataset, pseudonymiser, reading
        self._occurrences: Counter[int] = Counter()
        # The digest of the first text under each key, by the digest of the key.
        self._texts: dict[int, int] = {}

    def assign(self, capture: Capture) -> bool:
        """Fill in the key, and return whether it is the first row of the file to have it."""
        if not capture.id:
            self._by_content(capture)
            return True
        in_dataset = not capture.platform
        capture.platform = capture.platform or f"{DATASET_PREFIX}{self._dataset}"
        key, text = hash(capture.key), hash(capture.text)
        if key not in self._texts:
            self._texts[key] = text
            return True
        if self._texts[key] == text or capture.edited_at or not self._reading.fields:
            return False
        if in_dataset:
            self._reading.note(
                Message("Rows that share an id but not a text were kept as separate posts.")
            )
            capture.id = f"{capture.id}#{self._pseudonymiser.row_digest(_content(capture)):016x}"
            return self.assign(capture)
        self._reading.note(
            Message(
                "Rows that share a platform and an id were read as versions of one post; if they "
                "are not, choose another id column.",
                cli="See --id-column.",
            )
        )
        # The row lower in the file is the later version.
        self._occurrences[key] += 1
        capture.captured_at += timedelta(microseconds=self._occurrences[key])
        return False

    def _by_content(self, capture: Capture) -> None:
        parts = (_content(capture), capture.author_id or "", capture.thread_id or "")
        digest = self._pseudonymiser.row_digest(*parts)
        self._occurrences[digest] += 1
        own = f"{digest:016x}-{self._occurrences[digest]}"
        capture.id = f"{self._dataset}:{own}" if capture.platform else own
        capture.platform = capture.platform or f"{DATASET_PREFIX}{self._dataset}"


def _content(capture: Capture) -> str:
    """What stays the same when a spreadsheet saves the row again: not spacing, and not seconds."""
    # Stored ids derive from this, so it must not follow changes to `mask` or to the watches.
    text = LONE_HANDLE.sub(USER, mask_names(capture.text, capture.names))
    text = unicode_form("NFC", " ".join(text.split()))
    return f"{capture.created_at and capture.created_at.timestamp() // 60}\n{text}"
