"""Groups of near-identical texts: what a campaign looks like when its authors paste and tweak.

`near_identical` decides what is a copy, for alerts, campaigns and rates. `wording_of` is a quick
guess at the same thing, stored with each post for views that are too large to read.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from hashlib import blake2b
from zlib import crc32

import numpy as np

from marqab.shingles import CANDIDATES, Shingles
from marqab.text import normalise_many, words

SIMILARITY = 0.65
# Many people type the same short insult without copying it from anyone.
MIN_WORDS = 4
MAX_LENGTH = 1000
_FEWEST_WORDINGS, _NEAR_ORIGINAL = 3, 0.6
_WORDING_PAIRS = 3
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
    if not texts:
        return parents

    def group_of(index: int) -> int:
        while parents[index] != index:
            parents[index] = parents[parents[index]]
            index = parents[index]
        return index

    shingles = Shingles(texts)
    for one, other in shingles.candidates(SIMILARITY):
        if group_of(one) != group_of(other) and _similar(shingles.of(one), shingles.of(other)):
            parents[group_of(one)] = group_of(other)
    # Two copies with two changes each are far apart, but both are near the text they came from.
    originals = _originals(shingles, list(map(group_of, range(len(texts)))))
    holders: dict[int, list[int]] = defaultdict(list)
    for group, original in originals.items():
        for key in original:
            holders[key].append(group)
    may_be_near = shingles.number_among(list(holders)) >= _NEAR_ORIGINAL * shingles.sizes
    for index in np.flatnonzero(may_be_near).tolist():
        own = shingles.of(index)
        if len(known := holders.keys() & own) >= _NEAR_ORIGINAL * len(own):
            hits = Counter(group for key in known for group in holders[key][:CANDIDATES])
            ((group, shared),) = hits.most_common(1)
            if shared >= _NEAR_ORIGINAL * (len(own) + len(originals[group]) - shared):
                parents[group_of(index)] = group_of(group)
    return list(map(group_of, range(len(texts))))


def _originals(shingles: Shingles, groups: list[int]) -> dict[int, list[int]]:
    """For each group of several wordings, the shingles that most of them have."""
    sizes = Counter(groups)
    counts: dict[int, Counter[int]] = defaultdict(Counter)
    for index, group in enumerate(groups):
        if sizes[group] >= _FEWEST_WORDINGS:
            counts[group].update(shingles.of(index))
    return {
        group: [key for key, number in found.items() if 2 * number > sizes[group]]
        for group, found in counts.items()
    }


def _similar(one: list[int], other: list[int]) -> bool:
    shared = len(set(one).intersection(other))
    return shared >= SIMILARITY * (len(one) + len(other) - shared)
