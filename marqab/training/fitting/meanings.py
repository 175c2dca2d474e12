"""Describes each gloss in numbers, so that words of like meaning start out alike."""

import torch
from torch import Tensor
from torch.nn import functional

from marqab.classifiers.card import locate
from marqab.training.corpora.glosses import Gloss

_BATCH, _DIRECTIONS = 512, 128
_ENCODER_WEIGHT, _CLASS_WEIGHT = 0.6, 3.0


def describe(glosses: list[Gloss], encoder: str, device: str) -> Tensor:
    """The main directions of an English encoder's vectors, and then a column for each class."""
    vectors = _encoded([gloss.phrase for gloss in glosses], encoder)
    vectors -= vectors.mean(0)
    vectors = vectors @ torch.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -_DIRECTIONS:]
    parts = (vectors * _ENCODER_WEIGHT / vectors.std(), class_columns(glosses) * _CLASS_WEIGHT)
    return torch.cat(parts, dim=1).to(device)


def class_columns(glosses: list[Gloss]) -> Tensor:
    names = sorted({name for gloss in glosses for name in gloss.classes})
    return torch.tensor([[name in gloss.classes for name in names] for gloss in glosses]).float()


@torch.no_grad()
def _encoded(phrases: list[str], encoder: str) -> Tensor:
    from transformers import AutoModel, AutoTokenizer

    folder = locate(encoder)
    tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder)
    lengths = torch.tensor([len(ids) for ids in tokenizer(phrases)["input_ids"]])
    vectors = torch.zeros(len(phrases), model.config.hidden_size)
    for rows in lengths.argsort(stable=True).split(_BATCH):
        batch = tokenizer([phrases[row] for row in rows], padding=True, return_tensors="pt")
        vectors[rows] = (model(**batch).last_hidden_state * batch.attention_mask[..., None]).sum(1)
    return functional.normalize(vectors)
