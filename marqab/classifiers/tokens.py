"""Turns a batch of texts into words, and each distinct word into hashed character n-grams.

Everything is done on whole arrays: a loop over words would cost more than the network does.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from marqab import text as folding

Integers = NDArray[np.int64]

MAX_TOKENS = 64
# A longer run of letters becomes several tokens.
_MAX_LETTERS = 15
# Who is addressed and what is linked say nothing about a text, and the corpora mask them unevenly.
_NOT_CONTENT = re.compile(
    r"@[A-Za-z0-9_.]+|https?://[!-~]*|www\.[!-~]+|<(?:USER|user|url|number)>|&[gl]t;"
    r"|\[(?:phone|email|link|USER|URL)\]"
)
_TELLING_PUNCTUATION = np.zeros(0x2020, bool)
_TELLING_PUNCTUATION[[ord(mark) for mark in '?!#"«»“”:']] = True
_VOWELS = np.zeros(0x650, bool)
_VOWELS[[ord(letter) for letter in "aeiouywاويء"]] = True
_MULTIPLIERS = np.cumprod(np.full(_MAX_LETTERS + 2, 0x9E3779B97F4A7C15, np.uint64))
_STEP, _MIX = np.uint32(0x01000193), np.uint32(0x9E3779B1)
_NGRAM_SIZES = range(2, 6)
# Words are hashed as if all were of the greatest length. For each true length, the hashes to keep.
_LAST_LETTERS = [end for size in _NGRAM_SIZES for end in range(size - 2, _MAX_LETTERS + 1)]
_REAL_NGRAMS = np.arange(_MAX_LETTERS + 1)[:, None] >= [*_LAST_LETTERS, 0, 0, 0]
_NGRAM_COUNTS = _REAL_NGRAMS.sum(1)
# A mark is spelt in private-use characters, which folding removes, so no text can forge one.
# It is as long as the longest word, so that it can follow the words and leave them in order.
_MARK_CODES, _MARK_LETTERS = 0xE000, _MAX_LETTERS


@dataclass
class Tokens:
    """`words` indexes the distinct words, which are ordered by length, for each token in turn."""

    codes: folding.Codes
    words: Integers
    counts: Integers
    word_starts: Integers
    word_lengths: Integers
    word_keys: NDArray[np.uint64]
    # For each text, how many of its words are in Arabic, Latin and other letters.
    scripts: Integers

    @property
    def starts(self) -> Integers:
        return np.cumsum(self.counts) - self.counts

    @property
    def token_keys(self) -> NDArray[np.uint64]:
        return self.word_keys[self.words]

    @property
    def fitting(self) -> Integers:
        """The texts that a model reads as they are: neither empty nor in need of splitting."""
        return np.flatnonzero((self.counts > 0) & (self.counts <= MAX_TOKENS))

    def ngrams(self, bits: int) -> tuple[NDArray[np.int32], Integers]:
        """The table rows of each distinct word in turn, and how many belong to each word."""
        rows = self._ngram_hashes >> np.uint32(32 - bits)
        return rows.view(np.int32), self.word_sizes

    def word_sums(self, table: NDArray[np.int8], bits: int) -> NDArray[np.int16]:
        """For each distinct word, the sum of its n-grams' rows of the table."""
        rows, sizes = self.ngrams(bits)
        # Words of one length follow each other, and are summed as one block.
        distinct, counts = np.unique(sizes, return_counts=True)
        blocks = zip(np.split(rows, (distinct * counts).cumsum()[:-1]), distinct, strict=True)
        return np.vstack(
            [table.take(own.reshape(-1, n).T, 0).sum(0, np.int16) for own, n in blocks]
        )

    @property
    def word_sizes(self) -> Integers:
        """How many n-grams each distinct word has."""
        return _NGRAM_COUNTS[self.word_lengths]

    @cached_property
    def _ngram_hashes(self) -> NDArray[np.uint32]:
        letters = self.codes.take(self.word_starts[:, None] + np.arange(_MAX_LETTERS), mode="clip")
        return _hashes(letters, self.word_lengths)[_REAL_NGRAMS[self.word_lengths]] * _MIX

    def with_marks(self, texts: Integers, after: Integers, kinds: Integers) -> "Tokens":
        """These tokens, and a mark after each of those in `after`, which are in `texts`.

        A mark's kind is two small numbers. Marks that share either share some n-grams.
        """
        if not len(after):
            return self
        distinct, marks = np.unique(kinds[:, 0] * 16 + kinds[:, 1], return_inverse=True)
        places = np.arange(_MARK_LETTERS)
        parts = np.where(places < 10, distinct[:, None] // 16, distinct[:, None] % 16)
        codes = (_MARK_CODES + parts * 16 + places).astype(np.uint32).ravel()
        starts, lengths = (
            np.arange(len(distinct)) * _MARK_LETTERS,
            np.full(len(distinct), _MARK_LETTERS),
        )
        return replace(
            self,
            codes=np.append(self.codes, codes),
            words=np.insert(self.words, after + 1, len(self.word_keys) + marks),
            counts=self.counts + np.bincount(texts, minlength=len(self.counts)),
            word_starts=np.append(self.word_starts, len(self.codes) + starts),
            word_lengths=np.append(self.word_lengths, lengths),
            word_keys=np.append(self.word_keys, _keys(codes, starts, lengths)),
        )


def content(text: str) -> str:
    """The text with no handles or links."""
    return _NOT_CONTENT.sub(" ", text)


def tokenise(texts: Sequence[str]) -> Tokens:
    codes = folding.fold([content(text) for text in texts])
    kinds = folding.kinds(codes)
    starts, lengths = _spans(codes, kinds)
    ends = np.flatnonzero(kinds == folding.END)
    counts = np.diff(np.searchsorted(starts, ends), prepend=0)
    keys, firsts, words = np.unique(_keys(codes, starts, lengths), True, True)
    # A word may begin with a digit, as Arabizi's do, so its last letter names its script too.
    script = np.maximum(kinds[starts], kinds[starts + lengths - 1])
    owners = np.repeat(np.arange(len(texts)) * 9, counts)
    scripts = np.bincount(owners + script, minlength=len(texts) * 9).reshape(-1, 9)
    return Tokens(
        codes, words, counts, starts[firsts], lengths[firsts], keys, scripts[:, folding.ARABIC :]
    )


def _spans(codes: folding.Codes, kinds: NDArray[np.uint8]) -> tuple[Integers, Integers]:
    in_word = kinds >= folding.DIGIT
    kept = in_word | (kinds == folding.SYMBOL) | _TELLING_PUNCTUATION.take(codes, mode="clip")
    joined = in_word[1:] & in_word[:-1]
    starts = np.flatnonzero(kept & ~np.append(False, joined))
    lengths = np.flatnonzero(kept & ~np.append(joined, False)) + 1 - starts
    pieces = (lengths + _MAX_LETTERS - 1) // _MAX_LETTERS
    offsets = places_within(pieces) * _MAX_LETTERS
    starts, lengths = np.repeat(starts, pieces), np.repeat(lengths, pieces)
    return starts + offsets, np.minimum(lengths - offsets, _MAX_LETTERS)


def places_within(sizes: Integers) -> Integers:
    """0, 1, 2 and so on within each of the runs whose sizes are given."""
    return np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)


def _keys(codes: folding.Codes, starts: Integers, lengths: Integers) -> NDArray[np.uint64]:
    """A number that identifies each word, with its length in the top bits."""
    positions = places_within(lengths)
    terms = codes.take(np.repeat(starts, lengths) + positions) * _MULTIPLIERS.take(positions)
    sums: NDArray[Any] = (
        np.add.reduceat(terms, np.cumsum(lengths) - lengths) if len(terms) else terms
    )
    return (sums >> np.uint64(4)) | (lengths.astype(np.uint64) << np.uint64(60))


def _hashes(letters: folding.Codes, lengths: Integers) -> NDArray[np.uint32]:
    """Hashes of the 2- to 5-grams, of the whole word, and of its consonants."""
    inside = np.arange(_MAX_LETTERS) < lengths[:, None]
    letters = letters * inside
    framed = np.ones((len(letters), _MAX_LETTERS + 2), np.uint32)
    framed[:, 1:-1] = letters + ~inside
    hashes, grams = [], framed
    for size in _NGRAM_SIZES:
        grams = (grams[:, :-1] + np.uint32(size)) * _STEP + framed[:, size - 1 :]
        hashes.append(grams)
    weights = (_MULTIPLIERS >> np.uint64(32)).astype(np.uint32)
    whole = (letters * weights[:_MAX_LETTERS]).sum(1, np.uint32, keepdims=True)
    # Vowels and doubled letters are what spellings of one word differ by, in Arabizi above all.
    sounded = ~_VOWELS.take(letters, mode="clip") & (letters != framed[:, :-2])
    terms = letters * sounded * weights.take(sounded.cumsum(1, np.uint8))
    consonants = terms.sum(1, np.uint32, keepdims=True) + np.uint32(7)
    return np.hstack([*hashes, whole, whole * _STEP + np.uint32(1), consonants])
