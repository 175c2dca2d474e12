"""Adapts a hub encoder to Arabic posts, and fine-tunes it to answer every head."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from transformers import AutoModelForMaskedLM, AutoModelForSequenceClassification, AutoTokenizer

from marqab.classifiers.batches import by_token_budget
from marqab.classifiers.cpu import GRAPH_FILE
from marqab.classifiers.encoder_torch import Subwords
from marqab.classifiers.tokens import Integers
from marqab.training.fitting.loop import half_precision, optimise, shuffled_batches
from marqab.training.fitting.losses import Gold, Losses
from marqab.training.recipe import Recipe

_SUBWORDS = 128
_MASKED_SHARE = 0.25
_MASKED_RATE = 2.5e-4
_LAYER_DECAY = 0.92


def adapt(base: Path, texts: list[str], recipe: Recipe, folder: Path, device: str) -> None:
    """Masked-language-model training: general encoders have read little dialect."""
    tokenizer = AutoTokenizer.from_pretrained(base)
    model = AutoModelForMaskedLM.from_pretrained(base).to(device)
    subwords = Subwords(tokenizer, texts, device, _SUBWORDS)
    special = torch.tensor(tokenizer.all_special_ids, device=device)

    def loss(batch: Integers) -> Tensor:
        inputs = subwords.batch(batch)
        ids = inputs["input_ids"]
        draws = torch.rand(ids.shape, device=device).masked_fill(torch.isin(ids, special), 1)
        inputs["input_ids"] = ids.masked_fill(draws < _MASKED_SHARE * 0.9, tokenizer.mask_token_id)
        with half_precision(device):
            logits = model(**inputs).logits.flatten(0, 1)
        # A fixed number of places, so that the GPU need not be waited for to count them.
        count = max(1, int(_MASKED_SHARE * (subwords.lengths[batch] - 2).sum()))
        asked = draws.flatten().topk(count, largest=False, sorted=False).indices
        return functional.cross_entropy(logits[asked].float(), ids.flatten()[asked])

    batches = shuffled_batches(
        np.arange(len(texts)),
        subwords.lengths,
        recipe.batch_tokens * 3,
        recipe.masked_epochs,
        recipe.seed,
    )
    groups = [{"params": model.parameters(), "lr": _MASKED_RATE}]
    optimise("Reading posts", model, groups, batches, loss, folder.with_suffix(".pt"))
    tokenizer.save_pretrained(folder)
    model.save_pretrained(folder)


class Encoder:
    def __init__(self, base: Path, outputs: int, device: str) -> None:
        self.tokenizer, self._device = AutoTokenizer.from_pretrained(base), device
        self.model = AutoModelForSequenceClassification.from_pretrained(
            base, num_labels=outputs, ignore_mismatched_sizes=True
        ).to(device)

    def read(self, texts: list[str]) -> Subwords:
        return Subwords(self.tokenizer, texts, self._device, _SUBWORDS)

    def fit(
        self,
        subwords: Subwords,
        gold: Gold,
        losses: Losses,
        recipe: Recipe,
        checkpoint: Path,
    ) -> None:
        def loss(batch: Integers) -> Tensor:
            with half_precision(self._device):
                logits = self.model(**subwords.batch(batch)).logits
            return losses.gold(
                logits, gold, torch.from_numpy(batch).to(self._device, non_blocking=True)
            )

        rows = np.arange(len(subwords.lengths))
        batches = shuffled_batches(
            rows, subwords.lengths, recipe.batch_tokens, recipe.epochs, recipe.seed
        )
        groups = self._groups(recipe.learning_rate)
        optimise("Fine-tuning", self.model, groups, batches, loss, checkpoint)

    def answer(self, subwords: Subwords) -> tuple[Tensor, Tensor]:
        """Each text's logits, and the mean of its last hidden states."""
        order, logits, states = np.argsort(-subwords.lengths), [], []
        budget = 65_536 if self._device == "cuda" else 2048
        with torch.no_grad(), half_precision(self._device):
            for batch in by_token_budget(order, subwords.lengths, budget):
                inputs = subwords.batch(batch)
                output = self.model(**inputs, output_hidden_states=True)
                shares = inputs["attention_mask"] / inputs["attention_mask"].sum(1, keepdim=True)
                logits.append(output.logits.float())
                states.append((shares[:, None] @ output.hidden_states[-1])[:, 0].half())
        back = torch.from_numpy(np.argsort(order)).to(self._device)
        return torch.cat(logits)[back], torch.cat(states)[back]

    def save(self, folder: Path) -> None:
        """Whole weights for a GPU and for further training, and an int8 graph for a CPU."""
        from marqab.training.saving.encoder_graph import export_encoder

        self.tokenizer.backend_tokenizer.no_truncation()
        self.tokenizer.save_pretrained(folder)
        self.model.cpu().save_pretrained(folder)
        export_encoder(self.model, folder / GRAPH_FILE, int8=True)

    def _groups(self, rate: float) -> list[dict[str, Any]]:
        """Lower layers change less, and the new head most."""
        layers, by_rate = self.model.config.num_hidden_layers, dict[float, list[Tensor]]()
        for name, parameter in self.model.named_parameters():
            numbers = [int(part) for part in name.split(".") if part.isdigit()]
            depth = layers - 1 - numbers[0] if numbers else layers * ("embeddings" in name)
            own = rate * 10 if "classifier" in name else rate * _LAYER_DECAY ** (depth // 3 * 3)
            by_rate.setdefault(own, []).append(parameter)
        return [{"params": parameters, "lr": own} for own, parameters in by_rate.items()]
