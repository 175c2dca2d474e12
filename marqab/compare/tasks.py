"""A corpus as a classification task, and its division into training and test parts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import StratifiedKFold

from marqab.compare.setups import Setup
from marqab.errors import MarqabError
from marqab.labels import Example
from marqab.review.design import Integers
from marqab.review.presets import DZIRIOFN_CLASS, QUESTIONS
from marqab.text import normalise_many

FEWEST_ROWS = 5
MOST_CLASSES = 100
DEFAULT_TEST_SHARE = 0.2
_SCHEMES = {**QUESTIONS, DZIRIOFN_CLASS.key: DZIRIOFN_CLASS}
_USUAL = ("label", "offensive", "hate")


class Split(NamedTuple):
    train: Integers
    dev: Integers
    test: Integers


@dataclass(frozen=True)
class Task:
    label: str
    classes: list[str]
    rows: list[Example]
    truth: Integers
    notes: list[str] = field(default_factory=list)


def usual_label(rows: Sequence[Example]) -> str:
    """The three classes if the rows have them all, or else a flag, or else the file's own."""
    for label in _USUAL:
        found = set(classes_of(rows, label)) - {None}
        if len(found) > 1 and found != {"normal", "abusive"}:
            return label
    raise MarqabError("No label with two classes was found: name its column with --label.")


def make_task(rows: Sequence[Example], label: str) -> Task:
    labelled = [pair for pair in zip(rows, classes_of(rows, label), strict=True) if pair[1]]
    if not labelled:
        columns = ", ".join(sorted({key for row in rows for key in row} - {"text"})[:20])
        raise MarqabError(f"No row is labelled for {label!r}. The columns: {columns or 'text'}.")
    notes = [f"Rows with no single {label} label, left out: {len(rows) - len(labelled):,}."]
    notes = notes if len(labelled) < len(rows) else []
    # A copy on each side of the split would be a test of memory. A test row's copy gives way.
    labelled.sort(key=lambda pair: pair[0].get("split") != "test")
    unique: dict[str, tuple[Example, Any]] = {}
    for text, pair in zip(normalise_many([r["text"] for r, _ in labelled]), labelled, strict=True):
        unique.setdefault(text, pair)
    if len(unique) < len(labelled):
        notes.append(f"Repeated texts, left out: {len(labelled) - len(unique):,}.")
    counts = Counter(name for _, name in unique.values())
    classes = _in_order([name for name in counts if counts[name] >= FEWEST_ROWS], label)
    if not 2 <= len(classes) <= MOST_CLASSES:
        raise MarqabError(
            f"{label!r} needs 2 to {MOST_CLASSES} classes of at least {FEWEST_ROWS} different "
            f"texts each, and has {len(classes)}."
        )
    if rare := sorted(set(counts) - set(classes)):
        notes.append(f"Classes with under {FEWEST_ROWS} rows, left out: {', '.join(rare[:20])}.")
    kept = [(row, classes.index(name)) for row, name in unique.values() if name in classes]
    return Task(label, classes, [row for row, _ in kept], np.array([c for _, c in kept]), notes)


def splits(task: Task, setup: Setup, folds: int) -> list[Split]:
    """One split for a hold-out, or one for each fold. Each keeps the classes' shares."""
    if folds:
        if folds > (rarest := np.bincount(task.truth).min()):
            raise MarqabError(f"The rarest class has {rarest} rows: use at most that many folds.")
        divider = StratifiedKFold(folds, shuffle=True, random_state=setup.seed)
        return [Split(a, a[:0], b) for a, b in divider.split(task.truth, task.truth)]
    named = np.array([str(row.get("split")) for row in task.rows])
    if setup.test_share is None and "test" in named:
        parts = np.select([named == "test", named == "dev"], [2, 1])
    else:
        parts = _random_parts(task.truth, setup)
    split = Split(*(np.flatnonzero(parts == part) for part in range(3)))
    if absent := set(range(len(task.classes))) - set(task.truth[split.train]):
        raise MarqabError(f"The training part has no {task.classes[min(absent)]!r} row.")
    return [split]


def oversampled(rows: Integers, truth: Integers, seed: int) -> Integers:
    """The rows, with those of each smaller class repeated until it equals the largest."""
    random = np.random.default_rng(seed)
    groups = [rows[truth[rows] == index] for index in np.unique(truth[rows])]
    largest = max(map(len, groups))
    return np.concatenate([np.resize(random.permutation(group), largest) for group in groups])


def _random_parts(truth: Integers, setup: Setup) -> Integers:
    random = np.random.default_rng(setup.seed)
    parts = np.zeros(len(truth), np.int64)
    for index in np.unique(truth):
        rows = random.permutation(np.flatnonzero(truth == index))
        test = max(1, round(len(rows) * (setup.test_share or DEFAULT_TEST_SHARE)))
        parts[rows[: test + round(len(rows) * setup.dev_share)]] = 1
        parts[rows[:test]] = 2
    return parts


def classes_of(rows: Sequence[Example], label: str) -> list[str | None]:
    own = {str(row["label"]) for row in rows if row.get("label") is not None}
    if own == set(DZIRIOFN_CLASS.options):
        # That corpus's own file, where "abusive" means vulgar.
        rows = [
            {**row, **DZIRIOFN_CLASS.labels(row["label"])} if "label" in row else row
            for row in rows
        ]
    return [_class(row, label) for row in rows]


def _class(row: Example, label: str) -> str | None:
    value = row.get(label)
    if label in _SCHEMES and (answer := _SCHEMES[label].answer_in(row)) is not None:
        value = {"yes": label, "no": f"not_{label}"}.get(str(answer), answer)
    if isinstance(value, list):
        value = value[0] if len(value) == 1 else None
    return None if value is None else str(value).strip() or None


def _in_order(classes: list[str], label: str) -> list[str]:
    usual = [f"not_{label}", *(_SCHEMES[label].options if label in _SCHEMES else ())]
    return sorted(classes, key=lambda name: ([*usual, name].index(name), name))
