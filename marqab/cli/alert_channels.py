"""Commands for the channels that alerts are sent to."""

import sys
from typing import Annotated

import typer

from marqab.cli.alert_common import given
from marqab.cli.common import TableOrJson, opened_store
from marqab.cli.output import print_json, print_table, say

app = typer.Typer(help="Where alerts are sent.", no_args_is_help=True)
Name = Annotated[str, typer.Argument(help="The channel's name.")]
Texts = list[str] | None
Switch = bool | None


@app.command("list")
def list_channels(format: TableOrJson = "table") -> None:
    """List the channels, and how their deliveries are going."""
    from marqab.alerts.sending.channels import describe_channels

    with opened_store() as store:
        rows = describe_channels(store)
    if format == "json":
        return print_json(rows)
    print_table(rows, ("name", "service", "include_text", "waiting", "delivered_at", "error"))
    for row in rows:
        if row["refused"] and row["waiting"]:
            say(f"{row['name']}: still trying {', '.join(row['refused'])}.")


def save_channel(
    context: typer.Context,
    name: Name,
    url: Annotated[
        str | None, typer.Argument(help="A webhook or an Apprise URL; - reads it from stdin.")
    ] = None,
    recipients: Annotated[
        Texts, typer.Option("--recipient", help="E-mail: in place of those in the URL; repeat it.")
    ] = None,
    language: Annotated[str | None, typer.Option(help="en, fr or ar.")] = None,
    kinds: Annotated[Texts, typer.Option("--kind", help="Only this kind; repeat it.")] = None,
    watches: Annotated[Texts, typer.Option("--watch", help="Only this watch; repeat it.")] = None,
    alerts: Annotated[Switch, typer.Option("--alerts/--no-alerts", help="Default: on.")] = None,
    digest: Annotated[Switch, typer.Option("--digest/--no-digest", help="Default: on.")] = None,
    include_text: Annotated[
        Switch, typer.Option("--include-text/--no-text", help="Send posts' text. Default: off.")
    ] = None,
) -> None:
    from marqab.alerts.sending import channels

    fields = given(context.params)
    if kinds:
        fields["kinds"] = [kind.replace("-", "_") for kind in fields["kinds"]]
    if url == "-":
        fields["url"] = sys.stdin.readline()
    with opened_store(create=context.info_name == "add") as store:
        if context.info_name == "edit":
            channels.change_channel(store, name, fields)
        elif secret := channels.add_channel(store, channels.NewChannel.parse(fields)).secret:
            say("Messages are signed with this secret, which is shown only now:")
            print(secret)
    say(f"Saved the channel {name!r}.")


app.command("add", help="Add a channel.")(save_channel)
app.command("edit", help='Change a channel. --kind "" or --watch "" clears one.')(save_channel)


@app.command()
def test(name: Name) -> None:
    """Send a test message now."""
    from marqab.alerts.sending.delivery import send_test

    with opened_store() as store:
        send_test(store, name)
    say(f"{name!r} accepted the test message.")


@app.command()
def remove(name: Name) -> None:
    """Remove a channel, and any messages waiting for it."""
    from marqab.alerts.sending.channels import remove_channel

    with opened_store() as store:
        remove_channel(store, name)
    say(f"Removed the channel {name!r}.")
