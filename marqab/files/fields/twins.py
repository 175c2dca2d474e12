"""Finding the rows of a file that earlier imports have already brought in.

A row with a platform and an id needs none of this to count once. Any other is the twin of an
earlier row with the same cells, or the same text, date and author. Equal texts are no proof alone,
since people do write the same words, so a twin must be distinct or lie in a run of twins.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from marqab.files.fields.identity import Survey
from marqab.storage.write.imports import Fingerprints

Places = NDArray[np.int64]

_SHORTEST_RUN = 3
_COPIED_SHARE = 0.9
_ODD = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Earlier:
    dataset: str
    rows: Fingerprints
    # The file has this one's name, or the user has put it in this one's dataset.
    is_namesake: bool
    is_chosen: bool
    platforms: tuple[str, ...]

    @property
    def is_rebuilt(self) -> bool:
        """Its rows were made from stored posts, so their cells and authors are not known."""
        return not self.rows["cells"].any()


class Twins:
    """Give `compare` each earlier import in turn, and then call `finish`."""

    def __init__(self, found: Survey) -> None:
        self._survey, self._rows = found, found.fingerprints
        # For each row, the `key_digest` of its twin's post, or 0.
        self.keys = np.zeros(len(self._rows), np.uint64)
        # The row is written exactly as its twin was, and is now read another way.
        self.is_reread = np.zeros(len(self._rows), bool)
        # The row or its twin lacks a platform or an id, so it must take its twin's key.
        self.is_adopted = np.zeros(len(self._rows), bool)
        # The row's twin had another id, so the file's ids say nothing.
        self.is_renumbered = False
        # The dataset of a file of which this one is a copy, whether longer or shorter.
        self.home: str | None = None
        # For each dataset, the rows that are like its own with no proof that they are the same.
        self._doubts: dict[str, NDArray[np.bool_]] = {}
        # Where the twins' posts are.
        self.platforms: set[str] = set()
        self._same_texts: list[Earlier] = []

    def compare(self, earlier: Earlier) -> None:
        known = earlier.rows
        if not np.isin(self._rows["text"], known["text"]).any():
            return
        twin = np.full(len(self._rows), -1)
        for digests in self._ways_to_match(earlier):
            self._pair(twin, known, *digests)
        own, theirs = (_by_occurrence(_mixed(rows, "text", "id")) for rows in (self._rows, known))
        if np.isin(own, theirs).sum() >= _COPIED_SHARE * max(len(own), len(theirs)):
            self._same_texts.append(earlier)
        self._settle(earlier, twin)

    def finish(self) -> None:
        """Find a file that has since had dates or a few texts corrected, or columns left out.

        It comes last, so that a row is never given a twin of another date when it has an exact one.
        """
        own = _mixed(self._rows, "text", "id")
        for earlier in self._same_texts:
            known, twin = earlier.rows, np.full(len(own), -1)
            is_named = earlier.is_namesake or earlier.is_rebuilt
            is_named = is_named and len(np.unique(own)) >= _SHORTEST_RUN
            if is_named or 2 * np.isin(self.keys, known["key"]).sum() > len(own):
                self._pair(twin, known, own, _mixed(known, "text", "id"))
                by_text = twin >= 0
                self._pair(
                    twin, known, *(_mixed(rows, "context", "id") for rows in (self._rows, known))
                )
                self._accept(earlier, twin, by_text | ((twin >= 0) & self._survey.is_distinct))
                self.home = self.home or earlier.dataset

    @property
    def doubted_datasets(self) -> set[str]:
        """Those that may already hold rows for which no twin was accepted."""
        return {name for name, rows in self._doubts.items() if (self.keys[rows] == 0).any()}

    def _settle(self, earlier: Earlier, twin: Places) -> None:
        """Accept the pairs that are surely the same posts, and note the others as doubts."""
        known = earlier.rows
        paired = twin >= 0
        share = paired.sum() / min(len(self._rows), len(known))
        if earlier.is_chosen or self._is_overlap(paired, share, len(known)):
            sure = paired
            self.home = self.home or (earlier.dataset if share >= _COPIED_SHARE else None)
        elif earlier.is_rebuilt:
            sure = paired & self._survey.has_real_ids
        else:
            sure = paired & (self._survey.is_distinct | ~self._rows["loose"])
        self._accept(earlier, twin, sure)
        self._note_doubts(earlier, paired & ~sure)

    def _ways_to_match(self, earlier: Earlier) -> list[tuple[Any, Any]]:
        own = self._rows
        if earlier.is_rebuilt:
            own = own.copy()
            own["context"] = self._survey.minutes
        ways = [("cells",), ("text", "context", "id")]
        if self._survey.is_unnumbered and self._rows["loose"].all():
            ways.append(("text", "context"))
        if self._survey.has_real_ids:
            ways.append(("text", "id"))
        return [(_mixed(own, *way), _mixed(earlier.rows, *way)) for way in ways]

    def _pair(self, twin: Places, known: Fingerprints, own: Any, theirs: Any) -> None:
        """Pair the rows that are still free, the second with a digest to the second, and so on."""
        is_free = ~np.isin(known["key"], self.keys)
        is_free[twin[twin >= 0]] = False
        here, there = np.flatnonzero((twin < 0) & (self.keys == 0)), np.flatnonzero(is_free)
        _, ours, others = np.intersect1d(
            _by_occurrence(own[here]), _by_occurrence(theirs[there]), return_indices=True
        )
        twin[here[ours]] = there[others]

    def _is_overlap(self, paired: NDArray[np.bool_], share: float, known: int) -> bool:
        """Whether one file lies within the other, or they share a run of different texts."""
        texts = self._rows["text"]
        if share == 1 and (known == len(texts) or len(np.unique(texts[paired])) > 1):
            return True
        runs = np.cumsum(~paired)[paired].astype(np.uint64)
        _, firsts = np.unique(texts[paired] + runs * _ODD, return_index=True)
        return bool(np.bincount(runs[firsts].astype(np.int64), minlength=1).max() >= _SHORTEST_RUN)

    def _accept(self, earlier: Earlier, twin: Places, places: NDArray[np.bool_]) -> None:
        rows, twins = self._rows[places], earlier.rows[twin[places]]
        self.is_adopted[places] = rows["loose"] | twins["loose"]
        if self.is_adopted[places].any():
            self.platforms.update(earlier.platforms)
        self.keys[places] = twins["key"]
        is_same_row = rows["cells"] == twins["cells"]
        self.is_reread[places] = is_same_row & (rows["context"] != twins["context"])
        self.is_renumbered |= self._survey.is_unnumbered and bool((rows["id"] != twins["id"]).any())

    def _note_doubts(self, earlier: Earlier, unsure: NDArray[np.bool_]) -> None:
        rows, known = self._rows, earlier.rows
        unclaimed = known[~np.isin(known["key"], self.keys)]
        alike = (self.keys == 0) & np.isin(rows["text"], unclaimed["text"])
        alike &= rows["loose"] | known["loose"].any()
        is_most = 2 * len(np.unique(rows["text"][alike])) > min(len(rows), len(known))
        if (doubted := alike if is_most else unsure).any():
            self._doubts[earlier.dataset] = doubted | self._doubts.get(earlier.dataset, False)


def _mixed(rows: Fingerprints, *names: str) -> NDArray[np.uint64]:
    mixed = np.zeros(len(rows), np.uint64)
    for name in names:
        mixed = mixed * _ODD + rows[name]
    return mixed


def _by_occurrence(digests: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Makes equal digests differ, by how many of them came before."""
    order = np.argsort(digests, kind="stable")
    ranks = np.empty(len(digests), np.uint64)
    ranks[order] = np.arange(len(digests)) - digests[order].searchsorted(digests[order])
    return digests + ranks * _ODD
