"""Commands for alert rules. Each kind's options come from its own module."""

import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from marqab.alerts import rules
from marqab.alerts.kinds.registry import KINDS, parse_rule, spelt
from marqab.alerts.kinds.rule import Rule
from marqab.alerts.trial import MOST_POSTS, try_rule
from marqab.cli.alert_common import english, given, print_alerts
from marqab.cli.common import TableOrJson, opened_store
from marqab.cli.option_groups import Values, add_options, option
from marqab.cli.output import print_json, print_table, say
from marqab.errors import MarqabError
from marqab.post import now
from marqab.storage.store import Store

app = typer.Typer()
Name = Annotated[str, typer.Argument(help="The rule's name.")]
Texts = list[str] | None
_KIND_NAMES = ", ".join(map(spelt, KINDS))
_FILE = "_file"


@app.command("list")
def list_rules(format: TableOrJson = "table") -> None:
    """List the rules."""
    with opened_store() as store:
        found = rules.list_rules(store)
    if format == "json":
        return print_json([rule.model_dump(mode="json") for rule in found])
    print_table(map(_row, found), ("name", "kind", "enabled", "watch", "tag", "subject", "options"))


def save_rule(
    context: typer.Context,
    name: Name,
    options: Values,
    kind: Annotated[str | None, typer.Option(help=f"One of {_KIND_NAMES}.")] = None,
    watch: Annotated[str | None, typer.Option(help="Follow only this watch.")] = None,
    tag: Annotated[str | None, typer.Option(help="Follow the watches with this tag.")] = None,
    subject: Annotated[str | None, typer.Option(help="Follow mentions of this subject.")] = None,
    skip: Annotated[Texts, typer.Option(help="A watch to leave out; repeat it.")] = None,
    enabled: Annotated[bool | None, typer.Option("--on/--off", help="Turn it on or off.")] = None,
    trial: Annotated[
        int | None,
        typer.Option("--try", metavar="DAYS", help="Save nothing; show what it would have raised."),
    ] = None,
) -> None:
    fields = given({key: x for key, x in context.params.items() if key in Rule.model_fields})
    fields |= options | ({"kind": kind.replace("-", "_")} if kind else {})
    is_new = context.info_name == "add"
    if is_new and not kind:
        fields["kind"] = _kind_with(options)
    with opened_store(create=is_new) as store:
        if is_new:
            rule = parse_rule({key: x for key, x in fields.items() if x is not None})
        else:
            rule = parse_rule(rules.get_rule(store, name).values_with(fields))
        if trial is not None:
            return _try(store, rule, trial)
        rules.add_rule(store, rule) if is_new else rules.change_rule(store, name, fields)
    say(f"Saved the rule {rule.name!r}.")


def _kind_options() -> Iterator[inspect.Parameter]:
    """Each is taken as text, so that an empty one can put the default back."""
    for rule in KINDS.values():
        for name, own in rule.options().items():
            field, flags = rule.model_fields[name], filter(None, [own.flag])
            help = f"{rule.label}: {field.description}"
            if field.default != ():
                yield option(name, str | None, help, *flags)
            else:
                yield option(name, Texts, f"{help} Repeat it.", *flags)
                yield option(name + _FILE, Path | None, f"{help} A file with one on each line.")


def _gather(values: Values) -> Values:
    options = given(values)
    for name in [name for name in options if name.endswith(_FILE)]:
        listed = name.removesuffix(_FILE)
        options[listed] = [*options.get(listed, ()), *_lines(options.pop(name))]
    return {"options": options}


_save = add_options(save_rule, list(_kind_options()), _gather, ["options"])
app.command("add", help="Add a rule.")(_save)
app.command("edit", help='Change a rule. An empty value, as in --watch "", clears one.')(_save)


@app.command()
def remove(name: Name) -> None:
    """Remove a rule. Its past alerts stay."""
    with opened_store() as store:
        rules.remove_rule(store, name)
    say(f"Removed the rule {name!r}.")


def _kind_with(options: Values) -> str:
    for kind, rule in KINDS.items():
        if options.keys() & rule.options():
            return kind
    raise MarqabError(f"Give the rule a --kind: {_KIND_NAMES}.")


def _try(store: Store, rule: Rule, days: int) -> None:
    trial = try_rule(store, rule, days, now())
    print_alerts(trial.as_json(english(store))["alerts"])
    say(f"Alerts that it would have raised: {len(trial.alerts)}. Nothing was saved.")
    if trial.learning:
        say("There was too little history to learn a usual rate from.")
    if not trial.complete:
        say(f"Only the last {MOST_POSTS:,} posts were read.")


def _lines(path: Path) -> list[str]:
    from marqab.files.formats.decoding import open_text

    with path.open("rb") as file:
        return [line for line in open_text(file, None).lines() if line.strip()]


def _row(rule: Rule) -> dict[str, Any]:
    options = {name: getattr(rule, name) for name in (*rule.options(), "skip")}
    shown = (f"{n}: {', '.join(v) if isinstance(v, tuple) else v}" for n, v in options.items() if v)
    return rule.model_dump() | {"options": "; ".join(shown)}
