"""Measures results against labelled rows."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from marqab.classifiers.card import Head, Measurement
from marqab.classifiers.mentions import bundled_list
from marqab.classifiers.tokens import tokenise
from marqab.labels import ARABIC_DIALECTS
from marqab.training.corpora.roles import RELABELLED, SAMPLE, TUNING, UNDER_GUIDE
from marqab.training.heads import Example, answers
from marqab.training.measuring.identity import HARM_LABELS, IDENTITY, flag_of
from marqab.training.measuring.metrics import calibration_error, f1, macro_f1

Pair = tuple[Example, Mapping[str, Any]]
Table = list[dict[str, Any]]

_MAIN = ("offensive", "hate")
# With fewer positive rows than this, a recall would be little more than a guess.
_FEWEST_POSITIVES = 10
# Hateful rows with no category are left out of hate on identity, which lowers its precision.
_LEAST_CATEGORISED = 0.9


def evaluate(
    rows: Sequence[Example], results: Sequence[Mapping[str, Any]], heads: list[Head]
) -> dict[str, Table]:
    """Tables of figures, in percent. Results must include the experimental labels."""
    every = list(zip(rows, results, strict=True))
    pairs = [pair for pair in every if pair[0]["corpus"] not in UNDER_GUIDE]
    natural = [pair for pair in pairs if "functionality" not in pair[0]]
    corpora = list(_by_corpus(pairs))
    templated = {row["corpus"] for row in rows if "functionality" in row}
    sample = [pair for pair in every if pair[0]["corpus"] == SAMPLE]
    guided = [pair for pair in every if pair[0]["corpus"] in (SAMPLE, RELABELLED)]
    tables = {
        "real comments": list(flags_by(sample, "corpus", lambda *_: SAMPLE, HARM_LABELS)),
        "corpora": corpora,
        "means": list(_means([line for line in corpora if line["corpus"] not in templated])),
        "dialects": list(flags_by(natural, "dialect", lambda _, result: result["dialect"])),
        "scripts": list(flags_by(natural, "script", lambda _, result: result["script"])),
        "harmless posts flagged": list(_harmless(guided or natural)),
        "groups named": list(_groups_named(every)),
        "dialect identification": list(_identification(pairs)),
        "functionalities": list(_functionalities(pairs)),
        "other labels": [line for head in heads for line in _other_label(natural, head)],
    }
    return {name: table for name, table in tables.items() if table}


def measurements(pairs: Sequence[Pair], flags: Sequence[str]) -> dict[str, dict[str, Measurement]]:
    """For each flag, by the dialect, script and language that the model gives a row.

    The guide's labels are used where they are enough, since they mean the same in every dialect.
    """
    members = defaultdict(list)
    for row, result in pairs:
        if (
            row["corpus"] != TUNING
            and "functionality" not in row
            and result["label"] != "unassessed"
        ):
            for where in {"all", result["dialect"], result["script"], result["language"]}:
                members[where].append((row, result))
    measured: dict[str, dict[str, Measurement]] = {flag: {} for flag in flags}
    for (where, own), flag in product(sorted(members.items()), flags):
        for corpora in ((SAMPLE,), (SAMPLE, RELABELLED), None):
            chosen = [pair for pair in own if not corpora or pair[0]["corpus"] in corpora]
            if found := _measurement(chosen, flag):
                measured[flag][where] = found
                break
    return measured


def _measurement(pairs: Sequence[Pair], flag: str) -> Measurement | None:
    own = [pair for pair in pairs if flag_of(pair[0], flag) is not None]
    truth, said = _flags(own, flag)
    if truth.sum() < _FEWEST_POSITIVES:
        return None
    figures: dict[str, Any] = _percent(**_precision_and_recall(truth, said))
    by_model = any(row["corpus"] in UNDER_GUIDE for row, _ in own)
    return Measurement(len(own), int(truth.sum()), model_labelled=by_model, **figures)


def _flags(pairs: Sequence[Pair], flag: str) -> tuple[np.ndarray, np.ndarray]:
    """What the rows say, and what the results say."""
    both = np.array([[flag_of(side, flag) for side in pair] for pair in pairs], bool).reshape(-1, 2)
    return both[:, 0], both[:, 1]


def _precision_and_recall(truth: np.ndarray, said: np.ndarray) -> dict[str, Any]:
    return {
        "precision": truth[said].mean() if said.any() else None,
        "recall": said[truth].mean() if truth.any() else None,
    }


def _grouped(pairs: Sequence[Pair], key: Callable[..., str]) -> list[tuple[str, list[Pair]]]:
    groups = defaultdict(list)
    for pair in pairs:
        groups[key(*pair)].append(pair)
    return sorted(groups.items())


def flags_by(
    pairs: Sequence[Pair], name: str, key: Callable[..., str], flags: Sequence[str] = _MAIN
) -> Iterator[dict[str, Any]]:
    for flag in flags:
        labelled = [pair for pair in pairs if flag_of(pair[0], flag) is not None]
        for group, own in _grouped(labelled, key):
            truth, said = _flags(own, flag)
            scores = [result["scores"][flag] for _, result in own]
            yield {"label": flag, name: group, "rows": len(own)} | _percent(
                macro_f1=macro_f1(truth, said),
                f1=f1(truth, said),
                accuracy=(truth == said).mean(),
                **_precision_and_recall(truth, said),
                false_positives=said[~truth].mean() if not truth.all() else None,
                calibration_error=calibration_error(truth, scores),
            )


def _by_corpus(pairs: Sequence[Pair]) -> Iterator[dict[str, Any]]:
    """Each harm that a file labels. Hate on identity needs its hateful rows' categories."""
    hateful = _grouped([pair for pair in pairs if pair[0].get("hate")], _corpus)
    categorised = {
        corpus
        for corpus, own in hateful
        if np.mean([flag_of(row, IDENTITY) is not None for row, _ in own]) >= _LEAST_CATEGORISED
    }
    for line in flags_by(pairs, "corpus", _corpus, HARM_LABELS):
        if line["label"] != IDENTITY or line["corpus"] in categorised:
            yield line


def _corpus(row: Example, _: Mapping[str, Any]) -> str:
    return row["corpus"]


def _means(corpora: Table) -> Iterator[dict[str, Any]]:
    for flag in _MAIN:
        if figures := [line["macro_f1"] for line in corpora if line["label"] == flag]:
            yield {
                "label": flag,
                "corpora": len(figures),
                "macro_f1": round(float(np.mean(figures)), 1),
            }


def _harmless(pairs: Sequence[Pair]) -> Iterator[dict[str, Any]]:
    harmless = [pair for pair in pairs if pair[0].get("offensive") == 0]
    for dialect, own in _grouped(harmless, lambda row, said: row.get("dialect", said["dialect"])):
        shares = {flag: np.mean([flag_of(said, flag) for _, said in own]) for flag in HARM_LABELS}
        yield {"dialect": dialect, "rows": len(own)} | _percent(**shares)


def _groups_named(pairs: Sequence[Pair]) -> Iterator[dict[str, Any]]:
    """Of the hate on identity that is found, how often one of the attacked groups is named."""
    found = [(row, result) for row, result in pairs if row.get("groups") and result["groups"]]
    for corpus, own in _grouped(found, _corpus):
        named = np.mean(
            [bool(_group_ids(row["groups"]) & {*result["groups"]}) for row, result in own]
        )
        yield {"corpus": corpus, "rows": len(own)} | _percent(named=named)


def _group_ids(typed: list[str]) -> set[str]:
    """A file may give a group by any of its spellings, such as `refugees` for `migrants`."""
    groups, ids = bundled_list(), set(typed)
    if spelt := sorted(ids - {*groups.ids}):
        ids |= {groups.ids[place] for place in groups.find(tokenise(spelt)).groups}
    return ids


def _identification(pairs: Sequence[Pair]) -> Iterator[dict[str, Any]]:
    labelled = [pair for pair in pairs if "dialect" in pair[0]]
    for corpus, own in _grouped(labelled, _corpus):
        truth = [row["dialect"] for row, _ in own]
        said = [_top_dialect(row, result) for row, result in own]
        yield {"corpus": corpus, "rows": len(own)} | _percent(
            macro_f1=macro_f1(truth, said, sorted(set(truth))),
            unsure=np.mean([result["dialect"] == "unsure" for _, result in own]),
            not_arabic=np.mean([result["dialect"] == "not_arabic" for _, result in own]),
        )


def _top_dialect(row: Example, result: Mapping[str, Any]) -> str:
    if row["dialect"] not in ARABIC_DIALECTS:
        return str(result["dialect"])
    return str(max(result["dialect_scores"], key=result["dialect_scores"].get))


def _functionalities(pairs: Sequence[Pair]) -> Iterator[dict[str, Any]]:
    cases = [pair for pair in pairs if "functionality" in pair[0] and "hate" in pair[0]]
    for name, own in _grouped(cases, lambda row, _: row["functionality"]):
        right = np.mean([row["hate"] == result["hate"] for row, result in own])
        yield {"functionality": name, "rows": len(own)} | _percent(accuracy=right)


def _other_label(pairs: Sequence[Pair], head: Head) -> Iterator[dict[str, Any]]:
    # A question that depends on a flag is measured where the model raised that flag.
    asked = head.given if head.kind != "flag" else None
    own = [(row, r) for row, r in pairs if head.name in row and (not asked or r[asked])]
    if head.name in (*_MAIN, "dialect", "groups") or not own:
        return
    truth, said = (
        np.array([[value in answers(dict(side), head) for value in head.values] for side in sides])
        for sides in zip(*own, strict=True)
    )
    present = np.flatnonzero(truth.any(0))
    if len(present):
        shares = truth.mean(0)[present]
        # The best constant answer: always yes, or for a choice always the commonest value.
        trivial = 2 * shares / (1 + shares)
        yield {"label": head.name, "rows": len(own), "experimental": head.experimental} | _percent(
            f1=np.mean([f1(truth[:, value], said[:, value]) for value in present]),
            trivial_f1=trivial.max() / len(present) if head.kind == "choice" else trivial.mean(),
        )


def _percent(**shares: Any) -> dict[str, float | None]:
    return {name: None if s is None else round(100 * float(s), 1) for name, s in shares.items()}
