"""Sets a candidate model beside the current one, on labels that neither was trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from marqab.classifiers.classifier import Classifier
from marqab.training.heads import Example
from marqab.training.measuring.evaluate import Table, flags_by
from marqab.training.measuring.identity import flag_of
from marqab.translation import Message

_FEWEST_ROWS = 30
# Points of macro-F1. One dialect's figure rests on fewer rows, so it may vary more by chance.
_OVERALL_TOLERANCE, _DIALECT_TOLERANCE = 1.0, 5.0
_FEWEST_IN_DIALECT = 100
_RESAMPLES = 4000


@dataclass
class Contest:
    rows: int
    table: Table

    @property
    def verdict(self) -> str:
        """`worse` if it is so on any label overall; else `better` if on any; else `cannot tell`."""
        overall = {line["verdict"] for line in self.table if line["dialect"] == "all"}
        return next((each for each in ("worse", "better") if each in overall), "cannot tell")

    @property
    def objection(self) -> Message | None:
        """Why the candidate should not be promoted, if there is a reason."""
        if self.rows < _FEWEST_ROWS:
            return Message(
                "a comparison needs {needed} held-back labels, and there are {rows}",
                needed=_FEWEST_ROWS,
                rows=self.rows,
            )
        setbacks = {
            f"{line['label']} ({line['dialect']})": line["verdict"]
            for line in self.table
            if line["change"] < -_OVERALL_TOLERANCE
            if line["dialect"] == "all"
            or (line["change"] < -_DIALECT_TOLERANCE and line["rows"] >= _FEWEST_IN_DIALECT)
        }
        if certain := [name for name, verdict in setbacks.items() if verdict == "worse"]:
            return Message("it is worse on {labels}", labels=certain)
        return Message("it may be worse on {labels}", labels=[*setbacks]) if setbacks else None


def unseen(rows: Sequence[Example], *models: Classifier) -> list[Example]:
    return [row for row in rows if not any(m.card.was_trained_on(row["text"]) for m in models)]


def contest(current: Classifier, candidate: Classifier, rows: Sequence[Example]) -> Contest:
    fair = [row for row in unseen(rows, current, candidate) if row.keys() & {"offensive", "hate"}]
    before, after = (model.classify(row["text"] for row in fair) for model in (current, candidate))
    # Both models are judged on the same groups, whatever dialect each gives a row.
    grouped = [
        {"dialect": result["dialect"]} | row for row, result in zip(fair, before, strict=True)
    ]
    old, new = (
        [
            line
            for key in (lambda *_: "all", lambda row, _: row["dialect"])
            for line in flags_by(list(zip(grouped, results, strict=True)), "dialect", key)
        ]
        for results in (before, after)
    )

    def interval(label: str, dialect: str) -> dict[str, Any]:
        flags = [
            [flag_of(side, label) or False for side in sides]
            for sides in zip(grouped, before, after, strict=True)
            if dialect in ("all", sides[0]["dialect"]) and flag_of(sides[0], label) is not None
        ]
        low, high = change_interval(np.array(flags))
        verdict = "better" if low > 0 else "worse" if high < 0 else "cannot tell"
        return {"low": round(low, 1), "high": round(high, 1), "verdict": verdict}

    table = [
        {key: was[key] for key in ("label", "dialect", "rows")}
        | {"current": was["macro_f1"], "candidate": now["macro_f1"]}
        | {"change": round(now["macro_f1"] - was["macro_f1"], 1)}
        | interval(was["label"], was["dialect"])
        | {"current_false_positives": was["false_positives"]}
        | {"candidate_false_positives": now["false_positives"]}
        for was, now in zip(old, new, strict=True)
    ]
    return Contest(len(fair), table)


def change_interval(flags: Any) -> tuple[float, float]:
    """The 95% interval of the change in macro-F1, in points. A row is the truth and two answers.

    It is a Bayesian bootstrap of the eight kinds of row, with half a row added to each. A plain
    bootstrap would take four wins and no loss for a sure thing.
    """
    kinds = np.bincount(flags @ np.array([4, 2, 1]), minlength=8)
    shares = np.random.default_rng(0).dirichlet(kinds + 0.5, _RESAMPLES).reshape(-1, 2, 2, 2)

    def macro_f1(cells: Any) -> Any:
        wrong = cells[:, 0, 1] + cells[:, 1, 0]
        return sum(cells[:, n, n] / (2 * cells[:, n, n] + wrong) for n in (0, 1))

    change = 100 * (macro_f1(shares.sum(2)) - macro_f1(shares.sum(3)))
    low, high = np.quantile(change, [0.025, 0.975]).tolist()
    return low, high
