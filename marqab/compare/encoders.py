"""A Hugging Face encoder, fine-tuned under the usual classification head or under ABMM's."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoTokenizer
from transformers.utils import logging

from marqab.compare.lessons import Lesson
from marqab.compare.neural import Neural
from marqab.compare.recipes import System
from marqab.errors import MarqabError
from marqab.training.saving.encoder_graph import Logits, export_module

_ABMM_LAYERS = 4
_LOADING = {"dtype": torch.float32, "attn_implementation": "eager"}


class Abmm(nn.Module):
    """Almaliki et al. 2023: the last four layers' first token, a dense layer and dropout."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model, config = model, model.config
        self.layers = min(_ABMM_LAYERS, config.num_hidden_layers)
        self.head = nn.Sequential(
            nn.Linear(self.layers * config.hidden_size, config.hidden_size),
            nn.ReLU(),
            nn.Dropout(config.classifier_dropout),
            nn.Linear(config.hidden_size, config.num_labels),
        )

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        output = self.model(input_ids=ids, attention_mask=mask, output_hidden_states=True)
        last = output.hidden_states[-self.layers :]
        return self.head(torch.cat([state[:, 0] for state in last], 1))


@dataclass
class Encoder(Neural):
    # Set where the model is, with this tokenizer, an ordinary Hugging Face sequence classifier.
    hub_tokenizer: Any = None

    def export(self, graph: Path) -> None:
        export_module(self.module, graph, int8=True)
        if self.hub_tokenizer is not None:
            self.module.model.save_pretrained(graph.parent)
            self.hub_tokenizer.save_pretrained(graph.parent)


def fit(system: System, lesson: Lesson) -> Encoder:
    # It warns at length that the head is new, which is the point.
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    torch.manual_seed(lesson.seed)
    try:
        encoder = _untrained(system.variant, lesson, **system.recipe.arguments)
    except (OSError, ValueError) as error:
        raise MarqabError(
            f"The encoder {system.variant} could not be loaded: check its name and the "
            "connection, or name another with --encoder."
        ) from error
    encoder.learn(
        lesson, system.recipe, [torch.optim.AdamW(encoder.module.parameters(), fused=True)]
    )
    return encoder


def _untrained(source: str, lesson: Lesson, abmm: bool, tokens: int, dropout: float) -> Encoder:
    config = AutoConfig.from_pretrained(source)
    config.id2label = dict(enumerate(lesson.classes))
    config.label2id = {name: index for index, name in enumerate(lesson.classes)}
    config.classifier_dropout, config.problem_type = dropout, "single_label_classification"
    tokens = min(tokens, getattr(config, "max_position_embeddings", tokens + 2) - 2)
    hub_tokenizer = AutoTokenizer.from_pretrained(source, model_max_length=tokens)
    tokenizer = Tokenizer.from_str(hub_tokenizer.backend_tokenizer.to_str())
    tokenizer.no_padding()
    tokenizer.enable_truncation(tokens)
    padding = hub_tokenizer.pad_token_id or 0
    if abmm:
        model = AutoModel.from_pretrained(source, config=config, **_LOADING)
        return Encoder(tokenizer, Abmm(model), padding)
    model = AutoModelForSequenceClassification.from_pretrained(
        source, config=config, ignore_mismatched_sizes=True, **_LOADING
    )
    # transformers would drop the cleaning from a saved tokenizer, and so read other text.
    return Encoder(tokenizer, Logits(model), padding, None if lesson.cleaned else hub_tokenizer)
