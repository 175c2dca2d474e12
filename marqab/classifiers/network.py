"""The n-gram transformer in torch, for training and for the GPU.

A word is the sum of its hashed character n-grams, so any spelling has a vector and a text has
half as many tokens as with a subword vocabulary. Beside the transformer there may be a small
convolution. It also sees what a dictionary says each word means, so that what it learns in one
dialect or language holds in the others. A second reader may then vote on the suspect texts.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from marqab.classifiers.card import ModelCard
from marqab.classifiers.cpu import GRAPH_FILE, SECOND_GRAPH_FILE
from marqab.classifiers.dictionary import Dictionary
from marqab.classifiers.layers import Clipped, Convolution, Layer, SecondReader, norm, summary_after
from marqab.classifiers.tables import WordTables
from marqab.classifiers.tokens import MAX_TOKENS, Tokens


class WordReader(nn.Module):
    """What the code that runs or trains a network needs of it."""

    bits: int
    dictionary: Dictionary
    table: nn.Parameter
    head: Clipped

    def embed(self, rows: Tensor, sizes: Tensor, glosses: Tensor) -> Tensor:
        """A vector for each word, from all words' table rows, how many each has, and its gloss."""
        raise NotImplementedError

    def summarise(self, words: Tensor, counts: Tensor) -> Tensor:
        """What `head` reads of each text."""
        raise NotImplementedError

    def spell(self, rows: Tensor, sizes: Tensor, sparse: bool = False) -> Tensor:
        starts = sizes.cumsum(0) - sizes
        sums = functional.embedding_bag(rows, self.table, starts, mode="sum", sparse=sparse)
        return sums * sizes.rsqrt()[:, None].to(sums.dtype)

    def kept(self, like: Tensor, hidden_share: float) -> Tensor:
        """A mask that hides a share of things in training, and nothing afterwards."""
        return torch.rand(like.shape, device=like.device) >= hidden_share * self.training


class Network(WordReader):
    """A word's vector has the transformer's numbers, the convolution's, and the second reader's."""

    def __init__(
        self,
        outputs: int,
        bits: int,
        word_width: int,
        width: int,
        hidden: int,
        layers: int,
        glosses: int = 1,
        spelling_width: int = 0,
        meaning_width: int = 0,
        convolution_width: int = 0,
        second_width: int = 0,
        second_hidden: int = 0,
        second_layers: int = 0,
        second_heads: int = 0,
    ) -> None:
        super().__init__()
        self.bits, self.dictionary, self.meaning_width = bits, Dictionary(), meaning_width
        self.table = nn.Parameter(torch.randn(2**bits, word_width + spelling_width) * 0.02)
        self.meanings = nn.Buffer(torch.zeros(glosses, meaning_width + second_width))
        self.widen = Clipped(word_width, width)
        self.summary = nn.Parameter(torch.randn(1, 1, width) * 0.05)
        self.positions = nn.Parameter(torch.randn(MAX_TOKENS, width) * 0.05)
        self.layers = nn.ModuleList(Layer(width, hidden) for _ in range(layers))
        self.convolution = (
            Convolution(spelling_width + meaning_width, convolution_width)
            if convolution_width
            else None
        )
        self.head = Clipped(width + convolution_width, outputs)
        second = (second_width, second_hidden, second_layers, second_heads)
        self.second = SecondReader(outputs, word_width, *second) if second_layers else None

    def embed(self, rows: Tensor, sizes: Tensor, glosses: Tensor) -> Tensor:
        return torch.cat([self.spell(rows, sizes), self.meanings[glosses]], dim=1)

    def summarise(self, words: Tensor, counts: Tensor) -> Tensor:
        own = self.widen.in_features
        x = self.widen(words[..., :own]) + self.positions[: words.shape[1]]
        x = torch.cat([self.summary.expand(len(x), -1, -1), x], dim=1)
        parts = [norm(summary_after(self.layers, x, counts))]
        if self.convolution:
            glossed = words[..., own : own + self.convolution.widen.in_features]
            parts.append(self.convolution(glossed, counts))
        return torch.cat(parts, dim=1)


class DeviceTokens:
    """A tokenised batch, moved to a network's device."""

    def __init__(self, tokens: Tokens, network: WordReader) -> None:
        rows, sizes = tokens.ngrams(network.bits)
        glosses = network.dictionary.look_up(tokens)
        self.rows, self.sizes, self.glosses, self.words, self.starts, self.counts = (
            torch.from_numpy(array).to(network.table.device)
            for array in (rows, sizes, glosses, tokens.words, tokens.starts, tokens.counts)
        )
        self.offsets = self.sizes.cumsum(0) - self.sizes

    def padded(self, texts: Tensor, length: int) -> Tensor:
        """The texts' words. Places past a text's end hold other words, which the mask hides."""
        places = self.starts[texts, None] + torch.arange(length, device=texts.device)
        return self.words[places.clamp_(max=len(self.words) - 1)]

    def logits(
        self, reader: Network | SecondReader, vectors: Tensor, texts: Tensor, length: int
    ) -> Tensor:
        """The reader's answer on the texts, given a vector for every word in the batch."""
        words = vectors[self.padded(texts, length)]
        return reader.head(reader.summarise(words, self.counts[texts]))


def load_network(card: ModelCard) -> Network:
    """The network with the very weights that ONNX Runtime uses."""
    import onnx

    words, files = WordTables(card), [GRAPH_FILE, *[SECOND_GRAPH_FILE] * card.rereads]
    stored = (
        tensor for file in files for tensor in onnx.load(card.folder / file).graph.initializer
    )
    arrays = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in stored}
    arrays["table"] = words.table * words.scale
    arrays["meanings"] = words.meanings * words.meaning_scale
    for name in [name for name in arrays if f"{name}.scale" in arrays]:
        arrays[name] = (arrays[name] * arrays[f"{name}.scale"]).T
    with torch.device("meta"):
        network = Network(len(arrays["head.bias"]), **card.network)
    weights = {name: torch.tensor(arrays[name]).contiguous() for name in network.state_dict()}
    network.load_state_dict(weights, assign=True)
    network.dictionary = words.dictionary
    return network.eval()
