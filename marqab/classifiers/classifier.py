"""The classifier, as the pipeline and the library use it."""

import ctypes
import sys
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from marqab.classifiers import passages
from marqab.classifiers.backend import Backend
from marqab.classifiers.card import BUNDLED, ModelCard, columns, load_card
from marqab.classifiers.dotless import Dots
from marqab.classifiers.explain import driving_words
from marqab.classifiers.frames import with_results
from marqab.classifiers.linear import WithLinear
from marqab.classifiers.mentions import GroupList, Mentions, bundled_list
from marqab.classifiers.results import Scored, build_results, labels
from marqab.classifiers.scores import Matrix, flags, probabilities
from marqab.classifiers.tokens import MAX_TOKENS, Integers, Tokens, tokenise
from marqab.errors import MarqabError, has_extra, require_extra
from marqab.labels import Passage, Result

# Chunks in flight at once, so that one is tokenised while another is on the device.
_OVERLAP = 3
_CHUNK_CHARACTERS = 2_000_000
_LONGEST_TEXT = 5_000_000


class Classifier:
    """`model` is a folder or a hub id, and `device` is `auto`, `cpu` or `cuda`.

    Both default to the settings. One classifier can be shared between threads.
    """

    def __init__(self, model: str | Path | None = None, device: str | None = None) -> None:
        self.card = load_card(model)
        self.name = self.card.name
        self.device = choose_device(device)
        try:
            self.backend = _backend(self.card, self.device)
        except MarqabError:
            raise
        # Each library has errors of its own for a missing or damaged file.
        except Exception as error:
            reason = str(error).strip().partition("\n")[0]
            raise MarqabError(
                f"The model in {self.card.folder} cannot be loaded: {reason}"
            ) from error
        self._dots = Dots(BUNDLED if self.card.kind == "foreign" else self.card.folder)
        self._groups, self._added = bundled_list(), dict[str, list[str]]()

    def use_spellings(self, added: Mapping[str, Sequence[str]]) -> None:
        """From now on, also know groups by these spellings. A group's id may be a new one."""
        if any(isinstance(own, str) for own in added.values()):
            raise TypeError("use_spellings takes a list for each group; for one, pass [spelling].")
        if (wanted := {name: list(own) for name, own in added.items()}) != self._added:
            self._groups, self._added = GroupList(wanted), wanted

    def classify(
        self, texts: Iterable[str], explain: bool = False, experimental: bool = False
    ) -> list[Result]:
        """One result for each text, in order."""
        chunks = _chunks(_checked(texts), self.backend.chunk_size)
        classify = partial(self._classify, explain=explain, experimental=experimental)
        if len(chunks) == 1:
            return classify(chunks[0])
        with ThreadPoolExecutor(_OVERLAP) as pool:
            return [result for results in pool.map(classify, chunks) for result in results]

    def classify_frame(
        self, frame: Any, column: str = "text", explain: bool = False, experimental: bool = False
    ) -> Any:
        """A copy of a pandas DataFrame with the result columns. A missing text is `unassessed`."""
        classify = partial(self.classify, explain=explain, experimental=experimental)
        return with_results(frame, column, classify)

    def _classify(self, texts: Sequence[str], explain: bool, experimental: bool) -> list[Result]:
        scored = self._score(texts)
        results = build_results(texts, scored, self.card, experimental)
        for index, parts in scored.passages.items():
            if results[index]["label"] == "unassessed":
                parts = [{**part, "label": "unassessed"} for part in parts]
            results[index]["passages"] = parts
        if explain:
            for result in results:
                result["words"] = driving_words(result, self._flag_scores)
        return results

    def logits(self, texts: Sequence[str]) -> Matrix:
        """The model's raw answers, for training. That of an over-long text means nothing."""
        return self._read(texts, self._groups)[0]

    def _score(self, texts: Sequence[str]) -> Scored:
        # Read once, since another thread may change it meanwhile.
        groups, heads = self._groups, self.card.heads
        scored, counts = self._score_short(texts, groups)
        spans = passages.to_read(
            texts, counts, scored.scores, heads, lambda parts: self._tokens(parts, groups)[0].counts
        )
        if not spans:
            return scored
        parts = [texts[index][a:b] for index, own in spans.items() for a, b in own]
        pieces, sizes = self._score_short(parts, groups)
        ends = np.cumsum([len(own) for own in spans.values()])
        flagged = flags(pieces.scores, heads)["offensive"]
        for (index, own), end in zip(spans.items(), ends, strict=True):
            rows, too_long = slice(end - len(own), end), counts[index] > MAX_TOKENS
            if not too_long and not flagged[rows].any():
                continue
            own_scores = passages.discount(pieces.scores[rows], heads)
            joined = passages.combine(own_scores, sizes[rows], heads)
            if too_long or passages.is_worse(joined, scored.scores[index], heads):
                scored.scores[index], scored.passages[index] = (
                    joined,
                    self._passages(own, own_scores),
                )
                named = pieces.forms[rows][own_scores[:, columns(heads)["hate"].start].argmax()]
                if named.any():
                    scored.forms[index] = named
        return scored

    def _score_short(self, texts: Sequence[str], groups: GroupList) -> tuple[Scored, Integers]:
        logits, tokens, mentions = self._read(texts, groups)
        scores = probabilities(logits, self.card.heads)
        scores[tokens.counts == 0] = 0
        forms = groups.strongest_forms(mentions, len(texts))
        return Scored(scores, tokens.scripts, forms, groups.ids), tokens.counts

    def _read(self, texts: Sequence[str], groups: GroupList) -> tuple[Matrix, Tokens, Mentions]:
        readable = [self._dots.restore(text) for text in texts]
        tokens, mentions = self._tokens(readable, groups)
        return self.backend.logits(readable, tokens), tokens, mentions

    def _tokens(self, texts: Sequence[str], groups: GroupList) -> tuple[Tokens, Mentions]:
        tokens = tokenise(texts)
        mentions = groups.find(tokens)
        return groups.marked(tokens, mentions) if self.card.reads_marks else tokens, mentions

    def _passages(self, spans: list[passages.Span], scores: Matrix) -> list[Passage]:
        rounded, places = scores.astype(np.float64).round(4), columns(self.card.heads)
        harms = rounded[:, [places[name].start for name in passages.HARMS]].tolist()
        named = labels(flags(rounded, self.card.heads), np.ones(len(spans), bool))
        return [
            Passage(start=a, end=b, label=label, scores=dict(zip(passages.HARMS, row, strict=True)))
            for (a, b), label, row in zip(spans, named, harms, strict=True)
        ]

    def _flag_scores(self, texts: Sequence[str], flag: str) -> Matrix:
        return self._score(texts).scores[:, columns(self.card.heads)[flag].start]


def choose_device(wanted: str | None = None) -> str:
    if wanted is None:
        from marqab.settings import load_settings

        wanted = load_settings().device
    if wanted not in ("auto", "cpu", "cuda"):
        raise MarqabError(f"The device must be auto, cpu or cuda, not {wanted!r}.")
    if wanted == "cuda":
        require_extra("gpu")
    if wanted != "cpu" and _has_cuda():
        return "cuda"
    if wanted == "cuda":
        raise MarqabError("The device is set to cuda, but torch finds no CUDA GPU.")
    return "cpu"


def _has_cuda() -> bool:
    # Importing torch takes seconds, so look for the driver first.
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    if not has_extra("gpu"):
        return False
    import torch

    return bool(torch.cuda.is_available())


def _backend(card: ModelCard, device: str) -> Backend:
    if card.kind == "foreign":
        from marqab.classifiers.foreign_backend import ForeignBackend

        return ForeignBackend(card, _backend(load_card(BUNDLED), device), _encoder(card, device))
    network = (_encoder if card.kind == "encoder" else _network)(card, device)
    return WithLinear(card, network) if card.linear else network


def _network(card: ModelCard, device: str) -> Backend:
    if device == "cuda":
        from marqab.classifiers.gpu import TorchBackend

        return TorchBackend(card, device)
    from marqab.classifiers.cpu import OnnxBackend

    return OnnxBackend(card)


def _encoder(card: ModelCard, device: str) -> Backend:
    require_extra("models")
    from marqab.classifiers.encoder_cpu import OnnxEncoder, has_graph

    has_weights = any(card.folder.glob("*.safetensors"))
    if has_graph(card.folder) and not (device == "cuda" and has_weights):
        return OnnxEncoder(card)
    require_extra("gpu")
    from marqab.classifiers.encoder_torch import TorchEncoder

    return TorchEncoder(card, device)


def _checked(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str):
        raise TypeError("classify takes a list of texts; for one, pass [text].")
    # Iterating over either gives the names of its columns, and not its texts.
    if isinstance(texts, Mapping) or hasattr(type(texts), "columns"):
        raise TypeError(
            'classify takes a list of texts; for a table, use classify_frame(frame, column="text").'
        )
    checked = list(texts)
    for index, text in enumerate(checked):
        if not isinstance(text, str):
            raise TypeError(f"Text {index} is {type(text).__name__}, not str.")
        if len(text) > _LONGEST_TEXT:
            raise MarqabError(f"Text {index} is longer than {_LONGEST_TEXT:,} characters.")
    return checked


def _chunks(texts: list[str], size: int) -> list[list[str]]:
    """At most `size` texts each, and fewer when they are long, so that memory stays bounded."""
    ends, chunks, start = np.cumsum([0, *map(len, texts)]), [], 0
    while start < len(texts):
        fitting = int(np.searchsorted(ends, ends[start] + _CHUNK_CHARACTERS))
        chunks.append(texts[start : min(start + size, fitting)])
        start += len(chunks[-1])
    return chunks
