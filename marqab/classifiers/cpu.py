"""Runs the n-gram transformer in int8 on ONNX Runtime."""

import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime

from marqab.classifiers.card import ModelCard
from marqab.classifiers.scores import Matrix
from marqab.classifiers.suspects import suspects
from marqab.classifiers.tables import WordTables
from marqab.classifiers.tokens import Integers, Tokens, places_within

GRAPH_FILE, SECOND_GRAPH_FILE = "model.onnx", "second.onnx"
# Small enough for a batch's activations to stay in the processor's cache.
_MOST_TOKENS = 512
# Fewer would cost more to hand to another thread than to run.
_FEWEST_TOKENS = 64


class OnnxBackend:
    """No scale depends on the batch and padding adds only zeros, so no score depends on it."""

    chunk_size = 4096

    def __init__(self, card: ModelCard) -> None:
        self._words, self._heads = WordTables(card), card.heads
        self._first = open_graph(card.folder)
        self._second = open_graph(card.folder, SECOND_GRAPH_FILE) if card.rereads else None
        self._pool = ThreadPoolExecutor(cores(), "classifier")

    def logits(self, texts: Sequence[str], tokens: Tokens) -> Matrix:
        logits = np.zeros((len(texts), sum(len(head.values) for head in self._heads)), np.float32)
        wanted = tokens.fitting
        if not len(wanted):
            return logits
        vectors, starts = self._words.vectors(tokens), tokens.starts

        def run(session: onnxruntime.InferenceSession, batch: Integers) -> None:
            # Each text is its summary token and then its words.
            lengths = tokens.counts[batch] + 1
            places, width = places_within(lengths), np.arange(lengths.max())
            words = vectors[tokens.words[np.repeat(starts[batch], lengths) + places - 1]]
            words[places == 0] = 0
            inputs = {
                "words": words,
                "places": places,
                "lengths": lengths.astype(np.int32),
                "padded": (lengths.cumsum() - lengths)[:, None] + width % lengths[:, None],
                "packed": np.flatnonzero(width < lengths[:, None]),
            }
            logits[batch] += session.run(None, inputs)[0]

        def add_answers(session: onnxruntime.InferenceSession, chosen: Integers) -> None:
            batches = _batches(chosen, tokens.counts)
            list((self._pool.map if len(batches) > 1 else map)(partial(run, session), batches))

        add_answers(self._first, wanted)
        if self._second:
            add_answers(self._second, suspects(logits, wanted, self._heads))
        return logits


def open_graph(folder: Path, name: str = GRAPH_FILE) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # A batch for each core beats all cores on one batch, and no thread spins while idle.
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(folder / name, options, providers=["CPUExecutionProvider"])


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _batches(chosen: Integers, counts: Integers) -> list[Integers]:
    """Even shares of the chosen texts for all cores, longest first."""
    if not len(chosen):
        return []
    order = chosen[np.argsort(-counts[chosen], kind="stable")]
    ends = (counts[order] + 1).cumsum()
    count = cores() * math.ceil(ends[-1] / cores() / _MOST_TOKENS)
    count = min(count, math.ceil(ends[-1] / _FEWEST_TOKENS))
    cuts = np.searchsorted(ends, ends[-1] * np.arange(1, count) / count, "right")
    return [batch for batch in np.split(order, cuts) if len(batch)]
