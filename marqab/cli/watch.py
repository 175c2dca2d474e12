"""Commands that manage what is collected continuously."""

from dataclasses import asdict
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from marqab.cli.common import TableOrJson, opened_store
from marqab.cli.output import print_json, print_table, printable, say
from marqab.crawlers.registry import PLATFORMS
from marqab.errors import MarqabError

if TYPE_CHECKING:
    from marqab.jobs.watches import WatchStatus

app = typer.Typer(help="Manage what is collected continuously.", no_args_is_help=True)


Platform = StrEnum("Platform", list(PLATFORMS))  # type: ignore[misc]


class Priority(StrEnum):
    high = "high"
    normal = "normal"
    low = "low"


_COLUMNS = ("name", "platform", "priority", "status", "last_run", "coverage", "revisit", "url")
Name = Annotated[str | None, typer.Argument(help="The watch's name.")]
WholePlatform = Annotated[Platform | None, typer.Option(help="A whole platform, not one watch.")]


@app.command()
def add(
    target: Annotated[str, typer.Argument(help="An address, #hashtag, @account or x:WORDS.")],
    name: Annotated[str | None, typer.Option(help="Default: made from the address.")] = None,
    priority: Annotated[
        Priority, typer.Option(help="Look every 5, 15 or 60 minutes, if the budget allows.")
    ] = Priority.normal,
    platform: Annotated[
        Platform | None, typer.Option(help="Where a hashtag or account is. Default: x.")
    ] = None,
    tag: Annotated[list[str] | None, typer.Option(help="Group it with others. Repeatable.")] = None,
) -> None:
    """Start watching a page, group, account, post, hashtag, search, channel or feed."""
    from marqab.jobs.watches import add_watch
    from marqab.storage.collection.tags import checked_name, set_tags

    tags = [checked_name("tag", each) for each in tag or ()]
    with opened_store(create=True) as store:
        where = platform and platform.value
        watch = add_watch(store, store.settings, target, name, priority.value, where)
        if tags:
            set_tags(store, watch.name, tags)
    print(printable(watch.name))
    say(f"Watching {watch.url} every {_duration(watch.revisit_seconds)} while `marqab serve` runs.")


@app.command("list")
def list_all(format: TableOrJson = "table") -> None:
    """Show each watch's last run, coverage and revisit time, and what to do about a failure."""
    from marqab.jobs.watches import list_watches, platform_pauses

    with opened_store() as store:
        watches, pauses = list_watches(store, store.settings), platform_pauses(store)
    if format == "json":
        return print_json([asdict(watch) for watch in watches])
    if watches:
        print_table(map(_row, watches), _COLUMNS)
    else:
        say("Nothing is watched yet; start with `marqab watch add TARGET`.")
    for watch in watches:
        if watch.status in ("partial", "blocked", "failed"):
            say(f"{watch.name}: {watch.message or watch.outcome} {watch.advice}")
    for pause in pauses:
        until = f" until {pause.until:%Y-%m-%d %H:%M} UTC" if pause.until else ""
        where = f" on {pause.collector}" if pause.collector else ""
        say(f"{pause.platform} is paused{where}{until} ({pause.outcome}). {pause.advice}")
    return None


def _row(watch: "WatchStatus") -> dict[str, Any]:
    slowed = " (budget)" if watch.revisit_seconds > watch.interval_seconds else ""
    return asdict(watch) | {
        "last_run": watch.last_run_at and f"{watch.last_run_at:%Y-%m-%d %H:%M} UTC",
        "coverage": f"{watch.collected} of {watch.advertised}" if watch.advertised else None,
        "revisit": _duration(watch.revisit_seconds) + slowed,
    }


def _duration(seconds: float) -> str:
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


@app.command()
def pause(name: Name = None, platform: WholePlatform = None) -> None:
    """Stop collecting a watch, or a platform, until it is resumed."""
    from marqab.jobs.watches import pause_platform, pause_watch

    chosen = _one_of(name, platform)
    with opened_store() as store:
        (pause_platform if platform else pause_watch)(store, chosen)
    say(f"Paused {chosen}.")


@app.command()
def resume(name: Name = None, platform: WholePlatform = None) -> None:
    """Collect a watch again, starting now; or a platform, after a checkpoint."""
    from marqab.jobs.watches import resume_platform, resume_watch

    chosen = _one_of(name, platform)
    with opened_store() as store:
        (resume_platform if platform else resume_watch)(store, chosen)
    say(f"Resumed {chosen}.")


@app.command()
def remove(name: Annotated[str, typer.Argument(help="The watch's name.")]) -> None:
    """Stop watching. The posts that were collected stay."""
    from marqab.jobs.watches import remove_watch

    with opened_store() as store:
        remove_watch(store, name)
    say(f"Removed {name}; its posts are kept.")


def _one_of(name: str | None, platform: Platform | None) -> str:
    if bool(name) == bool(platform):
        raise MarqabError("Give either a watch's name or --platform.")
    return platform.value if platform else str(name)
