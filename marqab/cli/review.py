"""Commands that set up review projects and take their results. The labelling is at /review."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from marqab.cli import audit, model_review
from marqab.cli.audit import Name
from marqab.cli.common import TableOrJson, opened_store, store_for
from marqab.cli.filter_options import with_filters
from marqab.cli.output import print_json, print_table, say
from marqab.errors import MarqabError

if TYPE_CHECKING:
    from marqab.review.questions import Question
    from marqab.storage.query.filters import Filters

app = typer.Typer()
review = typer.Typer(help="Have the team label posts, and export the result.", no_args_is_help=True)
app.add_typer(review, name="review")
app.add_typer(audit.app, name="audit")
review.add_typer(model_review.app, name="model")

Names = list[str] | None
_COLUMNS = ("id", "name", "kind", "reviewers", "items", "decided", "open", "labels", "to_settle")


@review.command()
def create(
    name: Name,
    preset: Annotated[
        str | None,
        Option(help="classes (the default), categories, groups, all, or a paper's name."),
    ] = None,
    ask: Annotated[Names, Option(help="A label to ask about, such as dialect.")] = None,
    question: Annotated[
        Names, Option(help="Your own: rumour (yes or no), stance=for,against or topics[]=a,b.")
    ] = None,
    reviewers: Annotated[int, Option(help="How many people label each post.")] = 1,
    guideline: Annotated[str, Option(help="Your own instructions to reviewers.")] = "",
) -> None:
    """Start a project, with the questions that it asks."""
    from marqab.review.presets import choose_questions
    from marqab.review.projects import create_project

    questions = choose_questions(preset, ask or (), [*map(_own_question, question or ())])
    with opened_store(create=True) as store:
        project = create_project(store, name, questions, reviewers, guideline)
    asked = ", ".join(question.key for question in questions)
    say(f"Created {project.name}, which asks: {asked}. Add posts with marqab review queue.")


@review.command()
@with_filters
def queue(
    name: Name,
    filters: "Filters",
    by: Annotated[
        Literal["severe", "uncertain", "bands", "quotas"], Option(help="How posts are chosen.")
    ] = "severe",
    size: Annotated[
        int | None, Option(help="Posts to add (100), or for quotas those wanted in each cell (10).")
    ] = None,
    score: Annotated[Literal["hate", "offensive"], Option(help="The score for bands.")] = "hate",
    min_length: Annotated[int, Option(min=0, max=10**6, help="The fewest characters.")] = 0,
    max_length: Annotated[int | None, Option(min=1, max=10**6, help="The most characters.")] = None,
) -> None:
    """Add posts to a project, leaving out near-duplicates."""
    from marqab.review.queues import Queue, default_size, fill

    size = default_size(by) if size is None else size
    with store_for(filters) as store:
        added = fill(store, name, Queue(by, size, filters, min_length, max_length, score))
    advice = "Label them under Review, in marqab serve." if added else "No new post fits the queue."
    say(f"Posts added: {added:,}. {advice}")


@review.command()
def assign(
    name: Name,
    reviewer: Annotated[str, Argument(help="The reviewer's account.")],
    dialect: Annotated[Names, Option(help="A dialect for them. With none, they get all.")] = None,
) -> None:
    """Give a reviewer only posts in the dialects that they read."""
    from marqab.review.projects import assign_dialects

    with opened_store() as store:
        assign_dialects(store, name, reviewer, dialect or ())
    say(f"{reviewer} gets {', '.join(dialect or ['every dialect'])}.")


@review.command("list")
def list_projects(format: TableOrJson = "table") -> None:
    """List the projects and audits, with their progress."""
    from marqab.review.projects import summaries
    from marqab.review.standing import keep_up

    with opened_store() as store:
        keep_up(store)
        rows = summaries(store)
    print_json(rows) if format == "json" else print_table(rows, _COLUMNS)


@review.command()
def show(name: Name, format: TableOrJson = "table") -> None:
    """Show a project's progress, its quotas, and how far its reviewers agree."""
    from marqab.review.projects import project_agreement, summary
    from marqab.review.queues import quota_progress
    from marqab.review.standing import keep_up
    from marqab.storage.review.projects import get_project

    with opened_store() as store:
        keep_up(store)
        project = get_project(store, name)
        progress, quotas = summary(store, project), quota_progress(store, project)
        agreement = project_agreement(store, project)
    if format == "json":
        print_json(progress | {"quotas": quotas, "agreement": [*map(asdict, agreement)]})
        return
    print_table([progress], _COLUMNS)
    if quotas:
        print_table(quotas, list(quotas[0]))
    model_review.print_agreement(agreement)


@review.command()
def export(
    name: Name,
    output: Annotated[Path, Option("--output", "-o", help="The folder to write.")],
    format: Annotated[str, Option(help="jsonl, csv, xlsx or parquet.")] = "jsonl",
) -> None:
    """Write the decided posts as a corpus, with each reviewer's labels and a data statement."""
    from marqab.files.output.replacing import replacing
    from marqab.jobs.review_export import corpus_files
    from marqab.storage.review.projects import get_project

    with opened_store() as store:
        files = corpus_files(store, get_project(store, name), format)
    output.mkdir(mode=0o700, parents=True, exist_ok=True)
    for file, content in files.items():
        with replacing(output / file) as stream:
            stream.write(content)
    say(f"Wrote {', '.join(files)} in {output}.")


@review.command()
def lexicon(
    name: Annotated[str | None, Argument(help="A project. Default: all of them.")] = None,
    label: Annotated[str, Option(help="A flag, class or category.")] = "hate",
    format: Annotated[
        Literal["csv", "jsonl", "json", "txt"], Option(help="txt gives terms for a watchlist.")
    ] = "csv",
) -> None:
    """Print the words that mark the posts with a label, by their log-odds."""
    from marqab.jobs.review_export import lexicon_file
    from marqab.storage.review.projects import get_project

    with opened_store() as store:
        content = lexicon_file(store, get_project(store, name) if name else None, label, format)
    sys.stdout.buffer.write(content)


@review.command()
def remove(
    name: Name, yes: Annotated[bool, Option("--yes", help="Even if it has labels.")] = False
) -> None:
    """Delete a project or an audit, with its labels and decisions."""
    from marqab.review.projects import answers_by_item, summary
    from marqab.storage.review.projects import delete_project, get_project

    with opened_store() as store:
        project = get_project(store, name)
        if not yes and (summary(store, project)["decided"] or answers_by_item(store, project)):
            raise MarqabError(f"{name} has labels, which would be lost: add --yes to delete them.")
        delete_project(store, project.id)
    say(f"Removed {name}.")


def _own_question(written: str) -> "Question":
    from marqab.review.questions import own_question

    key, _, options = (part.strip() for part in written.partition("="))
    listed = options.replace("،", ",").split(",")
    return own_question(key.removesuffix("[]"), listed, many=key.endswith("[]"))
