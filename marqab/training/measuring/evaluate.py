"""Measures results against labelled rows."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from marqab.classifiers.card import Head
from marqab.labels import ARABIC_DIALECTS
from marqab.training.corpora.roles import ORDINARY
from marqab.training.heads import Row, answers
from marqab.training.measuring.metrics import calibration_error, f1, macro_f1

Pair = tuple[Row, Mapping[str, Any]]
Table = list[dict[str, Any]]

_MAIN = ("offensive", "hate")
_ENOUGH_POSITIVES = 20


def evaluate(
    rows: Sequence[Row], results: Sequence[Mapping[str, Any]], heads: list[Head]
) -> dict[str, Table]:
    """Tables of figures, in percent. Results must include the experimental labels."""
    pairs = list(zip(rows, results, strict=True))
    natural = [pair for pair in pairs if "functionality" not in pair[0]]
    corpora = list(flags_by(pairs, "corpus", lambda row, _: row["corpus"]))
    templated = {row["corpus"] for row in rows if "functionality" in row}
    tables = {
        "corpora": corpora,
        "means": list(_means([line for line in corpora if line["corpus"] not in templated])),
        "dialects": list(flags_by(natural, "dialect", lambda _, result: result["dialect"])),
        "scripts": list(flags_by(natural, "script", lambda _, result: result["script"])),
        "ordinary posts flagged": list(_ordinary(pairs)),
        "dialect identification": list(_identification(pairs)),
        "functionalities": list(_functionalities(pairs)),
        "other labels": [line for head in heads for line in _other_label(natural, head)],
    }
    return {name: table for name, table in tables.items() if table}


def validated(pairs: Sequence[Pair], flags: Sequence[str]) -> dict[str, list[str]]:
    """For each flag, the dialects and scripts with enough positive rows to measure it on."""
    found = {}
    for flag in flags:
        positives = [r for row, r in pairs if row.get(flag) == 1 and "functionality" not in row]
        names = [result[key] for result in positives for key in ("dialect", "script")]
        found[flag] = sorted(name for name in set(names) if names.count(name) >= _ENOUGH_POSITIVES)
    return found


def _grouped(pairs: Sequence[Pair], key: Callable[..., str]) -> list[tuple[str, list[Pair]]]:
    groups = defaultdict(list)
    for pair in pairs:
        groups[key(*pair)].append(pair)
    return sorted(groups.items())


def flags_by(pairs: Sequence[Pair], name: str, key: Callable[..., str]) -> Iterator[dict[str, Any]]:
    for flag in _MAIN:
        for group, own in _grouped([pair for pair in pairs if flag in pair[0]], key):
            truth = np.array([row[flag] for row, _ in own], bool)
            said = np.array([result[flag] for _, result in own])
            scores = [result["scores"][flag] for _, result in own]
            yield {"label": flag, name: group, "rows": len(own)} | _percent(
                macro_f1=macro_f1(truth, said),
                f1=f1(truth, said),
                accuracy=(truth == said).mean(),
                recall=said[truth].mean() if truth.any() else None,
                false_positives=said[~truth].mean() if not truth.all() else None,
                calibration_error=calibration_error(truth, scores),
            )


def _means(corpora: Table) -> Iterator[dict[str, Any]]:
    for flag in _MAIN:
        if figures := [line["macro_f1"] for line in corpora if line["label"] == flag]:
            yield {
                "label": flag,
                "corpora": len(figures),
                "macro_f1": round(float(np.mean(figures)), 1),
            }


def _ordinary(pairs: Sequence[Pair]) -> Iterator[dict[str, Any]]:
    ordinary = [pair for pair in pairs if pair[0]["corpus"] == ORDINARY and "dialect" in pair[0]]
    for dialect, own in _grouped(ordinary, lambda row, _: row["dialect"]):
        shares = {flag: np.mean([result[flag] for _, result in own]) for flag in _MAIN}
        yield {"dialect": dialect, "rows": len(own)} | _percent(**shares)


def _identification(pairs: Sequence[Pair]) -> Iterator[dict[str, Any]]:
    labelled = [pair for pair in pairs if "dialect" in pair[0]]
    for corpus, own in _grouped(labelled, lambda row, _: row["corpus"]):
        truth = [row["dialect"] for row, _ in own]
        said = [_top_dialect(row, result) for row, result in own]
        yield {"corpus": corpus, "rows": len(own)} | _percent(
            macro_f1=macro_f1(truth, said, sorted(set(truth))),
            unsure=np.mean([result["dialect"] == "unsure" for _, result in own]),
            not_arabic=np.mean([result["dialect"] == "not_arabic" for _, result in own]),
        )


def _top_dialect(row: Row, result: Mapping[str, Any]) -> str:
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
    if head.name in (*_MAIN, "dialect") or not own:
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
