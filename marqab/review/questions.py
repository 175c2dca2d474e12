"""What a project asks of its reviewers, and what their answers mean in a corpus."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from marqab.errors import MarqabError
from marqab.labels import Result, is_political

# By question key: an option, or a sorted list of them where several may be chosen.
Answers = dict[str, Any]

YES_OR_NO = ("no", "yes")
MOST_OPTIONS = 20
_KEY = re.compile(r"[^\W\d_][\w-]{0,39}")
# A corpus row, a post's decision or a model's result already has these keys.
_TAKEN_KEYS = {
    *("text", "platform", "id", "split", "queue", "corpus", "reviewer", "adjudicated", "identity"),
    *("decided_at", "edited", "project", "note", "at", "state", "weights", "soft", "any_language"),
    *Result.__required_keys__,
}


@dataclass(frozen=True, slots=True)
class Question:
    key: str
    prompt: str
    options: Sequence[str] = YES_OR_NO
    many: bool = False
    guideline: str = ""
    # The guideline for each option that has its own.
    guidelines: Mapping[str, str] = field(default_factory=dict)
    # Asked only of posts that earlier answers give this flag: "offensive", "hate" or "identity".
    only_if: str | None = None
    # The flags that each option stands for, where the options are classes.
    means: Mapping[str, Mapping[str, int]] = field(default_factory=dict)

    @property
    def is_flag(self) -> bool:
        return not self.many and tuple(self.options) == YES_OR_NO

    def labels(self, answer: Any) -> dict[str, Any]:
        """The answer as the keys of a corpus row."""
        if self.is_flag:
            return {self.key: YES_OR_NO.index(answer)}
        return {self.key: answer, **(self.means[answer] if self.means else {})}

    def answer_in(self, row: Mapping[str, Any]) -> Any:
        """The answer that a corpus row gives, or `None` if it is not labelled for this."""
        value = row.get(self.key)
        if self.is_flag:
            return YES_OR_NO[int(value)] if value in (0, 1) else None
        if value is not None and (self.many or value in self.options):
            return value
        for option, flags in self.means.items():
            if all(row.get(flag) == state for flag, state in flags.items()):
                return option
        return None


def own_question(key: str, options: Sequence[str], many: bool = False, **texts: str) -> Question:
    """A question of the team's own. With no options it is answered yes or no."""
    options = tuple(dict.fromkeys(filter(None, (option.strip() for option in options))))
    if not _KEY.fullmatch(key) or key in _TAKEN_KEYS:
        raise MarqabError(
            "{key!r} cannot name a question: use one word, such as 'rumour'.", key=key
        )
    if (options or many) and not 2 <= len(options) <= MOST_OPTIONS:
        raise MarqabError(
            "The question {key!r} needs 2 to {limit} different options.",
            key=key,
            limit=MOST_OPTIONS,
        )
    if not many and set(options) == set(YES_OR_NO):
        options = YES_OR_NO
    prompt, guideline = texts.get("prompt") or key, texts.get("guideline", "")
    return Question(key, prompt, options or YES_OR_NO, many, guideline)


def is_asked(question: Question, questions: Sequence[Question], answers: Answers) -> bool:
    """A condition that the project's other questions cannot settle counts as met."""
    if not question.only_if:
        return True
    flags = as_labels(questions, answers)
    flags["identity"] = flags.get("hate", 1) and not is_political(flags.get("categories", []))
    return bool(flags.get(question.only_if, 1))


def checked(questions: Sequence[Question], given: Mapping[str, Any]) -> Answers:
    """The answers to the questions that apply. Raises if one is missing or not an option."""
    if unknown := set(given) - {question.key for question in questions}:
        raise MarqabError("This project does not ask {unknown!r}.", unknown=min(unknown))
    answers: Answers = {}
    for question in questions:
        if is_asked(question, questions, answers):
            answers[question.key] = _checked(question, given.get(question.key))
    return answers


def as_labels(questions: Sequence[Question], answers: Answers) -> dict[str, Any]:
    """The answers as a corpus row's keys. What was not asked or implied stays missing."""
    labels: dict[str, Any] = {}
    for question in questions:
        if question.key in answers:
            labels |= question.labels(answers[question.key])
    # Naming no group leaves the question open: "other" is the answer for one that is not listed.
    if labels.get("groups") == []:
        del labels["groups"]
    if labels.get("offensive") == 0 and any(question.key == "violence" for question in questions):
        labels.setdefault("violence", 0)
    if labels.get("hate"):
        labels |= {"offensive": 1, "label": "hate"}
    elif labels.get("offensive") == 0:
        labels |= {"hate": 0, "label": "normal"}
    elif labels.get("offensive") and "hate" in labels:
        labels["label"] = "abusive"
    return labels


def _checked(question: Question, answer: Any) -> Any:
    chosen = (answer or []) if question.many else [answer]
    if not isinstance(chosen, list) or any(option not in question.options for option in chosen):
        values: dict[str, Any] = {"key": question.key, "choices": question.options}
        if question.many:
            raise MarqabError("Answer {key!r} with a list of: {choices}.", **values)
        raise MarqabError("Answer {key!r} with one of: {choices}.", **values)
    return [option for option in question.options if option in chosen] if question.many else answer
