"""Commands that list and undo imports."""

import sys
from typing import Annotated

import typer
from typer import Option

from marqab.cli.common import TableOrJson, opened_store
from marqab.cli.output import print_json, print_table

app = typer.Typer()
dataset = typer.Typer(help="List what was imported, and undo it.", no_args_is_help=True)
app.add_typer(dataset, name="dataset")


@dataset.command("list")
def list_datasets(format: TableOrJson = "table") -> None:
    """Show each dataset, its number of posts and the files that were imported into it."""
    from dataclasses import asdict

    from marqab.jobs import datasets

    with opened_store() as store:
        found = datasets.list_datasets(store)
    if format == "json":
        return print_json(list(map(asdict, found)))
    rows: list[dict[str, object]] = []
    for each in found:
        files = [
            {
                "import": one.number,
                "file": one.file if one.finished else f"{one.file} (unfinished)",
                "added": one.posts,
                "on": f"{one.imported_at:%Y-%m-%d}",
            }
            for one in each.imports
        ] or [{}]
        rows += [{"dataset": each.name, "posts": each.posts, **files[0]}, *files[1:]]
    columns = ["dataset", "posts", "import", "file", "added", "on"]
    print_table([dict.fromkeys(columns, "") | row for row in rows], columns)


@dataset.command("remove")
def remove_dataset(
    name: str,
    number: Annotated[
        int | None, Option("--import", help="Undo only this import, by its number in the list.")
    ] = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Remove the posts that a dataset's files added. The files can be imported again."""
    from marqab.jobs import datasets
    from marqab.storage.access.audit_log import COMMAND_LINE, record

    with opened_store() as store:
        if sys.stdin.isatty() and not yes:
            typer.confirm("Its posts go, with any reviews of them. Remove?", abort=True, err=True)
        undone = datasets.remove_dataset(store, name, number)
        record(store, COMMAND_LINE, "import.undo", name, {"posts": undone.removed})
    print(f"Posts removed: {undone.removed}.")
    if undone.left:
        print(f"Posts left, as incidents or because another source has them too: {undone.left}.")
