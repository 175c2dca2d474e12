"""Commands that have a language model label a project's posts."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from marqab.cli.audit import Name
from marqab.cli.common import TableOrJson, opened_store
from marqab.cli.output import print_json, print_table, printable, say
from marqab.cli.progress import progress_bar

if TYPE_CHECKING:
    from marqab.jobs.model_review import ModelStatus
    from marqab.review.agreement import Agreement

app = typer.Typer(help="Have a language model label a project's posts.", no_args_is_help=True)


@app.command()
def add(
    name: Name,
    url: Annotated[str, Option(help="An OpenAI-compatible address, up to /v1.")],
    model: Annotated[str, Option(help="The model's name there.")],
    key: Annotated[bool, Option("--key", help="Ask for the service's key.")] = False,
) -> None:
    """Name the endpoint, and show what would be sent to it. Nothing is sent."""
    from marqab.jobs.model_review import model_status
    from marqab.review.model_reviewer import add_model
    from marqab.storage.review.projects import get_project

    secret = typer.prompt("Key", hide_input=True, err=True) if key else ""
    with opened_store() as store:
        # Whoever types this can already reach the machine's own network.
        add_model(store, name, url, model, secret, allow_private=True)
        _disclose(model_status(store, get_project(store, name)), None)
    say("Nothing has been sent. To send it: marqab review model run.")


@app.command()
def run(
    name: Name,
    limit: Annotated[int | None, Option(min=1, help="The most posts to send.")] = None,
    yes: Annotated[bool, Option("--yes", help="Send without asking.")] = False,
) -> None:
    """Send the posts that the model has not labelled. Run it again to resume."""
    from marqab.jobs.model_review import model_status, prepare_sending
    from marqab.storage.review.projects import get_project

    with opened_store() as store:
        project = get_project(store, name)
        status = model_status(store, project)
        if status.to_send:
            send = prepare_sending(store, project, status.url, limit or status.to_send)
            _disclose(status, limit)
            if not yes:
                typer.confirm("Send?", abort=True, err=True)
            with progress_bar(status.model) as progress:
                send(progress)
        _report(model_status(store, project))


@app.command()
def show(name: Name, format: TableOrJson = "table") -> None:
    """Show what the model has labelled, and how far it agrees with the team's decisions."""
    from marqab.jobs.model_review import model_status
    from marqab.storage.review.projects import get_project

    with opened_store() as store:
        status = model_status(store, get_project(store, name))
    print_json(asdict(status)) if format == "json" else _report(status)


@app.command()
def remove(name: Name) -> None:
    """Remove the project's language model, with its labels."""
    from marqab.review.model_reviewer import remove_model

    with opened_store() as store:
        remove_model(store, name)
    say("Removed the language model and its labels.")


def print_agreement(figures: "list[Agreement]") -> None:
    rows = [
        {k: f"{v:.2f}" if type(v) is float else v for k, v in asdict(r).items()} for r in figures
    ]
    if rows:
        print_table(rows, ("label", "items", "agreed", "kappa", "alpha"))


def _disclose(status: "ModelStatus", limit: int | None) -> None:
    posts = min(status.to_send, limit or status.to_send)
    where = "on your own network" if status.is_private else "outside your network"
    print(printable(f"{status.instructions}\n\n{status.example or ''}\n"), flush=True)
    say(
        f"Posts to send to {status.url}, {where}: {posts:,}. "
        "Each goes as above: the instructions and its text, with handles, links and phone numbers "
        "masked. No author, id or date goes, but a text can identify its writer."
    )


def _report(status: "ModelStatus") -> None:
    print_table([asdict(status)], ("model", "url", "labelled", "unanswered", "to_send"))
    print_agreement(status.agreement)
