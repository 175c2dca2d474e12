"""A review project as a corpus that can be shared: splits, each reviewer's labels, a statement."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, fields
from typing import Any

from marqab.errors import MarqabError
from marqab.files.output.masking import mask_contacts
from marqab.files.output.writers import check_format, table_bytes
from marqab.jobs.watchlist_terms import fit_for_watchlist
from marqab.labels import HATE_DEFINITION, Example
from marqab.review.corpus import Decided, decided_items, with_and_without
from marqab.review.duplicates import split_of
from marqab.review.lexicon import Term, log_odds_lexicon
from marqab.review.model_reviewer import model_labels
from marqab.review.projects import answers_by_item, project_agreement, questions_of
from marqab.review.questions import Question, as_labels
from marqab.storage.review.projects import Project
from marqab.storage.review.tables import CORRECTIONS
from marqab.storage.store import Store

SPLITS = ("train", "dev", "test")
_QUEUES = {
    "severe": "the most severe by the model's scores",
    "uncertain": "those of which the model was least sure",
    "bands": "at random within bands of the model's score",
    "quotas": "at random within quotas of dialect, class and category",
}


def corpus_files(store: Store, project: Project, format: str = "jsonl") -> dict[str, bytes]:
    """Each file by name. They hold no post id, link or author, and reviewers go by number."""
    check_format(format)
    decided, by_model = decided_items(store, project), model_labels(store, project)
    if not (decided or by_model):
        raise MarqabError("{name} has no decided item yet.", name=project.name)
    items, rows = [each.item for each in decided], [*map(_row, decided)]
    tables = {name: [row for row in rows if row["split"] == name] for name in SPLITS}
    files = {
        f"{n}.{format}": table_bytes(part, _columns(rows) or ["id"], format)
        for n, part in tables.items()
    }
    given = _reviewers_labels(store, project, {item.id for item in items})
    files[f"reviewers.{format}"] = table_bytes(given, _columns(given) or ["id"], format)
    reviewers = len({row["reviewer"] for row in given})
    statement = _statement(store, project, items, rows, reviewers)
    if by_model:
        labelled = [
            {"id": id, **row, "text": mask_contacts(row["text"])} for id, row in by_model.items()
        ]
        files[f"model-labelled.{format}"] = table_bytes(labelled, _columns(labelled), format)
        statement.append(
            f"\n## Model labels\n\n`model-labelled` holds {len(labelled):,} posts as the language "
            f"model {labelled[0]['model']} labelled them. Its labels are in no other file."
        )
    return files | {"DATA_STATEMENT.md": "\n".join([*statement, ""]).encode()}


def lexicon_file(store: Store, project: Project | None, label: str, format: str) -> bytes:
    """As `txt` it holds only the terms that suit a watchlist, one a line."""
    texts = with_and_without(store, project, label)
    if not (terms := log_odds_lexicon(*texts)):
        raise MarqabError("No word stands out yet: label more posts.")
    if format == "txt":
        fit = fit_for_watchlist(store, terms, *texts)
        return "".join(f"{term.term}\n" for term in fit).encode()
    check_format(format)
    return table_bytes(map(asdict, terms), [field.name for field in fields(Term)], format)


def _row(decided: Decided) -> Example:
    item, labels, corrected = decided
    facts = {"split": "test" if item.draw else split_of(item.text), "queue": item.queue}
    facts |= {"adjudicated": int(corrected or item.adjudicator is not None)}
    return {"id": item.id, "text": mask_contacts(item.text), **labels, **facts}


def _columns(rows: Iterable[Example]) -> list[str]:
    return list(dict.fromkeys(key for row in rows for key in row))


def _reviewers_labels(store: Store, project: Project, ids: set[int]) -> list[Example]:
    questions, numbers = questions_of(project), dict[str, int]()
    return [
        {"id": item, "reviewer": numbers.setdefault(name, len(numbers) + 1)}
        | as_labels(questions, answers)
        for item, given in sorted(answers_by_item(store, project).items())
        for name, answers in given.items()
        if item in ids
    ]


def _statement(
    store: Store, project: Project, items: list[Any], rows: list[Example], reviewers: int
) -> list[str]:
    dates = sorted(item.created_at.date() for item in items if item.created_at)
    questions = questions_of(project)
    return [
        f"# Data statement: {project.name}",
        "\nThe headings follow Bender and Friedman (2018). Fill in what Marqab cannot know.",
        "\n## Curation\n",
        f"{len(rows):,} posts: {_counts(row['split'] for row in rows)}. Posts with the same "
        "words are in the same split. A missing value means not labelled, never no.\n",
        *_curation(project),
        "\nThe classes' shares here are not those of the conversation that the posts come from.",
        "\n## Language and situation\n",
        f"- Platforms: {_counts(item.platform for item in items)}.",
        f"- Dialects, as the model gives them: {_counts(item.dialect for item in items)}.",
        f"- Written: {f'from {dates[0]} to {dates[-1]}' if dates else 'no dates are known'}.",
        "\n## Writers\n",
        "Nothing is recorded of the writers. Handles, links, e-mail addresses and phone numbers "
        "are masked, but a text can still identify its writer. The texts include hate.",
        "\n## Reviewers\n",
        _procedure(project, rows, reviewers),
        "To fill in: the reviewers' dialects, background, training and pay.",
        "\n## Labels\n",
        HATE_DEFINITION + (f"\n\n{project.guideline}\n" if project.guideline else "\n"),
        *(line for question in questions for line in _describe(question, rows)),
        "\n## Agreement before adjudication\n",
        *_agreement(store, project),
        "\n## Use\n\nTo fill in: the purpose of the corpus, its licence, and who may have it.",
    ]


def _procedure(project: Project, rows: list[Example], reviewers: int) -> str:
    if project.name == CORRECTIONS:
        return "People chose these posts on the dashboard, with the model's opinion in view.\n"
    return (
        f"Reviewers: {reviewers}, with {project.reviewers} for each post. They saw the post in "
        "its thread, and neither the model's opinion nor each other's. Posts settled by "
        f"adjudication or a later correction: {sum(row['adjudicated'] for row in rows):,}.\n"
    )


def _curation(project: Project) -> list[str]:
    if project.is_standing:
        return [
            "- A running random sample of all posts, in which flagged ones have higher chances. "
            "All of it is in `test`, since training on it would bias the audit."
        ]
    if audit := project.audit:
        return [
            f"- A random sample, stratified by dialect and by the score of {audit['model']}. "
            f"Filters: {audit['filters'] or 'none'}."
        ]
    return [
        f"- {queue['added']:,} queued, {_QUEUES[queue['by']]}, with no near-duplicates. "
        f"Filters: {queue['filters'] or 'none'}. "
        f"Characters: {queue['min_length']} to {queue['max_length'] or 'any number'}."
        for queue in project.queues
    ]


def _describe(question: Question, rows: list[Example]) -> list[str]:
    answers = [answer for row in rows if (answer := question.answer_in(row)) is not None]
    chosen = [option for answer in answers for option in answer] if question.many else answers
    guideline = "" if question.guideline == HATE_DEFINITION else question.guideline
    return [
        f"- `{question.key}` ({_counts(chosen) or 'none'}). {question.prompt} {guideline}".strip(),
        *(f"  - `{option}`: {rule}" for option, rule in question.guidelines.items()),
    ]


def _agreement(store: Store, project: Project) -> list[str]:
    lines = [
        f"| {each.label} | {each.items} | {each.agreed:.0%} | "
        + " | ".join("" if value is None else f"{value:.2f}" for value in (each.kappa, each.alpha))
        + " |"
        for each in project_agreement(store, project)
    ]
    head = ["| Label | Items | Agreed | Cohen's kappa | Krippendorff's alpha |", "|---" * 5 + "|"]
    return [*head, *lines] if lines else ["No post was labelled by two people."]


def _counts(values: Iterable[str]) -> str:
    return ", ".join(f"{value} {count:,}" for value, count in Counter(values).most_common())
