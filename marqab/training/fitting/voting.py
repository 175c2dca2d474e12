"""Joins the transformer and the convolution in one network, and takes such a network apart.

Each part is saved with its vote already applied, so one last layer adds their logits.
"""

import torch

from marqab.classifiers.card import Head, ModelCard
from marqab.classifiers.network import Network, load_network
from marqab.training.fitting.convolution import GlossReader
from marqab.training.fitting.harms import VOTED
from marqab.training.fitting.losses import named_columns

# The same in every model, so that it can be undone. The convolution has the rest.
_TRANSFORMER_VOTE = 0.45
_TRANSFORMER_SIZES = ("bits", "word_width", "width", "hidden", "layers")


def transformer_of(card: ModelCard) -> tuple[Network, dict[str, int]]:
    """The model's transformer as it answered alone, and its sizes."""
    sizes = {name: card.network[name] for name in _TRANSFORMER_SIZES}
    weights = load_network(card).state_dict()
    weights["table"] = weights["table"][:, : sizes["word_width"]]
    weights["head.weight"] = weights["head.weight"][:, : sizes["width"]]
    network = Network(len(weights["head.bias"]), **sizes)
    weights["meanings"] = network.meanings
    network.load_state_dict({name: weights[name] for name in network.state_dict()})
    # Models from before marks had no one to vote with.
    if card.reads_marks:
        _scale(network, card.heads, 1 / _TRANSFORMER_VOTE)
    return network.eval(), sizes


@torch.no_grad()
def joined(
    transformer: Network, sizes: dict[str, int], reader: GlossReader, heads: list[Head]
) -> tuple[Network, dict[str, int]]:
    """The network that holds both, and its sizes."""
    _scale(transformer, heads, _TRANSFORMER_VOTE)
    device, voted = transformer.table.device, named_columns(heads, VOTED)
    meanings = reader.meanings(torch.arange(reader.own_meanings.num_embeddings, device=device))
    weights = transformer.state_dict() | reader.convolution.state_dict(prefix="convolution.")
    weights["table"], weights["meanings"] = (
        torch.cat([transformer.table, reader.table], 1),
        meanings,
    )
    beside = meanings.new_zeros(len(weights["head.bias"]), reader.head.in_features)
    beside[voted] = reader.head.weight * (1 - _TRANSFORMER_VOTE)
    weights["head.weight"] = torch.cat([weights["head.weight"], beside], 1)
    weights["head.bias"][voted] += reader.head.bias * (1 - _TRANSFORMER_VOTE)
    sizes = sizes | {
        "glosses": len(meanings),
        "spelling_width": reader.table.shape[1],
        "meaning_width": meanings.shape[1],
        "convolution_width": reader.head.in_features,
    }
    network = Network(len(beside), **sizes)
    network.load_state_dict(weights)
    network.dictionary = reader.dictionary
    return network, sizes


def _scale(network: Network, heads: list[Head], factor: float) -> None:
    for part in (network.head.weight, network.head.bias):
        part.data[named_columns(heads, VOTED)] *= factor
