"""How far reviewers agree, beyond what chance would give."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from marqab.review.questions import MOST_OPTIONS, Answers, Question

# One item's values, by reviewer.
Unit = Mapping[str, Hashable]


@dataclass(frozen=True, slots=True)
class Agreement:
    """Kappa and alpha are `None` where they are undefined: everyone gave one and the same value."""

    label: str
    items: int
    agreed: float
    kappa: float | None
    alpha: float | None
    pairs: list[dict[str, Any]]


def agreement(
    questions: Sequence[Question], items: Sequence[Mapping[str, Answers]]
) -> list[Agreement]:
    """A figure for each question, and for each of its options against the rest."""
    figures = []
    for question in questions:
        answered = [
            {name: given[question.key] for name, given in item.items() if question.key in given}
            for item in items
        ]
        if shared := [unit for unit in answered if len(unit) > 1]:
            figures += [_measure(label, units) for label, units in _views(question, shared)]
    return figures


def cohens_kappa(pairs: Sequence[tuple[Hashable, Hashable]]) -> float | None:
    first, second = Counter(a for a, _ in pairs), Counter(b for _, b in pairs)
    by_chance = sum(first[value] * second[value] for value in first) / len(pairs) ** 2
    observed = sum(a == b for a, b in pairs) / len(pairs)
    return None if by_chance == 1 else (observed - by_chance) / (1 - by_chance)


def krippendorffs_alpha(units: Sequence[Sequence[Hashable]]) -> float | None:
    """Alpha for nominal values. A unit holds the values that one item was given."""
    pairable = [unit for unit in units if len(unit) > 1]
    values = [value for unit in pairable for value in unit]
    observed = sum(_unequal_pairs(unit) / (len(unit) - 1) for unit in pairable)
    by_chance = _unequal_pairs(values)
    return 1 - observed * (len(values) - 1) / by_chance if by_chance else None


def _unequal_pairs(values: Sequence[Hashable]) -> int:
    return len(values) ** 2 - sum(count**2 for count in Counter(values).values())


def _views(question: Question, units: list[dict[str, Any]]) -> Iterator[tuple[str, list[Any]]]:
    if not question.many:
        yield question.key, units
    if question.many or len(question.options) > 2:
        for option in _measured(question, units):
            chosen = [
                {
                    name: option in value if question.many else option == value
                    for name, value in unit.items()
                }
                for unit in units
            ]
            yield f"{question.key}: {option}", chosen


def _measured(question: Question, units: list[dict[str, Any]]) -> Sequence[str]:
    """Of a long list, such as the groups, only the options that somebody chose."""
    if len(question.options) <= MOST_OPTIONS:
        return question.options
    chosen = {option for unit in units for answer in unit.values() for option in answer}
    return [option for option in question.options if option in chosen]


def _measure(label: str, units: Sequence[Unit]) -> Agreement:
    by_pair = defaultdict(list)
    for unit in units:
        for first, second in combinations(sorted(unit), 2):
            by_pair[first, second].append((unit[first], unit[second]))
    pairs: list[dict[str, Any]] = [
        {"reviewers": list(names), "items": len(values), "kappa": cohens_kappa(values)}
        for names, values in sorted(by_pair.items())
    ]
    # Cohen's kappa is for two people. With more, pairs count by the items that they share.
    defined = [pair for pair in pairs if pair["kappa"] is not None]
    weight = sum(pair["items"] for pair in defined)
    return Agreement(
        label=label,
        items=len(units),
        agreed=sum(len(set(unit.values())) == 1 for unit in units) / len(units),
        kappa=sum(pair["kappa"] * pair["items"] for pair in defined) / weight if weight else None,
        alpha=krippendorffs_alpha([list(unit.values()) for unit in units]),
        pairs=pairs,
    )
