"""`marqab posts`: the newest posts, or those that travelled furthest."""

from datetime import tzinfo
from textwrap import shorten
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from marqab.cli.common import TableOrJson, store_for
from marqab.cli.filter_options import with_filters
from marqab.cli.output import print_json, print_table, say
from marqab.counted import hate_kind

if TYPE_CHECKING:
    from marqab.storage.query.filters import Filters
    from marqab.storage.query.posts import StoredPost

app = typer.Typer()

_COLUMNS = ("created_at", "watches", "label", "groups", "interactions", "views", "text")
_SHOWN_CHARACTERS = 120


@app.command()
@with_filters
def posts(
    filters: "Filters",
    zone: tzinfo,
    sort: Annotated[
        Literal["newest", "engagement"],
        typer.Option(help="Engagement is reactions, replies and shares."),
    ] = "newest",
    limit: Annotated[int, typer.Option(min=1, max=1000, help="How many.")] = 20,
    format: TableOrJson = "table",
) -> None:
    """List the first posts that pass the filters. `marqab export` writes them all."""
    import msgspec

    from marqab.jobs.caveats import caveats
    from marqab.storage.query.listing import list_posts

    with store_for(filters) as store:
        found, notes = list_posts(store, filters, None, limit, sort).posts, caveats(store, filters)
    if format == "json":
        print_json(msgspec.to_builtins(found))
    else:
        print_table((_line(post, zone) for post in found), _COLUMNS)
    for note in notes:
        say(note)


def _line(post: "StoredPost", zone: tzinfo) -> dict[str, Any]:
    written = post["created_at"]
    return {
        **post,
        "created_at": written and f"{written.astimezone(zone):%Y-%m-%d %H:%M}",
        "label": hate_kind(post["label"], post["categories"]) or post["label"],
        "watches": ", ".join(post["watches"]),
        "groups": ", ".join(post["groups"]),
        "text": shorten(post["text"], _SHOWN_CHARACTERS, placeholder="…"),
    }
