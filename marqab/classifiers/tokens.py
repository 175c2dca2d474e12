"""Turns a batch of texts into words, so that each distinct word is worked on once.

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
from marqab.classifiers.ngrams import HASH_COUNTS, MAX_LETTERS, MULTIPLIER, Block, blocks

Integers = NDArray[np.int64]

MAX_TOKENS = 64
# Who is addressed and what is linked say nothing about a text, and the corpora mask them unevenly.
_NOT_CONTENT = re.compile(
    r"@[A-Za-z0-9_.]+|https?://[!-~]*|www\.[!-~]+|<(?:USER|user|url|number)>|&[gl]t;"
    r"|\[(?:phone|email|link|USER|URL)\]"
)
_TELLING_PUNCTUATION = np.zeros(0x2020, bool)
_TELLING_PUNCTUATION[[ord(mark) for mark in '?!#"«»“”:']] = True
_INVERSE = pow(MULTIPLIER, -1, 2**64)
# A mark is spelt in private-use characters, which folding removes, so no text can forge one.
# It is as long as the longest word, so that it can follow the words and leave them in order.
_MARK_CODES, _MARK_LETTERS = 0xE000, MAX_LETTERS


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
        return self.counts.cumsum() - self.counts

    @property
    def token_keys(self) -> NDArray[np.uint64]:
        return self.word_keys[self.words]

    @property
    def fitting(self) -> Integers:
        """The texts that a model reads as they are: neither empty nor in need of splitting."""
        return np.flatnonzero((self.counts > 0) & (self.counts <= MAX_TOKENS))

    def ngrams(self, bits: int) -> tuple[NDArray[np.int32], Integers]:
        """The table rows of each distinct word in turn, and how many belong to each word."""
        return np.concatenate([block.rows(bits) for block in self._blocks]), self.word_sizes

    def word_sums(self, table: NDArray[np.int8], bits: int) -> NDArray[np.int16]:
        """For each distinct word, the sum of its n-grams' rows of the table."""
        return np.concatenate([block.sums(table, bits) for block in self._blocks])

    @property
    def word_sizes(self) -> Integers:
        """How many n-grams each distinct word has."""
        return HASH_COUNTS[self.word_lengths]

    @cached_property
    def _blocks(self) -> list[Block]:
        return blocks(self.codes, self.word_starts, self.word_lengths)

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
    counts = starts.searchsorted((kinds == folding.END).nonzero()[0])
    counts[1:] -= counts[:-1].copy()
    keys, words = np.unique(_keys(codes, starts, lengths), return_inverse=True)
    # Any use of a word will do. Asking `unique` for the first would make it sort far more slowly.
    uses = np.empty(len(keys), np.int64)
    uses[words] = np.arange(len(words))
    # A word may begin with a digit, as Arabizi's do, so its last letter names its script too.
    script = np.maximum(kinds.take(starts), kinds.take(starts + lengths - 1))
    owners = np.arange(0, len(texts) * 9, 9).repeat(counts)
    scripts = np.bincount(owners + script, minlength=len(texts) * 9).reshape(-1, 9)
    return Tokens(
        codes, words, counts, starts[uses], lengths[uses], keys, scripts[:, folding.ARABIC :]
    )


def _spans(codes: folding.Codes, kinds: NDArray[np.uint8]) -> tuple[Integers, Integers]:
    """Where each token starts, and its length. A very long run of letters is several tokens."""
    in_word = kinds >= folding.DIGIT
    kept = in_word | (kinds == folding.SYMBOL) | _TELLING_PUNCTUATION.take(codes, mode="clip")
    starts = (kept & ~(in_word & folding.shift(in_word, 1))).nonzero()[0]
    lengths = (kept & ~(in_word & folding.shift(in_word, -1))).nonzero()[0] + 1 - starts
    if lengths.max(initial=0) <= MAX_LETTERS:
        return starts, lengths
    pieces = (lengths + MAX_LETTERS - 1) // MAX_LETTERS
    offsets = places_within(pieces) * MAX_LETTERS
    starts, lengths = starts.repeat(pieces), lengths.repeat(pieces)
    return starts + offsets, np.minimum(lengths - offsets, MAX_LETTERS)


def find_keys(ordered: NDArray[Any], wanted: NDArray[Any]) -> tuple[Integers, NDArray[np.bool_]]:
    """Where each wanted key is or would go among the `ordered` ones, and whether it is there."""
    places = np.searchsorted(ordered, wanted)
    return places, ordered.take(places, mode="clip") == wanted


def places_within(sizes: Integers) -> Integers:
    """0, 1, 2 and so on within each of the runs whose sizes are given."""
    starts = (sizes.cumsum() - sizes).repeat(sizes)
    return np.arange(len(starts)) - starts


def _keys(codes: folding.Codes, starts: Integers, lengths: Integers) -> NDArray[np.uint64]:
    """A number that identifies each word, with its length in the top bits.

    It sums the letters times successive powers of `MULTIPLIER`, modulo 2**64. One running sum over
    the batch serves all words, once each word's part is divided by the power at its start.
    """
    powers = np.full(len(codes) + 1, MULTIPLIER, np.uint64).cumprod()
    running = np.zeros(len(codes) + 1, np.uint64)
    (codes * powers[:-1]).cumsum(out=running[1:])
    inverses = powers.take(len(codes) - starts) * pow(_INVERSE, len(powers), 2**64)
    sums = (running.take(starts + lengths) - running.take(starts)) * inverses
    return (sums >> 4) | (lengths.astype(np.uint64) << 60)
