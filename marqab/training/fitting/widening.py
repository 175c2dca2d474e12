"""Gives a trained model outputs for heads and values that it did not have."""

from torch import nn

from marqab.classifiers.card import Head, columns

_FRESH_BIAS = -1.0


def kept_columns(old: list[Head], new: list[Head]) -> list[int]:
    """Where the old logits lie among the new."""
    spans, values = columns(new), {head.name: head.values for head in new}
    return [
        spans[head.name].start + values[head.name].index(value)
        for head in old
        for value in head.values
    ]


def widen(layer: nn.Linear, old: list[Head], new: list[Head], bias: float = _FRESH_BIAS) -> None:
    layer.out_features, kept = sum(len(head.values) for head in new), kept_columns(old, new)
    for name, fresh in (("weight", 0.0), ("bias", bias)):
        before = getattr(layer, name).data
        after = before.new_full((layer.out_features, *before.shape[1:]), fresh)
        after[kept] = before
        setattr(layer, name, nn.Parameter(after))
