from random import Random
from zlib import crc32

import numpy as np
import pytest

from marqab.classifiers.tokens import tokenise

PIECES = [*"كلبياقرحaeb3 ", " ", " ", "ككك", "ك ل ب", "ك.ل.ب", "َ", "؟", "😀", "@user", "\n", "ﷺ"]
CHECKSUMS = [3403988574, 821493241, 2193323042, 3878796262]


@pytest.fixture(scope="module")
def tokens():
    chance = Random(0)
    texts = ["".join(chance.choices(PIECES, k=chance.randint(0, 40))) for _ in range(300)]
    return tokenise([*texts, "abcdefghijklmnopqrstuvwxyz" * 2])


def test_words_are_hashed_as_every_trained_model_expects(tokens):
    arrays = tokens.counts, tokens.token_keys, *tokens.ngrams(20)
    assert [crc32(array.tobytes()) for array in arrays] == CHECKSUMS


def test_a_word_is_the_sum_of_its_rows(tokens):
    table = np.random.default_rng(0).integers(-127, 128, (2**10, 3), np.int8)
    rows, sizes = tokens.ngrams(10)
    expected = [table[own].sum(0) for own in np.split(rows, sizes.cumsum()[:-1])]
    assert np.array_equal(tokens.word_sums(table, 10), expected)
