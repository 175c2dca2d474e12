"""Runs the n-gram transformer in int8 on ONNX Runtime."""

import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
from safetensors.numpy import load_file

from marqab.classifiers.card import ModelCard
from marqab.classifiers.dictionary import Dictionary
from marqab.classifiers.scores import Matrix
from marqab.classifiers.tokens import Integers, Tokens, places_within

GRAPH_FILE = "model.onnx"
TABLE_FILE = "ngrams.safetensors"
# Small enough for a batch's activations to stay in the processor's cache.
_MOST_TOKENS = 512
# Fewer would cost more to hand to another thread than to run.
_FEWEST_TOKENS = 64


class WordTables:
    """The vectors of n-grams and of glosses, which are looked up outside the graph."""

    def __init__(self, card: ModelCard) -> None:
        stored = load_file(card.folder / TABLE_FILE)
        self.table, self.scale, self._bits = stored["table"], stored["scale"], card.network["bits"]
        self.dictionary, self.meanings = Dictionary(), np.zeros((1, 0), np.float32)
        if "meanings" in stored:
            self.dictionary = Dictionary(stored["keys"], stored["glosses"])
            self.meanings = stored["meanings"] * stored["meanings.scale"]

    def vectors(self, tokens: Tokens) -> Matrix:
        """One for each distinct word."""
        scales = self.scale / np.sqrt(tokens.word_sizes, dtype=np.float32)[:, None]
        spelt = tokens.word_sums(self.table, self._bits) * scales
        return np.concatenate([spelt, self.meanings[self.dictionary.look_up(tokens)]], axis=1)


class OnnxBackend:
    """No scale depends on the batch and padding adds only zeros, so no score depends on it."""

    chunk_size = 4096

    def __init__(self, card: ModelCard) -> None:
        self._words = WordTables(card)
        self._outputs = sum(len(head.values) for head in card.heads)
        self._session = open_graph(card.folder)
        self._pool = ThreadPoolExecutor(cores(), "classifier")

    def logits(self, texts: Sequence[str], tokens: Tokens) -> Matrix:
        logits = np.zeros((len(texts), self._outputs), np.float32)
        batches = _batches(tokens)
        if not batches:
            return logits
        vectors, starts = self._words.vectors(tokens), tokens.starts

        def run(batch: Integers) -> None:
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
            logits[batch] = self._session.run(None, inputs)[0]

        list((self._pool.map if len(batches) > 1 else map)(run, batches))
        return logits


def open_graph(folder: Path) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # A batch for each core beats all cores on one batch, and no thread spins while idle.
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(
        folder / GRAPH_FILE, options, providers=["CPUExecutionProvider"]
    )


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _batches(tokens: Tokens) -> list[Integers]:
    """Even shares for all cores, longest texts first. Empty and over-long texts are in none."""
    fitting = tokens.fitting
    if not len(fitting):
        return []
    order = fitting[np.argsort(-tokens.counts[fitting], kind="stable")]
    ends = (tokens.counts[order] + 1).cumsum()
    count = cores() * math.ceil(ends[-1] / cores() / _MOST_TOKENS)
    count = min(count, math.ceil(ends[-1] / _FEWEST_TOKENS))
    cuts = np.searchsorted(ends, ends[-1] * np.arange(1, count) / count, "right")
    return [batch for batch in np.split(order, cuts) if len(batch)]
