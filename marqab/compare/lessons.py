"""What a system learns from, what it has become afterwards, and how that is saved."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from tokenizers import Tokenizer

from marqab.classifiers.card import SEEN_FILE, text_digest
from marqab.classifiers.cpu import GRAPH_FILE
from marqab.compare.tokens import with_cleaning
from marqab.review.design import Floats, Integers


@dataclass(frozen=True)
class Lesson:
    """With dev texts, a network keeps the epoch that does best on them."""

    classes: Sequence[str]
    texts: Sequence[str]
    truth: Integers
    dev_texts: Sequence[str]
    dev_truth: Integers
    cleaned: bool
    epochs: int
    seed: int
    device: str
    on_step: Callable[[int, int], None]


class Trained(Protocol):
    tokenizer: Tokenizer

    def probabilities(self, texts: Sequence[str]) -> Floats: ...

    def export(self, graph: Path) -> None:
        """Write the ONNX graph from token ids to logits, and any files that go beside it."""


def save_model(
    model: Trained,
    folder: Path,
    classes: Sequence[str],
    cleaning: Sequence[str],
    seen: Iterable[str],
) -> None:
    """Write a folder for `MARQAB_MODEL`. It holds no pickle, and needs no torch to run."""
    folder.mkdir(parents=True, exist_ok=True)
    config = {"id2label": dict(enumerate(classes))}
    (folder / "config.json").write_text(json.dumps(config), encoding="utf-8")
    model.export(folder / GRAPH_FILE)
    with_cleaning(model.tokenizer, cleaning).save(str(folder / "tokenizer.json"))
    (folder / SEEN_FILE).write_bytes(b"".join(sorted(set(map(text_digest, seen)))))
