"""Commands for the groups that hate on identity is aimed at."""

from typing import Annotated

import typer

from marqab.cli.common import TableOrJson, opened_store
from marqab.cli.output import print_json, print_table, say

app = typer.Typer()
group = typer.Typer(help="Name the groups that are attacked, and spell them.", no_args_is_help=True)
app.add_typer(group, name="group")

Name = Annotated[str | None, typer.Option(help="Its name in this language.")]


@group.command("list")
def list_groups(format: TableOrJson = "table") -> None:
    """Show each group's id and names, and the spellings that you have added."""
    from dataclasses import asdict

    from marqab.storage import groups

    with opened_store() as store:
        found = groups.list_groups(store)
    if format == "json":
        return print_json(list(map(asdict, found)))
    rows = ({"id": each.id, **each.names, "added": ", ".join(each.spellings)} for each in found)
    print_table(rows, ["id", "en", "fr", "ar", "added"])


@group.command("add")
def add_group(
    id: str,
    spellings: Annotated[list[str] | None, typer.Argument(help="Names or slurs to add.")] = None,
    en: Name = None,
    fr: Name = None,
    ar: Name = None,
) -> None:
    """Add spellings to a group, rename it, or add a group, and read again the posts affected."""
    from marqab.jobs.rescore import apply_spellings
    from marqab.storage.groups import save_group

    names = {code: name for code, name in (("en", en), ("fr", fr), ("ar", ar)) if name is not None}
    with opened_store(create=True) as store:
        save_group(store, id, names, spellings, replace=False)
        say(f"Saved {id}. Stored posts read again: {apply_spellings(store):,}.")


@group.command("reset")
def reset_group(id: str) -> None:
    """Undo your changes to a bundled group, or remove one of your own."""
    from marqab.jobs.rescore import apply_spellings
    from marqab.storage import groups

    with opened_store() as store:
        groups.reset_group(store, id)
        say(f"Stored posts read again: {apply_spellings(store):,}.")
