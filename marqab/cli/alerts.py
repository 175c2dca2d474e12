"""Commands that read alerts and respond to them."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from marqab.cli import alert_channels, alert_rules
from marqab.cli.alert_common import english, print_alerts
from marqab.cli.common import TableOrJson, opened_store
from marqab.cli.output import print_json, print_table, printable, say

if TYPE_CHECKING:
    from marqab.alerts.detection.learning import Progress

app = typer.Typer()
alerts = typer.Typer(help="Read alerts, and set their rules and channels.", no_args_is_help=True)
alerts.add_typer(alert_rules.app, name="rule")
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
    from marqab.alerts.wording import as_json
    from marqab.storage.alerts import alerts as stored

    with opened_store() as store:
        found = stored.list_alerts(store, None if everything else False, watch, limit=limit)
        rows = [as_json(alert, english(store)) for alert in found]
    if format == "json":
        print_json(rows)
    else:
        print_alerts(rows) if rows else say("No alerts." if everything else "No open alerts.")


@alerts.command()
def show(id: AlertId) -> None:
    """Show what an alert found, and the newest posts behind it."""
    from marqab.storage.alerts.alerts import attached_posts, get_alert

    with opened_store() as store:
        alert, wording = get_alert(store, id), english(store)
        lines = [f"{wording.title(alert)} ({alert.state})", *wording.summary(alert)]
        posts = attached_posts(store, id, 20)
    print(printable("\n".join(lines)))
    if posts:
        rows = (post | {"text": post["text"][:200]} for post in posts)
        print_table(rows, ("platform", "id", "label", "text"))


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
    from marqab.storage.alerts.alerts import mark_alert

    with opened_store() as store:
        say(f"Alert {id} is {mark_alert(store, id, **marks).state}.")


def _usual(progress: "Progress") -> str:
    if progress.usual_rate is not None:
        return f"{progress.usual_rate:.1%}"
    if progress.model is None:
        return "still learning: no live posts yet"
    return f"still learning: needs {progress.hours_needed} hours and {progress.posts_needed} posts"
