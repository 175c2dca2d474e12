"""Floors a little under the model card's figures, so that a change to folding cannot go unseen."""

import csv
import json
import statistics
from pathlib import Path
from random import Random

import pytest

from marqab.classifiers.encoder_cpu import encoder_input
from marqab.files.labelled import read_labelled
from marqab.training.corpora.roles import SAMPLE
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


def test_the_floor_that_needs_no_corpus(classifier):
    """`floor.csv` is model-written and model-labelled, and no model is trained on it."""
    rows = [
        row | {"corpus": SAMPLE} for row in read_labelled(Path(__file__).with_name("floor.csv"))
    ]
    tables = evaluate(rows, classifier.classify(row["text"] for row in rows), [])
    f1 = {line["label"]: line["f1"] for line in tables["real comments"]}
    assert f1["offensive"] >= 90 and f1["hate"] >= 85 and f1["violence"] >= 75
    assert tables["groups named"][0]["named"] >= 90


def test_the_sentences_about_animals_that_were_misread(classifier, shared):
    with (shared / "misread-files" / "animal_words.csv").open(encoding="utf-8-sig") as file:
        results = classifier.classify(row["text"] for row in csv.DictReader(file))
    assert {result["label"] for result in results} == {"normal"}


def test_figures_on_the_dev_splits(classifier, dev):
    tables = evaluate(dev, classifier.classify(row["text"] for row in dev), [])
    offensive, hate = (line["macro_f1"] for line in tables["means"])
    assert offensive >= 79.5 and hate >= 73
    identified = {line["corpus"]: line["macro_f1"] for line in tables["dialect identification"]}
    assert identified["qadi"] >= 70.5


@pytest.mark.parametrize(("flag", "kept"), [("hate", 0.7), ("violence", 0.55)])
def test_recall_survives_transliteration(classifier, dev, flag, kept):
    texts = [row["text"] for row in dev if row.get(flag) and "functionality" not in row]
    assert share(classifier, in_arabizi(texts), flag) >= kept * share(classifier, texts, flag)


def test_blatant_texts_are_flagged_in_most_arabizi_spellings(classifier):
    assert share(classifier, in_arabizi([ABUSIVE] * 20), "offensive") >= 0.8
    assert share(classifier, in_arabizi([HATEFUL] * 20), "hate") >= 0.7
