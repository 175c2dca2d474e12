"""Groups of near-identical texts: what a campaign looks like when its authors paste and tweak."""

import re
from collections import defaultdict
from collections.abc import Sequence
from zlib import crc32

from marqab.text import normalise_many, words

SHINGLE = 4
SIMILARITY = 0.65
# Many people type the same short insult without copying it from anyone.
MIN_WORDS = 4
# Similar texts almost always share one of their few smallest shingles, so only texts that do are
# compared, and only with the newest groups: the work stays linear.
SKETCH = 4
CANDIDATES = 10
MAX_LENGTH = 1000
_VARIABLE = re.compile(r"https?://\S+|@\w+|\d+")


def near_identical(texts: Sequence[str]) -> list[list[int]]:
    """Groups of two or more texts, each as its indexes in `texts`, in order.

    A text joins the first group whose first text shares `SIMILARITY` of its four-letter sequences.
    Spelling is folded, and links, handles and numbers are ignored.
    """
    groups: dict[int, list[int]] = {}
    shingles: dict[int, set[int]] = {}
    leaders: dict[int, list[int]] = defaultdict(list)
    for index, text in enumerate(normalise_many([_VARIABLE.sub(" ", text) for text in texts])):
        if not (own := _shingles(text)):
            continue
        sketch = sorted(own)[:SKETCH]
        candidates = sorted({leader for key in sketch for leader in leaders[key][-CANDIDATES:]})
        leader = next((other for other in candidates if _similar(own, shingles[other])), index)
        groups.setdefault(leader, []).append(index)
        if leader == index:
            shingles[index] = own
            for key in sketch:
                leaders[key].append(index)
    return [group for group in groups.values() if len(group) > 1]


def _shingles(normalised: str) -> set[int]:
    found = words(normalised[:MAX_LENGTH])
    text = " ".join(found) if len(found) >= MIN_WORDS else ""
    return {crc32(text[i : i + SHINGLE].encode()) for i in range(len(text) - SHINGLE + 1)}


def _similar(one: set[int], other: set[int]) -> bool:
    shared = len(one & other)
    return shared >= SIMILARITY * (len(one) + len(other) - shared)
