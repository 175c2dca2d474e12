"""Which post each row of a file is, the same every time that the file is read."""

from array import array
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from html import unescape

import numpy as np

from marqab.files.records import Reading, Row
from marqab.masking import LONE_HANDLE, USER, mask, mask_names
from marqab.post import DATASET_PREFIX, Capture
from marqab.pseudonyms import Pseudonymiser
from marqab.storage.write.imports import FINGERPRINT, Fingerprints, PostKey, key_digest
from marqab.text import unicode_form
from marqab.translation import Message

# Shorter ids are often only the numbers of a sheet's rows.
SHORTEST_REAL_ID = 7
_DIGESTS = ("cells", "context", "text", "id")


@dataclass
class Survey:
    """What a first pass over a file finds."""

    # One digest a row, and 0 for a row that is empty or rejected.
    digests: array
    # One for each row that is a post.
    fingerprints: Fingerprints
    # For each of those, whether more than its text marks it out: a time, an author or a real id.
    is_distinct: Fingerprints
    # For each of those, the minute of writing, or 0.
    minutes: Fingerprints
    # It has no ids, or only 1, 2, 3, which change when a row is added at the top.
    is_unnumbered: bool
    has_real_ids: bool


def survey(reading: Reading, pseudonymiser: Pseudonymiser) -> Survey:
    digest = pseudonymiser.row_digest
    digests, parts, flags = array("Q"), array("Q"), bytearray()
    numbers: list[int] = []
    has_other_ids, has_real_ids = False, True
    for row in reading:
        if not (capture := None if row.problem or not row.text else row.capture):
            digests.append(0)
            continue
        text, is_loose = _plain(capture), not (capture.platform and capture.id)
        digests.append(digest(capture.id, f"{_minute(capture)}\n{text}") or 1)
        parts.extend(_digests(row, capture, text, pseudonymiser))
        flags.extend((is_loose, _is_distinct(capture)))
        has_real_ids &= len(capture.id) >= SHORTEST_REAL_ID
        if capture.id.isdecimal() and len(capture.id) < SHORTEST_REAL_ID:
            numbers.append(int(capture.id))
        elif capture.id:
            has_other_ids = True
    prints = np.zeros(len(flags) // 2, FINGERPRINT)
    *columns, minutes = np.frombuffer(parts, np.uint64).reshape(-1, len(_DIGESTS) + 1).T
    for name, column in zip(_DIGESTS, columns, strict=True):
        prints[name] = column
    prints["loose"], is_distinct = np.frombuffer(flags, bool).reshape(-1, 2).T
    counts_rows = max(numbers, default=0) <= len(digests) + 1 and min(numbers, default=0) <= 2
    is_unnumbered = counts_rows and not has_other_ids
    return Survey(digests, prints, is_distinct, minutes.copy(), is_unnumbered, has_real_ids)


def stored_digests(capture: Capture, pseudonymiser: Pseudonymiser) -> tuple[int, int, int]:
    """Its text, id and time, in forms that a row and the post stored from it agree on."""
    digest, masked = pseudonymiser.quick_digest, mask(unescape(capture.text), capture.names)
    id = pseudonymiser.safe_id(capture.id)
    return digest(_tidy(masked)), digest(id), int(_minute(capture) or 0) % 2**64


def line_digest(line: str, pseudonymiser: Pseudonymiser) -> int:
    """The start of the id that a line of plain text gets."""
    return pseudonymiser.row_digest(_content(Capture(platform="", id="", text=line)), "", "")


def _digests(row: Row, capture: Capture, text: str, pseudonymiser: Pseudonymiser) -> list[int]:
    digest = pseudonymiser.quick_digest
    home = f"{capture.platform} {bool(capture.platform and capture.id)}"
    about = (_minute(capture), capture.author_id, capture.thread_id, row.watch)
    return [
        digest(home, text, *(str(cell) for cell in row.values.values() if cell not in ("", None))),
        digest(home, *map(str, about)),
        *stored_digests(capture, pseudonymiser),
    ]


def _is_distinct(capture: Capture) -> bool:
    if len(capture.id) >= SHORTEST_REAL_ID:
        return True
    # A date with no time falls on the hour in most zones.
    written = capture.created_at
    return written is not None and bool(capture.author_id or written.minute or written.second)


class Keys:
    """Gives each capture of one file its `(platform, id)`.

    `taken` holds the `key_digest` of each earlier post that some row of the file is known to be.
    """

    def __init__(
        self,
        dataset: str,
        pseudonymiser: Pseudonymiser,
        reading: Reading,
        taken: Collection[int] = (),
    ) -> None:
        self._dataset, self._pseudonymiser, self._reading = dataset, pseudonymiser, reading
        self._taken = taken
        self._occurrences: Counter[int] = Counter()
        # The digest of the first text under each key, by the digest of the key.
        self._texts: dict[int, int] = {}

    def adopt(self, capture: Capture, key: PostKey) -> bool:
        """Give the row an earlier post's key, and return whether it is the first to have it."""
        capture.platform, capture.id = key
        is_first = hash(key) not in self._texts
        self._texts.setdefault(hash(key), hash(capture.text))
        return is_first

    def assign(self, capture: Capture) -> bool:
        """Give the row its own key, and return whether it is the first to have it."""
        in_dataset = not capture.platform
        capture.id = self._pseudonymiser.safe_id(capture.id)
        home = capture.platform or f"{DATASET_PREFIX}{self._dataset}"
        if not capture.id or (in_dataset and self._is_another_rows((home, capture.id), capture)):
            self._by_content(capture, home)
            return True
        capture.platform = home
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

    def _is_another_rows(self, key: PostKey, capture: Capture) -> bool:
        is_repeat = self._texts.get(hash(key)) == hash(capture.text)
        return bool(self._taken) and not is_repeat and key_digest(*key) in self._taken

    def _by_content(self, capture: Capture, home: str) -> None:
        parts = (_content(capture), capture.author_id or "", capture.thread_id or "")
        digest = self._pseudonymiser.row_digest(*parts)
        prefix = f"{self._dataset}:" if capture.platform else ""
        capture.platform = home
        while True:
            self._occurrences[digest] += 1
            capture.id = f"{prefix}{digest:016x}-{self._occurrences[digest]}"
            if key_digest(*capture.key) not in self._taken:
                return


def _content(capture: Capture) -> str:
    """What stays the same when a spreadsheet saves the row again: not spacing, and not seconds."""
    return f"{_minute(capture)}\n{_plain(capture)}"


def _minute(capture: Capture) -> float | None:
    return capture.created_at.timestamp() // 60 if capture.created_at else None


def _plain(capture: Capture) -> str:
    # Stored ids derive from this, so it must not follow changes to `mask` or to the watches.
    return _tidy(LONE_HANDLE.sub(USER, mask_names(capture.text, capture.names)))


def _tidy(text: str) -> str:
    return unicode_form("NFC", " ".join(text.split()))
