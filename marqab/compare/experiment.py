"""Runs a set-up's systems on each of its tasks."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from marqab.compare.figures import figures
from marqab.compare.lessons import Lesson, Trained, save_model
from marqab.compare.own_model import answers
from marqab.compare.recipes import OWN_MODEL, System
from marqab.compare.setups import Setup
from marqab.compare.tasks import (
    Split,
    Task,
    make_task,
    oversampled,
    splits,
    usual_label,
)
from marqab.compare.tokens import clean
from marqab.errors import MarqabError
from marqab.labels import Example
from marqab.review.design import Integers
from marqab.training.measuring.metrics import macro_f1

FEWEST_DIALECT_ROWS = 30
# Told what is being trained, and how many of its steps are done.
Progress = Callable[[str, int, int], None]


@dataclass
class Experiment:
    """One task under one set-up."""

    task: Task
    setup: Setup
    device: str = "auto"
    progress: Progress = lambda *_: None
    _best: tuple[float, System, Trained] | None = field(default=None, init=False)

    def run(self) -> dict[str, Any]:
        if not any(self._texts):
            raise MarqabError("No text is left after cleaning: leave out a --clean step.")
        results = [self._try(system) for system in self.setup.systems()]
        results.sort(key=lambda result: -result.get("macro_f1", {"value": -1})["value"])
        counts = np.bincount(self.task.truth).tolist()
        return {
            "label": self.task.label,
            "classes": dict(zip(self.task.classes, counts, strict=True)),
            "notes": self.task.notes,
            "systems": results,
        }

    def save_best(self, folder: Path) -> str:
        """Save the system with the best macro-F1, and return its name."""
        if self._best is None:
            raise MarqabError("No system could be trained, so there is nothing to save.")
        _, system, model = self._best
        if self.setup.folds_for(system):
            every = np.arange(len(self.task.truth))
            part = Split(every, every[:0], every[:0])
            model = self._fit(system, part, "on all rows")
        else:
            [part] = splits(self.task, self.setup, 0)
        seen = (self.task.rows[row]["text"] for row in part.train)
        save_model(model, folder, self.task.classes, self.setup.cleaning, seen)
        return system.name

    @cached_property
    def _dialects(self) -> Any:
        return np.array([row.get("dialect") or "unsure" for row in self.task.rows])

    @cached_property
    def _texts(self) -> list[str]:
        texts = clean([row["text"] for row in self.task.rows], self.setup.cleaning)
        if self.setup.dialect_input:
            return [f"dialect_{d} {text}" for d, text in zip(self._dialects, texts, strict=True)]
        return texts

    def _try(self, system: System) -> dict[str, Any]:
        parts = splits(self.task, self.setup, self.setup.folds_for(system))
        measure = self._measure_untrained if system.recipe.family == OWN_MODEL else self._measure
        try:
            return {"system": system.name, **measure(system, parts)}
        except MarqabError as error:
            # One encoder that cannot be fetched should not cost the other systems' results.
            return {"system": system.name, "problem": str(error)}

    def _measure_untrained(self, system: System, parts: list[Split]) -> dict[str, Any]:
        start, tested = time.perf_counter(), np.concatenate([part.test for part in parts])
        rows, probabilities = answers(system.variant, self.task, tested, self.device)
        result = figures(self.task.truth[rows], probabilities, self.task.classes, self.setup.seed)
        seconds = round(time.perf_counter() - start, 1)
        return result | {"split": "not trained", "train_rows": 0, "seconds": seconds}

    def _measure(self, system: System, parts: list[Split]) -> dict[str, Any]:
        start, probabilities = time.perf_counter(), []
        for number, part in enumerate(parts, 1):
            model = self._fit(system, part, f"fold {number}" if len(parts) > 1 else "")
            probabilities.append(model.probabilities(self._rows(part.test)))
        truth = self.task.truth[np.concatenate([part.test for part in parts])]
        result = figures(truth, np.concatenate(probabilities), self.task.classes, self.setup.seed)
        if self._best is None or result["macro_f1"]["value"] > self._best[0]:
            self._best = result["macro_f1"]["value"], system, model
        result |= {
            "split": f"{len(parts)}-fold" if len(parts) > 1 else "hold-out",
            "train_rows": len(parts[0].train),
            "seconds": round(time.perf_counter() - start, 1),
        }
        if self.setup.dialect_matrix:
            result["dialect_matrix"] = self._dialect_matrix(system)
        return result

    def _dialect_matrix(self, system: System) -> dict[str, dict[str, float]]:
        """Macro-F1 by the dialect trained on, then the dialect tested on."""
        [whole], classes = splits(self.task, self.setup, 0), len(self.task.classes)
        counts = Counter(self._dialects.tolist())
        parts = {
            name: Split(*(rows[self._dialects[rows] == name] for rows in whole))
            for name in sorted(counts)
            if counts[name] >= FEWEST_DIALECT_ROWS and name != "unsure"
        }
        matrix = {}
        for name, part in parts.items():
            if len(set(self.task.truth[part.train])) == classes:
                model = self._fit(system, part, name)
                tests = {other: each.test for other, each in parts.items() if len(each.test)}
                matrix[name] = {other: self._score(model, rows) for other, rows in tests.items()}
        return matrix

    def _score(self, model: Trained, rows: Integers) -> float:
        guesses = model.probabilities(self._rows(rows)).argmax(1)
        return round(macro_f1(self.task.truth[rows], guesses), 4)

    def _fit(self, system: System, part: Split, stage: str) -> Trained:
        truth, setup = self.task.truth, self.setup
        train = oversampled(part.train, truth, setup.seed) if setup.oversample else part.train
        on_step = partial(self.progress, f"{self.task.label}: {system.name} {stage}".strip())
        on_step(0, 1)
        lesson = Lesson(
            classes=self.task.classes,
            texts=self._rows(train),
            truth=truth[train],
            dev_texts=self._rows(part.dev),
            dev_truth=truth[part.dev],
            cleaned=bool(setup.cleaning),
            epochs=setup.epochs,
            seed=setup.seed,
            device=self.device,
            on_step=on_step,
        )
        # By name, so that scikit-learn's systems start without loading torch.
        return import_module(f"{__package__}.{system.recipe.family}").fit(system, lesson)

    def _rows(self, rows: Integers) -> list[str]:
        return [self._texts[row] for row in rows]


def compare(
    rows: Sequence[Example],
    setup: Setup,
    save: Path | None = None,
    device: str = "auto",
    progress: Progress = lambda *_: None,
) -> dict[str, Any]:
    """Every result, ready for JSON. `save` gets the best system of the first task."""
    if save and setup.dialect_input:
        raise MarqabError("A model that needs the dialect as input cannot be saved for Marqab.")
    results: dict[str, Any] = {"setup": asdict(setup), "rows": len(rows), "notes": [], "tasks": []}
    if setup.dialect_input or setup.dialect_matrix:
        rows = _with_dialects(rows, results["notes"])
    for task in _tasks(rows, setup, results["notes"]):
        experiment = Experiment(task, setup, device, progress)
        results["tasks"].append(experiment.run())
        if save and "saved" not in results:
            results["saved"] = experiment.save_best(save)
    return results


def _tasks(rows: Sequence[Example], setup: Setup, notes: list[str]) -> list[Task]:
    tasks, problems = [], []
    for label in setup.labels or [usual_label(rows)]:
        try:
            tasks.append(make_task(rows, label))
        except MarqabError as error:
            problems.append(str(error))
    if not tasks:
        raise MarqabError(problems[0])
    notes += [f"Not run: {problem}" for problem in problems]
    return tasks


def _with_dialects(rows: Sequence[Example], notes: list[str]) -> list[Example]:
    known = [row.get("dialect") or row.get("region") for row in rows]
    if missing := [row["text"] for row, name in zip(rows, known, strict=True) if not name]:
        from marqab.classifiers.classifier import Classifier

        guesses = (result["dialect"] for result in Classifier().classify(missing))
        known = [name or next(guesses) for name in known]
        notes.append(f"Rows whose dialect is the guess of Marqab's model: {len(missing):,}.")
    return [{**row, "dialect": name} for row, name in zip(rows, known, strict=True)]
