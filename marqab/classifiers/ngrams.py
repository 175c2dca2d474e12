"""Hashes the character n-grams of words. Every trained model depends on these exact numbers."""

import numpy as np
from numpy.typing import NDArray

from marqab.text import Codes

Hashes = NDArray[np.uint32]

MAX_LETTERS = 15
MULTIPLIER = 0x9E3779B97F4A7C15
_WEIGHTS = (np.cumprod(np.full(MAX_LETTERS + 1, MULTIPLIER, np.uint64)) >> 32).astype(np.uint32)
_STEP, _MIX = np.uint32(0x01000193), np.uint32(0x9E3779B1)
_CONSONANTS = np.ones(0x650, bool)
_CONSONANTS[[ord(letter) for letter in "aeiouywاويء"]] = False
_SIZES = range(2, 6)
# For each hash of the longest word, the letters that a word needs in order to have it too.
_NEEDED = np.array([*(n for size in _SIZES for n in range(size - 2, MAX_LETTERS + 1)), 0, 0, 0])
# By a word's length, how many hashes it has.
HASH_COUNTS = (np.arange(MAX_LETTERS + 1)[:, None] >= _NEEDED).sum(1)


class Block:
    """The hashes of some words, a column for each. All are worked on as if equally long.

    `real` says which hashes a word has; the others are 0.
    """

    def __init__(self, codes: Codes, starts: NDArray[np.int64], lengths: NDArray[np.int64]) -> None:
        longest = lengths.max(initial=1)
        places = np.arange(longest)[:, None]
        inside = places < lengths
        self.real = _NEEDED[longest >= _NEEDED, None] <= lengths
        self.hashes = _hashes(codes.take(starts + places, mode="clip") * inside, inside) * self.real
        self._unreal = (len(self.real) - HASH_COUNTS[lengths]).astype(np.int16)

    def rows(self, bits: int) -> NDArray[np.int32]:
        """Each word's rows in a table of `2**bits`, word after word."""
        return (self.hashes.T[self.real.T] >> (32 - bits)).view(np.int32)

    def sums(self, table: NDArray[np.int8], bits: int) -> NDArray[np.int16]:
        """For each word, the sum of its rows of the table."""
        with_unreal = table.take(self.hashes >> (32 - bits), 0).sum(0, np.int16)
        return with_unreal - self._unreal[:, None] * table[0]


def blocks(codes: Codes, starts: NDArray[np.int64], lengths: NDArray[np.int64]) -> list[Block]:
    """Give the words in order of length, so that each block holds words of nearly one length."""
    size = min(max(len(starts) // 16, 128), 4096)
    cuts = range(0, max(len(starts), 1), size)
    return [Block(codes, starts[cut : cut + size], lengths[cut : cut + size]) for cut in cuts]


def _hashes(letters: Codes, inside: NDArray[np.bool_]) -> Hashes:
    """Of the 2- to 5-grams, of the whole word, and of its consonants."""
    framed = np.ones((len(letters) + 2, letters.shape[1]), np.uint32)
    framed[1:-1] = letters + ~inside
    hashes, grams = [], framed
    for size in _SIZES:
        grams = (grams[:-1] + size) * _STEP + framed[size - 1 :]
        hashes.append(grams)
    whole = (letters * _WEIGHTS[: len(letters), None]).sum(0, np.uint32, keepdims=True)
    # Vowels and doubled letters are what spellings of one word differ by, in Arabizi above all.
    sounded = _CONSONANTS.take(letters, mode="clip") & (letters != framed[:-2])
    terms = letters * sounded * _WEIGHTS.take(sounded.cumsum(0, np.uint8))
    consonants = terms.sum(0, np.uint32, keepdims=True) + 7
    return np.concatenate([*hashes, whole, whole * _STEP + 1, consonants]) * _MIX
