"""Sets a candidate model beside the current one, on labels that neither was trained on."""

from collections.abc import Sequence
from dataclasses import dataclass

from marqab.classifiers.classifier import Classifier
from marqab.training.heads import Example
from marqab.training.measuring.evaluate import Table, flags_by

_FEWEST_ROWS = 30
# Points of macro-F1. One dialect's figure rests on fewer rows, so it may vary more by chance.
_OVERALL_TOLERANCE, _DIALECT_TOLERANCE = 1.0, 5.0
_FEWEST_IN_DIALECT = 100


@dataclass
class Contest:
    rows: int
    table: Table

    @property
    def objection(self) -> str | None:
        """Why the candidate should not be promoted, if there is a reason."""
        if self.rows < _FEWEST_ROWS:
            return f"a comparison needs {_FEWEST_ROWS} held-back labels, and there are {self.rows}"
        setbacks = [
            f"{line['label']} ({line['dialect']})"
            for line in self.table
            if line["change"] < -_OVERALL_TOLERANCE
            if line["dialect"] == "all"
            or (line["change"] < -_DIALECT_TOLERANCE and line["rows"] >= _FEWEST_IN_DIALECT)
        ]
        return f"it is worse on {', '.join(setbacks)}" if setbacks else None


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
    table = [
        {key: was[key] for key in ("label", "dialect", "rows")}
        | {"current": was["macro_f1"], "candidate": now["macro_f1"]}
        | {"change": round(now["macro_f1"] - was["macro_f1"], 1)}
        | {"current_false_positives": was["false_positives"]}
        | {"candidate_false_positives": now["false_positives"]}
        for was, now in zip(old, new, strict=True)
    ]
    return Contest(len(fair), table)
