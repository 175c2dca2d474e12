"""Commands for incidents and evidence."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from marqab.cli.common import TableOrJson, opened_store
from marqab.cli.output import print_json, print_table, printable, say
from marqab.errors import MarqabError

app = typer.Typer()
incident = typer.Typer(help="Follow up posts, and keep them from retention.", no_args_is_help=True)
app.add_typer(incident, name="incident")

Post = Annotated[str, Argument(help="The post's id, or a link to it.")]
Posts = Annotated[list[str] | None, Argument(help="Posts' ids, or links to them.")]
Platform = Annotated[str | None, Option(help="The platform or dataset, if two have the same id.")]
Status = Annotated[str | None, Option(help="open, reported or removed.")]


@incident.command()
def mark(
    post: Post,
    platform: Platform = None,
    status: Status = None,
    note: Annotated[str | None, Option(help="A note to add.")] = None,
) -> None:
    """Open an incident, add a note to it or change its status."""
    from marqab.jobs.erasing import find_post_key
    from marqab.storage.review.incidents import mark_incident

    with opened_store() as store:
        marked = mark_incident(store, *find_post_key(store, post, platform), status, note)
    print(printable(f"The incident for {marked['platform']} {marked['id']} is {marked['status']}."))
    if not marked["text"]:
        say("Retention had already cleared its text, which cannot be brought back.")


@incident.command()
def unmark(post: Post, platform: Platform = None) -> None:
    """Drop an incident and its notes. The post stays, and retention applies to it again."""
    from marqab.jobs.erasing import find_post_key
    from marqab.storage.review.incidents import unmark_incident

    with opened_store() as store:
        unmark_incident(store, *find_post_key(store, post, platform))
    print("It is no longer an incident.")


@incident.command("list")
def list_them(status: Status = None, format: TableOrJson = "table") -> None:
    """List incidents, the most recently changed first."""
    from marqab.storage.review.incidents import list_incidents

    with opened_store() as store:
        found = list_incidents(store, status)
    if format == "json":
        return print_json(found)
    for each in found:
        each["text"] = each["text"][:80]
        each["notes"] = "; ".join(entry["note"] for entry in each["notes"] if entry["note"])
    print_table(found, ["platform", "id", "status", "label", "text", "notes"])


@app.command()
def evidence(
    output: Annotated[Path, Option("--output", "-o", help="The ZIP file to write.")],
    posts: Posts = None,
    platform: Platform = None,
    incidents: Annotated[bool, Option("--incidents", help="Add every incident.")] = False,
    status: Annotated[str | None, Option(help="Add the incidents with this status.")] = None,
) -> None:
    """Write an evidence bundle for chosen posts, with a SHA-256 manifest."""
    import hashlib

    from marqab.files.output.replacing import replacing
    from marqab.jobs.erasing import find_post_key
    from marqab.jobs.evidence import write_evidence
    from marqab.storage.review.incidents import list_incidents

    if not (posts or incidents or status):
        raise MarqabError("Name the posts, or pass --incidents.")
    with opened_store() as store:
        keys = [find_post_key(store, post, platform) for post in posts or ()]
        if incidents or status:
            keys += [(each["platform"], each["id"]) for each in list_incidents(store, status)]
        with replacing(output) as stream:
            count = write_evidence(store, stream, keys)
    with output.open("rb") as bundle:
        digest = hashlib.file_digest(bundle, "sha256").hexdigest()
    print(printable(f"Wrote {output} (posts: {count}). Its SHA-256 is {digest}."))
