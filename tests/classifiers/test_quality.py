"""Floors a little under the model card's figures, so that a change to folding cannot go unseen."""

import json
import statistics
from random import Random

import pytest

from marqab.classifiers.encoder_cpu import encoder_input
from marqab.training.made.arabizi import transliterate
from marqab.training.measuring.evaluate import evaluate
from tests.classifiers.samples import ABUSIVE, HATEFUL


@pytest.fixture(scope="module")
def dev(shared):
    return [
        json.loads(line) | {"corpus": path.stem}
        for path in sorted((shared / "corpora" / "dev").glob("*.jsonl"))
        for line in path.read_bytes().splitlines()
    ]


def share(classifier, texts, flag):
    return statistics.mean(result[flag] for result in classifier.classify(texts))


def in_arabizi(texts):
    chance = Random(1)
    return [transliterate(text, chance) for text in encoder_input(texts)]


def test_figures_on_the_dev_splits(classifier, dev):
    tables = evaluate(dev, classifier.classify(row["text"] for row in dev), [])
    offensive, hate = (line["macro_f1"] for line in tables["means"])
    assert offensive >= 79 and hate >= 74
    identified = {line["corpus"]: line["macro_f1"] for line in tables["dialect identification"]}
    assert identified["qadi"] >= 70


@pytest.mark.parametrize("flag", ["hate", "violence"])
def test_recall_survives_transliteration(classifier, dev, flag):
    texts = [row["text"] for row in dev if row.get(flag) and "functionality" not in row]
    assert share(classifier, in_arabizi(texts), flag) >= 0.7 * share(classifier, texts, flag)


def test_blatant_texts_are_flagged_in_most_arabizi_spellings(classifier):
    assert share(classifier, in_arabizi([ABUSIVE] * 20), "offensive") >= 0.8
    assert share(classifier, in_arabizi([HATEFUL] * 20), "hate") >= 0.7
