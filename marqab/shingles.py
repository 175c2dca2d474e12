"""Texts as sets of four-letter sequences, and the pairs of them that may be alike."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Hashes = NDArray[np.uint32]

SHINGLE = 4
# Similar texts almost always share one of their few smallest shingles, so only texts that do are
# compared, and only with the newest of those: the work stays linear.
SKETCH = 4
CANDIDATES = 6
_MIXER = np.uint32(0x9E3779B1)
_SIGNATURE_BITS = 1024
# Texts are worked on so many at a time, which bounds the memory.
_AT_ONCE = 2000


class Shingles:
    """Each text's different shingles as numbers, in order. A text needs `SHINGLE` letters."""

    def __init__(self, texts: Sequence[str]) -> None:
        parts = (_of_texts(texts[n : n + _AT_ONCE]) for n in range(0, len(texts), _AT_ONCE))
        self._hashes, self.sizes, self._signatures = map(np.concatenate, zip(*parts, strict=True))
        self._starts = np.cumsum(self.sizes) - self.sizes

    def of(self, text: int) -> list[int]:
        return self._hashes[(start := self._starts[text]) : start + self.sizes[text]].tolist()

    def number_among(self, hashes: Sequence[int]) -> Ints:
        """For each text, at least as many as it has of these shingles, and seldom more."""
        marked = np.zeros(1 << 22, bool)
        marked[np.array(hashes, np.uint32) >> 10] = True
        return np.add.reduceat(marked[self._hashes >> 10], self._starts, dtype=np.int64)

    def candidates(self, similarity: float) -> list[tuple[int, int]]:
        """Pairs that share a small shingle, less those that cannot share that much of them all."""
        texts, places = np.nonzero(np.arange(SKETCH) < self.sizes[:, None])
        keys = self._hashes[self._starts[texts] + places]
        order = np.lexsort((texts, keys))
        texts, keys, found = texts[order], keys[order], set[tuple[int, int]]()
        for distance in range(1, CANDIDATES + 1):
            same = keys[distance:] == keys[:-distance]
            one, other = texts[distance:][same], texts[:-distance][same]
            # Each bit in which two signatures differ is a shingle that only one of the texts has.
            apart = np.bitwise_count(self._signatures[one] ^ self._signatures[other]).sum(1, int)
            both = self.sizes[one] + self.sizes[other]
            near = both - apart + 1 >= similarity * (both + apart)
            found.update(zip(one[near].tolist(), other[near].tolist(), strict=True))
        return sorted(found)


def _of_texts(texts: Sequence[str]) -> tuple[Hashes, Ints, NDArray[np.uint64]]:
    """All their shingles, text after text; how many each has; and a bit for each shingle."""
    codes = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32)
    hashes = np.zeros(len(codes) - SHINGLE + 1, np.uint32)
    for offset in range(SHINGLE):
        hashes = (hashes ^ hashes >> 15 ^ codes[offset : offset + len(hashes)]) * _MIXER
    owners = np.repeat(np.arange(len(texts)), list(map(len, texts)))
    first, last = owners[: len(hashes)], owners[SHINGLE - 1 :]
    keys = np.sort((first << 32 | hashes)[first == last])
    keys = keys[np.diff(keys, prepend=-1) != 0]
    owners, hashes = keys >> 32, keys.astype(np.uint32)
    bits = np.zeros((len(texts), _SIGNATURE_BITS), bool)
    bits[owners, (hashes >> 16) % _SIGNATURE_BITS] = True
    return hashes, np.bincount(owners), np.packbits(bits, 1).view(np.uint64)
