"""Groups of near-identical texts: what a campaign looks like when its authors paste and tweak.

`near_identical` decides what is a copy, for alerts, campaigns and rates. `wording_of` is a quick
guess at the same thing, stored with each post for views that are too large to read.
"""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from zlib import crc32

import numpy as np

from marqab.text import normalise_many, words

SHINGLE = 4
SIMILARITY = 0.65
# Many people type the same short insult without copying it from anyone.
MIN_WORDS = 4
# Similar texts almost always share one of their few smallest shingles, so only texts that do are
# compared, and only with the newest of those: the work stays linear.
SKETCH = 4
CANDIDATES = 6
MAX_LENGTH = 1000
_FEWEST_WORDINGS, _NEAR_ORIGINAL = 3, 0.6
_WORDING_PAIRS = 3
_MIXER = np.uint32(0x9E3779B1)
_VARIABLE = re.compile(r"https?://\S+|@\w+|\d+")
_HASHTAG = re.compile(r"#\w+")


def near_identical(texts: Sequence[str]) -> list[list[int]]:
    """Groups of two or more texts, each as its indexes in `texts`, in order.

    Two texts are in one group if they share `SIMILARITY` of their four-letter sequences, and
    a text also joins a group if it is nearly that like what most of the group says.
    Spelling is folded, and links, handles, hashtags and numbers are ignored.
    """
    same: dict[str, list[int]] = defaultdict(list)
    for index, text in enumerate(_compared(texts)):
        if text:
            same[text].append(index)
    groups: dict[int, list[int]] = defaultdict(list)
    for group, indexes in zip(_linked(list(same)), same.values(), strict=True):
        groups[group] += indexes
    return [sorted(group) for group in groups.values() if len(group) > 1]


def wording_of(folded: str) -> int:
    """A number that most copies of a text share, even after a small change; 0 for a short text.

    It is made from the text's three pairs of words with the smallest checksums. Give it the
    folded words of a text `without_tags`.
    """
    spelt = " ".join(filter(str.isalpha, folded[:MAX_LENGTH].split()))
    if len(own := spelt.encode().split()) < MIN_WORDS:
        return 0
    pairs = set(map(crc32, own[1:], map(crc32, own)))
    smallest = str(sorted(pairs)[:_WORDING_PAIRS]).encode()
    return int.from_bytes(blake2b(smallest, digest_size=8).digest()) >> 1


def without_tags(text: str) -> str:
    """A long hashtag or link would make copies of all the short posts that carry it."""
    return _VARIABLE.sub(" ", _HASHTAG.sub(" ", text[: 2 * MAX_LENGTH]))


def _compared(texts: Sequence[str]) -> list[str]:
    """The part of each text that is compared; nothing of one that is too short."""
    plain = list(map(without_tags, texts))
    found = (words(text[:MAX_LENGTH]) for text in normalise_many(plain))
    return [" ".join(own) if len(own) >= MIN_WORDS else "" for own in found]


def _linked(texts: list[str]) -> list[int]:
    """For each text, a number that it shares with the rest of its group."""
    parents = list(range(len(texts)))

    def group_of(index: int) -> int:
        while parents[index] != index:
            parents[index] = parents[parents[index]]
            index = parents[index]
        return index

    recent: dict[int, list[int]] = defaultdict(list)
    shingles = list(_shingles(texts))
    for index, own in enumerate(shingles):
        sketch, as_set = [recent[key] for key in own[:SKETCH]], set(own)
        for other in {other for entries in sketch for other in entries}:
            if _similar(as_set, shingles[other]):
                parents[group_of(index)] = group_of(other)
        for entries in sketch:
            entries.append(index)
            del entries[:-CANDIDATES]
    # Two copies with two changes each are far apart, but both are near the text they came from.
    originals = _originals(shingles, list(map(group_of, range(len(texts)))))
    holders: dict[int, list[int]] = defaultdict(list)
    for group, original in originals.items():
        for key in original:
            holders[key].append(group)
    for index, own in enumerate(shingles):
        if len(known := holders.keys() & own) >= _NEAR_ORIGINAL * len(own):
            hits = Counter(group for key in known for group in holders[key][:CANDIDATES])
            ((group, shared),) = hits.most_common(1)
            if shared >= _NEAR_ORIGINAL * (len(own) + len(originals[group]) - shared):
                parents[group_of(index)] = group_of(group)
    return list(map(group_of, range(len(texts))))


def _originals(shingles: Sequence[Sequence[int]], groups: list[int]) -> dict[int, list[int]]:
    """For each group of several wordings, the shingles that most of them have."""
    sizes = Counter(groups)
    counts: dict[int, Counter[int]] = defaultdict(Counter)
    for own, group in zip(shingles, groups, strict=True):
        if sizes[group] >= _FEWEST_WORDINGS:
            counts[group].update(own)
    return {
        group: [key for key, number in found.items() if 2 * number > sizes[group]]
        for group, found in counts.items()
    }


def _shingles(texts: list[str]) -> Iterator["array[int]"]:
    """Each text's different four-letter sequences as numbers, in order."""
    codes = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32)
    hashes = np.zeros(max(len(codes) - SHINGLE + 1, 0), np.uint32)
    for offset in range(SHINGLE):
        hashes = (hashes ^ hashes >> 15 ^ codes[offset : offset + len(hashes)]) * _MIXER
    start = 0
    for text in texts:
        own = hashes[start : start + len(text) - SHINGLE + 1].tolist()
        yield array("I", sorted(set(own)))
        start += len(text)


def _similar(one: set[int], other: Sequence[int]) -> bool:
    if not SIMILARITY * len(one) <= len(other) <= len(one) / SIMILARITY:
        return False
    shared = len(one.intersection(other))
    return shared >= SIMILARITY * (len(one) + len(other) - shared)
