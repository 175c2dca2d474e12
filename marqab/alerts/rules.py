"""Reading and editing a store's rules."""

from collections.abc import Mapping
from typing import Any, TypeVar

from marqab.alerts.definitions import check_names
from marqab.alerts.kinds.registry import KINDS, parse_rule, spelt
from marqab.alerts.kinds.rule import Rule
from marqab.errors import NotFoundError
from marqab.storage.alerts import rules as alert_rules
from marqab.storage.store import Store

AnyKind = TypeVar("AnyKind", bound=Rule)
DEFAULTS = [{"name": spelt(kind), "kind": kind} for kind, rule in KINDS.items() if rule.built_in]


def list_rules(store: Store) -> list[Rule]:
    return [parse_rule(definition) for definition in alert_rules.read_rules(store, DEFAULTS)]


def active_rules(store: Store, family: type[AnyKind]) -> list[AnyKind]:
    """The urgent first, so that their messages are."""
    rules = [rule for rule in list_rules(store) if rule.enabled and isinstance(rule, family)]
    return sorted(rules, key=lambda rule: not rule.urgent)


def get_rule(store: Store, name: str) -> Rule:
    for rule in list_rules(store):
        if rule.name == name:
            return rule
    raise NotFoundError(
        "There is no rule named {name!r}.", name=name, cli="`marqab alerts rule list` shows them."
    )


def add_rule(store: Store, rule: Rule) -> Rule:
    check_scope(store, rule)
    check_names(store, "watch", rule.skip)
    rule.check_names(store)
    alert_rules.insert_rule(store, rule.stored(), DEFAULTS)
    return rule


def change_rule(store: Store, name: str, changes: Mapping[str, Any]) -> Rule:
    before = get_rule(store, name)
    rule = parse_rule(before.values_with({**changes, "name": name}))
    if rule.scope != before.scope:
        check_scope(store, rule)
    check_names(store, "watch", set(rule.skip) - set(before.skip))
    if changes.keys() & rule.options():
        rule.check_names(store)
    alert_rules.update_rule(store, rule.stored(), DEFAULTS)
    return rule


def remove_rule(store: Store, name: str) -> None:
    alert_rules.delete_rule(store, get_rule(store, name).name, DEFAULTS)


def check_scope(store: Store, rule: Rule) -> None:
    for part, name in vars(rule.scope).items():
        if name:
            check_names(store, part, [name])
