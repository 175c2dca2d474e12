"""What Marqab says about a text, and what the words mean."""

from typing import Any, NotRequired

# Before Python 3.12, pydantic can make a schema only of this one.
from typing_extensions import TypedDict

HATE_DEFINITION = (
    "Hate is offensive language that attacks, demeans or threatens people for the group they "
    "belong to: their origin, religion, gender, class or disability (hate on identity), or their "
    "party, ideology or club (political hostility, shown apart). Naming a group, criticising "
    "ideas or conduct, and quoting hate to condemn it are not hate."
)

LABELS = ("normal", "abusive", "hate", "unassessed")
ARABIC_DIALECTS = (
    "msa",
    "egyptian",
    "levantine",
    "gulf",
    "maghrebi",
    "iraqi",
    "sudanese",
    "yemeni",
)
DIALECTS = (*ARABIC_DIALECTS, "not_arabic", "unsure")
# Posts in any other language are unassessed.
ASSESSED_LANGUAGES = ("ar", "fr", "en")
LANGUAGES = (*ASSESSED_LANGUAGES, "other")
SCRIPTS = ("arabic", "arabizi", "mixed", "other", "none")
IDENTITY_CATEGORIES = ("origin", "religion", "gender", "class", "disability")
CATEGORIES = ("origin", "religion", "ideology", "gender", "class", "disability")

FLAGS = ("offensive", "hate", "vulgar", "violence", "sarcasm", "humour", "spam", "important")
# A text has exactly one value of each choice, and any number of values of each set.
CHOICES = {
    "dialect": (*ARABIC_DIALECTS, "not_arabic"),
    "target": ("individual", "group", "other"),
    "intensity": ("none", "small", "moderate", "large"),
    "sentiment": ("negative", "neutral", "positive"),
    "valence": ("very_negative", "negative", "neutral", "positive", "very_positive"),
    "effect": ("none", "frustrating", "motivating"),
    "factuality": ("none", "unverifiable", "verifiable"),
}
SETS = {
    "categories": CATEGORIES,
    "emotions": (
        *("anger", "anticipation", "disgust", "fear", "joy", "love"),
        *("optimism", "pessimism", "sadness", "surprise", "trust"),
    ),
}

# A text and whatever labels it has, under the keys above.
Example = dict[str, Any]


class Passage(TypedDict):
    """A stretch of a long text: `text[start:end]`."""

    start: int
    end: int
    label: str
    scores: dict[str, float]


class Word(TypedDict):
    """`text[start:end]`, and how far the logit of the offensive or hate score falls without it."""

    start: int
    end: int
    word: str
    weight: float


class Result(TypedDict):
    """One text's labels. `scores` holds a probability for each flag that the model has."""

    text: str
    label: str
    offensive: bool
    hate: bool
    vulgar: bool
    violence: bool
    categories: list[str]
    groups: list[str]
    language: str | None
    dialect: str
    script: str
    scores: dict[str, float]
    dialect_scores: dict[str, float]
    model: str
    target: NotRequired[str | None]
    emotions: NotRequired[list[str]]
    intensity: NotRequired[str | None]
    sentiment: NotRequired[str | None]
    valence: NotRequired[str | None]
    effect: NotRequired[str | None]
    factuality: NotRequired[str | None]
    sarcasm: NotRequired[bool]
    humour: NotRequired[bool]
    spam: NotRequired[bool]
    important: NotRequired[bool]
    passages: NotRequired[list[Passage]]
    words: NotRequired[list[Word]]


def is_political(categories: list[str]) -> bool:
    """Whether hate with these categories is political hostility; all other hate is on identity."""
    return categories == ["ideology"]
