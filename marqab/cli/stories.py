"""Commands for campaigns, narratives and named themes."""

from datetime import datetime, tzinfo
from textwrap import shorten
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from marqab.cli.common import TableOrJson, opened_store, store_for
from marqab.cli.filter_options import with_filters
from marqab.cli.output import print_json, print_table, say

if TYPE_CHECKING:
    from marqab.storage.query.filters import Filters

app = typer.Typer()
theme = typer.Typer(help="Name a theme, and follow it over time.", no_args_is_help=True)
app.add_typer(theme, name="theme")

_SHOWN_CHARACTERS = 100


@app.command()
@with_filters
def campaigns(
    filters: "Filters",
    zone: tzinfo,
    min_posts: Annotated[int, Option(min=2, help="The smallest cluster to list.")] = 3,
    limit: Annotated[int, Option(min=1, help="How many clusters.")] = 100,
    posts: Annotated[
        int | None, Option(help="List the posts of the campaign with this id.")
    ] = None,
    format: TableOrJson = "table",
) -> None:
    """List the clusters of near-identical posts, the largest first."""
    from marqab.storage.query.campaigns import campaign_posts, find_campaigns

    with store_for(filters) as store:
        found = find_campaigns(store, filters, min_posts)
        if posts is None:
            columns = "id posts authors hate watches first last text"
            _show(found.largest(store, limit), columns, format, zone)
        else:
            columns = "platform id created_at watches label text"
            _show(campaign_posts(store, found.holding(posts)), columns, format, zone)
    for note in found.notes:
        say(note)
    if not found.members:
        say(f"No text was posted {min_posts} times or more.")
    elif posts is None and found.members[limit:]:
        say(f"These are {limit:,} of {len(found.members):,} clusters; --limit shows more.")


@app.command()
@with_filters
def narratives(
    filters: "Filters",
    zone: tzinfo,
    limit: Annotated[int, Option(min=1, max=100, help="How many terms of each kind.")] = 15,
    format: TableOrJson = "table",
) -> None:
    """Show the terms and themes of the hateful posts, and what drove each peak."""
    from marqab.storage.query.narratives import Narratives

    with store_for(filters) as store:
        found = Narratives(store, filters, zone)
        parts: dict[str, tuple[list[Any], str]] = {
            "named_themes": (found.named_themes(), "name posts share search"),
            "themes": (found.themes(), "terms posts share groups search"),
            "terms": (found.terms(limit), "kind term posts lift"),
            "peaks": (found.peaks(), "start end posts hate terms groups watches campaigns"),
        }
        hate = found.size
        for note in found.notes:
            say(note)
    if format == "json":
        return _print_json({"hate": hate} | {name: rows for name, (rows, _) in parts.items()})
    print(f"Posts flagged as hate: {hate:,}")
    for name, (rows, columns) in parts.items():
        print(f"\n{name.replace('_', ' ').capitalize()}{'' if rows else ': none'}")
        _show(rows, columns, format, zone)


@theme.command("add")
def add_theme(
    name: str,
    search: Annotated[str, Argument(help="Finds its posts; `marqab narratives` suggests some.")],
) -> None:
    """Name a theme, or replace its search."""
    from marqab.storage.query.filters import Filters
    from marqab.storage.query.narratives import Narratives
    from marqab.storage.reporting.themes import save_theme

    with opened_store() as store:
        saved, everything = save_theme(store, name, search), Narratives(store, Filters())
        number = everything.number(everything.about(saved.search))
    say(f"Stored hateful posts in {saved.name}: {number:,}.")


@theme.command("list")
def list_themes(format: TableOrJson = "table") -> None:
    """Show the named themes and their searches."""
    from marqab.storage.reporting import themes

    with opened_store() as store:
        _show(list(map(vars, themes.list_themes(store))), "name search", format, None)


@theme.command("follow")
@with_filters
def follow_theme(
    name: str, filters: "Filters", zone: tzinfo, format: TableOrJson = "table"
) -> None:
    """Count a theme's hateful posts over time, beside all hateful posts."""
    from marqab.storage.query.narratives import Narratives
    from marqab.storage.reporting.themes import get_theme

    with store_for(filters) as store:
        steps = Narratives(store, filters, zone).follow(get_theme(store, name).search)
    _show(steps, "start posts hate", format, zone)


@theme.command("remove")
def remove_theme(name: str) -> None:
    """Stop following a theme. The posts stay."""
    from marqab.storage.reporting import themes

    with opened_store() as store:
        themes.remove_theme(store, name)


def _show(rows: list[Any], columns: str, format: str, zone: tzinfo | None) -> None:
    if format == "json":
        _print_json(rows)
    elif rows:
        names = columns.split()
        print_table(({name: _cell(name, row[name], zone) for name in names} for row in rows), names)


def _print_json(value: Any) -> None:
    import msgspec

    print_json(msgspec.to_builtins(value))


def _cell(name: str, value: Any, zone: tzinfo | None) -> Any:
    if isinstance(value, datetime):
        return f"{value.astimezone(zone):%Y-%m-%d %H:%M}"
    if isinstance(value, dict):
        return ", ".join(f"{key} ({number:,})" for key, number in value.items())
    if isinstance(value, list):
        return ", ".join(
            f"{each.get('term', each.get('id'))} ({each['posts']:,})"
            if isinstance(each, dict)
            else each
            for each in value
        )
    if name == "share":
        return f"{value:.0%}"
    return shorten(value, _SHOWN_CHARACTERS, placeholder="…") if name == "text" else value
