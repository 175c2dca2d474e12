"""Labels as tensors, and the losses on them. A missing label adds nothing to a loss."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from marqab.classifiers.card import Head, columns
from marqab.classifiers.scores import logit
from marqab.labels import ARABIC_DIALECTS
from marqab.training.heads import Example, answers

_IMPORTANCE = {
    "offensive": 1.0,
    "hate": 1.0,
    "dialect": 0.5,
    "violence": 1.2,
    "vulgar": 0.4,
    "language": 0.4,
}
_MINOR_IMPORTANCE, _SET_IMPORTANCE = 0.15, {"categories": 0.2, "emotions": 0.04, "groups": 0.2}
# Many rows from a region are in MSA, but taking them all for MSA must not be free.
_MSA_IN_A_REGION = 0.25
_TEMPERATURE = 1.5
_BALANCED = ("offensive", "hate", "violence")


@dataclass
class Gold:
    """A row for each text and a column for each logit.

    For a choice, `truth` says how far each value would do. `bias` is added to the logits in
    training only: it carries how a corpus was sampled, so that its dialect and topics need not.
    """

    truth: Tensor
    weight: Tensor
    bias: Tensor

    def only(self, kept: list[int]) -> "Gold":
        return Gold(self.truth[:, kept], self.weight[:, kept], self.bias[:, kept])


def named_heads(heads: list[Head], names: Sequence[str]) -> list[Head]:
    return [head for name in names for head in heads if head.name == name]


def named_columns(heads: list[Head], names: Sequence[str]) -> list[int]:
    """Where the logits of the `named_heads` lie among all."""
    spans = columns(heads)
    return [column for name in names for column in range(spans[name].start, spans[name].stop)]


def gold_labels(rows: list[Example], heads: list[Head], balance: float, device: str) -> Gold:
    spans = columns(heads)
    dialects = next(head.values for head in heads if head.name == "dialect")
    truth, weight = np.zeros((2, len(rows), sum(len(head.values) for head in heads)), np.float32)
    by_name, dialect = {head.name: head for head in heads}, spans["dialect"]
    for index, row in enumerate(rows):
        weights, soft = row.get("weights", {}), row.get("soft", {})
        for name in row.keys() & by_name:
            head, span = by_name[name], spans[name]
            true = [value for value in answers(row, head) if value in head.values]
            for value in true:
                truth[index, span.start + head.values.index(value)] = 1
            if name in soft:
                truth[index, span] = soft[name]
            if true or head.kind != "choice":
                weight[index, span] = weights.get(name, 1.0)
        if "dialect" not in row and not row.get("any_language"):
            truth[index, dialect] = _possible_dialects(row.get("region"), dialects)
            weight[index, dialect] = weights.get("dialect", 1.0)
    for head in (head for head in heads if head.kind == "set"):
        # A value that no row has belongs to another scheme, on which these rows are silent.
        weight[:, spans[head.name]] *= truth[:, spans[head.name]].any(0)
    bias = balance * _sampling_bias(rows, heads, truth.shape)
    return Gold(*(torch.from_numpy(array).to(device) for array in (truth, weight, bias)))


def _possible_dialects(region: str | None, dialects: list[str]) -> list[float]:
    if region not in dialects:
        return [float(dialect in ARABIC_DIALECTS) for dialect in dialects]
    shares = {"msa": _MSA_IN_A_REGION, region: 1.0}
    return [shares.get(dialect, 0.0) for dialect in dialects]


def _sampling_bias(rows: list[Example], heads: list[Head], shape: tuple[int, ...]) -> np.ndarray:
    """How far each corpus's share of a flag, where that flag applies, lies from the usual one."""
    bias, spans = np.zeros(shape, np.float32), columns(heads)
    for head in (head for head in heads if head.name in _BALANCED):
        members, shares = defaultdict(list), {}
        for index, row in enumerate(rows):
            if head.name in row and head.name not in row.get("weights", ()):
                members[row.get("corpus")].append(index)
        for corpus, indexes in members.items():
            applying = [rows[i] for i in indexes if not head.given or rows[i].get(head.given)]
            if len(applying) >= 100:
                shares[corpus] = logit(
                    np.mean([row[head.name] for row in applying]).clip(0.02, 0.9)
                )
        for corpus, share in shares.items():
            bias[members[corpus], spans[head.name].start] = share - np.median([*shares.values()])
    return bias


class Losses:
    """Each loss is a few operations on the whole matrix: on a GPU, their number is the cost."""

    def __init__(self, heads: list[Head], device: str) -> None:
        spans, size = columns(heads), sum(len(head.values) for head in heads)
        choices = [head for head in heads if head.kind == "choice"]
        factors, groups = torch.eye(size), torch.zeros(size, len(choices))
        importance = torch.zeros(size)
        for head in heads:
            table = _SET_IMPORTANCE if head.kind == "set" else _IMPORTANCE
            importance[spans[head.name]] = table.get(head.name, _MINOR_IMPORTANCE)
            if head.kind == "flag" and head.given:
                factors[spans[head.given], spans[head.name]] = 1
        for index, head in enumerate(choices):
            groups[spans[head.name], index] = 1
        self._factors, self._groups = factors.to(device), groups.to(device)
        self._binary = (importance * (1 - groups.sum(1))).to(device)
        self._chosen = (importance * groups.sum(1)).to(device)
        self._share = self._groups / self._groups.sum(0)

    def gold(self, logits: Tensor, gold: Gold, rows: Tensor) -> Tensor:
        logits, truth, weight = (
            logits.float() + gold.bias[rows],
            gold.truth[rows],
            gold.weight[rows],
        )
        yes = functional.logsigmoid(logits) @ self._factors
        no = torch.log(-torch.expm1(yes.clamp(max=-1e-6)))
        binary = (truth * yes + (1 - truth) * no) * weight * self._binary
        allowed = (self._log_softmax(logits).exp() * truth) @ self._groups
        chosen = (allowed + 1e-8).log() * ((weight * self._chosen) @ self._share)
        return -(binary.sum() + chosen.sum()) / len(logits)

    def imitation(self, logits: Tensor, taught: Tensor, weight: Tensor | float = 1.0) -> Tensor:
        logits, taught = logits.float() / _TEMPERATURE, taught.float() / _TEMPERATURE
        binary = functional.binary_cross_entropy_with_logits(
            logits, taught.sigmoid(), reduction="none"
        )
        chosen = -self._log_softmax(taught).exp() * self._log_softmax(logits)
        total = ((binary * self._binary + chosen * self._chosen) * weight).sum()
        return total * _TEMPERATURE**2 / len(logits)

    def _log_softmax(self, logits: Tensor) -> Tensor:
        """Within each choice; other columns hold nothing of use."""
        logits = logits.clamp(-30, 30)
        return logits - (logits.exp() @ self._groups).log() @ self._groups.T
