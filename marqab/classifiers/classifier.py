"""The classifier, as the pipeline and the library use it."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from marqab.classifiers import passages
from marqab.classifiers.card import BUNDLED, columns, load_card
from marqab.classifiers.dotless import Dots
from marqab.classifiers.explain import driving_words
from marqab.classifiers.frames import with_results
from marqab.classifiers.joining import join_passages
from marqab.classifiers.loading import choose_device, load_backend
from marqab.classifiers.mentions import GroupList, Mentions, bundled_list
from marqab.classifiers.results import Scored, build_results
from marqab.classifiers.scores import Matrix, probabilities
from marqab.classifiers.tokens import Tokens, tokenise
from marqab.errors import MarqabError
from marqab.labels import Result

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
        self.backend = load_backend(self.card, self.device)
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
        results = build_results(texts, self._score(texts), self.card, experimental)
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
        scored = self._score_short(texts, groups)
        spans = passages.to_read(
            texts, scored, heads, lambda parts: self._tokens(parts, groups)[0].counts
        )
        if spans:
            parts = [texts[index][a:b] for index, own in spans.items() for a, b in own]
            # A flood repeats a few passages thousands of times, and each is read once.
            rows = {part: row for row, part in enumerate(dict.fromkeys(parts))}
            read = self._score_short([*rows], groups).take([rows[part] for part in parts])
            join_passages(scored, read, spans, heads)
        return scored

    def _score_short(self, texts: Sequence[str], groups: GroupList) -> Scored:
        logits, tokens, mentions = self._read(texts, groups)
        scores = probabilities(logits, self.card.heads)
        scores[tokens.counts == 0] = 0
        forms = groups.strongest_forms(mentions, len(texts))
        return Scored(scores, tokens.counts, tokens.scripts, forms, groups.ids)

    def _read(self, texts: Sequence[str], groups: GroupList) -> tuple[Matrix, Tokens, Mentions]:
        readable = [self._dots.restore(text) for text in texts]
        tokens, mentions = self._tokens(readable, groups)
        return self.backend.logits(readable, tokens), tokens, mentions

    def _tokens(self, texts: Sequence[str], groups: GroupList) -> tuple[Tokens, Mentions]:
        tokens = tokenise(texts)
        mentions = groups.find(tokens)
        return groups.marked(tokens, mentions) if self.card.reads_marks else tokens, mentions

    def _flag_scores(self, texts: Sequence[str], flag: str) -> Matrix:
        return self._score(texts).scores[:, columns(self.card.heads)[flag].start]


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
    if len(texts) == 1:
        return [texts]
    ends, chunks, start = np.cumsum([0, *map(len, texts)]), [], 0
    while start < len(texts):
        fitting = int(np.searchsorted(ends, ends[start] + _CHUNK_CHARACTERS))
        chunks.append(texts[start : min(start + size, fitting)])
        start += len(chunks[-1])
    return chunks
