"""Commands that erase posts and clear old ones."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from marqab.cli.common import opened_store
from marqab.cli.incidents import Platform, Posts
from marqab.cli.output import say
from marqab.errors import MarqabError, NotFoundError

if TYPE_CHECKING:
    from marqab.storage.store import Store

app = typer.Typer()


@app.command()
def forget(
    posts: Posts = None,
    author: Annotated[
        str | None, Option(help="An author's pseudonym, or their id or name in the source.")
    ] = None,
    author_of: Annotated[str | None, Option(help="A post whose author is to be forgotten.")] = None,
    platform: Platform = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Erase posts, or one author's posts, for good, and never store them again."""
    from marqab.jobs import erasing
    from marqab.storage.access.audit_log import COMMAND_LINE, record

    if not (posts or author or author_of):
        raise MarqabError("Name a post, or pass --author or --author-of.")
    with opened_store() as store:
        was_interrupted = erasing.finish_erasing(store)
        if was_interrupted:
            print("Finished an erasure that had been interrupted.")
        try:
            keys = [erasing.find_post_key(store, post, platform) for post in posts or ()]
            authors = erasing.find_authors(store, author, platform) if author else []
            authors += [_author_of(store, author_of, platform)] if author_of else []
        except NotFoundError as error:
            # Running the interrupted command again must succeed, although its posts are gone.
            if was_interrupted and len(posts or ()) + bool(author) + bool(author_of) == 1:
                return say(str(error))
            raise
        if sys.stdin.isatty() and not yes:
            typer.confirm("This cannot be undone. Erase?", abort=True, err=True)

        def audit(count: int) -> None:
            record(
                store, COMMAND_LINE, "forget", "authors" if authors else "posts", {"posts": count}
            )

        erased = erasing.forget(store, keys, authors, audit)
    print(f"Posts erased: {erased.posts}. They will not be collected or imported again.")
    print("Marqab cannot reach:", *erased.out_of_reach, sep="\n- ")


@app.command()
def retention(
    days: Annotated[int | None, Option(min=1, help="Default: MARQAB_RETENTION_DAYS.")] = None,
) -> None:
    """Clear the text, versions, link and author of old posts. `serve` does this by itself."""
    from marqab.jobs.erasing import apply_retention

    with opened_store() as store:
        if not (days := days or store.settings.retention_days):
            raise MarqabError("Pass --days, or set MARQAB_RETENTION_DAYS.")
        cleared = apply_retention(store, days)
    print(f"Posts cleared: {cleared}. Their keys, times and labels stay; incidents are untouched.")


def _author_of(store: "Store", post: str, platform: str | None) -> str:
    from marqab.jobs.erasing import find_post_key
    from marqab.storage.query.posts import find_post

    found = find_post(store, *find_post_key(store, post, platform))
    if not (found and found["author"]):
        raise MarqabError("That post has no author on record; it can be forgotten on its own.")
    return str(found["author"])
