"""The back ends that a GPU uses, run here on the CPU."""

import json
from random import Random

import pytest
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from marqab import Classifier
from marqab.classifiers.gpu import TorchBackend
from marqab.errors import MarqabError
from tests.classifiers.samples import ABUSIVE, CALM, DIALECTS, HATEFUL


@pytest.fixture(scope="module")
def texts():
    chance, words = Random(0), " ".join([*CALM, *DIALECTS.values(), ABUSIVE, HATEFUL]).split()
    return [" ".join(chance.choices(words, k=chance.randint(0, 16))) for _ in range(500)]


@pytest.fixture
def backend(classifier):
    return TorchBackend(classifier.card, "cpu")


@pytest.fixture
def on_torch(backend, monkeypatch):
    monkeypatch.setattr("marqab.classifiers.loading._network", lambda *_: backend)
    return Classifier(device="cpu")


def test_torch_gives_the_labels_that_onnx_runtime_gives(classifier, on_torch, texts):
    ours, theirs = ([r["label"] for r in model.classify(texts)] for model in (classifier, on_torch))
    assert {"normal", "abusive", "unassessed"} <= set(ours)
    assert sum(map(str.__eq__, ours, theirs)) >= 0.99 * len(texts)


def test_batches_shrink_when_memory_runs_out(on_torch, backend, texts, monkeypatch):
    expected, network = on_torch.classify(texts[:80]), backend.network
    summarise = network.summarise

    def cramped(words, counts):
        if words.shape[0] * words.shape[1] > 100:
            raise torch.OutOfMemoryError
        return summarise(words, counts)

    monkeypatch.setattr(network, "summarise", cramped)
    assert [r["label"] for r in on_torch.classify(texts[:80])] == [r["label"] for r in expected]
    assert backend.batcher.budget <= 128


def test_another_classifier_is_used_through_a_label_map(tiny_encoder, configure, tmp_path):
    model = AutoModelForSequenceClassification.from_pretrained(tiny_encoder, num_labels=3)
    model.classifier.out_proj.bias.data = torch.tensor([0.0, 0.0, 6.0])
    model.save_pretrained("other")
    AutoTokenizer.from_pretrained(tiny_encoder).save_pretrained("other")
    configure(model=tmp_path / "other")
    with pytest.raises(MarqabError, match="MARQAB_LABEL_MAP"):
        Classifier()
    for top in ("hate", "abusive", "normal"):
        configure(label_map=json.dumps({"LABEL_0": "normal", "LABEL_1": "hate", "LABEL_2": top}))
        (result,) = Classifier().classify([DIALECTS["egyptian"]])
        assert (result["label"], result["dialect"]) == (top, "egyptian")
        assert result["model"].startswith("other@")
