import numpy as np
import pytest

from marqab.classifiers.card import Head
from marqab.classifiers.scores import probabilities
from marqab.labels import CHOICES
from marqab.training.saving.calibrate import calibrate


def flagged_after_calibration(seed, limit):
    """A weak model that overrates harm: the threshold with the best F1 would flag far too many."""
    chance, dialects = np.random.default_rng(seed), list(CHOICES["dialect"])
    heads = [Head("offensive", "flag", ["offensive"]), Head("dialect", "choice", dialects)]
    truth = chance.random(6000) < 0.2
    logits = np.zeros((len(truth), 1 + len(dialects)), np.float32)
    logits[:, 0] = chance.normal(truth * 1.0 + 1, 1)
    rows = [{"corpus": "team", "offensive": int(harmful)} for harmful in truth]
    calibrate(heads, logits, rows, {"offensive": limit})
    return truth, probabilities(logits, heads)[:, 0] >= heads[0].thresholds[0]


@pytest.mark.parametrize("seed", range(3))
def test_as_many_posts_are_flagged_as_are_harmful(seed):
    truth, flagged = flagged_after_calibration(seed, limit=1)
    assert flagged.sum() == pytest.approx(truth.sum(), rel=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_the_limit_on_harmless_posts_comes_first(seed):
    truth, flagged = flagged_after_calibration(seed, limit=0.05)
    assert 0.01 < flagged[~truth].mean() <= 0.05
