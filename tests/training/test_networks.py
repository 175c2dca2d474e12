"""Saving, loading and taking apart the three networks of a small model."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from marqab.classifiers.card import BUNDLED, load_card
from marqab.classifiers.cpu import OnnxBackend
from marqab.classifiers.gpu import TorchBackend
from marqab.classifiers.mentions import tokenise_marked
from marqab.classifiers.network import Network, load_network
from marqab.classifiers.tables import WordTables
from marqab.training.fitting.voting import transformer_of
from marqab.training.saving.graph import save_graphs
from marqab.training.saving.tables import save_tables
from tests.classifiers.samples import ABUSIVE, CALM, HATEFUL

TEXTS = [CALM[0], ABUSIVE, HATEFUL]


@pytest.fixture(scope="module")
def card():
    return load_card(BUNDLED)


def logits(backend):
    return backend.logits(TEXTS, tokenise_marked(TEXTS))


def test_graphs_are_saved_again_unchanged(card, tmp_path):
    save_graphs(load_network(card), tmp_path)
    (tmp_path / "ngrams.safetensors").symlink_to(card.folder / "ngrams.safetensors")
    again = OnnxBackend(replace(card, folder=tmp_path))
    assert np.allclose(logits(again), logits(OnnxBackend(card)), atol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_four_bits_keep_each_column_in_its_place_and_nearly_its_value(card, tmp_path, seed):
    torch.manual_seed(seed)
    sizes = {"bits": 10, "word_width": 16, "width": 64, "hidden": 16, "layers": 1}
    network = Network(3, **sizes)
    network.table.data *= torch.logspace(-2, 2, 16)
    save_tables(network, tmp_path)
    stored = WordTables(replace(card, folder=tmp_path, network=sizes))
    table = network.table.detach().numpy()
    assert ((stored.table * stored.scale - table).std(0) < 0.15 * table.std(0)).all()
    assert (tmp_path / "ngrams.safetensors").stat().st_size < 0.6 * table.size


def test_the_second_reader_votes_on_suspect_texts_alone(card):
    alone = OnnxBackend(replace(card, network=card.network | {"second_layers": 0}))
    changed = (logits(OnnxBackend(card)) != logits(alone)).any(1)
    assert changed.tolist() == [False, True, True]


def test_torch_and_onnx_runtime_give_the_same_logits(card):
    assert np.abs(logits(TorchBackend(card, "cpu")) - logits(OnnxBackend(card))).mean() < 0.1


def test_a_transformer_is_taken_out_of_a_joined_network_whole(card):
    joined, (alone, sizes) = load_network(card), transformer_of(card)
    words = torch.randn(3, 5, joined.table.shape[1] + joined.meanings.shape[1])
    counts = torch.tensor([5, 2, 1])
    assert alone.convolution is None and alone.second is None
    assert alone.table.shape[1] == sizes["word_width"]
    assert torch.allclose(
        alone.summarise(words, counts), joined.summarise(words, counts)[:, : sizes["width"]]
    )
