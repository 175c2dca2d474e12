"""Setting up a review project, and reading how it stands."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from marqab.errors import MarqabError
from marqab.review.agreement import Agreement, agreement
from marqab.review.questions import Answers, Question
from marqab.storage.access.accounts import find_account
from marqab.storage.query.filters import Filters
from marqab.storage.review.labels import read_labels, workload
from marqab.storage.review.projects import (
    Project,
    changing,
    insert_project,
    list_projects,
    read_items,
    standings,
    update_project,
)
from marqab.storage.review.tables import CORRECTIONS, DECIDED, DISPUTED, LABELLED, OPEN, SKIPPED
from marqab.storage.store import Store

MOST_REVIEWERS = 9
MOST_QUESTIONS = 50
LONGEST_NAME = 80


def create_project(
    store: Store, name: str, questions: Sequence[Question], reviewers: int = 1, guideline: str = ""
) -> Project:
    values = project_values(name, questions, reviewers, guideline)
    with store.write() as connection:
        return insert_project(connection, **values)


def project_values(
    name: str, questions: Sequence[Question], reviewers: int, guideline: str
) -> dict[str, Any]:
    name = " ".join(name.split())
    if not 0 < len(name) <= LONGEST_NAME:
        raise MarqabError("Give a name of 1 to {limit} characters.", limit=LONGEST_NAME)
    if name == CORRECTIONS:
        raise MarqabError(
            "The name {name!r} is kept for decisions made on a post's own page.", name=name
        )
    if not 1 <= reviewers <= MOST_REVIEWERS:
        raise MarqabError("Each item can have 1 to {limit} reviewers.", limit=MOST_REVIEWERS)
    if len(questions) > MOST_QUESTIONS:
        raise MarqabError("A project can ask {limit} questions at most.", limit=MOST_QUESTIONS)
    asked = [asdict(question) for question in questions]
    return {"name": name, "questions": asked, "reviewers": reviewers, "guideline": guideline}


def questions_of(project: Project) -> list[Question]:
    return [Question(**question) for question in project.questions]


def assign_dialects(store: Store, which: int | str, reviewer: str, dialects: Sequence[str]) -> None:
    """Serve the reviewer only posts that the model puts in these dialects; with none, any post."""
    if find_account(store, reviewer) is None:
        raise MarqabError(
            "There is no account {reviewer!r}.", reviewer=reviewer, cli="See marqab account list."
        )
    chosen = list(Filters(dialects=tuple(dialects)).dialects)
    with changing(store, which) as (connection, project):
        assigned = {**project.dialects, reviewer: chosen}
        update_project(connection, project, dialects={k: v for k, v in assigned.items() if v})


def summaries(store: Store, reviewer: str | None = None) -> list[dict[str, Any]]:
    counts = standings(store)
    return [_summary(store, each, counts[each.id], reviewer) for each in list_projects(store)]


def summary(store: Store, project: Project, reviewer: str | None = None) -> dict[str, Any]:
    """With a reviewer, `yours` is how many items they have done, and `left` how many they can."""
    return _summary(store, project, standings(store, project)[project.id], reviewer)


def answers_by_item(store: Store, project: Project) -> dict[int, dict[str, Answers]]:
    """Each reviewer's own answers, as given before any adjudication."""
    ids = [item.id for item in read_items(store, project, text=False)]
    with store.read() as connection:
        labels = read_labels(connection, ids)
    return {
        item: {label.reviewer: label.answers for label in given if label.state == LABELLED}
        for item, given in labels.items()
    }


def project_agreement(store: Store, project: Project) -> list[Agreement]:
    return agreement(questions_of(project), list(answers_by_item(store, project).values()))


def _summary(
    store: Store, project: Project, counts: Counter[str], reviewer: str | None
) -> dict[str, Any]:
    counted = ("items", DECIDED, OPEN, SKIPPED, DISPUTED, "to_settle", "labels")
    return {
        "id": project.id,
        "name": project.name,
        "kind": "audit" if project.audit else "review",
        "standing": project.is_standing,
        "reviewers": project.reviewers,
        **{name: counts[name] for name in counted},
        **(workload(store, project, reviewer) if reviewer else {}),
    }
