"""Commands that read alerts and respond to them."""

from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup
from typer.main import get_group

from marqab.cli import alert_channels
from marqab.cli.alert_common import english, print_alerts
from marqab.cli.common import TableOrJson, opened_store
from marqab.cli.output import print_json, print_table, printable, say

if TYPE_CHECKING:
    from marqab.alerts.detection.learning import Progress


class RuleCommands(TyperGroup):
    """Their options come from the kinds of alert, which would be slow to import for `--help`."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        del self.commands

    @cached_property
    def commands(self) -> Any:  # type: ignore[override]
        from marqab.cli import alert_rules

        return get_group(alert_rules.app).commands


app = typer.Typer()
alerts = typer.Typer(help="Read alerts, and set their rules and channels.", no_args_is_help=True)
alerts.add_typer(
    typer.Typer(cls=RuleCommands, no_args_is_help=True), name="rule", help="What raises an alert."
)
alerts.add_typer(alert_channels.app, name="channel")
app.add_typer(alerts, name="alerts")

AlertId = Annotated[int, typer.Argument(min=1, max=2**31 - 1, help="As `alerts list` shows it.")]


@alerts.command("list")
def list_alerts(
    everything: Annotated[bool, typer.Option("--all", help="Include the resolved.")] = False,
    watch: Annotated[str | None, typer.Option(help="Only this watch's.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=100_000)] = 50,
    format: TableOrJson = "table",
) -> None:
    """List open alerts, newest first."""
    from marqab.alerts.lifecycle import reading
    from marqab.alerts.wording import as_json

    with opened_store() as store:
        found = reading.list_alerts(store, None if everything else False, watch, limit=limit)
        wording = english(store)
        rows = [as_json(alert, wording) for alert in found]
    if format == "json":
        print_json(rows)
    else:
        print_alerts(rows) if rows else say("No alerts." if everything else "No open alerts.")


@alerts.command()
def show(
    id: AlertId, limit: Annotated[int, typer.Option(min=1, max=100_000, help="Posts to show.")] = 50
) -> None:
    """Show what an alert found, and the newest posts behind it."""
    from marqab.alerts.lifecycle.reading import get_alert
    from marqab.storage.alerts.alerts import attached_posts, count_attached

    with opened_store() as store:
        alert, wording = get_alert(store, id), english(store)
        lines = [f"{wording.title(alert)} ({alert.state})", *wording.summary(alert)]
        posts, total = attached_posts(store, id, limit), count_attached(store, id)
    print(printable("\n".join(lines)))
    if posts:
        rows = (post | {"text": post["text"][:200]} for post in posts)
        print_table(rows, ("platform", "id", "label", "text"))
    if total > len(posts):
        say(f"These are the newest {len(posts):,} of {total:,} posts; --limit shows more.")


@alerts.command()
def acknowledge(id: AlertId) -> None:
    """Mark an alert as seen, so that growth alone sends no more messages."""
    _mark(id, acknowledged_by="command line")


@alerts.command()
def mute(id: AlertId) -> None:
    """Send no more messages about an alert."""
    _mark(id, muted=True)


@alerts.command()
def unmute(id: AlertId) -> None:
    """Send messages about an alert again."""
    _mark(id, muted=False)


@alerts.command()
def status(format: TableOrJson = "table") -> None:
    """Show each watch's usual hate rate, or that it is still learning."""
    from dataclasses import asdict

    from marqab.alerts.detection.learning import read_progress

    with opened_store() as store:
        found, wording = read_progress(store), english(store)
    if format == "json":
        return print_json([asdict(progress) for progress in found])
    rows = [{**vars(p), "scope": wording.scope(p.scope), "usual_rate": _usual(p)} for p in found]
    print_table(rows, ("scope", "usual_rate", "hours", "posts", "model"))


@alerts.command()
def digest() -> None:
    """Print the digest of the last 24 hours."""
    from marqab.alerts.sending.digest import digest_message, digest_text
    from marqab.post import now

    with opened_store() as store:
        title, lines = digest_text(digest_message(store, None, now()), english(store))
    print(printable("\n".join([title, *lines])))


def _mark(id: int, **marks: Any) -> None:
    from marqab.alerts.lifecycle.recording import mark_alert
    from marqab.post import now

    with opened_store() as store:
        say(f"Alert {id} is {mark_alert(store, id, now(), **marks).state}.")


def _usual(progress: "Progress") -> str:
    if progress.usual_rate is not None:
        return f"{progress.usual_rate:.1%}"
    if progress.model is None:
        return "still learning: no live posts yet"
    return f"still learning: needs {progress.hours_needed} hours and {progress.posts_needed} posts"
