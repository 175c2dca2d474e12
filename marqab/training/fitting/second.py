"""Trains the second reader, which starts as a small English encoder and reads glosses as words."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from marqab.classifiers.card import locate
from marqab.classifiers.dictionary import UNKNOWN
from marqab.classifiers.layers import SecondReader
from marqab.classifiers.network import WordReader
from marqab.classifiers.tokens import MAX_TOKENS
from marqab.training.corpora.glosses import Gloss
from marqab.training.fitting.loop import optimise
from marqab.training.fitting.meanings import class_columns
from marqab.training.fitting.syllabus import Syllabus
from marqab.training.recipe import Recipe

_BATCH_TOKENS, _RATE, _HEAD_RATE, _OWN_RATE = 1536, 3.5e-4, 3e-3, 0.02
# What the spelling and the classes add must start small beside the encoder's own word vectors.
_SPELLING_RATE, _CLASS_RATE = 6e-5, 3e-4
_HIDDEN_SPELLINGS, _FIRST_BIAS = 0.3, -2.0
_BERT_NAMES = {
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "mix": "attention.output.dense",
    "middle": "attention.output.LayerNorm",
    "expand": "intermediate.dense",
    "reduce": "output.dense",
    "end": "output.LayerNorm",
}


class SecondLearner(WordReader):
    """The transformer's n-gram `table` is shared with it, so it stays as it is."""

    def __init__(self, encoder: str, table: Tensor, syllabus: Syllabus) -> None:
        from transformers import AutoModel, AutoTokenizer

        super().__init__()
        tokenizer = AutoTokenizer.from_pretrained(locate(encoder))
        bert = AutoModel.from_pretrained(locate(encoder))
        self.bits, self.dictionary = len(table).bit_length() - 1, syllabus.dictionary
        self.spread = table.std().item()
        self.table = nn.Parameter(table / self.spread, requires_grad=False)
        self.sizes = {
            "width": bert.config.hidden_size,
            "hidden": bert.config.intermediate_size,
            "layers": bert.config.num_hidden_layers,
            "heads": bert.config.num_attention_heads,
        }
        self.reader = SecondReader(syllabus.outputs, table.shape[1], **self.sizes)
        self.head = self.reader.head
        _start_from(bert, tokenizer.cls_token_id, self.reader)
        self._english = _word_vectors(syllabus.glosses, tokenizer, bert).to(syllabus.device)
        self._classes = class_columns(syllabus.glosses).to(syllabus.device)
        self.own_meanings = nn.Embedding(*self._english.shape, sparse=True)
        self.class_meanings = nn.Linear(self._classes.shape[1], self.sizes["width"], bias=False)
        for added in (self.own_meanings, self.class_meanings, self.reader.widen):
            for weights in added.parameters():
                nn.init.zeros_(weights)
        nn.init.constant_(self.head.bias, _FIRST_BIAS)

    def meanings(self, glosses: Tensor) -> Tensor:
        added = self.own_meanings(glosses) + self.class_meanings(self._classes[glosses])
        return self._english[glosses] + added

    def embed(self, rows: Tensor, sizes: Tensor, glosses: Tensor) -> Tensor:
        shown = self.kept(glosses, _HIDDEN_SPELLINGS) | (glosses == UNKNOWN)
        return torch.cat([self.spell(rows, sizes) * shown[:, None], self.meanings(glosses)], dim=1)

    def summarise(self, words: Tensor, counts: Tensor) -> Tensor:
        return self.reader.summarise(words, counts)


def fit_second(
    syllabus: Syllabus, table: Tensor, recipe: Recipe, checkpoint: Path
) -> SecondLearner:
    torch.manual_seed(recipe.seed)
    model = SecondLearner(recipe.gloss_encoder, table, syllabus).to(syllabus.device)
    reader = model.reader
    pretrained = [reader.summary, reader.positions, *reader.start.parameters()]
    groups = [
        {"params": [*pretrained, *reader.layers.parameters()], "lr": _RATE},
        {"params": reader.head.parameters(), "lr": _HEAD_RATE},
        {"params": reader.widen.parameters(), "lr": _SPELLING_RATE},
        {"params": model.class_meanings.parameters(), "lr": _CLASS_RATE},
    ]
    own = {"params": [model.own_meanings.weight], "lr": _OWN_RATE}
    # Another seed than the convolution's, so that it draws other rows.
    batches = syllabus.batches(
        recipe.second_turns, recipe.second_epochs, _BATCH_TOKENS, recipe.seed + 1
    )
    optimise("Rereading", model, groups, batches, syllabus.loss_of(model), checkpoint, own)
    return model


@torch.no_grad()
def _start_from(bert: Any, summary_token: int, reader: SecondReader) -> None:
    embeddings = bert.embeddings
    places = embeddings.position_embeddings.weight + embeddings.token_type_embeddings.weight[0]
    reader.summary.copy_(embeddings.word_embeddings.weight[summary_token] + places[0])
    reader.positions.copy_(places[1 : MAX_TOKENS + 1])
    reader.start.load_state_dict(embeddings.LayerNorm.state_dict())
    for ours, theirs in zip(reader.layers, bert.encoder.layer, strict=True):
        for name, their_name in _BERT_NAMES.items():
            ours.get_submodule(name).load_state_dict(theirs.get_submodule(their_name).state_dict())


def _word_vectors(glosses: list[Gloss], tokenizer: Any, bert: Any) -> Tensor:
    """A gloss is one token here, however many pieces the encoder would cut it into."""
    table = bert.embeddings.word_embeddings.weight.detach()
    phrases = [gloss.phrase or tokenizer.unk_token for gloss in glosses]
    pieces = tokenizer(phrases, add_special_tokens=False)["input_ids"]
    return torch.stack([table[own].sum(0) / len(own) ** 0.5 for own in pieces])
