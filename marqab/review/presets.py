"""The label set as questions with their guidelines, and each paper's scheme as a preset."""

from collections.abc import Sequence

from marqab.errors import MarqabError
from marqab.groups import bundled_groups
from marqab.labels import CHOICES, HATE_DEFINITION, SETS
from marqab.review.questions import Question

_CLASS = Question(
    "label",
    "What is this post?",
    ("normal", "abusive", "hate"),
    guideline=HATE_DEFINITION,
    guidelines={
        "normal": "No insult, obscenity or threat. Harsh criticism and quoted abuse are normal.",
        "abusive": "Insults, obscenity or threats, but not for the group someone belongs to.",
        "hate": "Attacks, demeans or threatens people for the group they belong to.",
    },
    means={
        "normal": {"offensive": 0, "hate": 0},
        "abusive": {"offensive": 1, "hate": 0},
        "hate": {"offensive": 1, "hate": 1},
    },
)
_CATEGORIES = Question(
    "categories",
    "On what grounds?",
    SETS["categories"],
    many=True,
    only_if="hate",
    guidelines={
        "origin": "Nationality, race or ethnicity, refugees and migrants included.",
        "religion": "Faith, sect or the lack of one.",
        "ideology": "Party, political view or club. Alone, it counts as political hostility.",
        "gender": "Sex, gender or sexuality.",
        "class": "Poverty, wealth, trade or social standing.",
        "disability": "Disability or illness.",
    },
)
_GROUPS = Question(
    "groups",
    "Which groups does it attack?",
    tuple(bundled_groups()),
    many=True,
    only_if="identity",
    guideline="Only those attacked, not all that are named. Choose Other for one not listed.",
)
_VIOLENCE = Question(
    "violence",
    "Is it violent?",
    guideline="Threatens or calls for violence against people. Curses, jokes and news do not.",
    only_if="offensive",
)
_FLAGS = {
    "vulgar": ("Is it vulgar?", "Obscene or sexual words, whether or not aimed at anyone."),
    "sarcasm": ("Is it sarcastic?", "Means the opposite of what it says, in order to mock."),
    "humour": ("Is it a joke?", "Meant to amuse, whether or not it does."),
    "spam": ("Is it spam?", "Advertising, a scam or bait for followers."),
    "important": ("Is it important?", "Of interest to the public, beyond the writer's circle."),
}
_CHOICES = {
    "target": ("Whom does it attack?", "Other is an organisation, an event or a thing."),
    "dialect": ("Which dialect is it in?", "Judge by the words and grammar, not by the subject."),
    "intensity": ("How strong is the emotion?", "Judge the writer's feeling, not your own."),
    "sentiment": ("What is its sentiment?", "The writer's attitude to the subject."),
    "valence": ("How negative or positive is it?", "The writer's attitude, in five steps."),
    "effect": ("What effect has it on a reader?", "Whether it discourages or encourages."),
    "factuality": ("Does it state a fact?", "Verifiable means it could be checked, true or not."),
}
# In the order in which they are asked: a question comes after those that it depends on.
_LABEL_SET = [
    _CLASS,
    Question("offensive", "Is it offensive?", guideline="Any insult, obscenity, threat or hate."),
    Question("hate", "Is it hate?", guideline=HATE_DEFINITION, only_if="offensive"),
    _CATEGORIES,
    _GROUPS,
    _VIOLENCE,
    *(Question(key, ask, guideline=rule) for key, (ask, rule) in _FLAGS.items()),
    *(
        Question(
            key, ask, CHOICES[key], guideline=rule, only_if="offensive" if key == "target" else None
        )
        for key, (ask, rule) in _CHOICES.items()
    ),
    Question(
        "emotions",
        "Which emotions does it show?",
        SETS["emotions"],
        many=True,
        guideline="Choose none if the post is neutral.",
    ),
]
QUESTIONS = {question.key: question for question in _LABEL_SET}

ADHAR_CATEGORIES = Question(
    "categories",
    "Which group is it about?",
    ("nationality", "religion", "ethnicity", "race"),
    many=True,
    guideline="The kind of group that the post speaks of, whether or not it is hate.",
)
DZIRIOFN_CLASS = Question(
    "dziriofn",
    "What is this post?",
    ("normal", "offensive", "abusive"),
    guidelines={
        "normal": _CLASS.guidelines["normal"],
        "offensive": "Insults or attacks someone, without obscene words.",
        "abusive": _FLAGS["vulgar"][1],
    },
    means={
        "normal": {"offensive": 0, "vulgar": 0},
        "offensive": {"offensive": 1, "vulgar": 0},
        "abusive": {"offensive": 1, "vulgar": 1},
    },
)


def _without(*keys: str) -> list[Question]:
    return [question for question in _LABEL_SET if question.key not in keys]


PRESETS: dict[str, list[Question]] = {
    "classes": [_CLASS],
    "categories": [_CLASS, _CATEGORIES],
    "groups": [_CLASS, _CATEGORIES, _GROUPS, _VIOLENCE],
    "all": _without("offensive", "hate"),
    "adhar": [QUESTIONS["hate"], ADHAR_CATEGORIES, QUESTIONS["dialect"]],
    "so-hateful": _without("label", "dialect", "groups"),
    "awane": [QUESTIONS["offensive"]],
    "abmm": [_CLASS],
    "dziriofn": [DZIRIOFN_CLASS],
}


def choose_questions(
    preset: str | None, keys: Sequence[str] = (), own: Sequence[Question] = ()
) -> list[Question]:
    """A preset's questions, those named from the label set, then the team's own."""
    if preset is not None and preset not in PRESETS:
        raise MarqabError(
            "There is no preset {preset!r}: choose from {choices}.",
            preset=preset,
            choices=list(PRESETS),
        )
    if unknown := [key for key in keys if key not in QUESTIONS]:
        raise MarqabError(
            "{unknown!r} is not a label: choose from {choices}.",
            unknown=unknown[0],
            choices=list(QUESTIONS),
        )
    chosen = {key: QUESTIONS[key] for key in keys}
    if preset or not keys:
        chosen |= {question.key: question for question in PRESETS[preset or "classes"]}
    if "label" in chosen or DZIRIOFN_CLASS.key in chosen:
        # The classes settle these flags, and asking twice would let the answers contradict.
        settled = chosen.get("label", DZIRIOFN_CLASS).means["normal"]
        chosen = {key: question for key, question in chosen.items() if key not in settled}
    order = [DZIRIOFN_CLASS.key, *QUESTIONS]
    questions = sorted(chosen.values(), key=lambda question: order.index(question.key))
    for question in own:
        if question.key in order or any(question.key == other.key for other in questions):
            raise MarqabError(
                "There is already a question {key!r}: pick another name.", key=question.key
            )
        questions.append(question)
    return questions
