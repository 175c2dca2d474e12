"""Commands that sign in to platforms and collect from them."""

import json
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from marqab.cli import watch as watch_commands
from marqab.cli.collect_output import (
    coverage_in_words,
    coverage_share,
    print_visits,
    run_with_progress,
    status_line,
)
from marqab.cli.common import TableOrJson, opened_store
from marqab.cli.output import print_table, printable, say
from marqab.cli.watch import Platform
from marqab.crawlers.registry import BROWSERS, PLATFORMS
from marqab.errors import MarqabError

if TYPE_CHECKING:
    from marqab.crawlers.target import Target
    from marqab.crawlers.visit import Report

app = typer.Typer()
app.add_typer(watch_commands.app, name="watch")

_TERMS = (
    "The platform's terms restrict automated collection, and it may suspend the account: "
    "do not use one that you cannot afford to lose."
)
BrowserPlatform = StrEnum("BrowserPlatform", list(BROWSERS))  # type: ignore[misc]


@app.command()
def login(platform: BrowserPlatform) -> None:
    """Open a browser in which to sign in, or to answer a checkpoint."""
    from marqab.crawlers.browser import sign_in
    from marqab.settings import load_settings

    say(_TERMS)
    say("Sign in, then close the window (on a Mac, quit it with Cmd-Q). Marqab sees no password.")
    if not sign_in(load_settings(), platform.value):
        raise MarqabError("The window was closed before the sign-in was finished.")
    say(f"Signed in. If a checkpoint paused it, run `marqab watch resume --platform {platform}`.")


@app.command()
def browse(
    target: Annotated[
        str | None,
        typer.Argument(
            help="facebook, x, or an address to start at. Default: the one signed in to."
        ),
    ] = None,
    watch: Annotated[str | None, typer.Option(help="Store the posts under this name.")] = None,
) -> None:
    """Read Facebook or X by hand, while the public posts that you open are stored."""
    from marqab.jobs import browsing
    from marqab.storage.collection.tags import checked_name
    from marqab.stream.sinks import open_sink

    platform, address = _starting_point(target)
    watch = watch and checked_name("watch", watch)
    say(_TERMS)
    posts, threads = 0, dict[str, "Report"]()
    with ExitStack() as stack:
        store = stack.enter_context(opened_store(create=True))
        sink = stack.enter_context(closing(open_sink(store.settings, store)))
        stop = stack.enter_context(_stop_on_signal())
        hint = "Open a public page or thread. Close the window to finish."
        show = stack.enter_context(status_line(hint))
        for posts, threads in browsing.browse(store, sink, platform, address, watch, stop):
            coverage = coverage_in_words(list(threads.values())) if threads else ""
            show(f"Stored {posts} posts. {coverage}")
    if threads:
        rows = [
            asdict(report) | {"coverage": coverage_share(report.collected, report.advertised)}
            for report in threads.values()
        ]
        print_table(rows, ("thread_id", "collected", "advertised", "coverage"))
        print(coverage_in_words(list(threads.values())))
    print(f"Stored {posts} posts.")


def _starting_point(target: str | None) -> tuple[str, str]:
    from marqab.crawlers.profiles import signed_in
    from marqab.crawlers.urls import parse_target
    from marqab.settings import load_settings

    settings = load_settings()
    target = target or max(BROWSERS, key=lambda name: signed_in(settings, name) or 0)
    if (name := target.lower()) in BROWSERS:
        return name, BROWSERS[name].home
    if (parsed := parse_target(target)).platform not in BROWSERS:
        raise MarqabError(f"`browse` is for {' and '.join(BROWSERS)}; use `marqab collect`.")
    return parsed.platform, parsed.url


@app.command()
def collect(
    target: Annotated[
        str | None, typer.Argument(help="An address, #hashtag, @account or x:WORDS.")
    ] = None,
    watch: Annotated[str | None, typer.Option(help="Store the posts under this name.")] = None,
    posts: Annotated[int, typer.Option(min=1, help="How many posts to take from a list.")] = 20,
    platform: Annotated[
        list[Platform] | None,
        typer.Option(help="Where a hashtag or account is; or which watches to collect."),
    ] = None,
    record: Annotated[
        Path | None, typer.Option(help="Save the responses here, without credentials or names.")
    ] = None,
    replay: Annotated[
        Path | None, typer.Option(help="Parse a recording and print its posts; store nothing.")
    ] = None,
    watches: Annotated[
        bool, typer.Option("--watches", help="Keep collecting this store's watches.")
    ] = False,
    server: Annotated[
        str | None, typer.Option(help="Keep collecting this server's watches, with MARQAB_TOKEN.")
    ] = None,
    until_idle: Annotated[
        bool, typer.Option("--until-idle", help="Stop collecting watches when none is due.")
    ] = False,
    show_browser: Annotated[
        bool, typer.Option("--show-browser", help="Work in a visible window.")
    ] = False,
    format: TableOrJson = "table",
) -> None:
    """Collect one page, post, hashtag or feed once, or keep collecting the watches."""
    platforms = [each.value for each in platform or ()]
    if sum(map(bool, (target, replay, watches, server))) != 1:
        raise MarqabError("Give one of: a target, --watches, --server URL or --replay FILE.")
    if not target and (record or watch):
        raise MarqabError("--record and --watch go with a target.")
    if replay:
        _replay(replay)
    elif target:
        from marqab.crawlers.urls import parse_target

        parsed = parse_target(target, next(iter(platforms), None))
        _once(parsed, record, format, watch=watch, limit=posts, visible=show_browser)
    else:
        _continuously(server, platforms, until_idle=until_idle, visible=show_browser)


def _once(target: "Target", record: Path | None, format: str, **options: Any) -> None:
    from marqab.crawlers.recording import Recorder, can_record
    from marqab.jobs.collecting import Collection
    from marqab.storage.collection.tags import checked_name
    from marqab.stream.sinks import open_sink

    if record and not can_record(target.platform):
        raise MarqabError("A news page is public, so report its address; --record is not needed.")
    options["watch"] = options["watch"] and checked_name("watch", options["watch"])
    with ExitStack() as stack:
        store = stack.enter_context(opened_store(create=True))
        sink = stack.enter_context(closing(open_sink(store.settings, store)))
        if record:
            record.touch(0o600)
            options["recorder"] = Recorder(stack.enter_context(record.open("w", encoding="utf-8")))
        stop = stack.enter_context(_stop_on_signal())
        visits = run_with_progress(Collection(store, sink, target, stop=stop, **options))
    ignored = dict.fromkeys(name for _, report in visits for name in report.ignored)
    if record and ignored:
        say(
            f"These responses were ignored, and only their shape is recorded: {', '.join(ignored)}."
        )
    print_visits(visits, format)


@contextmanager
def _stop_on_signal() -> Iterator[threading.Event]:
    """The first Ctrl-C lets the visit store what it has, and the second ends the process."""
    stop = threading.Event()

    def on_signal(number: int, _frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        # From a thread, because the interrupted code may hold the event's lock.
        threading.Thread(target=stop.set).start()

    with ExitStack() as handlers:
        for name in (signal.SIGINT, signal.SIGTERM):
            handlers.callback(signal.signal, name, signal.signal(name, on_signal))
        yield stop


def _replay(path: Path) -> None:
    from marqab.crawlers.recording import replay

    seen: set[str] = set()
    for number, result in enumerate(replay(path), 1):
        if isinstance(result, MarqabError):
            say(f"Response {number}: {result.outcome}: {result}")
            continue
        for post in (post for post in result if post.id not in seen):
            seen.add(post.id)
            names = ("platform", "id", "parent_id", "thread_id", "created_at", "text")
            row = {name: getattr(post, name) for name in names}
            print(printable(json.dumps(row, ensure_ascii=False, default=lambda t: t.isoformat())))
    if not seen:
        raise MarqabError(f"No post could be read from {path}.")
    say(f"Read {len(seen)} posts.")


def _continuously(server: str | None, platforms: list[str], **options: bool) -> None:
    from marqab.jobs import scheduler
    from marqab.settings import load_settings
    from marqab.stream.logs import configure_logging

    settings = load_settings()
    configure_logging(settings.log_format)
    with ExitStack() as stack:
        stop = stack.enter_context(_stop_on_signal())
        if server:
            from marqab.jobs.remote import RemoteDesk

            desk = stack.enter_context(closing(RemoteDesk(settings, server, stop)))
            chosen = platforms or list(BROWSERS)
            desk.start(chosen[0])
            say(f"Collecting {' and '.join(chosen)} for {server}. Ctrl-C stops.")
            scheduler.work(desk, settings, stop, chosen, **options)
        else:
            from marqab.storage.opening import open_store

            store = stack.enter_context(open_store(settings))
            say("Collecting the watches. Ctrl-C stops.")
            scheduler.run(store, settings, stop, None, platforms or list(PLATFORMS), **options)
