"""Runs the n-gram transformer with torch: in half precision on CUDA."""

from collections.abc import Sequence

import torch

from marqab.classifiers.batches import Batcher
from marqab.classifiers.card import ModelCard
from marqab.classifiers.network import DeviceTokens, load_network
from marqab.classifiers.scores import Matrix
from marqab.classifiers.tokens import Integers, Tokens


class TorchBackend:
    chunk_size = 8192

    def __init__(self, card: ModelCard, device: str) -> None:
        precision = torch.float16 if device == "cuda" else torch.float32
        self.network = load_network(card).to(device, precision)
        self.batcher = Batcher(131_072 if device == "cuda" else 2048, len(self.network.head.bias))
        # cuDNN plans its attention anew for each shape of batch, which takes longer than the batch.
        torch.backends.cuda.enable_cudnn_sdp(False)

    def logits(self, texts: Sequence[str], tokens: Tokens) -> Matrix:
        wanted = tokens.fitting
        if len(wanted):
            moved = DeviceTokens(tokens, self.network)
            with torch.inference_mode():
                vectors = self.network.embed(moved.rows, moved.sizes, moved.glosses)

        def forward(batch: Integers) -> torch.Tensor:
            chosen = torch.from_numpy(batch).to(vectors.device, non_blocking=True)
            words = vectors[moved.padded(chosen, int(tokens.counts[batch[0]]))]
            return self.network.head(self.network.summarise(words, moved.counts[chosen]))

        return self.batcher.run(forward, tokens.counts, wanted)
