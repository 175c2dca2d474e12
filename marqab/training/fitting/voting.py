"""Joins the transformer, the convolution and the second reader in one network, and takes it apart.

Each part is saved with its vote already applied, so that their logits are simply added.
"""

import torch
from torch import Tensor

from marqab.classifiers.card import Head, ModelCard
from marqab.classifiers.network import Network, load_network
from marqab.training.fitting.convolution import GlossReader
from marqab.training.fitting.harms import VOTED
from marqab.training.fitting.losses import named_columns
from marqab.training.fitting.second import SecondLearner

# The same in every model, so that they can be undone.
_TRANSFORMER_VOTE, _CONVOLUTION_VOTE, _SECOND_VOTE = 0.28, 0.36, 0.36
_VOTE_WITHOUT_SECOND = 0.45
# What the second reader is taken to say of a text that it is not given.
_UNREAD_LOGIT = -4.5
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
    voted = named_columns(card.heads, VOTED)
    network.head.bias.data[voted] -= _UNREAD_LOGIT * _SECOND_VOTE * card.rereads
    # Models from before marks had no one to vote with.
    if card.reads_marks:
        _scale(network, voted, 1 / (_TRANSFORMER_VOTE if card.rereads else _VOTE_WITHOUT_SECOND))
    return network.eval(), sizes


@torch.no_grad()
def joined(
    transformer: Network,
    sizes: dict[str, int],
    reader: GlossReader,
    second: SecondLearner,
    heads: list[Head],
) -> tuple[Network, dict[str, int]]:
    """The network that holds all three, and its sizes."""
    voted, outputs = named_columns(heads, VOTED), transformer.head.out_features
    _scale(transformer, voted, _TRANSFORMER_VOTE)

    def vote(part: Tensor, share: float) -> Tensor:
        spread = part.new_zeros(outputs, *part.shape[1:])
        spread[voted] = part * share
        return spread

    glosses = torch.arange(reader.own_meanings.num_embeddings, device=transformer.table.device)
    meanings = reader.meanings(glosses)
    weights = transformer.state_dict() | reader.convolution.state_dict(prefix="convolution.")
    weights |= second.reader.state_dict(prefix="second.")
    beside = vote(reader.head.weight, _CONVOLUTION_VOTE)
    biases = reader.head.bias * _CONVOLUTION_VOTE + _UNREAD_LOGIT * _SECOND_VOTE
    weights |= {
        "table": torch.cat([transformer.table, reader.table], 1),
        "meanings": torch.cat([meanings, second.meanings(glosses)], 1),
        "head.weight": torch.cat([transformer.head.weight, beside], 1),
        "head.bias": transformer.head.bias + vote(biases, 1),
        "second.widen.weight": second.reader.widen.weight / second.spread,
        "second.head.weight": vote(second.head.weight, _SECOND_VOTE),
        "second.head.bias": vote(second.head.bias - _UNREAD_LOGIT, _SECOND_VOTE),
    }
    sizes = sizes | {
        "glosses": len(meanings),
        "spelling_width": reader.table.shape[1],
        "meaning_width": meanings.shape[1],
        "convolution_width": reader.head.in_features,
        **{f"second_{name}": size for name, size in second.sizes.items()},
    }
    network = Network(outputs, **sizes)
    network.load_state_dict(weights)
    network.dictionary = reader.dictionary
    return network, sizes


def _scale(network: Network, voted: list[int], factor: float) -> None:
    for part in (network.head.weight, network.head.bias):
        part.data[voted] *= factor
