"""Commands for alert rules."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from marqab.cli.alert_common import english, given, print_alerts
from marqab.cli.common import TableOrJson, opened_store
from marqab.cli.output import print_json, print_table, say
from marqab.errors import MarqabError

if TYPE_CHECKING:
    from marqab.alerts.rules import Rule
    from marqab.storage.store import Store

app = typer.Typer(help="What raises an alert.", no_args_is_help=True)
Name = Annotated[str, typer.Argument(help="The rule's name.")]
Texts = list[str] | None


@app.command("list")
def list_rules(format: TableOrJson = "table") -> None:
    """List the rules."""
    from marqab.alerts import rules

    with opened_store() as store:
        found = rules.list_rules(store)
    if format == "json":
        return print_json([rule.model_dump(mode="json") for rule in found])
    print_table(map(_row, found), ("name", "kind", "enabled", "watch", "tag", "subject", "options"))


def save_rule(
    context: typer.Context,
    name: Name,
    kind: Annotated[
        str | None, typer.Option(help="surge, threat, pile-on, watchlist or silence.")
    ] = None,
    watch: Annotated[str | None, typer.Option(help="Follow only this watch.")] = None,
    tag: Annotated[str | None, typer.Option(help="Follow the watches with this tag.")] = None,
    subject: Annotated[str | None, typer.Option(help="Follow mentions of this subject.")] = None,
    skip: Annotated[Texts, typer.Option(help="A watch to leave out; repeat it.")] = None,
    sensitivity: Annotated[str | None, typer.Option(help="Surge: low, normal or high.")] = None,
    only: Annotated[str | None, typer.Option(help="Surge: a dialect, a category or all.")] = None,
    confidence: Annotated[float | None, typer.Option(help="Threat: the lowest score.")] = None,
    replies: Annotated[int | None, typer.Option(help="Pile-on: hateful replies an hour.")] = None,
    authors: Annotated[int | None, typer.Option(help="Pile-on: authors of one text.")] = None,
    terms: Annotated[Texts, typer.Option("--term", help="Watchlist: a term; repeat it.")] = None,
    terms_file: Annotated[Path | None, typer.Option(help="Watchlist: one term a line.")] = None,
    hours: Annotated[int | None, typer.Option(help="Silence: the shortest pause.")] = None,
    enabled: Annotated[bool | None, typer.Option("--on/--off", help="Turn it on or off.")] = None,
    trial: Annotated[
        int | None,
        typer.Option("--try", metavar="DAYS", help="Save nothing; show what it would have raised."),
    ] = None,
) -> None:
    from marqab.alerts import rules

    fields = given({key: value for key, value in context.params.items() if key in _fields()})
    if kind:
        fields["kind"] = kind.replace("-", "_")
    if terms_file:
        fields["terms"] = [*fields.get("terms", ()), *_lines(terms_file)]
    with opened_store() as store:
        is_new = context.info_name == "add"
        if is_new and not kind and "terms" not in fields:
            raise MarqabError("Give the rule a --kind: surge, threat, pile-on, watchlist, silence.")
        if is_new:
            rule = rules.Rule.parse({"kind": "watchlist", **fields})
        else:
            rule = rules.get_rule(store, name).changed(fields)
        if trial is not None:
            return _try(store, rule, trial)
        rules.add_rule(store, rule) if is_new else rules.change_rule(store, name, fields)
    say(f"Saved the rule {rule.name!r}.")


app.command("add", help="Add a rule.")(save_rule)
app.command("edit", help='Change a rule. An empty value, as in --watch "", clears one.')(save_rule)


@app.command()
def remove(name: Name) -> None:
    """Remove a rule. Its past alerts stay."""
    from marqab.alerts.rules import remove_rule

    with opened_store() as store:
        remove_rule(store, name)
    say(f"Removed the rule {name!r}.")


def _try(store: "Store", rule: "Rule", days: int) -> None:
    from marqab.alerts.trial import MOST_POSTS, try_rule
    from marqab.post import now

    trial = try_rule(store, rule, days, now())
    print_alerts(trial.as_json(english(store))["alerts"])
    say(f"Alerts that it would have raised: {len(trial.alerts)}. Nothing was saved.")
    if trial.learning:
        say("There was too little history to learn a usual rate from.")
    if not trial.complete:
        say(f"Only the last {MOST_POSTS:,} posts were read.")


def _fields() -> set[str]:
    from marqab.alerts.rules import Rule

    return set(Rule.model_fields)


def _lines(path: Path) -> list[str]:
    from marqab.files.formats.decoding import open_text

    with path.open("rb") as file:
        return [line for line in open_text(file, None).lines() if line.strip()]


def _row(rule: "Rule") -> dict[str, Any]:
    from marqab.alerts.rules import OPTIONS

    options = {name: getattr(rule, name) for name in (*OPTIONS[rule.kind], "skip")}
    shown = (f"{n}: {', '.join(v) if isinstance(v, tuple) else v}" for n, v in options.items() if v)
    return rule.model_dump() | {"options": "; ".join(shown)}
