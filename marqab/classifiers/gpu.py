"""Runs the n-gram transformer with torch: in half precision on CUDA."""

from collections.abc import Sequence
from functools import partial

import torch

from marqab.classifiers.batches import Batcher
from marqab.classifiers.card import ModelCard
from marqab.classifiers.layers import SecondReader
from marqab.classifiers.network import DeviceTokens, Network, load_network
from marqab.classifiers.scores import Matrix
from marqab.classifiers.suspects import suspects
from marqab.classifiers.tokens import Integers, Tokens


class TorchBackend:
    chunk_size = 8192

    def __init__(self, card: ModelCard, device: str) -> None:
        precision = torch.float16 if device == "cuda" else torch.float32
        self.network = load_network(card).to(device, precision)
        self._heads = card.heads
        self.batcher = Batcher(131_072 if device == "cuda" else 2048, len(self.network.head.bias))
        # cuDNN plans its attention anew for each shape of batch, which takes longer than the batch.
        torch.backends.cuda.enable_cudnn_sdp(False)

    def logits(self, texts: Sequence[str], tokens: Tokens) -> Matrix:
        wanted, network = tokens.fitting, self.network
        if len(wanted):
            moved = DeviceTokens(tokens, network)
            with torch.inference_mode():
                vectors = network.embed(moved.rows, moved.sizes, moved.glosses)

        def forward(reader: Network | SecondReader, batch: Integers) -> torch.Tensor:
            chosen = torch.from_numpy(batch).to(vectors.device, non_blocking=True)
            return moved.logits(reader, vectors, chosen, int(tokens.counts[batch[0]]))

        logits = self.batcher.run(partial(forward, network), tokens.counts, wanted)
        if network.second:
            again = suspects(logits, wanted, self._heads)
            logits += self.batcher.run(partial(forward, network.second), tokens.counts, again)
        return logits
